"""The frame around every model: sensor findings, the rules of a verdict, and the commands."""

import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from conftest import TONE_SCHEMA, flown, tones, write_dives

from auv_envs import InputError
from auv_envs.data import write_log
from auv_envs.data.datasets.simulated import residual_samples
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.online import follow
from auv_envs.diagnosis.verdicts import Alarm, Finding, Stretch, Verdict
from auv_envs.evaluation import Diagnoser, Monitor, Run, make_model
from auv_envs.evaluation.many_logs import diagnose_logs
from auv_envs.vehicle.columns import COLUMNS

U, P, Q = map(COLUMNS.index, "upq")


class NearestMean(Diagnoser):
    """A user's model, with no more than docs/models.md asks for."""

    def _fit(self, X, labels, tracker):
        levels = np.array([np.nanmean(case[1]) for case in X])
        self.arrays_["means"] = np.bincount(labels, levels) / np.bincount(labels)

    def _probabilities(self, X):
        levels = np.array([np.nanmean(case[1]) for case in X])
        closeness = 1 / (0.01 + (levels[:, None] - self.arrays_["means"]) ** 2)
        return closeness / closeness.sum(axis=1, keepdims=True)


class Replay:
    """Gives a prepared verdict, and its alarms when their time has come."""

    def __init__(self, verdict):
        self._verdict = verdict

    def take(self, times, rows):
        return [alarm for alarm in self._verdict.alarms if alarm.time in times]

    def finish(self):
        return []

    def verdict(self):
        return self._verdict


@dataclass(kw_only=True, eq=False)
class Says(Detector):
    verdict: Verdict

    def _fit(self, X, groups, tracker):
        pass

    def _online(self):
        return Replay(self.verdict)


@pytest.fixture(scope="module")
def healthy(remus):
    return flown(remus, [])[0].astype(float)


@pytest.fixture(scope="module")
def judged(dives):
    """What the frame makes of a log, and of the verdict that a model gives on it."""
    model = Says(schema=dives.schema, verdict=Verdict("normal")).fit(dives.X)

    def judge(log, verdict=model.verdict):
        model.verdict = verdict
        (framed,) = model.diagnose([log])
        assert framed.alarms == follow(model.online(), log, 20.0)
        return framed

    return judge


def frozen(log, channel, first, end=None):
    log = log.copy()
    log[channel, first:end] = log[channel, first]
    return log


def test_a_short_trouble_is_noted_and_counted_as_unjudged(judged, healthy):
    verdict = judged(frozen(healthy, U, 600, 700))
    assert verdict.label == "normal"
    assert verdict.notes == ("u was frozen over 30.2 to 35.0 s; that stretch was set aside",)
    assert verdict.judged == pytest.approx(55 / 60, abs=0.01)
    assert [stretch.label for stretch in verdict.unjudged] == ["no sound values of u"]


@pytest.mark.parametrize("channel", range(len(COLUMNS)))
def test_a_log_whose_end_is_far_off_is_not_normal(judged, healthy, channel):
    log = healthy.copy()
    log[channel, -30:] += 500 * np.median(np.abs(np.diff(log[channel])))
    assert f"ends with bad values of {COLUMNS[channel]}" in judged(log).reason


def test_normal_needs_enough_of_the_log(judged, healthy):
    log = healthy.copy()
    log[:, 300:700] = np.nan
    assert judged(log).reason == "33% of the log could not be judged: the log has no rows"
    for end, label in ((400, "normal"), (700, "unknown")):
        verdict = judged(healthy, Verdict("normal", unjudged=(Stretch("at rest", 0, end),)))
        assert (verdict.label, verdict.judged) == (label, pytest.approx(1 - end / 1200))


@pytest.mark.parametrize("timeline", [(), (Stretch("a", 0, 1200),)])
def test_a_weak_guess_is_unknown(judged, healthy, timeline):
    guess = Verdict.of({"a": 0.29, "b": 0.21, "c": 0.2, "d": 0.15, "e": 0.15}, timeline=timeline)
    verdict = judged(healthy, guess)
    assert (verdict.label, verdict.best) == ("unknown", "a")
    assert verdict.reason == "the log cannot tell a (29%) from b (21%)"


@pytest.mark.parametrize(
    ("onset", "labels"),
    [(10, ["jam-2", "sensor-rates"]), (29, ["sensor-rates"]), (45, ["jam-2", "sensor-rates"])],
)
def test_a_fault_that_begins_with_a_failure_is_put_down_to_it(judged, healthy, onset, labels):
    fault = Finding("jam", 2, onset)
    own = Verdict("jam-2", faults=(fault,), alarms=(Alarm(50.0, onset, "jam-2", fault=fault),))
    verdict = judged(frozen(healthy, Q, 600), own)
    assert verdict.label == labels[0]
    assert [fault.label for fault in verdict.faults] == labels
    assert sorted(alarm.label for alarm in verdict.alarms) == labels


