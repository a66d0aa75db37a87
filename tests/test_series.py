"""`auto` on recorded dives of any vehicle."""

import numpy as np
import pytest

from auv_envs.data import Schema, load_dataset, remove_at_random
from auv_envs.data.transforms.gaps import interpolate, unwrapped
from auv_envs.evaluation import compare, make_model
from classifiers.interval_ridge.diagnoser import SeriesDiagnoser
from classifiers.interval_ridge.dynamics import Responses
from classifiers.interval_ridge.features import Features
from classifiers.interval_ridge.intervals import interval_features
from classifiers.interval_ridge.series import Relations

SCHEMA = Schema(("depth", "heading", "spin", "hum"), 10.0, ("heading",), degrees=True)


def dives(per_class, seed, kinds=("normal", "shake", "drift")):
    """`shake` shows in the third quarter of `spin`, and `drift` in the slope of `heading`."""
    generator, X = np.random.default_rng(seed), []
    for kind in np.repeat(kinds, per_class):
        dive = generator.normal(0, 1, (4, 120))
        dive[1] += generator.uniform(0, 360) + np.arange(120) * (0.5 if kind == "drift" else 0.1)
        dive[2, 60:90] *= 6 if kind == "shake" else 1
        dive[0] += np.arange(120) * (kind == "sink")
        dive[3] *= 8 if kind == "sink" else 1
        dive[1] = (dive[1] + 180) % 360 - 180
        X.append(dive)
    return np.array(X), np.repeat(kinds, per_class)


X, y = dives(30, 0)
NEW, TRUTH = dives(60, 1)


@pytest.fixture(scope="module")
def model():
    return make_model("auto", schema=SCHEMA).fit(X, y)


def test_where_the_heading_starts_and_wraps_is_ignored(model):
    turned = NEW[::9].copy()
    turned[:, 1] = (turned[:, 1] + 123) % 360
    np.testing.assert_allclose(
        model.predict_proba(turned), model.predict_proba(NEW[::9]), atol=1e-4
    )


def test_the_column_order_is_ignored(model):
    schema = Schema(SCHEMA.channels[::-1], 10.0, SCHEMA.angles, degrees=True)
    other = make_model("auto", schema=schema).fit(X[:, ::-1], y)
    np.testing.assert_allclose(
        other.predict_proba(NEW[:, ::-1]), model.predict_proba(NEW), atol=1e-3
    )


def test_evidence_names_the_channel_and_the_stretch(model):
    verdicts = [v for v in model.diagnose(NEW[TRUTH == "shake"]) if v.label == "shake"]
    clues = [verdict.evidence[0] for verdict in verdicts]
    assert {clue.channel for clue in clues} == {"spin"}
    assert np.median([(clue.first_row + clue.end_row) / 2 for clue in clues]) == pytest.approx(
        75, abs=10
    )


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_ordinary_dives_are_rejected_at_about_the_stated_rate(rate):
    model = make_model("auto", schema=SCHEMA, false_rejection=rate).fit(X, y)
    rejected = np.mean([verdict.label == "unknown" for verdict in model.diagnose(NEW)])
    assert rate / 5 < rejected < rate + 0.08


def test_a_dive_unlike_any_class_or_nearly_empty_is_unknown(model):
    strange = model.diagnose(dives(20, 2, ["sink"])[0])
    assert np.mean([verdict.label in ("unknown", "abnormal") for verdict in strange]) > 0.8
    (empty,) = model.diagnose(remove_at_random(NEW[:1], 0.93))
    assert "93% of the values are missing" in empty.reason


@pytest.mark.parametrize("pattern", ["cells", "rows"])
def test_gaps_cost_little(model, pattern):
    assert model.score(remove_at_random(NEW, 0.6, pattern=pattern), TRUTH) > 0.9


def test_a_dead_channel_is_done_without_and_noted(model):
    dead = NEW[::6].copy()
    dead[:, 3] = np.nan
    assert model.score(dead, TRUTH[::6]) == 1
    assert any("without hum" in "".join(verdict.notes) for verdict in model.diagnose(dead))


def test_real_dives(haizhe, tmp_path):
    result = compare(["auto"], load_dataset(haizhe), tmp_path, repeats=1, seed=11, workers=1)
    auto, _, first_row = result.rows
    assert auto["accuracy"] > 0.9 > first_row["accuracy"]
    assert auto["calibration_error"] < 0.1


