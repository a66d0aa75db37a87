"""The keys of a vehicle file that are read off the logs, with no fit."""

import math
from collections.abc import Sequence

import numpy as np

from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.estimation.identification.parameters import Cruise, Values
from auv_envs.estimation.identification.stretches import Stretch, total_seconds
from auv_envs.vehicle.columns import CHANNELS_OF, MEASURED, PITCH, ROLL, U
from auv_envs.vehicle.description import BLADES, RATE, Vehicle

ASSUMED_SPEED = 1.5  # m/s, to start from where no sensor reads it
_LEAST_COMMAND_LIMIT_DEG = 8.0
_PITCH_LIMITS_DEG = (10.0, 30.0)
_BLIND_INTERVALS = 2.5  # without a reading, which are more than uneven timing
_MOST_BLIND = 0.9


def sensors_in(stretches: Sequence[Stretch]) -> list[str]:
    """The sensors that have readings."""
    is_read = np.any([stretch.is_new.any(axis=0) for stretch in stretches], axis=0)
    read = {MEASURED[channel] for channel in np.flatnonzero(is_read)}
    return [sensor for sensor, channels in CHANNELS_OF.items() if read & set(channels)]


def usual_cruise(stretches: Sequence[Stretch]) -> Cruise:
    """The medians of the logs."""

    def median(channel: int, default: float) -> float:
        readings = np.concatenate(
            [each.values[each.is_new[:, channel], channel] for each in stretches]
        )
        return float(np.median(readings)) if len(readings) else default

    rpm = np.concatenate([stretch.drives[:, 0, BLADES] for stretch in stretches])
    return Cruise(median(U, ASSUMED_SPEED), float(np.median(rpm)), median(ROLL, 0.0))


def observed_keys(stretches: Sequence[Stretch], layout: LogLayout, values: Values) -> Values:
    """Ranges, limits and rates, given the fitted `values`."""
    drives = np.concatenate([stretch.drives[:, 0] for stretch in stretches])
    keys = _blade_keys(np.degrees(drives[:, :BLADES]), stretches[0].dt, layout, values)
    throttles = np.quantile(drives[:, BLADES] / values["rpm"], [0.02, 0.98]).round(2)
    keys["min_throttle"], keys["max_throttle"] = throttles

    pitch = np.concatenate([stretch.values[:, PITCH] for stretch in stretches])
    steepest = math.degrees(np.nanquantile(np.abs(pitch), 0.995))
    keys["pitch_limit_deg"] = round(np.clip(steepest, *_PITCH_LIMITS_DEG))
    for sensor in sensors_in(stretches):
        rates = [layout.hz(name) for name in CHANNELS_OF[sensor] if name in layout.channels]
        keys[f"{sensor}_hz"] = min(*rates, RATE)
    return keys | _blindness(stretches, layout)


def _blade_keys(angles: np.ndarray, dt: float, layout: LogLayout, values: Values) -> Values:
    """From the blades' angles in degrees, by step."""
    channels = [blade.channel for blade in layout.blades if blade.channel is not None]
    largest = np.quantile(np.abs(angles), 0.9999)
    mounting = np.radians(values["mounting_deg"])
    rudder_and_stern = (angles * values["gain"]) @ np.c_[np.sin(mounting), np.cos(mounting)] / 2
    largest_command = np.quantile(np.abs(rudder_and_stern).max(axis=1), 0.999)
    keys: Values = {
        "limit_deg": max(math.ceil(largest), Vehicle.load().values["limit_deg"]),
        "command_limit_deg": round(max(largest_command, _LEAST_COMMAND_LIMIT_DEG)),
        "logs_commands": any(channel in layout.commands for channel in channels),
        "command_hz": min(RATE, max(layout.hz(channel) for channel in channels)),
    }
    if not keys["logs_commands"]:
        fastest = np.quantile(np.abs(np.diff(angles, axis=0)).max(axis=1), 0.995) / dt
        keys |= {"rate_limit_deg": max(round(fastest), 1), "servo_lag": 0.0}
    return keys


def _blindness(stretches: Sequence[Stretch], layout: LogLayout) -> Values:
    interval = max(1 / layout.hz("u"), stretches[0].dt)
    gaps = np.concatenate(
        [np.diff(np.flatnonzero(stretch.is_new[:, U])) * stretch.dt for stretch in stretches]
    )
    blind = gaps[gaps > _BLIND_INTERVALS * interval] - interval
    if not len(blind):
        return {}
    share = min(blind.sum() / total_seconds(stretches), _MOST_BLIND)
    return {"blind_share": share, "blind_seconds": blind.mean()}
