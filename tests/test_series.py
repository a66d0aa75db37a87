"""`auto` on recorded dives of any vehicle."""

import numpy as np
import pytest

from auv_envs.data import Schema, load_dataset, remove_at_random
from auv_envs.evaluation import compare, make_model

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
    assert np.mean([verdict.label == "unknown" for verdict in strange]) > 0.8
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
