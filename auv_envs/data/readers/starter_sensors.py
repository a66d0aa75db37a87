"""A first sensors file for a log, for its owner to complete."""

from pathlib import Path
from typing import Any

from auv_envs.data.readers.channels import names_in
from auv_envs.data.readers.inspection import FEW_SAMPLES
from auv_envs.data.readers.recording import Recording
from auv_envs.data.readers.schema_detection import infer_schema
from auv_envs.data.readers.sensors_file import ROLE_UNITS, write_sensors
from auv_envs.data.readers.units import conversion_of
from auv_envs.data.schema import MAX_CHANNELS, Dialect, Schema, xrudder_schema
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import COLUMNS, SERVOS
from auv_envs.vehicle.description import Vehicle

_ADVICE = """\
What this vehicle's logs hold. Only the channels that are listed here are read.
Delete the lines that you do not need, and move each channel that has a role to [channels]:
  roll = { from = "STREAM.COLUMN", unit = "deg" }
  u = { from = "STREAM.COLUMN", unit = "m/s", over = "ground" }
  delta1 = { from = "STREAM.COLUMN", unit = "deg", command = true, mounting_deg = 45 }
The roles are depth, roll, pitch, yaw, p, q, r, u, v, w, rpm, and delta1 to delta8 for the fins."""

Entries = dict[str, dict[str, Any]]


def write_starter(path: Path, log: Path, recording: Recording, clock: str | None = None) -> None:
    """List a log's channels, with the roles that its format fixes. No file is replaced.

    Args:
        path: The sensors file to write.
        log: The log.
        recording: Its channels, from `read_recording`.
        clock: The column that is its clock, if the names do not tell.
    """
    if path.exists():
        raise InputError(f"{path} exists already; move it, or name another file")
    if not recording.signals:
        raise InputError(f"{log} has no channel for a sensors file to list")
    with_roles = _xrudder_roles(recording) or _standard_roles(recording)
    taken = [entry["from"] for entry in with_roles.values()]
    untaken = [name for name in recording.signals if name not in taken]
    names = _most_sampled(untaken, recording, MAX_CHANNELS - len(taken))

    tables: dict[str, Any] = {"axes": recording.axes or "FRD", "channels": with_roles, "other": {}}
    if clock:
        tables["time"] = clock
    if names:
        # The file must say which channels are angles and commands, as nothing is guessed with one.
        schema = infer_schema(log, channels=names, dialect=Dialect.of(clock and {"time": clock}))
        for name in names:
            key = f"logged_{name}" if name in ROLE_UNITS else name
            tables["other"][key] = _other_entry(name, recording.signals[name].unit, schema)
    advice = _ADVICE
    if len(names) < len(untaken):
        advice += (
            f"\nThe {len(untaken) - len(names)} channels with the fewest samples are left out."
        )
    write_sensors(path, tables, advice)


def _xrudder_roles(recording: Recording) -> Entries:
    """The columns of our own simulated logs are a standard too."""
    if recording.has_streams:
        return {}
    sources = names_in(recording).find_all(COLUMNS)
    if len(sources) < len(COLUMNS):
        return {}
    vehicle = Vehicle.load()
    schema = xrudder_schema(vehicle)
    entries: Entries = {}
    for role, source in sources.items():
        unit = recording.signals[source].unit or schema.channel(role).unit
        entries[role] = {"from": source, "unit": unit}
        if over := schema.channel(role).over:
            entries[role]["over"] = over
    for role, angle in zip(SERVOS, vehicle.to_dict()["blades"]["mounting_deg"], strict=True):
        entries[role]["mounting_deg"] = angle
    return entries


def _standard_roles(recording: Recording) -> Entries:
    """Of several channels with one role, the one with the most samples takes it."""
    entries: Entries = {}
    for role, unit in ROLE_UNITS.items():
        candidates = {
            name: signal
            for name, signal in recording.signals.items()
            if signal.role == role and conversion_of(signal.unit or "", unit)
        }
        if candidates:
            best = max(candidates, key=lambda name: (len(candidates[name].times), name == role))
            entries[role] = {"from": best, "unit": candidates[best].unit}
    return entries


def _most_sampled(names: list[str], recording: Recording, count: int) -> list[str]:
    samples = {name: len(signal.times) for name, signal in recording.signals.items()}
    least = min(FEW_SAMPLES, max(samples.values()))
    kept = set(sorted(names, key=samples.__getitem__, reverse=True)[:count])
    return [name for name in names if name in kept and samples[name] >= least]


def _other_entry(name: str, unit: str | None, schema: Schema) -> dict[str, Any]:
    channel = schema.channel(name)
    if name in schema.angles and not conversion_of(unit or "", "rad"):
        unit = "deg" if schema.degrees and channel.scale == 1 else "rad"
    entry: dict[str, Any] = {"from": name}
    if unit:
        entry["unit"] = unit
    if channel.command:
        entry["command"] = True
    return entry
