"""Alarms from rows as they arrive."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import TONE_SCHEMA, flown, tones

from auv_envs import Fault, InputError
from auv_envs.data import remove_at_random, write_log
from auv_envs.evaluation import Monitor, Run, make_model

FAULTS = [Fault("offset", 2, beta=0.12, onset=30.1), Fault("loss", 3, alpha=0.3, onset=80)]


@pytest.fixture(scope="module")
def log(remus):
    return flown(remus, FAULTS, seconds=120)[0]


def alarms_in(run, log, step=0.05):
    return Monitor(run).extend(step * np.arange(log.shape[1]), log)


@pytest.mark.parametrize("form", ["whole", "gappy", "5 Hz"])
def test_each_fault_is_reported_once_with_its_onset(auto, log, form):
    log = {"whole": log, "gappy": remove_at_random([log], 0.2)[0], "5 Hz": log[:, ::4]}[form]
    first, second = alarms_in(auto, log, 0.2 if form == "5 Hz" else 0.05)
    assert (first.label, second.label) == ("offset-2", "loss-3")
    assert first.onset == pytest.approx(30.1, abs=1)
    assert 30.1 < first.time < 36 < 80 < second.time < 110
    assert (first.to_dict()["blade"], first.to_dict()["kind"]) == (2, "offset")


def test_single_rows_give_the_same_alarms(auto, log):
    monitor, frame = Monitor(auto), pd.DataFrame(log.T, columns=auto.schema.channels)
    rows = frame.assign(time=1.7e9 + frame.index / 20).to_dict("records")
    pushed = [alarm for row in rows for alarm in monitor.push(row)] + monitor.flush()
    whole = alarms_in(auto, log)
    assert [alarm.label for alarm in pushed] == [alarm.label for alarm in whole]
    assert [alarm.time for alarm in pushed] == pytest.approx([a.time for a in whole], abs=0.01)


def test_a_healthy_half_hour_is_silent_in_constant_memory(auto, remus):
    monitor, log, sizes = Monitor(auto), flown(remus, [], seconds=1800)[0], []
    tracemalloc.start()
    for part in np.arange(log.shape[1]).reshape(30, -1):
        assert monitor.extend(part / 20, log[:, part]) == []
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[2] < 50_000


def test_a_dead_sensor_raises_one_alarm(auto, remus):
    log = flown(remus, [], seconds=120)[0]
    log[auto.schema.indices(["p"]), 600:] = np.nan
    (alarm,) = alarms_in(auto, log)
    assert "check the sensors" in alarm.reason


def test_bad_rows_are_refused(auto, log):
    monitor = Monitor(auto)
    monitor.push(log[:, 0], time=5)
    for row, time, message in (({"depth": 1}, 6, "no 'roll'"), (log[:, 1], 4, "rise")):
        with pytest.raises(InputError, match=message):
            monitor.push(row, time)


def test_any_model_can_follow_a_log():
    X, y = tones()
    run = Run("auto", make_model("auto", schema=TONE_SCHEMA).fit(X, y))
    new, labels = tones(seed=2)
    log = np.hstack([*new[labels == "normal"], *new[labels == "slow"]])
    named = [alarm for alarm in alarms_in(run, log, 0.1) if alarm.label != "unknown"]
    assert named[0].label == "slow"
    assert 24 < named[0].time < 34


def test_the_command_alarms_before_its_input_ends(auto, log, tmp_path, cli):
    auto.save(tmp_path / "run")
    write_log(tmp_path / "log.csv", log, auto.schema)
    text = (tmp_path / "log.csv").read_text().replace(",", ";").replace(".", ",")
    command = [Path(sys.executable).with_name("auvdiag"), "monitor", "run", "--json"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, cwd=tmp_path) as process:
        process.stdin.write("".join(text.splitlines(True)[:1000]))
        process.stdin.flush()
        early = json.loads(process.stdout.readline())
        process.stdin.close()
    from_file = cli("monitor", "run", "log.csv", "--json")
    assert [alarm["label"] for alarm in from_file] == ["offset-2", "loss-3"]
    assert (early["label"], early["time"]) == ("offset-2", pytest.approx(from_file[0]["time"]))
