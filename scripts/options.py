"""Options that several commands take."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[
    str,
    Option(
        "--data",
        metavar="DATA",
        help="xrudder-paper, xrudder-sea, xrudder-shifted, or a folder of <class>/*.csv.",
    ),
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
Workers = Annotated[int | None, Option(min=1, help="Fits to run at once [all cores].")]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """Values are JSON where they can be, and otherwise text, or a list if they hold commas."""
    from auv_envs.errors import InputError

    parsed = {}
    for setting in settings or []:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {setting!r}")
        try:
            parsed[key] = json.loads(text)
        except ValueError:
            parsed[key] = text.split(",") if "," in text else text
    return parsed
