"""Plausible vehicles drawn at random, to develop and test methods on."""

import contextlib
import functools
import math
from typing import Any

import numpy as np

from auv_envs.errors import InputError
from auv_envs.vehicle.description import BLADES, GRAVITY, Vehicle
from auv_envs.vehicle.tuning import with_tuned_autopilot

MASSES = (20.0, 300.0)  # kg
X_TAIL = [45.0, 135.0, 225.0, 315.0]
CROSS_TAIL = [0.0, 90.0, 180.0, 270.0]

# Between hulls of one shape, each coefficient grows as this power of the length.
_POWERS = {
    1: "zg arm radius",
    2: "Xuu Yvv Zww Yuv Zuw blade_lift blade_drag",
    3: "mass Xudot Yvdot Zwdot Mww Nvv Yur Zuq Muw Nuv Xwq Xvr Ywp Zvp Xu Yv Zw Xprop",
    4: "Yrdot Zqdot Yrr Zqq Muq Nur Xqq Xrr Ypq Zrp Mvp Nwp Kprop",
    5: "Ixx Iyy Izz Kpdot Mqdot Nrdot Kpp Mqq Nrr Mrp Npq Kp Mq Nr",
}

Keys = dict[str, Any]


def scaled_remus(mass: float) -> Vehicle:
    """A neutrally buoyant vehicle of the shape of REMUS 100, and of `mass` kilograms."""
    remus = Vehicle.load()
    values = remus.values
    length_ratio = (mass / values["mass"]) ** (1 / 3)
    keys = {"weight": GRAVITY * mass, "buoyancy": GRAVITY * mass}
    for power, names in _POWERS.items():
        for name in names.split():
            keys[name] = values[name] * length_ratio**power
    return remus.replace(**keys)


def random_vehicle(seed: int) -> Vehicle:
    """A vehicle of 20 to 300 kg that is stable under its own, tuned autopilot.

    It has an X or a cross tail, a Munk moment or none, and mainly linear or quadratic damping.
    Its sensors are slow, late and up to a degree out of line, its velocity is read over the
    ground, and it logs commands.

    Args:
        seed: The same seed gives the same vehicle.
    """
    generator = np.random.default_rng([seed, 0x7E41C1E])
    while True:
        base = scaled_remus(math.exp(generator.uniform(*np.log(MASSES))))
        keys = base.values
        for draw in (_draw_tail, _draw_hull, _draw_damping, _draw_propeller, _draw_sensors):
            draw(keys, generator)
        # Some hulls cannot be steered with their tails. They are drawn again.
        with contextlib.suppress(InputError):
            return with_tuned_autopilot(base.replace(**keys), rounds=0)


@functools.cache
def fleet(count: int, seed: int = 0) -> np.ndarray:
    """The `COEFFICIENTS` records of `random_vehicle(seed)` and the next seeds, for kernels."""
    return np.array([random_vehicle(seed + number).record for number in range(count)])


def _draw_tail(keys: Keys, generator: np.random.Generator) -> None:
    keys["mounting_deg"] = X_TAIL if generator.random() < 0.5 else CROSS_TAIL
    area = generator.uniform(1.0, 2.5)
    keys["blade_lift"] *= area
    keys["blade_drag"] *= area
    keys["arm"] *= generator.uniform(0.9, 1.3)
    keys["radius"] *= generator.uniform(0.8, 1.4)
    signs = generator.choice([-1.0, 1.0], BLADES)
    keys["gain"] = list(signs * generator.uniform(0.95, 1.05, BLADES))
    keys["trim_deg"] = list(generator.uniform(-0.3, 0.3, BLADES))
    keys["limit_deg"] = generator.uniform(18, 30)
    keys["command_limit_deg"] = generator.uniform(12, 18)
    keys["rate_limit_deg"] = generator.uniform(15, 90)
    keys["servo_lag"] = generator.uniform(0.05, 0.3)


