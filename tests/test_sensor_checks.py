"""The sensor checks alone: what they set aside, what they report, and what they let be."""

from itertools import chain

import numpy as np
import pytest
from conftest import flown
from hypothesis import given
from hypothesis import strategies as st

from auv_envs import Fault
from auv_envs.data import Schema, load_healthy, remove_at_random
from auv_envs.data.schema import Channel
from auv_envs.diagnosis.sensor_checks import SensorChecker, SensorChecks, learn_sensor_limits
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.sea import CALM

DEPTH, PITCH, YAW, U, W, Q = map(COLUMNS.index, ("depth", "pitch", "yaw", "u", "w", "q"))
VELOCITY = slice(U, W + 1)
GENERIC = Schema(("swing", "place", "setting"), rate=10.0)


def garbage(values):
    return np.random.default_rng(0).normal(0, 1, values.shape)


def spiky(values):
    return values + 2.0 * (np.arange(values.shape[-1]) % 7 == 0)


TROUBLES = {
    "frozen": lambda values: values[..., :1],
    "dead": lambda values: np.nan,
    "zeroed": lambda values: 0.0,
    "out of range": lambda values: -7777.0,
    "spiking": spiky,
    "offset": lambda values: values + 3.0,
}


def checks_for(X, schema, budget=0.1):
    return SensorChecks(schema, learn_sensor_limits(X, schema, budget))


@pytest.fixture(scope="module")
def checks(dives):
    return checks_for(dives.X, dives.schema)


@pytest.fixture(scope="module")
def healthy(remus):
    return flown(remus, [], dives=3, seconds=120).astype(float)


def spoilt(log, channels, trouble, first=600, end=None):
    log = log.copy()
    log[channels, first:end] = trouble(log[channels, first:end])
    return log


