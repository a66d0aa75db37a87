"""A twin's open-loop forecasts beside the measured motion."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from auv_envs.estimation.identification.forecasts import HORIZON, Forecasts
from auv_envs.evaluation.reports.figures import colour, literal, panels
from auv_envs.vehicle.columns import MEASURED

# Each channel's title, its unit, and the size of an SI unit in it.
SHOWN = {
    "yaw": ("heading", "°", 180 / np.pi),
    "pitch": ("pitch", "°", 180 / np.pi),
    "depth": ("depth", " m", 1.0),
    "roll": ("roll", "°", 180 / np.pi),
    "u": ("forward speed", " m/s", 1.0),
}
_MOST_DIVES = 2
_MOST_SECONDS = 300.0  # of each


def error_texts(forecasts: Forecasts) -> dict[str, str]:
    """For each shown channel that was logged, its error at the horizon, such as "pitch 0.41°"."""
    texts = {}
    for channel, (title, unit, factor) in SHOWN.items():
        error = forecasts.error(channel)
        if not np.isnan(error):
            texts[channel] = f"{title} {factor * error:.2g}{unit}"
    return texts


def twin_figure(forecasts: Forecasts, names: Sequence[str]) -> Figure:
    """A row per channel and a column per dive, with forecasts that follow one another.

    Args:
        forecasts: On logs that the fit did not see, as `Twin.unseen`.
        names: Of all the logs.
    """
    channels = list(error_texts(forecasts))
    dives = np.unique(forecasts.dives)[:_MOST_DIVES]
    size = (13 / len(dives), 1.9)
    figure, axes = panels(len(channels) * len(dives), len(dives), size, sharex="col")
    grid = np.array(axes).reshape(len(channels), len(dives))
    for dive, column in zip(dives, grid.T, strict=True):
        shown = _consecutive(forecasts, dive)
        for channel, axis in zip(channels, column, strict=True):
            _draw(axis, forecasts, shown, channel)
        column[0].set_title(literal(names[dive]), loc="left", fontsize=10)
        column[-1].set_xlabel("time (s)")
    figure.legend(
        axes[0].get_lines()[:2],
        ["measured", f"the twin on blades and rpm alone, for {HORIZON:g} s from each dot"],
        title="Logs that the fit did not see",
        loc="outside upper center",
        ncols=2,
        frameon=False,
    )
    return figure


def _consecutive(forecasts: Forecasts, dive: int) -> list[int]:
    """The dive's first forecasts that do not overlap."""
    shown: list[int] = []
    for index in np.flatnonzero(forecasts.dives == dive):
        start = forecasts.times[index, 0]
        if shown and start - forecasts.times[shown[0], 0] > _MOST_SECONDS:
            break
        if not shown or start > forecasts.times[shown[-1], -2]:
            shown.append(int(index))
    return shown


def _draw(axis: Axes, forecasts: Forecasts, shown: list[int], channel: str) -> None:
    title, unit, factor = SHOWN[channel]
    measured = forecasts.measured[shown, :, MEASURED.index(channel)]
    predicted = forecasts.predicted[shown, :, MEASURED.index(channel)]
    is_known = ~np.isnan(measured)
    if channel == "yaw":
        measured[is_known] = np.unwrap(measured[is_known])
    for times, true, guess, known in zip(
        forecasts.times[shown], measured, predicted, is_known, strict=True
    ):
        if channel == "yaw" and known.any():
            guess += 2 * np.pi * np.rint((true - guess)[known][0] / (2 * np.pi))
        axis.plot(times[known], factor * true[known], color="0.6", lw=2.2)
        axis.plot(times, factor * guess, color=colour(0), lw=1.1, marker="o", ms=3, markevery=[0])
    axis.set_ylabel(f"{title} ({unit.strip()})")
    if channel == "depth":
        axis.invert_yaxis()
