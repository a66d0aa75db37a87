"""Nothing is lost or stale: we replace only what we wrote, and reuse only what is current."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import tones
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.backend_context import Context

import auv_envs
from auv_envs import InputError
from auv_envs.data import Dataset, write_log
from auv_envs.evaluation import Entrant, Run, compare, train

COMPARE = "compare majority --data tones --repeats 1 --folds 2 --workers 1 --out out".split()


def events_in(folder):
    return set(folder.glob("events.out.tfevents.*"))


def test_training_leaves_other_event_files_alone(tone_folder, tmp_path):
    theirs = tmp_path / "events.out.tfevents.1700000000.laptop.1.0"
    theirs.write_bytes(b"a week of training")
    train("majority", tone_folder, tmp_path)
    (first,) = events_in(tmp_path) - {theirs}
    train("majority", tone_folder, tmp_path, overwrite=True)
    assert theirs.read_bytes() == b"a week of training"
    assert not first.exists()
    assert len(events_in(tmp_path)) == 2


def test_another_tools_run_json_is_never_replaced(tone_folder, tmp_path):
    (tmp_path / "run.json").write_text('{"experiment": "mine"}')
    with pytest.raises(InputError, match="not an auvdiag run"):
        train("majority", tone_folder, tmp_path, overwrite=True)
    assert json.loads((tmp_path / "run.json").read_text()) == {"experiment": "mine"}


def test_of_two_trainings_into_one_folder_the_winner_stays_whole(tone_folder, tmp_path):
    out, winners = tmp_path / "run", set()

    def let_the_other_finish(share):
        if not winners:
            before = events_in(out)
            train("majority", tone_folder, out)
            winners.update(events_in(out) - before)

    with pytest.raises(InputError, match="already holds a run"):
        train(
            "bp-128", tone_folder, out, parameters={"updates": 3}, on_progress=let_the_other_finish
        )
    assert Run.load(out).name == "majority"
    assert events_in(out) == winners != set()


@pytest.mark.parametrize("name", ["report.html", "accuracy.csv", "confusion.png", "report.json"])
def test_a_comparison_replaces_no_file_of_someone_elses(cli, tone_folder, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    cli(*COMPARE, status=2)
    assert f"{name} was not written by auvdiag" in cli.messages
    assert Path("out", name).read_text() == "mine"


def test_a_report_replaces_its_own_files_unless_they_were_edited(cli, tone_folder):
    cli(*COMPARE, "--under", "first=2")
    assert Path("out/conditions.csv").exists()
    cli(*COMPARE)
    assert not Path("out/conditions.csv").exists()
    index = json.loads(Path("out/report.json").read_text())
    del index["checksums"]  # as version 0.1 wrote it
    Path("out/report.json").write_text(json.dumps(index))
    cli(*COMPARE)
    with Path("out/recall.csv").open("a") as table:
        table.write("my remark")
    cli(*COMPARE, status=2)
    assert Path("out/recall.csv").read_text("utf-8").endswith("my remark")


def test_a_users_run_in_the_place_of_a_fit_stays(cli, tone_folder):
    cli("train", "first-row", "--data", "tones", "--out", "out/majority/repeat-0-fold-0")
    cli(*COMPARE)
    assert Run.load("out/majority/repeat-0-fold-0").name == "first-row"


def test_an_edit_anywhere_in_the_source_gives_new_fits(tmp_path):
    for package in ("auv_envs", "agents", "classifiers"):
        shutil.copytree(Path(auv_envs.__file__).parents[1] / package, tmp_path / package)
    code = """
from agents.learners import PPOLearner
from auv_envs.evaluation.jobs import code_digest
from classifiers import Majority
print(code_digest(Majority), code_digest(PPOLearner))
"""

    def digests():
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).split()

    before = digests()
    assert digests() == before
    with (tmp_path / "auv_envs/vehicle/remus100.toml").open("a") as file:
        file.write("# edited\n")
    assert not set(digests()) & set(before)


def test_the_hparams_tab_has_every_models_parameters(tmp_path):
    entrants = [Entrant("bp", "bp-128", {"updates": 2}), "first-row", "majority"]
    compare(entrants, Dataset.from_arrays(*tones(2)), tmp_path, repeats=1, folds=2, workers=1)
    events = (
        plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(str(tmp_path)).Reload()
    )
    tab = Context(TBContext(data_provider=data_provider.MultiplexerDataProvider(events, "")))
    request = RequestContext()
    experiment = tab.experiment_from_metadata(
        request,
        "",
        True,
        tab.hparams_metadata(request, ""),
        tab.hparams_from_data_provider(request, "", None),
    )
    assert {"model", "updates", "n_estimators"} <= {info.name for info in experiment.hparam_infos}


def test_a_fit_in_this_process_gets_one_thread(tone_folder, tmp_path):
    code = """
import sys
from auv_envs.evaluation import Entrant, Tracker, compare
threads = set()
Tracker.progress = lambda *_: threads.add(sys.modules["torch"].get_num_threads())
entrant = Entrant("bp", "bp-128", {"updates": 2})
compare([entrant], "tones", "out", repeats=1, folds=2, workers=1, baselines=False)
print(*threads, sys.modules["torch"].get_num_threads())
"""
    two_threads = os.environ | {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "MKL_DYNAMIC": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=two_threads)
    assert printed.split() == [b"1", b"2"]


def test_a_windows_pipe_gets_the_verdict_and_patterns_expand(auto, dives, tmp_path):
    auto.save(tmp_path / "run")
    for name in ("a.csv", "潜.csv"):
        write_log(tmp_path / name, dives.X[1], dives.schema)
    command = [Path(sys.executable).with_name("auvdiag"), "diagnose", "run", "*.csv"]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=windows).decode("cp1252")
    assert printed.count(".csv: loss-1") == 2
    assert "alpha = " in printed
