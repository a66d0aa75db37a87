"""The autopilot, the observer and the simulated data sets."""

import numpy as np
import pytest

from auv_envs import Fault, InputError, Sea
from auv_envs.data import load_dataset, remove_at_random, residuals_of
from auv_envs.data.datasets.simulated import CLASSES, fresh_dives, paper_dives
from auv_envs.data.schema import xrudder_schema
from auv_envs.vehicle.columns import DELTA, DEPTH, YAW
from auv_envs.vehicle.faults import tail_with
from auv_envs.vehicle.missions import fly
from auv_envs.vehicle.sea import CALM


def one_dive(vehicle, legs, faults=(), sea=CALM, steps=1200):
    return fly(vehicle, sea, np.array([tail_with(faults)]), np.ones(1, np.uint64), legs, steps)[0]


def test_the_autopilot_settles_as_in_the_reference_mission(remus):
    log = one_dive(remus, [[20, np.pi / 2]])
    settled = [
        np.flatnonzero(np.abs(log[column] - wanted) > band)[-1] / 20
        for column, wanted, band in ((YAW, np.pi / 2, np.radians(2)), (DEPTH, 20, 0.3))
    ]
    assert settled == pytest.approx([7.8, 34], rel=0.1)


def test_servos_keep_their_limits(remus):
    log = one_dive(remus.replace(limit_deg=12), [[20, 2], [5, -1]])
    assert np.degrees(np.abs(log[DELTA:]).max()) == pytest.approx(12)
    assert np.degrees(np.abs(np.diff(log[DELTA:])).max()) * 20 == pytest.approx(10, rel=1e-4)


def test_residuals_stay_small_through_a_full_circle(remus):
    log = one_dive(remus, [[10, 2.1], [10, -2.1], [10, 0.1]])
    assert np.unwrap(log[YAW])[-1] > 2 * np.pi
    assert np.abs(residuals_of(log, xrudder_schema(remus))).max() < 2e-3


@pytest.mark.parametrize(("blade", "signs"), [(1, "++"), (2, "-+"), (3, "--"), (4, "+-")])
def test_an_offset_shows_as_its_blades_moments(remus, blade, signs):
    log = one_dive(remus, [[10, 0]], [Fault("offset", blade, beta=np.radians(5))])
    p, q, r = 2 * residuals_of(log, xrudder_schema(remus))[3:6, -1]  # the observer's gain is 2
    assert 0.3 < p < 0.42
    assert (q, r) == pytest.approx([float(sign + "0.05") for sign in signs], rel=0.15)


def test_sensor_noise_has_the_stated_size(remus):
    still = Sea(gust=0, mismatch=0)
    # The first row is measured before the autopilot has reacted to any noise.
    tails, seeds = np.array([tail_with([])] * 4000), np.arange(4000, dtype=np.uint64) * 2**40
    rows = fly(remus, still, tails, seeds, np.array([[10, 0]]), steps=1)[:, :DELTA, 0]
    expected = [0.02, *np.radians([0.1, 0.1, 0.5]), 0.01, 0.01, 0.01, *np.radians([0.1] * 3)]
    np.testing.assert_allclose(rows.std(axis=0, dtype=float), expected, rtol=0.05)


def test_short_gaps_are_bridged_and_long_ones_give_no_residuals(dives):
    log = dives.X[5]
    complete = residuals_of(log, dives.schema)
    gappy = residuals_of(remove_at_random([log], 0.3)[0], dives.schema)
    np.testing.assert_allclose(gappy[3:6].mean(axis=1), complete[3:6].mean(axis=1), rtol=0.05)
    holed = log.copy()
    holed[:, 400:500] = np.nan
    blind = np.isnan(residuals_of(holed, dives.schema)).all(axis=0)
    assert np.flatnonzero(blind).tolist() == list(range(400, 520))


def test_the_papers_data_is_nine_dives_split_by_sample(remus):
    data = load_dataset("xrudder-paper")
    assert (data.train.X.shape, data.test.X.shape) == ((9558, 9, 1), (1062, 9, 1))
    assert set(data.train.dives) == set(data.test.dives) == set(paper_dives(remus).dives)
    assert data.shares_dives
    assert data.classes == CLASSES
    assert CLASSES[:6] == ("normal", "loss-1", "loss-2", "loss-3", "loss-4", "offset-1")


def test_sea_dives_are_balanced_and_serve_one_purpose_each(remus):
    sea, shifted = load_dataset("xrudder-sea"), load_dataset("xrudder-shifted")
    assert (sea.train.X.shape, sea.test.X.shape) == ((3600, 14, 1200), (900, 14, 1200))
    assert set(np.unique(sea.test.y, return_counts=True)[1]) == {100}
    parts = [sea.train, sea.test, shifted.test, fresh_dives("xrudder-sea", remus, 90, 0)]
    assert len({dive for part in parts for dive in part.dives}) == 3600 + 900 + 900 + 90
    smaller = load_dataset("xrudder-sea", dives=45)
    np.testing.assert_array_equal(smaller.test.X, sea.test.X[:9])
    # A buoyant vehicle must hold its nose down.
    assert np.degrees(shifted.test.X[:, 2, -200:].mean() - sea.test.X[:, 2, -200:].mean()) < -1


def test_the_shifted_set_cannot_be_trained_on():
    with pytest.raises(InputError, match="no train part"):
        _ = load_dataset("xrudder-shifted").train
