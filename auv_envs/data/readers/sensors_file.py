"""The TOML file in which a vehicle's owner says what the channels of its logs are."""

import difflib
import json
import math
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auv_envs.data.readers.units import conversion_of, units_for
from auv_envs.data.schema import Channel
from auv_envs.errors import InputError
from auv_envs.text import read_text

GRAVITY = 9.80665  # m/s²
SEAWATER_DENSITY = 1025.0  # kg/m³
AXES = ("FRD", "FLU")
MAX_FINS = 8

FINS = tuple(f"delta{number}" for number in range(1, MAX_FINS + 1))
_VELOCITIES = ("u", "v", "w")
# The unit that models get each role in.
ROLE_UNITS = {
    "depth": "m",
    **dict.fromkeys(("roll", "pitch", "yaw"), "rad"),
    **dict.fromkeys(_VELOCITIES, "m/s"),
    **dict.fromkeys(("p", "q", "r"), "rad/s"),
    "rpm": "rpm",
    **dict.fromkeys(FINS, "rad"),
}
# Forward-left-up is forward-right-down turned half a turn about the forward axis.
_REVERSED_IN_FLU = ("pitch", "yaw", "v", "w", "q", "r")

_FILE_KEYS = ("axes", "time", "rate", "density", "channels", "other")
_COMMON_KEYS = ("from", "unit", "sign", "scale", "zero", "delay", "fill", "rate")


@dataclass(frozen=True)
class Sensors:
    """A checked sensors file.

    Args:
        channels: By name, in the order of the file. A channel that has a role is named by it.
        time: The columns that are clocks, as COLUMN or STREAM.COLUMN. Others are found by name.
        rate: The rate of the common clock in Hz, if the file sets it.
    """

    channels: dict[str, Channel]
    time: tuple[str, ...] = ()
    rate: float | None = None


def read_sensors(path: str | Path) -> Sensors:
    """Read and check a sensors file. Units, axes and signs become each channel's scale."""
    try:
        return parse_sensors(tomllib.loads(read_text(Path(path))))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error


def parse_sensors(tables: Mapping[str, Any]) -> Sensors:
    """Check the contents of a sensors file, given as `tomllib` gives them.

    >>> entry = {"from": "dvl.vy", "unit": "mm/s"}
    >>> parse_sensors({"axes": "FLU", "channels": {"v": entry}}).channels["v"].scale
    -0.001
    """
    _refuse_unknown("key", tables, _FILE_KEYS)
    axes = _choice(tables, "axes", AXES)
    density = _positive(tables, "density") or SEAWATER_DENSITY
    with_roles = _table(tables, "channels")
    others = _table(tables, "other")
    _refuse_unknown("role", with_roles, ROLE_UNITS, " A channel with no role goes under [other].")
    if misplaced := [name for name in others if name in ROLE_UNITS]:
        raise InputError(f"{misplaced[0]} is a role; move it to [channels], or rename it")

    channels = {}
    for name, entry in (with_roles | others).items():
        try:
            channels[name] = _channel(name if name in with_roles else None, entry, axes, density)
        except InputError as error:
            raise InputError(f"channel {name}: {error}") from None
    if not channels:
        raise InputError("names no channel; list them under [channels] or [other]")
    _refuse_repeats(channels)
    return Sensors(channels, _clocks(tables), _positive(tables, "rate"))


def write_sensors(path: str | Path, tables: Mapping[str, Any], comment: str = "") -> None:
    """Write a sensors file, one channel a line.

    Args:
        path: The file to write.
        tables: Its contents, as `parse_sensors` takes them. They are checked first.
        comment: Text for the top of the file.
    """
    parse_sensors(tables)
    lines = [f"# {line}".rstrip() for line in comment.splitlines()]
    sections = {name: value for name, value in tables.items() if isinstance(value, Mapping)}
    lines += [_assignment(key, value) for key, value in tables.items() if key not in sections]
    for section, entries in sections.items():
        lines += ["", f"[{section}]"]
        lines += [_assignment(name, entry) for name, entry in entries.items()]
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")


