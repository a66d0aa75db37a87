"""Fitting a twin of a vehicle to a folder of its healthy logs."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import load_healthy
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError
from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.vehicle.columns import SERVOS

if TYPE_CHECKING:
    from auv_envs.estimation.identification.twin import Twin


def layout_of(schema: Schema) -> LogLayout:
    """What `fit_twin` needs to know of arrays under `schema`."""
    channels = [schema.channel(name) for name in schema.channels]
    by_role = {channel.role: channel for channel in channels if channel.role}
    mounting = {}
    if schema.vehicle is not None:
        mounting = dict(zip(SERVOS, schema.vehicle.values["mounting_deg"], strict=True))
    for role, channel in by_role.items():
        if channel.mounting_deg is not None:
            mounting[role] = channel.mounting_deg
    return LogLayout(
        channels=tuple(channel.role or "" for channel in channels),
        rate=schema.rate or 0.0,
        mounting_deg=mounting,
        sensor_hz={role: channel.rate for role, channel in by_role.items() if channel.rate},
        commands=tuple(role for role, channel in by_role.items() if channel.command),
        over_ground=any(channel.over == "ground" for channel in channels),
    )


def identify(
    healthy: str | Path | Cases,
    sensors: str | Path | None = None,
    mass: float | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> "Twin":
    """Fit a vehicle to its healthy logs. `identify(...).vehicle.save("mine.toml")` writes its file.

    Args:
        healthy: A log, a folder of dives, or what `load_healthy` gave.
        sensors: The sensors file that gives the channels their roles.
        mass: The vehicle's mass in kg, which no log gives.
        on_progress: Called with the share that is done.

    Raises:
        InputError: The logs cannot support a model. The message names the cause.
    """
    from auv_envs.estimation.identification.twin import fit_twin  # loads SciPy

    if isinstance(healthy, Cases) and sensors is not None:
        raise InputError("these logs are already read; give the sensors file to load_healthy")
    cases = healthy if isinstance(healthy, Cases) else load_healthy(healthy, sensors=sensors)
    return fit_twin(list(cases.X), layout_of(cases.schema), mass, on_progress)
