import numpy as np
import pytest
from scipy.signal import lfilter

from auv_envs.data.schema import Schema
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