def _assignment(key: str, value: Any) -> str:
    # JSON's strings, numbers and lists are TOML's too.
    if not re.fullmatch(r"[A-Za-z0-9_-]+", key):
        key = json.dumps(key, ensure_ascii=False)
    if isinstance(value, Mapping):
        return f"{key} = {{ {', '.join(_assignment(*item) for item in value.items())} }}"
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _channel(role: str | None, entry: Any, axes: str, density: float) -> Channel:
    """The channel whose value is (logged − zero) × scale × sign, in SI units and FRD axes."""
    if not isinstance(entry, Mapping):
        raise InputError('must be a table, such as { from = "STREAM.COLUMN", unit = "deg" }')
    _refuse_unknown("key", entry, _keys_for(role))
    source = _text(entry, "from")
    if not source:
        raise InputError('needs from = "STREAM.COLUMN"')
    is_flu = _choice(entry, "axes", AXES, default=axes) == "FLU"
    unit, factor = _unit_and_factor(role, _text(entry, "unit"), density)

    is_height = is_flu and role == "depth" and re.split(r"[./_]", source)[-1].lower() == "z"
    sign = _choice(entry, "sign", (1, -1), default=-1 if is_height else 1)
    if is_flu and role in _REVERSED_IN_FLU:
        sign = -sign
    scale = sign * factor * (_positive(entry, "scale") or 1.0)
    offset = -scale * _number(entry["zero"], "zero") if "zero" in entry else 0.0
    if is_flu and role == "yaw":
        offset += math.pi / 2  # ROS counts yaw from east, and a heading counts from north

    fills = entry.get("fill", [])
    mounting = entry.get("mounting_deg")
    return Channel(
        role=role,
        unit=unit,
        source=source,
        command=_choice(entry, "command", (False, True)),
        over=_choice(entry, "over", ("ground", "water")) if role in _VELOCITIES else None,
        mounting_deg=None if mounting is None else _number(mounting, "mounting_deg") % 360,
        rate=_positive(entry, "rate"),
        scale=scale,
        offset=offset,
        delay=_number(entry.get("delay", 0.0), "delay"),
        fill=tuple(_number(fill, "fill") for fill in _listed(fills)),
    )


def _keys_for(role: str | None) -> tuple[str, ...]:
    if role in FINS:
        return (*_COMMON_KEYS, "command", "mounting_deg")
    if role in _VELOCITIES:
        return (*_COMMON_KEYS, "axes", "over")
    if role in (None, "rpm"):
        return (*_COMMON_KEYS, "command")
    return (*_COMMON_KEYS, "axes")


def _unit_and_factor(role: str | None, unit: str, density: float) -> tuple[str, float]:
    """The unit that models get, and the size of the logged unit in it."""
    if role is None:
        # Angles are in radians, so that they wrap alike. Any other unit is only a label.
        return conversion_of(unit, "rad") or (unit, 1.0)
    targets = ("m", "Pa") if role == "depth" else (ROLE_UNITS[role],)
    conversion = conversion_of(unit, *targets)
    if conversion is None:
        problem = f"unknown unit {unit}" if unit else "needs a unit"
        raise InputError(f"{problem}; {role} takes {', '.join(units_for(*targets))}")
    if conversion.to == "Pa":
        return "m", conversion.factor / (density * GRAVITY)
    return conversion


def _refuse_repeats(channels: Mapping[str, Channel]) -> None:
    """A line that was copied and not changed. Only fins may share a column."""
    readers: dict[str | None, str] = {}
    mounted: dict[float, str] = {}
    for name, channel in channels.items():
        first = readers.setdefault(channel.source, name)
        if first != name and not (first in FINS and name in FINS):
            raise InputError(f"{first} and {name} are both read from {channel.source}")
        if channel.mounting_deg is not None:
            first = mounted.setdefault(channel.mounting_deg, name)
            if first != name:
                raise InputError(f"{first} and {name} have the same mounting_deg")


def _refuse_unknown(
    kind: str, names: Collection[str], known: Collection[str], advice: str = ""
) -> None:
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(known)}."
            raise InputError(f"unknown {kind} {name}; {hint}{advice}")


def _clocks(tables: Mapping[str, Any]) -> tuple[str, ...]:
    columns = _listed(tables.get("time", []))
    if not all(isinstance(column, str) and column for column in columns):
        raise InputError(f"time must name a column, or list columns, not {tables['time']!r}")
    return tuple(columns)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _table(tables: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(tables.get(key, {}), Mapping):
        raise InputError(f"{key} must be a table, written [{key}]")
    return dict(tables.get(key, {}))


def _text(table: Mapping[str, Any], key: str) -> str:
    value = table.get(key, "")
    if not isinstance(value, str):
        raise InputError(f"{key} must be text in quotes, not {value!r}")
    return value.strip()


def _choice(table: Mapping[str, Any], key: str, choices: tuple, default: Any = None) -> Any:
    """One of `choices`; without a `default`, the first when the key is absent."""
    if key not in table:
        return choices[0] if default is None else default
    for choice in choices:
        # Python takes True for 1, so that `sign = true` would pass for no reversal.
        is_same_kind = isinstance(table[key], bool) == isinstance(choice, bool)
        if is_same_kind and _folded(table[key]) == _folded(choice):
            return choice
    allowed = " or ".join(json.dumps(choice) for choice in choices)
    raise InputError(f"{key} must be {allowed}, not {table[key]!r}")


def _folded(value: Any) -> Any:
    return value.casefold() if isinstance(value, str) else value


def _number(value: Any, key: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{key} must be a finite number, not {value!r}")
    return float(value)


def _positive(table: Mapping[str, Any], key: str) -> float | None:
    if key not in table:
        return None
    if _number(table[key], key) <= 0:
        raise InputError(f"{key} must be positive, not {table[key]}")
    return float(table[key])
