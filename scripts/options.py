"""Options that several commands take."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

_DATA = Option(
    "--data",
    metavar="DATA",
    help="xrudder-paper, xrudder-sea, xrudder-shifted, a folder for each class, or a labels table.",
)
Data = Annotated[str, _DATA]
OptionalData = Annotated[str | None, _DATA]
Healthy = Annotated[
    str | None,
    Option(
        metavar="DATA",
        help="One long log, a folder of dives, or labelled data, whose normal parts are used.",
    ),
]
SensorsFile = Annotated[
    Path | None,
    Option("--sensors", metavar="FILE", help="A TOML file that says what the channels are."),
]
Dives = Annotated[int | None, Option(min=1, help="Simulate this many dives, not the usual number.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that train wrote.")]
VehicleFile = Annotated[
    Path | None, Option("--vehicle", metavar="FILE", help="A vehicle's TOML file [REMUS 100].")
]
Seed = Annotated[int, Option(min=0, max=10**6, help="The same seed gives the same figures.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a parameter; repeatable.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run that is already there.")]
Workers = Annotated[int | None, Option(min=1, help="Processes to use [one a core].")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler's workers.")
]
Device = Annotated[str | None, Option(metavar="NAME", help="Where networks train, such as cuda.")]
Channels = Annotated[str, Option(metavar="A,B", help="The columns to learn from.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=YOURS", help="Your logs' name for a column; repeatable."),
]
Degrees = Annotated[
    str, Option(metavar="A,B", help="Columns that your logs give in degrees; or all, or none.")
]
Conditions = Annotated[
    list[str] | None,
    Option(
        "--under",
        metavar="CONDITION",
        help="missing=RATE[:A,B], bursts=RATE, rows=RATE, dead=A,B, dead=any, first=SECONDS, "
        "shift=SECONDS, rate=HZ, or for compare data=DATA; repeatable.",
    ),
]


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    from auv_envs.errors import InputError

    for text in texts or []:
        if "=" not in text:
            raise InputError(f"{option} takes KEY=VALUE, not {text!r}")
    return dict(text.split("=", 1) for text in texts or [])


def _value(text: str) -> Any:
    """JSON where it can be, and otherwise text, or a list if it holds commas."""
    try:
        return json.loads(text)
    except ValueError:
        return names(text) if "," in text else text


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    return {key: _value(text) for key, text in _pairs("--set", settings).items()}


def parse_grid(grid: list[str] | None) -> dict[str, list[Any]]:
    return {key: [*map(_value, names(text))] for key, text in _pairs("--grid", grid).items()}


def dialect(columns: list[str] | None, degrees: str) -> dict[str, Any]:
    return {"columns": _pairs("--column", columns), "degrees": names(degrees)}


def reading(
    sensors: Path | None,
    channels: str,
    columns: list[str] | None,
    degrees: str,
    dives: int | None,
    vehicle: Path | None,
) -> dict[str, Any]:
    """The options that say how to read data, as the keywords of `load_dataset`."""
    return {
        "sensors": sensors,
        "channels": names(channels),
        "dives": dives,
        "vehicle": vehicle,
        **dialect(columns, degrees),
    }


def on_device(models: Iterable[str], device: str | None, healthy: bool = False) -> dict[str, Any]:
    """`--device` as a setting of those models that train a network."""
    from auv_envs.evaluation.entrants import model_named

    return {
        f"{name}.device": device
        for name in models
        if device and "device" in model_named(name, healthy).get_params()
    }
