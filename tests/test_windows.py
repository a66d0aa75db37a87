"""Labelled models on long logs: evidence over windows, calibration, and what is held out."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.metrics import log_loss

from auv_envs import InputError
from auv_envs.data import Schema
from auv_envs.diagnosis.calibration import fit_sharpness
from auv_envs.diagnosis.evidence import cumulative_sums
from auv_envs.diagnosis.examples import Examples, folds_of
from auv_envs.evaluation import Diagnoser, Run, make_model
from auv_envs.evaluation.statistics import calibration_error
from auv_envs.training.perceptron import softmax
from classifiers.interval_ridge.diagnoser import SeriesDiagnoser

SCHEMA = Schema(("a", "b", "c"), rate=10.0)
DIVE = 100  # rows


def log_of(generator, *stretches):
    """White noise, in which `high` lifts channel b and `shaky` widens channel c."""
    parts = []
    for kind, rows in stretches:
        part = generator.normal(size=(3, rows))
        if kind == "high":
            part[1] += 0.7
        if kind == "shaky":
            part[2] *= 1.6
        parts.append(part)
    return np.hstack(parts)


def dives(per_class, seed):
    generator = np.random.default_rng(seed)
    y = np.repeat(["normal", "high", "shaky"], per_class)
    return np.array([log_of(generator, (kind, DIVE)) for kind in y]), y


@pytest.fixture(scope="module")
def model():
    return SeriesDiagnoser(schema=SCHEMA).fit(*dives(30, 0))


@pytest.fixture
def generator():
    return np.random.default_rng(1)


def test_a_healthy_hour_is_normal_and_silent(model, generator):
    (verdict,) = model.diagnose([log_of(generator, ("normal", 36_000))])
    assert (verdict.label, verdict.alarms) == ("normal", ())
    assert verdict.score < 1


def test_a_lasting_fault_is_named_once_with_its_onset_and_channel(model, generator):
    log = log_of(generator, ("normal", 6000), ("high", 1000), ("normal", 3000))
    (verdict,) = model.diagnose([log])
    (alarm,) = verdict.alarms
    assert verdict.label == alarm.label == model.predict([log])[0] == "high"
    assert alarm.onset == pytest.approx(600, abs=10)
    assert 600 < alarm.time < 630
    assert alarm.channels[0] == "b"
    assert [stretch.label for stretch in verdict.timeline] == ["normal", "high", "normal"]
    assert verdict.timeline[1].end_row == pytest.approx(7000, abs=DIVE)
    score = model.trace(log).score
    assert np.nanmax(score[:6000]) < 1 < score[6500]


def test_a_second_fault_raises_a_second_alarm(model, generator):
    log = log_of(generator, ("normal", 500), ("high", 500), ("shaky", 1500))
    (verdict,) = model.diagnose([log])
    assert [alarm.label for alarm in verdict.alarms] == ["high", "shaky"]


@pytest.mark.parametrize("rows", [DIVE, 170, 1234])
@pytest.mark.parametrize("chunk", [1, 37])
def test_the_monitor_raises_exactly_the_alarms_of_the_verdict(model, generator, rows, chunk):
    log = log_of(generator, ("shaky", rows))
    online, alarms = model.online(), []
    for first in range(0, rows, chunk):
        part = log[:, first : first + chunk].T
        alarms += online.take(np.arange(first, first + len(part)) / SCHEMA.rate, part)
    alarms += online.finish()
    assert alarms
    assert tuple(alarms) == model.diagnose([log])[0].alarms


def test_a_gap_raises_no_alarm_and_is_not_judged(generator):
    model = SeriesDiagnoser(schema=SCHEMA, check_sensors=False).fit(*dives(10, 0))
    log = log_of(generator, ("normal", 3000))
    log[:, 1000:1300] = np.nan
    (verdict,) = model.diagnose([log])
    (stretch,) = verdict.unjudged
    assert (verdict.label, verdict.alarms) == ("normal", ())
    assert (stretch.first_row, stretch.end_row) == (1000, 1300)


def step_logs(count, seed):
    """Logs of 90 s, in which b steps up by three deviations after 40 s or more."""
    generator, logs, spans = np.random.default_rng(seed), [], []
    for onset in generator.integers(400, 540, count).tolist():
        log = generator.normal(size=(3, 900))
        log[1, onset:] += 3
        logs.append(log)
        spans.append([(0, onset, "normal"), (onset, 900, "step")])
    return logs, spans


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("auto", {}), ("bp-128", {"updates": 100}), ("cnn", {"max_updates": 60, "length": 64})],
)
def test_a_few_logs_with_onsets_teach_a_model_to_catch_a_plain_fault(name, parameters, tmp_path):
    model = make_model(name, schema=SCHEMA, **parameters).fit_timed(*step_logs(5, 0))
    Run(name, model).save(tmp_path)
    logs, spans = step_logs(4, 1)
    for verdict, own in zip(Run.load(tmp_path).model.diagnose(logs), spans, strict=True):
        assert verdict.label == "step"
        assert verdict.alarms[0].time > own[1][0] / SCHEMA.rate


def test_faults_that_were_rare_in_training_raise_no_alarm_before_their_onset(generator):
    logs = [log_of(generator, ("normal", 1500), ("high", 200)) for _ in range(9)]
    spans = [[(0, 1500, "normal"), (1500, 1700, "high")]] * 6
    for verdict in SeriesDiagnoser(schema=SCHEMA).fit_timed(logs[:6], spans).diagnose(logs[6:]):
        (alarm,) = verdict.alarms
        assert verdict.label == alarm.label == "high"
        assert alarm.time > 150


def test_spans_outside_their_log_are_refused():
    with pytest.raises(InputError, match="do not lie within log 0"):
        make_model("auto").fit_timed(np.zeros((1, 2, 50)), [[(0, 20, "normal"), (20, 60, "leak")]])


@dataclass(kw_only=True, eq=False)
class Timid(Diagnoser):
    """Right about the level of b, but hardly ever sure."""

    def _fit(self, X, labels, tracker):
        self.seen_ = {case.tobytes() for case in X}

    def _probabilities(self, X):
        level = np.array([case[1].mean() for case in X]) - 0.35
        return softmax(np.column_stack([level, -level]))


def test_any_model_is_calibrated_on_dives_that_it_did_not_see():
    X, y = dives(100, 2)
    X, y = X[y != "shaky"], y[y != "shaky"]
    groups = np.arange(len(y)) // 5
    model = Timid(check_sensors=False).fit(X, y, groups=groups)
    is_seen = np.array([case.tobytes() in model.seen_ for case in X])
    assert is_seen.mean() == pytest.approx(0.85)
    assert not set(groups[is_seen]) & set(groups[~is_seen])
    is_right = model.predict(X) == y
    assert calibration_error(model._probabilities(X).max(axis=1), is_right) > 0.3
    assert calibration_error(model.predict_proba(X).max(axis=1), is_right) < 0.1


@pytest.mark.parametrize("true_sharpness", [0.2, 6.0])
def test_the_sharpness_minimises_scikit_learns_log_loss(generator, true_sharpness):
    logits = generator.normal(size=(3000, 4)) / true_sharpness
    labels = (true_sharpness * logits + generator.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = fit_sharpness(logits, labels)
    losses = [log_loss(labels, softmax(fitted * factor * logits)) for factor in (0.8, 1, 1.25)]
    assert fitted == pytest.approx(true_sharpness, rel=0.15)
    assert np.argmin(losses) == 1


def test_the_cumulative_sum_is_the_best_total_over_all_onsets(generator):
    gains = generator.normal(size=(50, 3))
    expected = [
        max(gains[onset:end].sum(axis=0).max() for onset in range(end + 1)) for end in range(1, 51)
    ]
    np.testing.assert_allclose(cumulative_sums(gains, np.zeros(3)), expected)


def test_folds_keep_a_logs_windows_together_and_spread_each_class():
    windows, _ = Examples.of_stretches(*step_logs(10, 0)).windows(100, 25, whole_below=160)
    folds = folds_of(windows.labels, windows.groups)
    assert len(set(zip(windows.groups, folds, strict=True))) == 10
    assert len(set(zip(windows.labels, folds, strict=True))) == 2 * 5


def test_copies_of_a_dive_do_not_make_random_labels_seem_learned(generator):
    X = generator.normal(size=(20, 3, 60)).cumsum(axis=2).repeat(3, axis=0)
    y, groups = np.tile(["normal", "leak"], 10).repeat(3), np.arange(20).repeat(3)
    new = generator.normal(size=(50, 3, 60)).cumsum(axis=2)
    model = SeriesDiagnoser().fit(X, y, groups=groups)
    assert model.predict_proba(new).max(axis=1).mean() < 0.7