@pytest.mark.parametrize("count", [1, 2, 3])
def test_it_trains_on_very_few_dives(count):
    few = dives(count, 0, ("normal", "drift"))
    assert make_model("auto", schema=SCHEMA).fit(*few).score(*few) == 1


def launches(per_class, seed):
    """Dives that open with a swing, whose size gives the class away more plainly than the noise."""
    X, y = dives(per_class, seed, ("normal", "loud"))
    X[y == "loud", 3] *= 2.5
    X[:, 0, :12] += np.where(y == "loud", 20, 40)[:, None]
    return X, y


@pytest.mark.parametrize(
    ("name", "parameters"), [("auto", {}), ("cnn", {"length": 120, "max_updates": 150})]
)
def test_a_log_that_starts_late_is_judged_as_the_whole_one(name, parameters):
    model = make_model(name, schema=SCHEMA, **parameters).fit(*launches(15, 0))
    new, truth = launches(20, 1)
    assert model.score(new[:, :, 20:], truth) > 0.9


def test_features_are_those_of_numpy_on_each_interval():
    batch = np.random.default_rng(0).normal(size=(2, 3, 64)).cumsum(axis=2)
    batch[1, 0, 40:44] = np.nan
    series = Relations(np.empty((0, 3)), np.ones(3)).series_of(batch)
    level, slope, spread = interval_features(series, np.zeros((3, 1)), 0)[1, 0, 2:63:21]
    second_half = interpolate(batch[1])[0, 32:]
    assert level == pytest.approx(second_half.mean(), abs=1e-4)
    assert slope == pytest.approx(np.polyfit(np.arange(32), second_half, 1)[0], abs=1e-5)
    assert np.exp(spread) == pytest.approx(np.nanstd(batch[1, 0, 32:], ddof=1), rel=1e-4)


def test_a_weak_actuator_shows_as_a_slope_of_the_residual():
    generator = np.random.default_rng(0)

    def flown(gain):
        command = generator.normal(size=400)
        return np.array([command, gain * np.roll(command, 1) + generator.normal(0, 0.1, 400)])

    relations = Relations(np.empty((0, 2)), np.ones(2))
    responses = Responses.fit([relations.series_of(flown(1)[None]) for _ in range(5)], 100)
    _, slopes = responses.features(relations.series_of(np.array([flown(1), flown(0.5)])))
    healthy, weak = slopes[:, 1, 0]
    assert weak < -10 * abs(healthy)


def test_the_features_of_wide_logs_grow_linearly_with_the_channels():
    counts = []
    for channels in (50, 200):
        wide = np.random.default_rng(0).normal(size=(20, channels, 200))
        counts.append(Features.fit(wide, wide, None, 200).describe(wide[:1]).size)
    assert counts[1] < 4 * counts[0]


def test_a_channel_that_never_moved_in_training_may_move_later():
    still = X.copy()
    still[:, 3] = np.random.default_rng(0).normal(0, 1e-15, still[:, 3].shape)
    model = make_model("auto", schema=SCHEMA).fit(still, y)
    assert model.score(NEW[::6], TRUTH[::6]) > 0.9


@pytest.mark.parametrize("rows", [120, 239], ids=["judged whole", "judged by windows"])
def test_half_speed_is_unknown_even_after_a_glitch_in_a_training_dive(rows):
    glitchy = X.copy()
    glitchy[0, :, 50] += 100
    model = SeriesDiagnoser(schema=SCHEMA, check_sensors=False).fit(glitchy, y)
    slow = []
    for dive in NEW[TRUTH == "normal"][:10]:
        channels = unwrapped(dive, SCHEMA.periods)
        slow.append([np.interp(np.arange(rows) / 2, np.arange(120), row) for row in channels])
    assert {verdict.label for verdict in model.diagnose(np.array(slow))} == {"unknown"}


def test_an_untrained_fault_of_real_dives_is_mostly_flagged(haizhe):
    cases = load_dataset(haizhe).train
    is_new = cases.y == "PressureGain_constant"
    known = cases.take(~is_new)
    model = SeriesDiagnoser(schema=cases.schema).fit(known.X, known.y)
    labels = [verdict.label for verdict in model.diagnose(cases.take(is_new).X)]
    assert labels.count("unknown") > len(labels) / 2
