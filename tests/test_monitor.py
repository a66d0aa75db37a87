"""Alarms from rows as they arrive."""

import json
import subprocess
import sys
import threading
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
    pushed = [alarm for row in rows for alarm in monitor.push(row)] + monitor.finish()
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
    assert (alarm.label, alarm.channels, alarm.onset) == ("sensor-rates", ("p",), 30)


def test_rows_are_named_and_timed_as_in_a_file(auto, log):
    frame = pd.DataFrame(log.T, columns=auto.schema.channels).rename(columns=str.upper)[::2]
    for times in (frame.index / 20, pd.to_datetime(50 * frame.index, unit="ms")):
        monitor, rows = Monitor(auto), frame.assign(Timestamp=times).to_dict("records")
        assert [a.label for row in rows for a in monitor.push(row)] == ["offset-2", "loss-3"]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (50 * np.arange(20), "own time in seconds"),
        (np.arange(20) // 20, "own time in seconds"),
        ([*np.arange(19) / 20, 0], "rise"),
        (["noon"], "'noon' is no time"),
    ],
)
def test_a_bad_clock_is_refused(auto, log, times, message):
    with pytest.raises(InputError, match=message):
        list(map(Monitor(auto).push, log.T, times))


def test_an_absent_channel_is_named(auto):
    with pytest.raises(InputError, match="no 'roll'"):
        Monitor(auto).push({"depth": 1})
    monitor, row = Monitor(auto), dict.fromkeys(auto.schema.channels, 0.0)
    monitor.push(row | {"time": 0})
    with pytest.raises(InputError, match="no 'time'"):
        monitor.push(row)


def test_faults_from_the_start_are_named_and_a_misaligned_sensor_is_none(auto, dives):
    for log, label in zip(dives.X, dives.y, strict=True):
        assert [alarm.label for alarm in alarms_in(auto, log)] == [label] * (label != "normal")
    for column, bias in (("pitch", 0.035), ("v", 0.02)):
        healthy = flown(auto.schema.vehicle, [], dives=5)
        healthy[:, auto.schema.channels.index(column)] += bias
        assert not any(alarm.fault for log in healthy for alarm in alarms_in(auto, log))
        assert not any(verdict.faults for verdict in auto.model.diagnose(healthy))


def test_a_log_shorter_than_a_window_is_judged_at_its_end(cli, tone_folder):
    cli("train", "auto", "--data", tone_folder, "--out", "run")
    pd.read_csv(tone_folder / "slow/14.csv")[:-1].to_csv("short.csv", index=False)
    assert [alarm["label"] for alarm in cli("monitor", "run", "short.csv", "--json")] == ["slow"]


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
        watchdog = threading.Timer(240, process.kill)  # a missing alarm must fail, not hang
        watchdog.start()
        line = process.stdout.readline()
        watchdog.cancel()
        process.stdin.close()
    early = json.loads(line)
    from_file = cli("monitor", "run", "log.csv", "--json")
    assert [alarm["label"] for alarm in from_file] == ["offset-2", "loss-3"]
    assert (early["label"], early["time"]) == ("offset-2", pytest.approx(from_file[0]["time"]))
