"""Users' own column names, units, DataFrames and labels tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import TONE_SCHEMA, flown, tones

from auv_envs import Fault, InputError
from auv_envs.data import load_dataset, write_log
from auv_envs.data.datasets.splits import hold_out, splits_of
from auv_envs.evaluation import Run, make_model

ANGULAR = "roll pitch yaw p q r delta1 delta2 delta3 delta4".split()


def test_a_run_remembers_names_and_degrees(cli, auto, remus):
    log = flown(remus, [Fault("loss", 2, alpha=0.3)])[0]
    frame = pd.DataFrame(log.T, columns=auto.schema.channels).assign(clock=np.arange(1200) / 20)
    frame[ANGULAR] = np.degrees(frame[ANGULAR])
    frame.rename(columns={"yaw": "Compass", "u": "DVL x"}).to_csv("mine.csv", index=False)
    names = ["--column", "yaw=compass", "--column", "u=DVL x", "--column", "time=clock"]
    train = "train auto --data xrudder-sea --dives 45 --out".split()
    cli(*train, "plain")
    cli("diagnose", "plain", "mine.csv", status=1)
    assert "mine.csv: has no column yaw, u" in cli.messages
    cli("diagnose", "plain", "mine.csv", *names, status=1)
    assert "--degrees" in cli.messages
    cli(*train, "mine", *names, "--degrees", "all")
    (told,) = cli("diagnose", "plain", "mine.csv", *names, "--degrees", "all", "--json")
    assert cli("diagnose", "mine", "mine.csv", "--json") == [told]
    assert told["label"] == "loss-2"


def test_chosen_channels_are_all_that_a_log_needs(cli, tone_folder):
    cli("train", "auto", "--data", tone_folder, "--channels", "B, a", "--out", "run")
    pd.read_csv(tone_folder / "slow/14.csv").drop(columns="c").to_csv("two.csv")
    assert cli("diagnose", "run", "two.csv", "--json")[0]["label"] == "slow"


def test_dataframes_work_as_files_do(tone_folder):
    paths = sorted(tone_folder.glob("*/*.csv"))
    frames, labels = [pd.read_csv(path) for path in paths], [path.parent.name for path in paths]
    run = Run("auto", make_model("auto").fit(frames, labels))
    assert run.schema == TONE_SCHEMA
    dated = frames[0].set_index(pd.to_datetime(frames[0]["time"], unit="s")).drop(columns="time")
    assert run.diagnose(dated.iloc[:, ::-1]) == run.diagnose(paths[0])
    with pytest.raises(InputError, match="DataFrame: has no column c"):
        run.diagnose(dated[["a", "b"]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[:3], "only 3 rows; give a log of at least 10"),
        (lambda frame: frame.assign(a=np.nan, b=np.nan), "no values in channel a, b"),
    ],
)
def test_a_log_that_cannot_be_judged_fails_the_command(cli, tone_folder, change, message):
    cli("train", "auto", "--data", tone_folder, "--out", "run")
    change(pd.read_csv(tone_folder / "fast/00.csv")).to_csv("bad.csv", index=False)
    assert cli("diagnose", "run", "bad.csv", status=1) == ""
    assert cli.messages.startswith(f"error: bad.csv: {message}")


@pytest.fixture
def flat(tmp_path):
    """Logs in one folder, and their table."""
    X, y = tones(10)
    table = pd.DataFrame({"file": [f"{i:02}.csv" for i in range(len(X))], "label": y})
    for name, dive in zip(table["file"], X, strict=True):
        write_log(tmp_path / name, dive, TONE_SCHEMA)
    return table


def test_a_labels_table_stands_for_class_folders(flat, tmp_path):
    saved = flat.rename(columns=str.title).assign(Remark="a; b").to_csv(sep=";", index=False)
    (tmp_path / "labels.csv").write_text(f"Summer trials\n\n{saved}\n;;\n", "utf-16")
    for data in (tmp_path, tmp_path / "labels.csv"):
        cases = load_dataset(data).train
        assert cases.y.tolist() == flat["label"].tolist()
        np.testing.assert_allclose(cases.X, tones(10)[0], rtol=1e-8)


def test_a_group_never_crosses_a_split(flat, tmp_path):
    flat.assign(group=[f"day {i % 5}" for i in flat.index]).to_csv(tmp_path / "labels.csv")
    dataset = load_dataset(tmp_path)
    pairs = [(split.train, split.test) for split in splits_of(dataset)]
    for train, test in [*pairs, hold_out(dataset.train, 0.2)]:
        assert len(test)
        assert not set(train.groups) & set(test.groups)


def test_rows_outside_a_timed_fault_are_normal_and_a_short_fault_is_found(cli):
    generator, rows = np.random.default_rng(0), []
    for index in range(7):
        log, start = generator.normal(0, 1, (3, 900)), 200 + 60 * index
        log[1, start : start + 100] += 4
        write_log(f"{index}.csv", log, TONE_SCHEMA)
        rows.append((f"{index}.csv", "leak", start / 10, start / 10 + 10))
    pd.DataFrame(rows[:6], columns=["file", "label", "start", "end"]).to_csv("labels.csv")
    dataset = load_dataset("labels.csv")
    levels = np.array([case[1].mean() for case in dataset.train.X])
    np.testing.assert_array_equal(dataset.train.y, np.where(levels > 2, "leak", "normal"))
    for split in splits_of(dataset, repeats=1):
        assert not set(split.train.names) & set(split.test.names)
    cli("train", "auto", "--data", "labels.csv", "--out", "run")
    (verdict,) = cli("diagnose", "run", "6.csv", "--json")
    (found,) = [part for part in verdict["timeline"] if part["label"] == "leak"]
    assert verdict["label"] == verdict["alarms"][-1]["label"] == "leak"
    assert 520 < found["first_row"] < found["end_row"] < 700


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,class\n00.csv,a\n", "needs a header line with file and label"),
        ("file,label\n00.csv,a\ngone.csv,b\n", "line 3: there is no gone.csv"),
        ("file,label\n00.csv,\n", "line 2 needs both"),
        ("file,label,start,end\n00.csv,a,3,1\n", "line 2: start and end must rise"),
        ("file,label,from,to\n00.csv,a,1,800\n", "line 2: start and end must rise, and lie"),
        ("file,label\n.,a\n", "line 2: there is no . beside"),
        ("file,label,start\n00.csv,a,noon\n", "line 2: 'noon' is no time"),
        ("file,label\n00.csv,a\n00.csv,b\n", "line 3: overlaps another entry"),
        ("file,label,group\n00.csv,a,x\n01.csv,b,\n", "line 3: give each log one group"),
    ],
)
def test_a_mistake_in_the_table_is_named(flat, tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=rf"labels\.csv.*{message}"):
        _ = load_dataset(tmp_path).train


def test_a_one_class_folder_is_named(cli, tone_folder):
    Path("one").mkdir()
    (tone_folder / "fast").rename("one/fast")
    for command in ("train auto --data one --out run", "compare auto --data one"):
        cli(*command.split(), status=2)
        assert "error: one has only the class fast" in cli.messages
    assert not Path("run").exists()


def test_times_in_a_table_need_a_clock_in_the_log(flat, tmp_path):
    pd.read_csv(tmp_path / "00.csv").rename(columns={"time": "uhr"}).to_csv(tmp_path / "00.csv")
    (tmp_path / "labels.csv").write_text("file,label,start\n00.csv,leak,2\n")
    with pytest.raises(InputError, match="--column time=NAME"):
        _ = load_dataset(tmp_path).train
    cases = load_dataset(tmp_path, columns={"time": "uhr"}).train
    assert (cases.schema.channels, cases.y.tolist()) == (("a", "b", "c"), ["normal", "leak"])


def test_a_copy_that_was_saved_with_fewer_digits_is_left_out(tone_folder):
    pd.read_csv(tone_folder / "fast/00.csv").round(4).to_csv(tone_folder / "fast/again.csv")
    assert len(load_dataset(tone_folder).train) == 18


def test_without_a_normal_class_no_stretch_outvotes_another(cli, tone_folder):
    (tone_folder / "normal").rename(tone_folder / "fine")
    cli("train", "auto", "--data", tone_folder, "--out", "run")
    assert "named normal" in cli.messages
    write_log("long.csv", np.hstack(tones(seed=2)[0][6:14]), TONE_SCHEMA)
    (verdict,) = cli("diagnose", "run", "long.csv", "--json")
    assert verdict["label"] == "unknown"
    assert {"fine", "slow"} <= {part["label"] for part in verdict["timeline"]}


def test_unknown_is_no_name_for_a_class(cli, tone_folder):
    (tone_folder / "fast").rename(tone_folder / "unknown")
    cli("train", "auto", "--data", tone_folder, "--out", "run", status=2)
    assert "rename that class" in cli.messages
