"""A picture of logged dives."""

import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from auv_envs.data.readers.clocks import Clock
from auv_envs.data.readers.inspection import GAP, span_of
from auv_envs.data.readers.recording import Recording, Signal
from auv_envs.data.readers.units import conversion_of
from auv_envs.data.schema import Schema
from auv_envs.data.transforms.cadence import cadence_of
from auv_envs.data.transforms.residuals import residuals_of
from auv_envs.diagnosis.verdict_text import display_unit
from auv_envs.evaluation.reports.figures import colour, literal, panels
from auv_envs.evaluation.reports.thinning import thinned
from auv_envs.vehicle.columns import RESIDUALS, SERVOS

PANEL = (3.6, 1.9)  # inches
BINS = 700  # stretches of time in a panel, each drawn as its least and greatest value
SPARSE = 40  # values, up to which each gets a dot
MOST_NAMED = 12  # logs in the legend
_TITLE_WIDTH = 44  # characters


def plot_dives(
    logs: Mapping[str, np.ndarray], schema: Schema, channels: Sequence[str] | None = None
) -> Figure:
    """A panel per channel and a line per log. X-rudder logs show their residuals too.

    Args:
        logs: (channels, steps) arrays, by the name that the legend gives each.
        schema: What their channels are.
        channels: The ones to draw; by default, all.
    """
    recordings = {name: as_recording(log, schema) for name, log in logs.items()}
    names = channels or list(next(iter(recordings.values())).signals)
    return plot_recordings(recordings, names)


def as_recording(log: np.ndarray, schema: Schema) -> Recording:
    """An array's channels in the units that people read, with an X-rudder log's residuals."""
    rows = dict(zip(schema.channels, log, strict=True))
    if schema.is_xrudder_log:
        first = {name: rows[name] for name in ("depth", *SERVOS)}
        rows = first | rows | dict(zip(RESIDUALS, residuals_of(log, schema), strict=True))
    times = np.arange(log.shape[1]) / (schema.rate or 1)
    signals = {}
    for name, values in rows.items():
        factor, unit = display_unit(schema.channel(name.removesuffix("_residual")).unit)
        signals[name] = Signal(times, factor * values, unit)
    return Recording(signals, clock=Clock() if schema.rate else None)


def plot_recordings(recordings: Mapping[str, Recording], channels: Sequence[str]) -> Figure:
    """A panel per channel and a line per log, with each channel on its own times.

    Args:
        recordings: By the name that the legend gives each.
        channels: The ones to draw. A log may lack some.
    """
    spans = [span_of(recording) for recording in recordings.values()]
    duration = max(last - first for first, last in spans)
    in_rows = any(recording.clock is None for recording in recordings.values())
    unit, seconds = ("row", 1.0) if in_rows else _time_unit(duration)
    columns = min(len(channels), 3 if len(channels) <= 12 else 4)
    size = (max(PANEL[0], 9 / columns), PANEL[1] if len(channels) > 3 else 3.5)
    figure, axes = panels(len(channels), columns, size)
    for axis, name in zip(axes, channels, strict=True):
        units = []
        for index, (recording, span) in enumerate(zip(recordings.values(), spans, strict=True)):
            if signal := recording.signals.get(name):
                _draw(axis, signal, span[0], seconds, index)
                units.append(signal.unit)
        title = f"{name} ({units[0]})" if units and units[0] else name
        axis.set_title(literal(_wrapped(title)), fontsize=9, loc="left", y=1, pad=4)
        axis.set_xlim(0, duration / seconds or 1)
        axis.tick_params(labelsize=8)
        axis.locator_params(nbins=5)
        axis.yaxis.set_major_formatter("{x:.7g}")
    _frame(figure, list(recordings), unit if in_rows else f"time ({unit})")
    return figure


def _time_unit(duration: float) -> tuple[str, float]:
    if duration > 3 * 3600:
        return "h", 3600.0
    return ("min", 60.0) if duration > 30 * 60 else ("s", 1.0)


def _wrapped(title: str) -> str:
    return textwrap.fill(title, _TITLE_WIDTH, max_lines=2, placeholder="…")


def _draw(axis: Axes, signal: Signal, start: float, seconds: float, index: int) -> None:
    is_known = np.isfinite(signal.values)
    times = signal.times[is_known] - start
    values = signal.values[is_known]
    interval = cadence_of(signal.times, signal.values).interval
    gaps = np.flatnonzero(np.diff(times) > GAP * interval) + 1
    # A stretch that holds only this NaN breaks the line, if the gap is wide enough to see.
    times = np.insert(times, gaps, (times[gaps - 1] + times[gaps]) / 2)
    values = np.insert(values, gaps, np.nan)
    to_radians = conversion_of(signal.unit or "", "rad")
    times, values = thinned(times, values, BINS, to_radians and math.tau / to_radians.factor)

    # A value between two gaps has no line to be part of.
    is_gap = np.isnan(np.pad(values, 1, constant_values=np.nan))
    is_dot = (is_gap[:-2] & is_gap[2:]) | (len(values) <= SPARSE)
    axis.plot(times / seconds, values, ".-", color=colour(index), lw=0.9, ms=3, markevery=is_dot)


def _frame(figure: Figure, logs: list[str], time_label: str) -> None:
    """Add the legend and the axis label, in margins of a fixed size.

    Fitting the margins to the labels takes several times as long as drawing does.
    """
    labels = [literal(name if len(name) < 90 else f"…{name[-88:]}") for name in logs[:MOST_NAMED]]
    handles = [Line2D([], [], color=colour(index)) for index in range(len(labels))]
    width, height = figure.get_size_inches()
    columns = max(1, min(len(labels), int(11 * width // (max(map(len, labels)) + 8))))
    top = 0.55 + 0.2 * math.ceil(len(labels) / columns)  # inches
    height += top
    figure.set_layout_engine(None)
    figure.set_size_inches(width, height)
    figure.subplots_adjust(
        0.75 / width, 0.6 / height, 1 - 0.25 / width, 1 - top / height, wspace=0.26, hspace=0.5
    )
    figure.legend(handles, labels, loc="upper center", ncols=columns, frameon=False, fontsize=9)
    figure.supxlabel(time_label, y=0.1 / height, fontsize=10)
