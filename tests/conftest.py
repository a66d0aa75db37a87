import json
import os
from pathlib import Path

# Test workers share the cores. Numba keeps two threads, so that its threaded paths run.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="2")

import numpy as np
import pytest
from hypothesis import settings

from auv_envs.data import Schema, write_log
from auv_envs.data.datasets.simulated import sea_dives
from auv_envs.evaluation import Run, make_model
from auv_envs.vehicle.description import Vehicle
from auv_envs.vehicle.faults import tail_with
from auv_envs.vehicle.missions import fly
from auv_envs.vehicle.sea import AT_SEA
from auvdiag_cli.main import main

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

TONES = {"fast": 1.0, "normal": 0.1, "slow": 0.3}
TONE_SCHEMA = Schema(("a", "b", "c"), rate=10.0)


def tones(per_class=6, steps=40, seed=0):
    """Dives whose class shows in each row's level and in the frequency over time."""
    generator = np.random.default_rng(seed)
    X, y = [], []
    for level, (label, frequency) in enumerate(TONES.items()):
        for _ in range(per_class):
            wave = np.sin(frequency * np.arange(steps) + generator.uniform(0, 6))
            dive = np.stack([wave, 100 + 3 * level + wave / 2, np.full(steps, level % 2)])
            X.append(dive + generator.normal(0, 0.1, dive.shape))
            y.append(label)
    return np.array(X), np.array(y)


def write_dives(folder, X, y, schema=TONE_SCHEMA):
    for index, (dive, label) in enumerate(zip(X, y, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        write_log(folder / label / f"{index:02}.csv", dive, schema)
    return folder


def check_demo(rows, home):
    """What `auvdiag demo --json`, run in `home`, must print and write."""
    scores = {row["model"]: row["accuracy"] for row in rows if "model" in row}
    assert {"dqn-d", "mc-fcnn"} < set(scores)
    assert (scores["auto"], rows[-1]["label"]) == (pytest.approx(1, abs=0.02), "offset-1")
    assert [row["label"] for row in rows[:2]] == ["normal", "jam-2"]
    assert (home / "runs/demo/report.html").exists()
    assert (home / "runs/demo/vehicle-1/dives.html").exists()
    assert list(home.glob("runs/demo/dqn-d/*/events.out.tfevents.*"))


def flown(vehicle, faults, dives=1, seconds=60, sea=AT_SEA, legs=None):
    tails, seeds = np.array([tail_with(faults)] * dives), np.arange(1, dives + 1, dtype=np.uint64)
    return fly(vehicle, sea, tails, seeds, legs, 20 * seconds)


@pytest.fixture
def tone_folder(tmp_path):
    return write_dives(tmp_path / "tones", *tones())


@pytest.fixture(scope="session")
def remus():
    return Vehicle.load()


@pytest.fixture(scope="session")
def dives(remus):
    return sea_dives(remus, AT_SEA, 18, "export")


@pytest.fixture(scope="session")
def auto(dives):
    return Run("auto", make_model("auto", schema=dives.schema).fit(dives.X, dives.y))


def recorded(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def haizhe():
    return recorded("HAIZHE_DIR")


@pytest.fixture(scope="session")
def torpedo():
    return recorded("TORPEDO_DIR")


@pytest.fixture(scope="session")
def alfa():
    return recorded("ALFA_DIR")


@pytest.fixture(scope="session")
def formats():
    return recorded("FORMATS_DIR")


@pytest.fixture(scope="session")
def known_faults():
    return recorded("CASES_DIR")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in a scratch folder, and give its output, parsed if it is JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        actual = main([str(argument) for argument in arguments])
        out, run.messages = capsys.readouterr()
        assert actual == status, run.messages
        return [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out

    return run
