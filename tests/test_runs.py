"""Saved runs stay whole, and a damaged one is refused."""

import errno
import json
from pathlib import Path

import numpy as np
import pytest

from agents import PolicyRun
from auv_envs import InputError
from auv_envs.evaluation import Run, train
from auv_envs.training import run_folder

STORED = Path(__file__).parent / "format-1"  # never regenerate these: users have runs like them


@pytest.fixture
def run(tone_folder, tmp_path):
    train("bp-128", tone_folder, tmp_path / "run", parameters={"updates": 10}, seed=7)
    return tmp_path / "run"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_holds_its_provenance_and_no_pickle(run):
    assert sorted(name.split("-")[0].split(".")[0] for name in contents(run)) == [
        "arrays",
        "events",
        "run",
    ]
    fields = json.loads((run / "run.json").read_text())
    assert (fields["format_version"], fields["model"], fields["seed"]) == (2, "bp-128", 7)
    assert fields["parameters"]["updates"] == 10
    assert {"torch", "numpy", "auvdiag"} <= set(fields["versions"])
    assert "accuracy" in fields["metrics"]
    assert "classifiers" not in json.dumps({**fields, "data": None})


def test_a_run_is_replaced_only_when_asked_and_other_files_stay(run, tone_folder):
    (run / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds a run"):
        train("majority", tone_folder, run)
    train("majority", tone_folder, run, overwrite=True)
    assert Run.load(run).name == "majority"
    assert len(contents(run)) == 4
    assert contents(run)["notes.txt"] == b"mine"


@pytest.mark.parametrize("failing_write", [1, 2])
def test_a_full_disk_leaves_the_old_run_whole(run, tone_folder, monkeypatch, failing_write):
    before, writes = contents(run), []

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(run_folder.os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        train("majority", tone_folder, run, overwrite=True)
    assert before.items() <= contents(run).items()
    assert Run.load(run).name == "bp-128"


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("run.json", lambda text: text[:200], "damaged"),
        ("run.json", lambda text: b"[]", "damaged"),
        ("run.json", lambda text: text.replace(b'"classes"', b'"klasses"'), "damaged"),
        ("run.json", lambda text: text.replace(b'version": 2', b'version": 3'), "newer auvdiag"),
        ("run.json", lambda text: text.replace(b'"bp-128"', b'"os:system"'), "no model is named"),
        ("*.safetensors", lambda content: content[:-1] + b"x", "checksum"),
    ],
)
def test_damage_is_refused(run, pattern, damage, message):
    (path,) = run.glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        Run.load(run)


@pytest.mark.parametrize("name", ["series", "blades", "dqn-d", "mc-fcnn"])
def test_a_run_of_format_1_gives_the_verdict_that_it_gave_when_saved(name):
    folder = STORED / name
    verdict = Run.load(folder).diagnose(STORED / ("dive.csv" if name == "blades" else "tone.csv"))
    expected = json.loads((STORED / "verdicts.json").read_text())[name]
    assert verdict.label == expected["label"]
    if name == "blades":  # the run holds the sensors' noise, and the estimator weighs more rivals
        assert verdict.confidence == pytest.approx(expected["probabilities"]["loss-2"], abs=0.01)
    else:
        assert verdict.probabilities == pytest.approx(expected["probabilities"], abs=1e-4)


def test_a_policy_of_format_1_acts_as_it_did_when_saved():
    action = PolicyRun.load(STORED / "policy")(np.linspace(-0.5, 0.5, 31))
    expected = json.loads((STORED / "verdicts.json").read_text())["policy"]
    np.testing.assert_allclose(action, expected, atol=1e-5)
