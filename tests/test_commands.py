"""The command line, as a user meets it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import check_demo, tones, write_dives

from auv_envs.data.schema import HAIZHE
from auvdiag_cli.recipes.dqn_d import dropout_verdict


def process(*arguments, cwd):
    command = [Path(sys.executable).with_name("auvdiag"), *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_demo(cli, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    small = "--dives 45 --healthy-dives 4 --set steps=3000 --set max_updates=5"
    check_demo(cli("demo", "--json", *small.split()), Path())


def test_from_simulated_logs_to_a_verdict(cli):
    written = cli("simulate", "--dives", 18, "--out", "logs", "--seed", 3, "--json")
    assert sorted(Path(row["file"]) for row in written) == sorted(Path("logs").glob("*/*.csv"))
    train = "train dqn-d --data xrudder-sea --dives 225 --set steps=40000 --json --out".split()
    first, again = cli(*train, "run") + cli(*train, "again")
    assert first["confusion"] == again["confusion"]
    assert (
        cli("evaluate", "run", "--data", "xrudder-sea", "--dives", 225, "--json")[0]["confusion"]
        == first["confusion"]
    )

    verdicts = cli("diagnose", "run", "logs", "--json")
    best = [max(v["probabilities"], key=v["probabilities"].get) for v in verdicts]
    right = np.mean(np.array(best) == [Path(verdict["file"]).parent.name for verdict in verdicts])
    assert right == cli("evaluate", "run", "--data", "logs", "--json")[0]["accuracy"] > 0.5
    assert sum(verdicts[0]["probabilities"].values()) == pytest.approx(1)
    cli("plot", written[5]["file"], "--out", "dive.png")
    assert Path("dive.png").stat().st_size > 50_000


def test_a_run_on_the_papers_samples_judges_whole_logs(cli):
    assert "paper's split" in cli(
        *"train bp-128 --data xrudder-paper --set updates=500 --out run".split()
    )
    cli("simulate", "--data", "xrudder-paper", "--out", "logs")
    assert "offset-2 (" in cli("diagnose", "run", "logs/offset-2")
    cli("evaluate", "run", "--data", "logs", status=2)
    assert "trained on every dive" in cli.messages
    assert (
        cli("evaluate", "run", "--data", "xrudder-shifted", "--dives", 9, "--json")[0]["cases"] == 9
    )


def test_one_bad_file_does_not_cost_the_others_their_verdicts(cli, tone_folder):
    cli("train", "first-row", "--data", tone_folder, "--out", "run")
    Path("bad.csv").write_text("time,a\n0,1\n")
    (verdict,) = cli(
        "diagnose", "run", "bad.csv", "gone.csv", tone_folder / "fast/00.csv", "--json", status=1
    )
    assert verdict["label"] == "fast"
    assert [line.split()[1] for line in cli.messages.splitlines()] == ["bad.csv:", "gone.csv:"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train nope --data tones --out run", "no model is named 'nope'"),
        ("train dqn-d --data nowhere --out run", "nowhere is neither a folder"),
        ("train dqn-d --data tones", "Missing option '--out'"),
        ("train auto --out run", "give either --data"),
        ("train dqn-d --healthy tones --out run", "dqn-d needs labelled faults"),
        ("train dqn-d --data tones --out run --set depth=3", "no parameter depth"),
        ("train dqn-d --data tones --out run --set steps=many", "steps must be a whole number"),
        ("train dqn-d --data tones --out run --set dropout=1", "dropout must be below 1"),
        ("train dqn-d --data tones --out run --holdout 20", "between 0 and 1"),
        ("train dqn-d --data tones/fast --out run", "<class>/<log>"),
        ("train dqn-d --data xrudder-sea --out run --vehicle gone.toml", "gone.toml: No such file"),
        ("compare dqn-d --data tones --set depth=3", "none of these has a parameter depth"),
        ("simulate --out tones", "already holds logs"),
        ("simulate --out logs --dives 99999999", "must be 1 to 50,000"),
        ("diagnose tones tones/fast/00.csv", "tones is not a run"),
        ("reproduce mc-fcnn --data tones", "needs Haizhe's columns"),
        ("policy train ppo --env CartPole-v1 --out run", "no environment is named"),
    ],
)
def test_a_mistake_gets_one_line(cli, tone_folder, command, message):
    assert cli(*command.split(), status=2) == ""
    assert cli.messages.count("error: ") == 1
    assert message in cli.messages.splitlines()[-1]


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from auvdiag_cli.main import main; main([]); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_real_dives_across_processes(haizhe, tmp_path):
    (trained,) = process(
        "train",
        "mc-fcnn",
        "--data",
        haizhe,
        "--holdout",
        0.2,
        "--out",
        "run",
        "--set",
        "epochs=60",
        cwd=tmp_path,
    )
    (gappy,) = process(
        "evaluate",
        "run",
        "--data",
        haizhe,
        "--missing",
        0.4,
        "--missing-in",
        "w_row,w_pitch,w_yaw",
        cwd=tmp_path,
    )
    assert trained["cases"] == gappy["cases"] == 20
    assert min(trained["accuracy"], gappy["accuracy"]) > 0.5
    (verdict,) = process(
        "diagnose", "run", haizhe / "train/AddWeight/AddWeight_0.csv", cwd=tmp_path
    )
    assert verdict["label"] == "AddWeight"


def test_reproduce_dqn_d(cli):
    small = "--set steps=800 --set n_envs=8 --set updates=2 --set max_rows=100"
    rows = cli(
        "reproduce",
        "dqn-d",
        "--quick",
        "--repeats",
        1,
        "--workers",
        1,
        "--out",
        "out",
        *small.split(),
        "--json",
    )
    assert "Expected time" in cli.messages
    assert {row["table"] for row in rows} == {
        "dropout",
        "regimes",
        "accuracy",
        "recall",
        "transfer",
    }
    assert {path.stem for path in Path("out").glob("*.png")} == {
        "residuals",
        "rewards",
        "confusion",
    }
    sizes = [
        json.loads(run.read_text())["metrics"]["cases"]
        for run in Path("out").glob("[2at]*/drop*/*/run.json")
    ]
    assert sizes == [1062] * 18


def test_reproduce_mc_fcnn_on_the_full_downloads_layout(cli):
    for half, seed in (("train", 0), ("test", 1)):
        X, y = tones(2, 196, seed)
        X = np.tile(X, (1, 4, 1))[:, :11] + np.random.default_rng(seed).normal(
            0, 0.01, (6, 11, 196)
        )
        write_dives(Path("Dataset", half), X, y, HAIZHE)
    rows = cli(
        *"reproduce mc-fcnn --data Dataset --quick --set epochs=2".split(),
        *"--workers 1 --out out --json".split(),
    )
    imputation = [row for row in rows if row["table"] == "imputation" and row["channel"] == "w_row"]
    assert all(row["mean"] < 0.1 for row in imputation)
    assert [row["paper"] for row in rows if row["table"] == "missing"] == [
        0.914,
        0.884,
        0.846,
        0.822,
        0.76,
        0.682,
    ]
    assert Path("out/report.html").read_text("utf-8").count("<img") == 5


@pytest.mark.parametrize(
    ("gains", "finding"),
    [
        ([0.02, 0.021, 0.019], "helps"),
        ([-0.02, -0.021], "hurts"),
        ([0.03, -0.01], "makes no"),
        ([0.5], "changes"),
    ],
)
def test_the_verdict_on_dropout_follows_the_interval(gains, finding):
    assert dropout_verdict(np.array(gains)).startswith(finding)
