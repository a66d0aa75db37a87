"""`auto` on X-rudder logs, against the faults that were simulated."""

import numpy as np
import pytest
from conftest import flown

from auv_envs import Fault, Sea
from auv_envs.data import remove_at_random
from auv_envs.data.datasets.conditions import under
from auv_envs.data.datasets.simulated import sea_dives
from auv_envs.evaluation import make_model
from auv_envs.vehicle.sea import AT_SEA, CALM, SHIFTED

LOSS, OFFSET = Fault("loss", 1, alpha=0.4), Fault("offset", 2, beta=-0.07)


@pytest.mark.parametrize("condition", ["missing=0", "missing=0.3", "first=10", "rate=5"])
def test_single_faults_are_named(auto, remus, condition):
    cases = under(condition, sea_dives(remus, AT_SEA, 45, "export", seed=5))
    assert auto.model.score(cases.X, cases.y) > 0.95


def test_it_holds_in_another_sea(auto, remus):
    cases = sea_dives(remus, SHIFTED, 90, "export", seed=5)
    assert auto.model.score(cases.X, cases.y) > 0.93


@pytest.mark.parametrize(
    ("fault", "name", "error"), [(LOSS, "alpha", 0.05), (OFFSET, "beta", 5e-3)]
)
def test_severity_is_close_and_its_interval_covers(auto, remus, fault, name, error):
    found = [
        v.faults[0] for v in auto.model.diagnose(flown(remus, [fault], dives=30), alarms=False)
    ]
    true = getattr(fault, name)
    assert np.median([abs(getattr(own, name) - true) for own in found]) < error
    low, high = np.transpose([getattr(own, f"{name}_interval") for own in found])
    assert np.mean((low <= true) & (true <= high)) > 0.75
    assert np.median(high - low) < 3 * error


@pytest.mark.parametrize(
    ("faults", "label"),
    [
        ([Fault("jam", 3, beta=0.2)], "jam-3"),
        ([Fault("detachment", 4)], "detachment-4"),
        ([LOSS, OFFSET], "loss-1+offset-2"),
    ],
)
def test_it_names_faults_that_were_no_training_class(auto, remus, faults, label):
    assert [v.label for v in auto.model.diagnose(flown(remus, faults, dives=4))] == [label] * 4


def test_equal_offsets_on_a_diagonal_are_not_guessed_at(auto, remus):
    pair = [Fault("offset", blade, beta=0.08) for blade in (1, 3)]
    for verdict in auto.model.diagnose(flown(remus, pair, dives=4)):
        assert "cannot tell offset-" in verdict.reason


def test_a_blade_that_never_moved_is_not_called_healthy(auto, remus):
    (verdict,) = auto.model.diagnose(flown(remus, [LOSS], sea=CALM, legs=[[10, 0]]))
    assert verdict.label == "unknown"


@pytest.mark.parametrize(
    "changes",
    [
        {"mass": 61, "weight": 598, "buoyancy": 598},
        {"mounting_deg": [0, 90, 180, 270]},
    ],
)
def test_what_no_blade_fault_explains_is_unknown(auto, remus, changes):
    for verdict in auto.model.diagnose(flown(remus.replace(**changes), [], dives=4)):
        assert verdict.label == "unknown"


def test_it_works_for_a_cross_tail(remus):
    cross = remus.replace(mounting_deg=[0, 90, 180, 270])
    training, test = (sea_dives(cross, Sea(), 18, purpose) for purpose in ("train", "export"))
    model = make_model("auto", schema=training.schema).fit(training.X, training.y)
    assert model.score(test.X, test.y) > 0.9


def test_healthy_minutes_never_outvote_a_late_fault(auto, remus):
    late = Fault("offset", 4, beta=0.1, onset=575)
    (verdict,) = auto.model.diagnose(remove_at_random(flown(remus, [late], seconds=600), 0.1))
    assert verdict.label == "offset-4"
    assert verdict.faults[0].onset == pytest.approx(575, abs=1)
    assert [part.label for part in verdict.timeline] == ["normal", "offset-4"]
