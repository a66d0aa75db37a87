"""The keys of a vehicle file that are fitted, and what is believed of each before the logs."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.vehicle.columns import SENSORS
from auv_envs.vehicle.description import BLADES, MAX_DELAY, MAX_MISALIGNMENT_DEG
from auv_envs.vehicle.random_vehicles import scaled_remus

Values = dict[str, Any]  # as `Vehicle.values`

RADIUS_OVER_ARM = 0.14  # of REMUS 100, and near that of other torpedo shapes
_LEAST_LAG = 0.02  # s; a shorter one has no effect in a step, so the fit could not leave it
_CRUISE_THRUST = 0.45  # over the thrust at rest
_CRUISE_THRUST_SPREAD = 0.1
_GAIN_SPREAD = 0.1  # among blades of one make


class Cruise(NamedTuple):
    """How the vehicle usually flies: its speed in m/s, its rpm, and its roll angle."""

    speed: float
    rpm: float
    heel: float


@dataclass(frozen=True)
class Parameter:
    """A number in the vehicle file, with its Gaussian prior and its bounds.

    Args:
        key: Its key.
        mean: The prior mean.
        spread: The prior standard deviation; of the logarithm, if `is_positive`.
        least: The lower bound.
        most: The upper bound.
        index: Its place, if the key holds a list.
        is_positive: Whether it is fitted on a logarithmic scale.
    """

    key: str
    mean: float
    spread: float
    least: float = -math.inf
    most: float = math.inf
    index: int | None = None
    is_positive: bool = False

    @property
    def name(self) -> str:
        return self.key if self.index is None else f"{self.key}[{self.index + 1}]"

    def value_in(self, values: Values) -> float:
        return float(values[self.key] if self.index is None else values[self.key][self.index])

    def standardised(self, value: float) -> float:
        """The value in prior standard deviations from the prior mean."""
        if self.is_positive:
            return math.log(value / self.mean) / self.spread if value > 0 else -math.inf
        return (value - self.mean) / self.spread

    def natural(self, standardised: float) -> float:
        """The inverse of `standardised`, within the bounds."""
        deviation = standardised * self.spread
        value = self.mean * math.exp(deviation) if self.is_positive else self.mean + deviation
        return min(max(value, self.least), self.most)


def with_parameters(values: Values, parameters: Sequence[Parameter], point: np.ndarray) -> Values:
    """A copy of `values`, with the standardised parameters at `point`."""
    values = dict(values)
    for parameter, standardised in zip(parameters, point.tolist(), strict=True):
        value: Any = parameter.natural(standardised)
        if parameter.index is not None:
            entries = list(values[parameter.key])
            entries[parameter.index] = value
            value = entries
        values[parameter.key] = value
    return values


def first_guess(layout: LogLayout, mass: float, cruise: Cruise) -> Values:
    """A stable torpedo shape of that mass, which cruises as the vehicle does, with idle blades."""
    values = scaled_remus(mass).values
    sway, roll, pitch = _inertias(values)
    for key in "Yrdot Zqdot Yrr Zqq Mww Nvv Muw Nuv Xqq Xrr Ypq Zrp Mvp Nwp".split():
        values[key] = 0.0
    values["Ixx"] = 0.9 * roll
    values["Kpdot"] = -0.1 * roll
    values["Yvv"] = values["Zww"] = -3 * sway
    values["Mq"] = values["Nr"] = -0.5 * pitch
    values["Mqq"] = values["Nrr"] = -3 * pitch
    values["Kp"] = -roll
    thrust = -values["Xuu"] * cruise.speed**2
    values["Xprop"] = 2 * thrust
    values["Xun"] = -thrust / cruise.speed
    values["rpm"] = cruise.rpm
    values["Kprop"] = values["zg"] * values["weight"] * math.sin(cruise.heel)
    values["mounting_deg"] = [blade.mounting_deg for blade in layout.blades]
    values["gain"] = [0.0] * BLADES
    values["limit_deg"] = 90.0
    values["rate_limit_deg"] = 30.0
    values["servo_lag"] = 0.1
    values["motor_lag"] = 0.5 if "rpm" in layout.commands else 0.0
    values["velocity_over_ground"] = layout.over_ground
    return values


def with_signed_blades(values: Values, layout: LogLayout) -> Values:
    """The same lift from gains of ±1, once a first fit has found how each blade acts."""
    is_there = np.array([blade.channel is not None for blade in layout.blades])
    gains = np.array(values["gain"])
    size = max(np.abs(gains[is_there]).mean(), 1e-3)
    return values | {
        "gain": list(np.where(is_there, np.copysign(1.0, gains), 0.0)),
        "blade_lift": values["blade_lift"] * size,
        "blade_drag": values["blade_drag"] * size**2,
        "radius": RADIUS_OVER_ARM * values["arm"],
    }


def _inertias(values: Values) -> tuple[float, float, float]:
    """In sway, roll and pitch, with the added mass."""
    return (
        values["mass"] - values["Yvdot"],
        values["Ixx"] - values["Kpdot"],
        values["Iyy"] - values["Mqdot"],
    )


def _drag(key: str, spread: float) -> Parameter:
    """Just below zero at the most, as a vehicle file needs some drag on every axis."""
    return Parameter(key, 0.0, spread, most=-1e-6 * spread)


def _positive(key: str, mean: float, factor: float) -> Parameter:
    """Within `factor` of the mean at one standard deviation, and within 100 times at all."""
    return Parameter(key, mean, math.log(factor), mean / 100, mean * 100, is_positive=True)


def hull_parameters(values: Values, speed: float) -> list[Parameter]:
    """Each spread is an inertia times the acceleration that such a term can give a small AUV.

    A change of rpm shows only the sum of the hull's drag and the propeller's loss of thrust with
    `speed`, so the prior shares the two out as a usual propeller does.
    """
    mass = values["mass"]
    sway, roll, pitch = _inertias(values)
    righting = values["zg"] * values["weight"]
    usual = scaled_remus(mass).values
    all_drag = values["Xprop"] / speed**2
    parameters = [
        Parameter("Xprop", 0.3 * mass, mass, least=1e-3 * mass),
        Parameter("Xun", 0.0, 0.5 * mass, most=0.0),
        Parameter("Xuu", -_CRUISE_THRUST * all_drag, _CRUISE_THRUST_SPREAD * all_drag, most=-1e-6),
        _drag("Xu", 0.1 * mass),
        Parameter("Xvr", usual["Xvr"], mass),
        Parameter("Xwq", usual["Xwq"], mass),
        Parameter("Xrr", 0.0, 0.3 * mass),
        Parameter("Xqq", 0.0, 0.3 * mass),
        Parameter("buoyancy", values["weight"], 0.01 * values["weight"], least=mass),
        _positive("zg", usual["zg"], 3.0),
        Parameter("xg", 0.0, 0.1 * values["zg"]),
        Parameter("yg", 0.0, 0.05 * values["zg"]),
        _positive("Ixx", usual["Ixx"], 4.0),
        Parameter("Kprop", 0.0, 0.15 * righting, -0.7 * righting, 0.7 * righting),
        Parameter("Kun", 0.0, 0.05 * righting),
        _drag("Kp", 3 * roll),
        _drag("Kpp", 3 * roll),
        Parameter("Kup", 0.0, roll),
        Parameter("Yrdot", 0.0, 0.3 * usual["Yrdot"], -usual["Yrdot"], 2 * usual["Yrdot"]),
        Parameter("Zqdot", 0.0, 0.3 * usual["Yrdot"], -2 * usual["Yrdot"], usual["Yrdot"]),
        Parameter("Nrdot", usual["Nrdot"], 0.1 * pitch, most=0.0),
    ]
    for force, moment, slip, turn in ("YNvr", "ZMwq"):
        parameters += [
            _drag(force + slip, 0.5 * sway),
            _drag(force + slip + slip, 15 * sway),
            _drag(force + "u" + slip, 1.5 * sway),
            Parameter(force + "u" + turn, 0.0, 0.5 * sway),
            Parameter(force + turn + turn, 0.0, 0.3 * sway),
            _drag(moment + turn, 2 * pitch),
            _drag(moment + turn + turn, 15 * pitch),
            Parameter(moment + "u" + turn, 0.0, pitch),
            Parameter(moment + "u" + slip, 0.0, 2 * pitch),
            Parameter(moment + slip + slip, 0.0, 2 * pitch),
        ]
    return parameters


def blade_parameters(values: Values, layout: LogLayout, has_signs: bool) -> list[Parameter]:
    """Until the blades have signs, their gains are free and stand for their size too."""
    present = [i for i, blade in enumerate(layout.blades) if blade.channel is not None]
    parameters = [_positive("arm", scaled_remus(values["mass"]).values["arm"], 2.0)]
    parameters += [Parameter("trim_deg", 0.0, 0.5, index=i) for i in present]
    if has_signs:
        lift = values["blade_lift"]
        parameters += [
            _positive("blade_lift", lift, 3.0),
            _positive("radius", RADIUS_OVER_ARM * values["arm"], 1.3),
            Parameter("blade_drag", 0.5 * lift, lift, least=0.0),
        ]
    for i in present:
        sign = math.copysign(1.0, values["gain"][i])
        mean, spread = (sign, _GAIN_SPREAD) if has_signs else (0.0, 1.0)
        parameters.append(Parameter("gain", mean, spread, index=i))
    if any(blade.channel in layout.commands for blade in layout.blades):
        parameters.append(Parameter("servo_lag", 0.1, 0.2, _LEAST_LAG, 5.0))
        parameters.append(_positive("rate_limit_deg", 30.0, 3.0))
    if "rpm" in layout.commands:
        parameters.append(Parameter("motor_lag", 0.5, 1.0, _LEAST_LAG, 20.0))
    return parameters


def sensor_parameters(sensors: Collection[str]) -> list[Parameter]:
    """Those of the `sensors` that have readings. The gyros' delay is also that of the state."""
    delayed = [sensor for sensor in SENSORS if sensor in sensors or sensor == "rates"]
    parameters = [Parameter(f"{sensor}_delay", 0.0, 0.1, 0.0, MAX_DELAY) for sensor in delayed]
    # Nothing in the logs tells where north is, so the attitude sensor keeps its heading.
    for sensor, axes in (("attitude", 2), ("velocity", 3), ("rates", 3)):
        if sensor in sensors:
            key = f"{sensor}_misalignment_deg"
            bounds = -MAX_MISALIGNMENT_DEG, MAX_MISALIGNMENT_DEG
            parameters += [Parameter(key, 0.0, 1.0, *bounds, index=i) for i in range(axes)]
    if "rates" in sensors:
        parameters += [Parameter("rates_bias_deg", 0.0, 0.3, index=i) for i in range(3)]
    for sensor in ("depth", "velocity"):
        if sensor in sensors:
            parameters.append(Parameter(f"{sensor}_x", 0.0, 0.3))
    return parameters
