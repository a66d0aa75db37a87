"""The vehicles and the conditions of the hard tasks, which are drawn anew for each episode."""

import math
from dataclasses import dataclass
from typing import Any

from auv_envs.compiled.jit import Record, inlined
from auv_envs.compiled.randomness import uniform
from auv_envs.envs.episode_sets import SHIFTED, Episode
from auv_envs.envs.options import Numbers, check_number
from auv_envs.envs.random_faults import BLADE_KINDS, RandomFaults
from auv_envs.envs.setpoints import SetPoints
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import SENSORS
from auv_envs.vehicle.description import BLADES, MAX_DELAY, RATE
from auv_envs.vehicle.labels import THRUST_LOSS, sensor_label
from auv_envs.vehicle.sea import Sea
from auv_envs.vehicle.simulator import launch

_DVL = SENSORS.index("velocity")
_SENSOR_KINDS = tuple(sensor_label(sensor) for sensor in SENSORS)

HARD_SEA = Sea(mismatch=0.2)
HARD_SETPOINTS = SetPoints(seconds=15, min_throttle=0.8, max_throttle=1.2)
_HARD_KINDS = (*BLADE_KINDS, THRUST_LOSS, *_SENSOR_KINDS)


@dataclass(frozen=True)
class Variety(Numbers):
    """How far each episode's vehicle may be from the nominal one. Every draw is uniform.

    The drag and lift coefficients vary too, by the `mismatch` of the `Sea`.

    Args:
        inertia: The largest relative change of the mass matrix.
        blade_gain: The largest relative change of each blade's lift.
        servo_speed: The servos' rate limit is 1 to this times the nominal one.
        servo_lag: The most that is added to the servos' time constant, in seconds.
        motor_lag: The same for the motor.
        noise: The sensors' noise is 1 to this times that of the `Sea`.
        misalignment: The most that a sensor is turned about each axis, in radians.
        slowest_dvl: The DVL pings at this rate...
        fastest_dvl: ...to this one, in Hz.
        dvl_delay: The latest that its readings arrive, in seconds.
    """

    inertia: float = 0.25
    blade_gain: float = 0.05
    servo_speed: float = 1.5
    servo_lag: float = 0.3
    motor_lag: float = 1.0
    noise: float = 2.0
    misalignment: float = math.radians(0.5)
    slowest_dvl: float = 1.0
    fastest_dvl: float = 4.0
    dvl_delay: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("inertia", self.inertia, most=0.5)
        check_number("blade_gain", self.blade_gain, most=1)
        check_number("fastest_dvl", self.fastest_dvl, most=RATE)
        check_number("slowest_dvl", self.slowest_dvl, most=self.fastest_dvl)
        check_number("dvl_delay", self.dvl_delay, most=MAX_DELAY)
        if min(self.servo_speed, self.noise) < 1 or self.slowest_dvl == 0:
            raise InputError("servo_speed and noise must be at least 1, and slowest_dvl above 0")


_SHIFTED_OPTIONS = {
    "sea": {"mismatch": 0.3, "noise": 1.5, "current": 0.5, "buoyancy": 1.005, "dropout": 0.02},
    "variety": {"inertia": 0.4, "servo_lag": 0.5, "slowest_dvl": 0.5, "fastest_dvl": 1.0},
}


def hard_episodes(count: int) -> list[Episode]:
    """`count` episodes of each group. Their seeds decide the vehicle, and the fault's details."""
    one_fault = {"healthy_share": 0, "pair_share": 0}
    options_of: dict[str, dict[str, Any]] = {
        "healthy": {"faults": []},
        "blade": {"faults": {"kinds": BLADE_KINDS, **one_fault}},
        "thrust": {"faults": {"kinds": [THRUST_LOSS], **one_fault}},
        "sensor": {"faults": {"kinds": _SENSOR_KINDS, **one_fault}},
        "pair": {"faults": {"healthy_share": 0, "pair_share": 1}},
        SHIFTED: _SHIFTED_OPTIONS,
    }
    return [Episode(group, options) for group, options in options_of.items() for _ in range(count)]


def hard_faults(latest_onset: float, longest_ramp: float) -> RandomFaults:
    return RandomFaults(
        _HARD_KINDS,
        healthy_share=0.2,
        pair_share=0.2,
        latest_onset=latest_onset,
        longest_ramp=longest_ramp,
    )


@inlined
def launch_drawn_vehicle(sim: Record, drawn: Record, settings: Record, heading: float) -> None:
    """Change `drawn`, a copy of the nominal vehicle, at random, and start its dive."""
    variety = settings.variety
    stream = sim.scenario_stream
    inertia = 1 + uniform(stream, -variety.inertia, variety.inertia)
    for i in range(6):
        for j in range(6):
            drawn.inverse_mass[i, j] /= inertia
    for blade in range(BLADES):
        drawn.gain[blade] *= 1 + uniform(stream, -variety.blade_gain, variety.blade_gain)
    drawn.rate_limit *= uniform(stream, 1.0, variety.servo_speed)
    drawn.servo_lag += uniform(stream, 0.0, variety.servo_lag)
    drawn.motor_lag += uniform(stream, 0.0, variety.motor_lag)

    noise = uniform(stream, 1.0, variety.noise)
    for channel in range(len(drawn.noise)):
        drawn.noise[channel] *= noise
    turn = variety.misalignment
    for axis in range(3):
        drawn.attitude_misalignment[axis] += uniform(stream, -turn, turn)
        drawn.velocity_misalignment[axis] += uniform(stream, -turn, turn)
        drawn.rates_misalignment[axis] += uniform(stream, -turn, turn)
    drawn.hz[_DVL] = uniform(stream, variety.slowest_dvl, variety.fastest_dvl)
    drawn.delay[_DVL] = uniform(stream, 0.0, variety.dvl_delay)
    sim.reads_over_ground = True
    launch(sim, drawn, settings.sea, heading)