def generic(seed, rows=3000):
    """A noisy oscillation, a position that wanders, and a command that rests between steps."""
    generator = np.random.default_rng(seed)
    swing = np.sin(np.arange(rows) / 10) + generator.normal(0, 0.05, rows)
    place = np.cumsum(generator.normal(0.1, 0.02, rows))
    setting = np.repeat(generator.integers(5, size=rows // 100), 100)
    return np.array([swing, place, setting])


@pytest.mark.parametrize("kind", TROUBLES)
def test_a_short_trouble_becomes_a_gap_and_no_more(checks, healthy, kind):
    log = spoilt(healthy[0], VELOCITY, TROUBLES[kind], end=700)
    checked = checks.check(log)
    is_kept = ~np.isnan(checked.values)
    assert checked.alarms == ()
    assert np.abs(checked.values - healthy[0])[is_kept].max() < 0.06  # a few times the noise
    assert is_kept[:, :600].all()
    assert is_kept[:, 720:].all()


@pytest.mark.parametrize("kind", TROUBLES)
@pytest.mark.parametrize(
    ("channels", "label", "names"),
    [(VELOCITY, "sensor-velocity", ("u", "v", "w")), (PITCH, "sensor-attitude", ("pitch",))],
)
def test_a_lasting_trouble_is_reported_once(checks, healthy, kind, channels, label, names):
    (alarm,) = checks.check(spoilt(healthy[0], channels, TROUBLES[kind])).alarms
    assert (alarm.label, alarm.fault.kind, alarm.channels) == (label, kind, names)
    assert alarm.onset == pytest.approx(30, abs=0.2)
    assert 39 < alarm.time < 43


def test_garbage_and_clipping_are_set_aside(checks, healthy):
    checked = checks.check(spoilt(healthy[0], Q, garbage))
    assert np.isnan(checked.values[Q, 620:]).mean() > 0.99
    clipped = checks.check(spoilt(healthy[0], U, lambda values: values.clip(max=1.3), first=0))
    assert [alarm.label for alarm in (*checked.alarms, *clipped.alarms)] == [
        "sensor-rates",
        "sensor-velocity",
    ]


def test_a_sensor_that_was_frozen_from_the_first_row_is_found(checks, healthy):
    (alarm,) = checks.check(spoilt(healthy[0], Q, TROUBLES["frozen"], first=0)).alarms
    assert (alarm.label, alarm.onset) == ("sensor-rates", 0)


def test_a_sensor_that_recovers_can_fail_again(checks, healthy):
    log = spoilt(healthy[0], Q, TROUBLES["frozen"], 200, 500)
    log = spoilt(log, Q, TROUBLES["dead"], 1600)
    assert [alarm.fault.kind for alarm in checks.check(log).alarms] == ["frozen", "dead"]


def test_in_a_short_log_a_third_is_lasting_but_scattered_gaps_are_not(checks, healthy):
    short = healthy[0][:, :200]
    for kind in ("frozen", "dead"):
        (alarm,) = checks.check(spoilt(short, Q, TROUBLES[kind], first=110)).alarms
        assert (alarm.label, alarm.fault.kind) == ("sensor-rates", kind)
    gappy = remove_at_random([short] * 20, 0.5, pattern="bursts")
    assert sum(bool(checks.check(log).alarms) for log in gappy) <= 2


def test_a_depth_may_be_anywhere_but_cannot_jump(checks, healthy):
    deep = spoilt(healthy[0], DEPTH, lambda values: values + 3000, first=0)
    assert checks.check(deep).found is None
    (alarm,) = checks.check(spoilt(healthy[0], DEPTH, TROUBLES["offset"])).alarms
    assert alarm.label == "sensor-depth"


def at_rest_first(log):
    rest = np.repeat(log[:, :1], 1200, axis=1)
    rest[: YAW + 1] += np.random.default_rng(0).normal(0, 0.002, (YAW + 1, 1200))
    rest[U:] = 0
    return np.hstack([rest, log])


def with_a_hole(log):
    return spoilt(log, slice(None), TROUBLES["dead"], 600, 1200)


ORDINARY = {
    "held at 1 Hz": lambda log: spoilt(log, VELOCITY, lambda v: v[:, ::20].repeat(20, 1), first=0),
    "two decimals": lambda log: log.round(2),
    "one decimal": lambda log: log.round(1),
    "at rest first": at_rest_first,
    "joined to itself": lambda log: np.tile(log, 3),
    "a hole": with_a_hole,
    "stalled": lambda log: spoilt(log, slice(None), TROUBLES["frozen"], 600, 1200),
    "80% missing": lambda log: remove_at_random([log], 0.8)[0],
}


@pytest.mark.parametrize("change", ORDINARY)
@pytest.mark.parametrize("is_trained", [True, False])
def test_ordinary_logs_blame_no_sensor(checks, healthy, change, is_trained):
    checks = checks if is_trained else SensorChecks(checks.schema, {})
    for log in healthy:
        assert checks.check(ORDINARY[change](log)).alarms == ()


def test_a_simulation_without_noise_is_left_as_it_is(checks, remus):
    legs = np.array([[10.0, 0.0], [10.0, 0.0], [14.0, 1.0]])
    (log,) = flown(remus, [], seconds=180, sea=CALM, legs=legs)
    for digits in (9, 3, 2):
        assert checks.check(log.round(digits)).alarms == ()
    assert checks.check(log).found is None


def test_a_violent_fault_is_not_taken_for_a_sensor(healthy, dives, remus):
    checks = checks_for(healthy, dives.schema)
    for log in flown(remus, [Fault("jam", 1, beta=0.4, onset=30)], dives=4):
        checked = checks.check(log)
        assert checked.alarms == ()
        assert np.isnan(checked.values).any(axis=0).sum() < 50


def test_without_training_the_roles_are_enough(dives, healthy):
    checks = SensorChecks(dives.schema, {})
    assert checks.check(healthy[0]).found is None
    for kind in ("frozen", "dead", "zeroed", "spiking"):
        (alarm,) = checks.check(spoilt(healthy[0], VELOCITY, TROUBLES[kind])).alarms
        assert alarm.label == "sensor-velocity"


def test_channels_without_roles_are_told_apart_by_the_training_logs():
    checks = checks_for([generic(seed) for seed in range(3)], GENERIC)
    elsewhere = generic(9) + np.array([[0], [1e6], [0]])
    elsewhere[2, 500:] = 7  # a new setting, held far longer than any before
    assert checks.check(elsewhere).found is None
    for channel in (0, 1):
        (alarm,) = checks.check(spoilt(generic(9), channel, TROUBLES["frozen"])).alarms
        assert alarm.label == f"sensor-{GENERIC.channels[channel]}"


def test_bad_stretches_in_training_do_not_blunt_the_checks():
    X = [generic(seed) for seed in range(6)]
    X[0] = spoilt(X[0], 0, TROUBLES["frozen"], 600, 1000)
    X[1][0, 100:200] = -9999
    X[2][0, [300, 900]] = 500
    checks = checks_for(X, GENERIC)
    for kind in ("frozen", "spiking", "out of range"):
        (alarm,) = checks.check(spoilt(generic(9), 0, TROUBLES[kind])).alarms
        assert alarm.fault.kind == kind


@pytest.mark.parametrize("blind", [np.nan, 0.0])
def test_blind_spells_are_allowed_for_as_far_as_the_budget_asks(blind):
    def with_spells(seed):
        log, generator = generic(seed), np.random.default_rng(seed)
        log[0] += 5
        for first in range(300, 3000, 600):
            log[0, first : first + generator.integers(20, 150)] = blind
        return log

    X = [with_spells(seed) for seed in range(6)]
    strict, lax = checks_for(X, GENERIC, budget=0.1), checks_for(X, GENERIC, budget=30)
    unseen = [with_spells(seed) for seed in range(6, 12)]
    assert not any(strict.check(log).alarms for log in unseen)
    assert any(lax.check(log).alarms for log in unseen)
    assert np.isnan(strict.check(unseen[0]).values[0, 305:320]).all()
    unseen[0][0, 1000:] = blind
    assert len(strict.check(unseen[0]).alarms) == 1


def test_a_silent_sensor_is_no_fault_while_the_motor_is_off():
    schema = Schema(GENERIC.channels, rate=10.0, details={"setting": Channel("rpm")})
    checks, log = checks_for([generic(0)], schema), generic(1)
    log[0, 1000:] = np.nan
    log[2] = np.where(np.arange(3000) < 2000, 0, 3)
    (alarm,) = checks.check(log).alarms
    assert alarm.time == pytest.approx(210, abs=0.2)


@given(st.lists(st.integers(1, 2399), max_size=8, unique=True), st.sampled_from([*TROUBLES]))
def test_the_chunks_do_not_matter(checks, healthy, cuts, kind):
    log = spoilt(spoilt(healthy[1], VELOCITY, TROUBLES[kind]), Q, garbage, 700, 1100)
    whole, checker = checks.check(log), SensorChecker(checks)
    found, _, alarms = zip(*map(checker.take, np.split(log.T, sorted(cuts))), strict=True)
    np.testing.assert_array_equal(np.vstack(found).T, whole.found)
    assert [*chain(*alarms), *checker.finish()] == list(whole.alarms)


@pytest.mark.parametrize("name", ["haizhe", "torpedo"])
def test_unseen_healthy_dives_of_other_vehicles_pass(request, name):
    folder = request.getfixturevalue(name)
    cases = load_healthy(folder / "healthy" if name == "torpedo" else folder)
    checks = checks_for(cases.X[::2], cases.schema)
    for log in cases.X[1::2]:
        checked = checks.check(log)
        assert checked.alarms == ()
        assert np.isnan(checked.values).sum() - np.isnan(log).sum() < 0.01 * log.size
