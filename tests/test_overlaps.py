"""Trimmed and rounded copies of a dive never stand on both sides of a split."""

import numpy as np
import pandas as pd
import pytest
from conftest import TONE_SCHEMA, tones, write_dives
from hypothesis import given
from hypothesis import strategies as st

from auv_envs import InputError
from auv_envs.data import Dataset, load_dataset, remove_at_random
from auv_envs.data.datasets.overlaps import overlapping_pairs
from auv_envs.data.datasets.splits import hold_out, splits_of, splittable
from auv_envs.evaluation import compare, evaluate, train


@given(st.integers(0, 17), st.integers(0, 800), st.integers(200, 400), st.integers(2, 6))
def test_a_rounded_part_is_traced_to_its_dive_alone(dives, index, first, rows, decimals):
    part = dives.X[index][:, first : first + rows].round(decimals)
    assert overlapping_pairs(list(dives.X), [part]) == {(index, 0)}


def test_dives_that_are_only_alike_share_nothing():
    alike = list(tones(60)[0])
    at_rest = [np.zeros((3, 40)), np.zeros((3, 40))]
    pairs = overlapping_pairs(alike + at_rest, alike + at_rest)
    assert pairs == {(index, index) for index in range(len(alike))}


def test_gaps_do_not_hide_a_copy():
    gappy = list(remove_at_random(tones(2, 200)[0], 0.3))
    assert overlapping_pairs(gappy, [gappy[3][:, 7:-4]]) == {(3, 0)}


def test_trimmed_copies_with_random_labels_score_at_chance(haizhe, tmp_path):
    cases = load_dataset(haizhe).train
    labels = np.random.default_rng(0).permutation(cases.y)
    X = [*cases.X, *(dive[:, 1:-3].round(1) for dive in cases.X)]
    data = Dataset.from_arrays(X, np.tile(labels, 2), schema=cases.schema)
    (row,) = compare(["auto"], data, tmp_path, repeats=1, folds=3, workers=1, baselines=False).rows
    assert row["accuracy"] < 0.35


def test_overlapping_dives_stay_on_one_side():
    X, y = tones(6, 80)
    data = Dataset.from_arrays([*X, *X[:, :, 5:-9].round(3)], np.tile(y, 2))
    parts = [(split.train, split.test) for split in splits_of(data)]
    for training, test in [*parts, hold_out(splittable(data), 0.3)]:
        originals = [
            {int(name.split()[1]) % 18 for name in part.names} for part in (training, test)
        ]
        assert originals[1]
        assert not originals[0] & originals[1]


def test_a_training_dive_that_overlaps_the_test_half_is_left_out(tmp_path):
    (X, y), (X_test, y_test) = tones(2, 80), tones(1, 80, seed=1)
    write_dives(tmp_path / "train", [*X, X_test[0][:, 10:]], [*y, y_test[0]])
    write_dives(tmp_path / "test", X_test, y_test)
    data = load_dataset(tmp_path)
    assert (len(data.train), len(data.test)) == (6, 3)


@pytest.mark.parametrize("change", [lambda log: log[3:-2], lambda log: log.round(2)])
def test_evaluate_leaves_out_changed_copies_of_training_dives(change, tone_folder, tmp_path):
    train("majority", tone_folder, tmp_path / "run")
    for path in tone_folder.glob("*/*.csv"):
        change(pd.read_csv(path)).to_csv(path, index=False)
    with pytest.raises(InputError, match="trained on every dive"):
        evaluate(tmp_path / "run", tone_folder)
    write_dives(tone_folder / "fast", tones(1, seed=5)[0][:2], ["new", "new"], TONE_SCHEMA)
    assert evaluate(tmp_path / "run", tone_folder).confusion.sum() == 2
