"""Figures that more than one report draws. None of them touches pyplot's global state."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from auv_envs.evaluation.metrics import Scores
from auv_envs.evaluation.statistics import mean_interval
from auv_envs.training.tracker import LOSS, REWARD

Curve = Sequence[Sequence[float]]  # (step, value) pairs


def literal(text: Any) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def colour(index: int) -> Any:
    """Ten strong colours, and then their pale versions."""
    turn, hue = divmod(index, 10)
    return colormaps["tab20"](2 * hue + turn % 2)


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (4.2, 3.2), **sharing: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes[:count]


def pixels_of(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[:, :, :3]


def confusion_figure(scores: Mapping[str, Scores]) -> Figure:
    """One matrix per entry, in percent of each true class."""
    figure, axes = panels(len(scores), 2 if len(scores) == 4 else 3, size=(4.6, 4.3))
    for axis, (title, score) in zip(axes, scores.items(), strict=True):
        percent = 100 * score.confusion / score.support.clip(1)[:, None]
        axis.imshow(percent, cmap="Blues", vmin=0, vmax=100)
        if len(percent) <= 20:
            for row, column in zip(*np.nonzero(percent), strict=True):
                value = percent[row, column]
                ink = "white" if value > 60 else "black"
                text = "<1" if value < 0.5 else f"{value:.0f}"
                axis.text(column, row, text, ha="center", va="center", color=ink, fontsize=8)
        names = [literal(label) for label in score.classes]
        axis.set_xticks(range(len(names)), names, rotation=45, ha="right", fontsize=8)
        axis.set_yticks(range(len(names)), names, fontsize=8)
        axis.set(title=f"{literal(title)}: {score.accuracy:.1%}", xlabel="predicted", ylabel="true")
    return figure


def accuracy_figure(rows: Sequence[Mapping[str, Any]]) -> Figure:
    figure, (axis,) = panels(1, size=(7, 1 + 0.32 * len(rows)))
    for index, row in enumerate(rows):
        axis.plot([100 * row["low"], 100 * row["high"]], [index, index], color=colour(0))
        axis.plot(100 * row["accuracy"], index, "o", color=colour(0), clip_on=False)
    axis.set_yticks(range(len(rows)), [literal(row["model"]) for row in rows])
    axis.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5), xlabel="accuracy (%), 95% interval")
    axis.grid(axis="x", alpha=0.3)
    return figure


def draw_curves(axis: Axes, curves: Mapping[str, Sequence[Curve]]) -> None:
    """Per name: each seed faintly, their mean, and its 95% interval across seeds."""
    bands = []
    for index, (name, seeds) in enumerate(curves.items()):
        steps = np.array(min(seeds, key=lambda curve: curve[-1][0]))[:, 0]
        values = np.array([np.interp(steps, *np.transpose(curve)) for curve in seeds])
        mean, low, high = mean_interval(values)
        axis.plot(steps, mean, color=colour(index), label=literal(name))
        if len(values) > 1:
            axis.plot(steps, values.T, color=colour(index), alpha=0.25, linewidth=0.6)
            bands.append((steps, low, high, colour(index)))
    axis.set_ylim(axis.get_ylim())  # by the lines alone: with few seeds an interval dwarfs them
    for steps, low, high, ink in bands:
        axis.fill_between(steps, low, high, color=ink, alpha=0.12, linewidth=0)
    axis.grid(alpha=0.3)
    axis.legend(fontsize=8)


def curves_figure(histories: Mapping[str, Sequence[Mapping[str, Curve]]]) -> Figure | None:
    """The agents' reward, and the networks' loss, from each fit's logged scalars."""
    rewards, losses = {}, {}
    for name, fits in histories.items():
        if all(REWARD in fit for fit in fits):
            rewards[name] = [fit[REWARD] for fit in fits]
        elif all(LOSS in fit for fit in fits):
            losses[name] = [fit[LOSS] for fit in fits]
    drawn = []
    if rewards:
        drawn.append((rewards, "environment steps", "reward per training episode"))
    if losses:
        drawn.append((losses, "updates", "training loss"))
    if not drawn:
        return None
    figure, axes = panels(len(drawn), size=(6, 3.6))
    for axis, (curves, x, y) in zip(axes, drawn, strict=True):
        draw_curves(axis, curves)
        axis.set(xlabel=x, ylabel=y)
        axis.ticklabel_format(axis="x", scilimits=(0, 5))
    return figure
