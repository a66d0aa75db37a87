"""`--under` changes the cases as it says, and the scores with them."""

import numpy as np
import pytest
from conftest import TONE_SCHEMA, tones, write_dives

from auv_envs import InputError
from auv_envs.data import Cases
from auv_envs.data.datasets.conditions import under

X, y = tones(4, 200)
CASES = Cases.of_dives(X, y, TONE_SCHEMA)


@pytest.mark.parametrize("kind", ["missing", "bursts", "rows"])
def test_gaps_have_their_share_and_their_shape(kind):
    missing = np.isnan(under(f"{kind}=0.4", CASES).X)
    assert missing.mean() == pytest.approx(0.4, abs=0.02)
    assert (missing == missing[:, :1]).all() == (kind == "rows")
    stays_missing = missing[..., 1:][missing[..., :-1]].mean()
    assert stays_missing == pytest.approx(0.97 if kind == "bursts" else 0.4, abs=0.05)


def test_named_channels_alone_are_hit():
    assert np.isnan(under("missing=0.5:a,c", CASES).X).any(axis=(0, 2)).tolist() == [1, 0, 1]
    assert np.isnan(under("dead=b", CASES).X).mean(axis=(0, 2)).tolist() == [0, 1, 0]
    assert np.isnan(under("dead=any", CASES).X).all(axis=2).sum(axis=1).tolist() == [1] * 12


def test_cases_are_cut_at_either_end_and_their_labels_with_them():
    np.testing.assert_array_equal(under("first=3", CASES).X, X[:, :, :30])
    np.testing.assert_array_equal(under("shift=1.5", CASES).X, X[:, :, 15:])
    spans = [[(0, 10, "normal"), (10, 50, "leak"), (50, 200, "normal")]] * 12
    timed = Cases(X, y, TONE_SCHEMA, CASES.dives, CASES.names, spans=spans)
    assert under("shift=2", timed).spans[0] == [(0, 30, "leak"), (30, 180, "normal")]
    assert under("first=2", timed).spans[0] == [(0, 10, "normal"), (10, 20, "leak")]


def test_a_lower_rate_keeps_every_other_row_and_bridges_the_rest():
    slow = np.array(under("rate=5", CASES).X)
    np.testing.assert_allclose(slow[..., :199:2], X[..., ::2])
    np.testing.assert_allclose(slow[..., 1:198:2], (X[..., :-2:2] + X[..., 2::2]) / 2)


@pytest.mark.parametrize("condition", ["shift=20", "shift=-1", "first=0", "rate=99", "speed=2"])
def test_an_impossible_condition_is_refused(condition):
    with pytest.raises(InputError, match=condition):
        under(condition, CASES)


def test_the_commands_score_under_the_condition(cli, tmp_path):
    """Only the first row tells the class, so a model of it falls to chance under a shift."""
    noise = np.random.default_rng(0).normal(0, 1, (2, 60, 3, 40))
    labels = np.repeat(["normal", "leak"], 30)
    noise[:, 30:, :, 0] += 6
    for half, dives in zip(("train", "test"), noise, strict=True):
        write_dives(tmp_path / "logs" / half, dives, labels)
    compare = "compare first-row --data logs --repeats 1 --workers 1 --under shift=1 --json"
    first_row, _ = cli(*compare.split())
    assert first_row["accuracy"] > 0.95
    assert first_row["under"]["shift=1"]["accuracy"] < 0.6
    cli("train", "first-row", "--data", "logs", "--out", "run")
    (shifted,) = cli("evaluate", "run", "--data", "logs", "--under", "shift=1", "--json")
    assert shifted["accuracy"] == first_row["under"]["shift=1"]["accuracy"]