def test_a_users_model_gets_the_checks_and_the_monitor():
    X, y = tones(steps=100)
    model = NearestMean(schema=TONE_SCHEMA).fit(X, y)
    sound, spiked, stuck = (tones(steps=100, seed=1)[0][6].copy() for _ in range(3))
    spiked[1, [0, 50]] = -999, 140
    stuck[1, 40:] = 106
    verdicts = model.diagnose([sound, spiked, stuck])
    assert [verdict.label for verdict in verdicts] == ["normal", "normal", "sensor-b"]
    assert "b was" in verdicts[1].notes[0]
    assert [alarm.label for alarm in follow(model.online(), stuck, 10.0)] == ["sensor-b"]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("dvl-zeros", ["normal"]),
        ("dvl-frozen", ["normal"]),
        ("pitch-frozen", ["sensor-attitude"]),
        ("gyro-frozen", ["sensor-rates"]),
        ("jam-while-dvl-out", ["jam-2", "sensor-velocity"]),
    ],
)
def test_the_known_sensor_troubles(auto, known_faults, name, labels):
    path = known_faults / f"{name}.csv"
    verdict = auto.diagnose(path)
    assert verdict.label in labels
    assert verdict.notes or verdict.faults
    assert {alarm.label for alarm in verdict.alarms} <= set(labels)
    assert tuple(Monitor(auto).follow(path)) == verdict.alarms


def test_rates_in_degrees_are_refused_by_any_model(dives, healthy, tmp_path):
    run = Run("majority", make_model("majority", schema=dives.schema).fit(dives.X, dives.y))
    log = healthy.copy()
    log[[P, Q]] = np.degrees(log[[P, Q]])
    write_log(tmp_path / "log.csv", log, dives.schema)
    with pytest.raises(InputError, match="--degrees p,q"):
        run.diagnose(tmp_path / "log.csv")
    assert run.model.diagnose([log])[0].label == "unknown"
    assert run.reading(degrees=["p", "q"]).diagnose(tmp_path / "log.csv").judged == 1


def test_a_model_of_residuals_is_behind_the_checks_too(healthy, dives, tmp_path):
    samples = residual_samples(dives, every=100)
    model = make_model("majority", schema=samples.schema).fit(samples.X, samples.y)
    run, path = Run("majority", model), tmp_path / "log.csv"
    write_log(path, frozen(healthy, Q, 100), dives.schema)
    verdict = run.diagnose(path)
    assert verdict.label == "sensor-rates"
    assert tuple(Monitor(run).follow(path)) == verdict.alarms


def test_troubles_without_end_are_followed_in_constant_memory(dives, healthy):
    online = Says(schema=dives.schema, verdict=Verdict("normal")).fit(dives.X).online()
    rows, alarms, sizes = frozen(healthy, Q, 100, 400).T, 0, []
    tracemalloc.start()
    for minute in range(1500):
        alarms += len(online.take(minute * 60 + np.arange(1200) / 20, rows))
        if minute in (1100, 1499):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert alarms >= 1500
    assert sizes[1] - sizes[0] < 20_000


@pytest.fixture
def archive(tmp_path):
    X, y = tones(steps=100)
    Run("first-row", make_model("first-row", schema=TONE_SCHEMA).fit(X, y)).save(tmp_path / "run")
    X, y = tones(per_class=2, steps=100, seed=1)
    X[0, 0, 30:] = X[0, 0, 30]
    write_dives(tmp_path / "logs", X, y)
    (tmp_path / "logs/normal/broken.csv").write_text("nothing to read")
    return tmp_path / "logs"


def test_workers_give_the_same_verdicts_in_the_same_order(cli, archive):
    alone = cli("diagnose", "run", "logs", "--json", "--workers", 1, status=1)
    assert cli("diagnose", "run", "logs", "--json", "--workers", 2, status=1) == alone
    assert len(alone) == 6
    assert f"error: {Path('logs/normal/broken.csv')}:" in cli.messages


def test_diagnose_lists_the_monitors_alarms_and_writes_a_report(cli, archive):
    log = "logs/fast/00.csv"
    (verdict,) = cli("diagnose", "run", log, "--json", "--report", "dive.html")
    assert verdict["alarms"] == cli("monitor", "run", log, "--json")
    assert {"label": "sensor-a", "onset": 3.0, "channels": ["a"]}.items() <= verdict["alarms"][
        0
    ].items()
    assert "sensor-a" in Path("dive.html").read_text("utf-8")
    assert "readings of a: frozen from 3.0 s" in cli("diagnose", "run", log)


def test_a_log_that_breaks_the_code_costs_no_other_its_verdict(archive, monkeypatch):
    run, logs = Run.load(archive.parent / "run"), sorted(archive.glob("slow/*.csv"))
    read = run.read
    monkeypatch.setattr(run, "read", lambda log: 1 / 0 if log == logs[0] else read(log))
    broken, sound = diagnose_logs(run, logs)
    assert "ZeroDivisionError" in broken.error
    assert sound.verdict.label == "slow"
