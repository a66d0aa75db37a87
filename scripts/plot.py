"""The command that draws logs."""

import fnmatch
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from auvdiag_cli import options, output

if TYPE_CHECKING:
    from auv_envs.data.readers.recording import Recording
    from auv_envs.data.schema import Dialect

PANELS_IN_PICTURE = 60
PANELS_ON_PAGE = 32


def plot(
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="Drawn over one another.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .svg or .pdf file.")],
    channels: Annotated[
        str, Option(metavar="A,B", help="The channels or streams to draw; * matches anything.")
    ] = "",
    sensors: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the channels as this sensors file converts them."),
    ] = None,
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    vehicle: options.VehicleFile = None,
) -> None:
    """Draw logs, with their residuals if they are an X-rudder vehicle's."""
    from matplotlib.backends.backend_pdf import PdfPages

    from auv_envs import InputError
    from auv_envs.data.schema import Dialect
    from auv_envs.evaluation.reports.dive_figure import plot_recordings

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out} must end in .png, .svg or .pdf")
    recordings = _read(logs, sensors, vehicle, Dialect.of(**options.dialect(columns, degrees)))
    names = _chosen(recordings, options.names(channels))
    if out.suffix.lower() == ".pdf":
        with PdfPages(out) as pages:
            for first in range(0, len(names), PANELS_ON_PAGE):
                pages.savefig(plot_recordings(recordings, names[first : first + PANELS_ON_PAGE]))
    else:
        shown = _most_telling(recordings, names)
        plot_recordings(recordings, shown).savefig(out)
        if len(shown) < len(names):
            output.tell(
                f"Drew {len(shown)} of {len(names)} channels; "
                "choose others with --channels, or save all of them as a .pdf"
            )
    output.tell(f"Saved {out}")


def _read(
    logs: list[Path], sensors: Path | None, vehicle: Path | None, dialect: "Dialect"
) -> "dict[str, Recording]":
    """The logs as they were written, or as a model gets them if their channels are described."""
    from auv_envs import Vehicle
    from auv_envs.data import infer_schema, read_log
    from auv_envs.data.readers.column_names import ColumnNames
    from auv_envs.data.readers.logs import read_recording
    from auv_envs.data.schema import PLAIN
    from auv_envs.evaluation.reports.dive_figure import as_recording
    from auv_envs.vehicle.columns import COLUMNS

    if not (sensors or vehicle) and dialect == PLAIN:
        recordings = {str(log): read_recording(log) for log in logs}
        names = ColumnNames(recordings[str(logs[0])].signals)
        if len(names.find_all(COLUMNS)) < len(COLUMNS):
            return recordings
    described = Vehicle.load(vehicle) if vehicle else None
    schema = infer_schema(logs, described, None, dialect, sensors=sensors)
    return {str(log): as_recording(read_log(log, schema), schema) for log in logs}


def _chosen(recordings: "dict[str, Recording]", patterns: list[str]) -> list[str]:
    from auv_envs import InputError

    names = list(dict.fromkeys(name for log in recordings.values() for name in log.signals))
    if not names:
        raise InputError("there is no channel of numbers to draw; `auvdiag inspect` says why")
    chosen = []
    for pattern in patterns:
        literal = pattern.casefold().replace("[", "[[]")  # brackets are part of names
        matches = [
            name
            for name in names
            if fnmatch.fnmatchcase(name.casefold(), literal)
            or fnmatch.fnmatchcase(name.casefold(), f"{literal}.*")
        ]
        if not matches:
            raise InputError(f"no channel matches {pattern}; `auvdiag inspect` lists them")
        chosen += matches
    return list(dict.fromkeys(chosen)) or names


def _most_telling(recordings: "dict[str, Recording]", names: list[str]) -> list[str]:
    """The channels with a role, then the streams in turn, each with its most varied channel."""
    import numpy as np

    if len(names) <= PANELS_IN_PICTURE:
        return names
    signals = {name: signal for log in recordings.values() for name, signal in log.signals.items()}
    changes = {name: np.sum(np.abs(np.diff(signals[name].values)) > 0) for name in names}
    streams: dict[str, list[str]] = {}
    for name in sorted(names, key=changes.__getitem__, reverse=True):
        streams.setdefault(name.partition(".")[0], []).append(name)
    busiest = list(streams.values())[: PANELS_IN_PICTURE // 3]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*busiest))
    with_roles = [name for name in names if signals[name].role]
    rest = sorted(names, key=changes.__getitem__, reverse=True)
    ranked = dict.fromkeys([*with_roles, *filter(None, in_turn), *rest])
    shown = set(itertools.islice(ranked, PANELS_IN_PICTURE))
    return [name for name in names if name in shown]
