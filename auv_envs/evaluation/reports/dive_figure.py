"""A picture of logged dives."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from auv_envs.data.schema import Schema
from auv_envs.data.transforms.residuals import residuals_of
from auv_envs.evaluation.reports.figures import colour, literal, panels
from auv_envs.vehicle.columns import RESIDUALS, SERVOS

_UNITS = {"depth": "m"} | dict.fromkeys("uvw", "m/s") | dict.fromkeys("pqr", "°/s")


def plot_dives(
    logs: Mapping[str, np.ndarray], schema: Schema, channels: Sequence[str] | None = None
) -> Figure:
    """A panel per channel and a line per named log. X-rudder logs show their residuals too."""
    names = schema.channels + RESIDUALS * schema.is_xrudder_log
    if channels is None:
        first = [name for name in names if name in ("depth", *SERVOS) and schema.is_xrudder_log]
        channels = list(dict.fromkeys([*first, *names]))
    figure, axes = panels(len(channels), 3 if len(channels) <= 12 else 5, (3.3, 2.0), sharex=True)
    for index, (label, log) in enumerate(logs.items()):
        series = np.vstack([log, residuals_of(log, schema)]) if schema.is_xrudder_log else log
        times = np.arange(log.shape[1]) / (schema.rate or 1)
        for axis, name in zip(axes, channels, strict=True):
            unit = _UNITS.get(name.removesuffix("_residual"), "°") if schema.vehicle else ""
            values = series[names.index(name)] * (180 / np.pi if "°" in unit else 1)
            # A value between two gaps has no line to be part of.
            style = ".-" if np.isnan(values).any() else "-"
            axis.plot(
                times, values, style, color=colour(index), lw=0.9, ms=1.2, label=literal(label)
            )
            axis.set_title(literal(name) + (f" ({unit})" if unit else ""), fontsize=9, loc="left")
            axis.tick_params(labelsize=8, labelbottom=True)
    figure.supxlabel("time (s)" if schema.rate else "row", fontsize=10)
    lines = axes[0].get_lines()
    figure.legend(lines, [literal(label) for label in logs], loc="outside upper center", ncols=3)
    return figure
