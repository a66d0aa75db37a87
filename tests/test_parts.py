"""Rival explanations, and the parts of a vehicle that logs as real ones do."""

import numpy as np
import pytest
from conftest import flown

from auv_envs import Fault
from auv_envs.data import Schema, read_log
from auv_envs.data.schema import Channel
from auv_envs.diagnosis.online import follow
from auv_envs.vehicle.columns import CHANNELS_OF, DELTA, LOGGED, SENSOR_OF, SERVOS, P, U, W
from auv_envs.vehicle.dive_logs import fly_dive
from auv_envs.vehicle.random_vehicles import random_vehicle
from classifiers.model_based.detector import PartDetector


def blames_a_blade(verdict):
    faults = [*verdict.faults, *(alarm.fault for alarm in verdict.alarms if alarm.fault)]
    return any(fault.blade for fault in faults)


@pytest.mark.parametrize(
    ("name", "label", "words"),
    [
        ("axes-z-up", "unknown", 'axes = "FLU"'),
        ("servo-reversed", "unknown", "sign of delta1 is reversed"),
        ("blades-renumbered", "unknown", "numbered otherwise"),
        ("dvl-held", "normal", ""),
        ("dvl-late", "normal", "s late; set `delay`"),
        ("dvl-over-ground", "normal", ""),
        ("three-losses", "unknown", "more than two blades"),
        ("four-losses", "unknown", "more than two blades"),
    ],
)
def test_a_rival_explanation_keeps_a_blade_from_blame(auto, known_faults, name, label, words):
    (verdict,) = auto.model.diagnose([read_log(known_faults / f"{name}.csv", auto.schema)])
    assert verdict.label == label
    assert words in " ".join([verdict.reason or "", *verdict.notes])
    assert not blames_a_blade(verdict)


def test_a_reversed_servo_is_named_with_its_setting(auto, remus):
    log = flown(remus, [], seconds=30)
    log[:, DELTA + 2] *= -1
    (verdict,) = auto.model.diagnose(log)
    assert "delta3 is reversed" in verdict.reason
    assert "sign = -1" in verdict.reason
    assert not blames_a_blade(verdict)


def test_a_jam_is_named_while_the_velocity_sensor_is_out(auto, remus):
    log = flown(remus, [Fault("jam", 2, beta=0.15, onset=35)])
    log[:, U:P, 600:] = np.nan
    (verdict,) = auto.model.diagnose(log)
    assert verdict.label == "jam-2"
    assert any(alarm.label == "jam-2" and alarm.time < 42 for alarm in verdict.alarms)


@pytest.mark.parametrize("fault", [Fault("loss", 1, alpha=0.97), Fault("offset", 3, beta=0.005)])
def test_a_fault_too_small_to_matter_is_none(auto, remus, fault):
    for verdict in auto.model.diagnose(flown(remus, [fault], dives=2)):
        assert (verdict.label, verdict.alarms) == ("normal", ())


def test_time_at_rest_is_set_aside(auto, remus):
    log = flown(remus, [])[0]
    resting = remus.record.noise[:, None] * np.random.default_rng(0).normal(size=(DELTA, 400))
    resting[[0, 3]] += log[[0, 3], :1]
    (verdict,) = auto.model.diagnose([np.hstack([np.vstack([resting, np.zeros((4, 400))]), log])])
    assert (verdict.label, verdict.alarms) == ("normal", ())
    assert [(part.label, part.first_row) for part in verdict.unjudged] == [("at rest", 0)]


def test_lost_thrust_is_named_on_the_x_rudder(auto, remus):
    (verdict,) = auto.model.diagnose(flown(remus.replace(Xprop=2.0), []), alarms=False)
    assert verdict.label == "thrust-loss"
    assert verdict.faults[0].size == pytest.approx(1 - 2.0 / 3.86, abs=0.1)


def test_healthy_logs_teach_it_a_tilted_velocity_sensor(auto, remus):
    def tilted(logs):
        logs[:, W] += np.radians(1) * logs[:, U]
        return logs

    model = PartDetector(schema=auto.schema).fit(tilted(flown(remus, [], dives=6)))
    small = tilted(flown(remus, [Fault("offset", 3, beta=0.04)], dives=10)[6:])
    assert model.predict(small).tolist() == ["offset-3"] * 4


VEHICLE_SEED = 2


def detector_for(vehicle, without=()):
    """Trained on three healthy dives, with the true vehicle in place of a twin."""
    values = vehicle.values
    details = {}
    for name in (name for name in LOGGED if name not in without):
        rate = values[f"{SENSOR_OF.get(name, 'command')}_hz"]
        over = "ground" if name in CHANNELS_OF["velocity"] else None
        details[name] = Channel(name, command=name in (*SERVOS, "rpm"), over=over, rate=rate)
    angles = CHANNELS_OF["attitude"]
    schema = Schema(tuple(details), 20.0, angles, vehicle=vehicle, details=details)
    rows = [LOGGED.index(name) for name in details]
    healthy = [fly_dive(vehicle, 150, seed=seed).values[rows] for seed in range(3)]
    return PartDetector(schema=schema, check_sensors=False).fit(healthy), rows


@pytest.fixture(scope="module")
def vehicle():
    return random_vehicle(VEHICLE_SEED)


@pytest.fixture(scope="module")
def detector(vehicle):
    return detector_for(vehicle)[0]


@pytest.mark.parametrize(
    ("fault", "field", "size"),
    [
        (Fault("loss", 4, alpha=0.4, onset=50), "alpha", 0.4),
        (Fault("jam", 1, beta=0.1, onset=50), "beta", 0.1),
        (Fault("thrust-loss", size=0.4, onset=50), "size", 0.4),
        (Fault("buoyancy-loss", size=12, onset=50), "size", 12),
        (Fault("drift", channel="depth", size=-0.05, onset=50), "size", -0.05),
        (Fault("scale", channel="velocity", size=1.25, onset=50), "size", 1.25),
    ],
)
def test_each_part_is_named_with_its_onset_and_size(vehicle, detector, fault, field, size):
    (verdict,) = detector.diagnose([fly_dive(vehicle, 150, fault, seed=7).values])
    assert verdict.label == fault.label
    assert getattr(verdict.faults[0], field) == pytest.approx(size, rel=0.15)
    assert verdict.faults[0].onset == pytest.approx(50, abs=10)
    assert len(verdict.alarms) == 1


def test_alarms_do_not_depend_on_the_chunks(vehicle, detector):
    log = fly_dive(vehicle, 80, Fault("offset", 2, beta=0.1, onset=40), seed=8).values
    online, alarms = detector.online(), []
    for rows in np.array_split(np.arange(log.shape[1]), 230):
        alarms += online.take(rows / 20, log[:, rows].T)
    assert [alarm.label for alarm in alarms] == ["offset-2"]
    assert (*alarms, *online.finish()) == follow(detector.online(), log, 20.0)


@pytest.mark.parametrize(
    ("without", "words"), [("u v w", "velocity sensor"), ("p q r", "gyros"), ("rpm", "rpm")]
)
def test_a_blade_is_named_without_a_sensor(vehicle, without, words):
    model, rows = detector_for(vehicle, without.split())
    faults = [[], Fault("offset", 2, beta=0.1, onset=60)]
    logs = [fly_dive(vehicle, 150, fault, seed=9).values[rows] for fault in faults]
    assert model.predict(logs).tolist() == ["normal", "offset-2"]
    assert any(words in note for note in model.training_notes())