def _draw_hull(keys: Keys, generator: np.random.Generator) -> None:
    keys["zg"] *= generator.uniform(0.6, 1.5)
    keys["xg"] = keys["zg"] * generator.uniform(-0.02, 0.02)
    keys["buoyancy"] *= generator.uniform(1.0, 1.005)
    keys["Ixx"] *= generator.uniform(0.8, 1.4)
    slenderness = generator.uniform(0.8, 1.6)
    for name in ("Iyy", "Izz", "Mqdot", "Nrdot", "Mrp", "Npq"):
        keys[name] *= slenderness

    # Each total is the hull's part and the lift of a pair of undeflected blades.
    pair = 2 * keys["blade_lift"]
    arm = keys["arm"]
    munk = 0.0
    if generator.random() < 0.5:
        munk = (keys["Xudot"] - keys["Zwdot"]) * generator.uniform(0.5, 0.9)
    keys["Yuv"] = keys["Zuw"] = keys["Yuv"] * generator.uniform(0.5, 2.0) - pair
    keys["Yur"] = keys["Xudot"] + pair * arm
    keys["Zuq"] = -keys["Yur"]
    keys["Muw"] = munk - pair * arm
    keys["Nuv"] = -keys["Muw"]
    keys["Muq"] = keys["Nur"] = keys["Yrdot"] - pair * arm**2


def _draw_damping(keys: Keys, generator: np.random.Generator) -> None:
    is_linear = generator.random() < 0.5
    quadratic_share = (0.02, 0.15) if is_linear else (0.3, 1.0)
    for pair in (("Yvv", "Zww"), ("Mqq", "Nrr"), ("Kpp",)):
        share = generator.uniform(*quadratic_share)
        for name in pair:
            keys[name] *= share
    keys["Xuu"] *= generator.uniform(1.0, 2.5)
    if not is_linear:
        return
    # Inertia over a time constant in seconds.
    keys["Xu"] = -keys["mass"] / generator.uniform(15, 60)
    keys["Yv"] = keys["Zw"] = (keys["Yvdot"] - keys["mass"]) / generator.uniform(2, 20)
    keys["Kp"] = (keys["Kpdot"] - keys["Ixx"]) / generator.uniform(0.3, 1.5)
    keys["Mq"] = (keys["Mqdot"] - keys["Iyy"]) / generator.uniform(0.5, 2)
    keys["Nr"] = (keys["Nrdot"] - keys["Izz"]) / generator.uniform(0.5, 2)


def _draw_propeller(keys: Keys, generator: np.random.Generator) -> None:
    speed = generator.uniform(1.3, 2.2)  # m/s, at cruise
    thrust = -(keys["Xu"] + keys["Xuu"] * speed) * speed
    heel = math.radians(generator.uniform(0.5, 4.0)) * generator.choice([-1, 1])
    torque = keys["zg"] * keys["weight"] * math.sin(heel)
    bollard_ratio = generator.uniform(1.3, 3.0)  # at rest over at cruise
    for at_rest, slope, at_cruise in (("Xprop", "Xun", thrust), ("Kprop", "Kun", torque)):
        keys[at_rest] = bollard_ratio * at_cruise
        keys[slope] = (at_cruise - keys[at_rest]) / speed
    keys["rpm"] = float(generator.integers(6, 20) * 100)
    keys["min_throttle"] = generator.uniform(0.7, 0.85)
    keys["max_throttle"] = generator.uniform(1.1, 1.25)
    keys["motor_lag"] = generator.uniform(0.2, 1.5)


def _draw_sensors(keys: Keys, generator: np.random.Generator) -> None:
    for name in [name for name in keys if "_noise" in name]:
        keys[name] *= generator.uniform(0.5, 2.0)
    keys["attitude_hz"] = keys["rates_hz"] = generator.choice([5.0, 10.0, 20.0])
    keys["command_hz"] = generator.choice([5.0, 10.0])
    keys["depth_hz"] = generator.choice([2.0, 5.0, 10.0])
    keys["velocity_hz"] = generator.choice([1.0, 2.0, 4.0, 5.0])
    keys["attitude_delay"] = keys["rates_delay"] = generator.uniform(0, 0.08)
    keys["depth_delay"] = generator.uniform(0, 0.15)
    keys["velocity_delay"] = generator.uniform(0, 0.3)
    for sensor in ("attitude", "velocity", "rates"):
        keys[f"{sensor}_misalignment_deg"] = list(generator.uniform(-1, 1, 3))
    keys["rates_bias_deg"] = list(generator.uniform(-0.1, 0.1, 3))
    keys["blind_share"] = generator.uniform(0, 0.1)
    keys["velocity_over_ground"] = keys["logs_commands"] = True
