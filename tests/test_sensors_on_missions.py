"""The sensor checks on whole missions, which begin and end at the surface and have no roles."""

import numpy as np
import pytest

from auv_envs.data.schema import Schema
from auv_envs.diagnosis.sensor_checks import SensorChecks, learn_sensor_limits

RATE = 5
DEPTH, DVL = 0, 1


def mission(seed, deepest=20.0):
    rng = np.random.default_rng(seed)
    time = np.arange(2000 * RATE) / RATE
    depth = np.interp(time, [0, 60, 120, 1880, 1940], [0.2, 0.2, deepest, deepest, 0.2])
    dvl = np.where(depth > 1, 1.5, np.nan)
    pitch = np.sin(time / 3)
    return np.stack([depth, dvl, pitch]) + rng.normal(0, 0.02, (3, len(time)))


@pytest.fixture(scope="module")
def checks():
    schema = Schema(channels=("depth_m", "dvl_speed", "trim"), rate=RATE)
    return SensorChecks(schema, learn_sensor_limits([mission(0)], schema, 0.1))


def labels(checks, log):
    return [alarm.label for alarm in checks.check(log).alarms]


def test_a_dvl_that_is_blind_at_the_surface_has_not_failed(checks):
    assert labels(checks, mission(1, deepest=25.0)) == []


def test_a_dvl_that_dies_under_water_has_failed(checks):
    log = mission(1)
    log[DVL, 500 * RATE :] = np.nan
    assert labels(checks, log) == ["sensor-dvl_speed"]


def test_a_depth_sensor_that_dies_at_the_surface_has_failed(checks):
    log = mission(1)
    log[DEPTH, 30 * RATE :] = np.nan
    assert labels(checks, log) == ["sensor-depth_m"]


def test_a_depth_that_jumps_is_known_by_its_name(checks):
    log = mission(1)
    log[DEPTH, 500 * RATE : 1000 * RATE] += 50
    assert labels(checks, log) == ["sensor-depth_m"]
