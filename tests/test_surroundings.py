import numpy as np
import pytest
from scipy.signal import lfilter

from auv_envs.data.schema import Channel, Schema
from classifiers import RelationDetector

RATE, LEG_ROWS = 2.5, 750
CHANNELS = ("rudder_cmd", "turn", "roll", "heading_goal", "latitude", "water_temp", "dvl_vy")
RUDDER, TURN, ROLL, GOAL, LATITUDE, WATER, SWAY = range(len(CHANNELS))
SCHEMA = Schema(CHANNELS, RATE)


def survey(seed, legs=6, course=0.0, current=0.0, warming=1.0, kicks=False, waves=False):
    """A lawnmower survey. `kicks` rolls it once in every third leg, and `waves` as it ends."""
    rng = np.random.default_rng(seed)
    rows = legs * LEG_ROWS
    log = np.empty((len(CHANNELS), rows))
    log[RUDDER] = np.repeat(rng.uniform(-10, 10, rows // 25), 25)
    log[TURN] = lfilter([0.1], [1, -0.75], log[RUDDER])
    log[ROLL] = 0.5 * log[TURN]
    log[GOAL] = (course + 180 * (np.arange(rows) // LEG_ROWS)) % 360
    log[LATITUDE] = np.cumsum(np.cos(np.radians(log[GOAL])))
    log[WATER] = 12 + warming * log[TURN]
    log[SWAY] = current - 0.02 * log[TURN]
    log[[TURN, ROLL, LATITUDE, WATER]] += rng.normal(0, 0.05, (4, rows))
    log[SWAY] += rng.normal(0, 0.01, rows)
    if kicks:
        for start in range(400, rows, 3 * LEG_ROWS):
            log[ROLL, start : start + 50] += 8
    if waves:
        log[ROLL, -75:] += 1.5 * np.sin(np.arange(75) / 2)
    return log


def learned(**mission):
    return RelationDetector(schema=SCHEMA, check_sensors=False).fit([survey(0, 18, **mission)])


@pytest.mark.parametrize(
    ("training", "next_mission"),
    [
        ({}, {"course": 70.0, "current": 0.2, "warming": -1.0}),
        ({"kicks": True}, {"kicks": True}),
        ({"waves": True}, {"waves": True}),
    ],
)
def test_after_one_mission_the_next_is_ordinary_and_a_dead_rudder_is_not(training, next_mission):
    sound = survey(1, **next_mission)
    dead = sound.copy()
    dead[[TURN, ROLL], 2000:] *= 0.2
    assert learned(**training).predict([sound, dead]).tolist() == ["normal", "abnormal"]


def test_several_logs_in_one_current_allow_for_another():
    model = RelationDetector(schema=SCHEMA, check_sensors=False)
    model.fit([survey(seed, 2) for seed in range(8)])
    logs = [survey(9, 2, current=current) for current in (0.2, 2.0)]
    assert model.predict(logs).tolist() == ["normal", "abnormal"]


def cruise(seed, speeds_up_as_it_dives):
    """Legs on which a measured rpm changes either with the elevator's kick, or between kicks."""
    rng = np.random.default_rng(seed)
    rows = 12 * LEG_ROWS
    steps = np.repeat(np.resize([1.0, -1.0], rows // 250), 250)
    elevator = 40 * lfilter([0.1, -0.1], [1, -0.9], steps)
    setting = steps if speeds_up_as_it_dives else -np.roll(steps, 100)
    rpm = 1500 + 20 * lfilter([0.1], [1, -0.9], setting)
    speed = rpm / 750 + lfilter([0.005], [1, -0.998], rng.normal(size=rows))
    log = np.stack([elevator, rpm, speed])
    return log + np.array([[0], [0.2], [0.01]]) * rng.normal(size=log.shape)


def test_after_one_mission_the_rpm_is_free_and_the_speed_must_follow_it():
    schema = Schema(
        ("elevator", "rpm", "dvl_vx"), RATE, details={"elevator": Channel(command=True)}
    )
    model = RelationDetector(schema=schema, check_sensors=False).fit([cruise(0, True)])
    slow = cruise(2, True)
    slow[-1] *= 0.2
    assert model.predict([cruise(1, False), slow]).tolist() == ["normal", "abnormal"]
