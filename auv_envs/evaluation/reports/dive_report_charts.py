"""The geometry of the dive report's charts, which its template draws as SVG.

Places are percentages of a chart's width and height, so that it fits any window.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from auv_envs.evaluation.reports.thinning import thinned

GRID = 1000  # steps across and down a chart, to which the points of a line are rounded
BINS = 500
MARGIN = 0.08  # of the range of the values, above and below them
FINEST = 0.2  # % of the width; marks that are closer are drawn as one


class Tick(NamedTuple):
    place: float
    text: str


class Mark(NamedTuple):
    """A stretch or a moment. `style` is its CSS class, and `text` its tooltip."""

    left: float
    right: float
    covered: float  # less than its width, where it stands for several close stretches
    style: str
    text: str

    @property
    def opacity(self) -> float:
        """Many short stretches are paler than one long one."""
        share = self.covered / (self.right - self.left) if self.right > self.left else 1
        return round(min(max(share, 0.3), 1), 2)


class Dot(NamedTuple):
    x: float
    y: float
    style: str
    text: str
    link: str


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto 0 to 100. A compressed axis shows log(1 + value)."""

    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    is_compressed: bool = False

    def places(self, values: np.ndarray) -> np.ndarray:
        ends = np.array([self.low, self.high])
        values = np.clip(values, self.low, self.high)
        if self.is_compressed:
            ends = np.log1p(ends)
            values = np.log1p(values)
        return np.asarray(100 * (values - ends[0]) / (ends[1] - ends[0]))

    def place(self, value: float) -> float:
        return round(float(self.places(np.array(value))), 2)

    @property
    def placed_ticks(self) -> list[Tick]:
        inside = [tick for tick in self.ticks if self.low <= tick[0] <= self.high]
        return [Tick(self.place(value), text) for value, text in inside]


def linear_axis(low: float, high: float, count: int, unit: str = "") -> Axis:
    """An axis with up to `count` steps between round numbers."""
    values = MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high)
    decimals = max(0, -math.floor(math.log10(values[1] - values[0]) + 1e-6))
    ticks = [(value, f"{value:z,.{decimals}f} {unit}".strip()) for value in values]
    return Axis(low, high, tuple(ticks))


def value_axis(series: Iterable[np.ndarray]) -> Axis:
    """An axis that holds every value."""
    values = np.concatenate(list(series))
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    margin = MARGIN * (high - low) or max(abs(high) / 100, 1.0)
    return linear_axis(low - margin, high + margin, 4)


def score_axis(scores: np.ndarray) -> Axis:
    """Scores run from a tenth of the alarm limit to thousands of times it, and both must show."""
    high = 1.3 * float(np.max(scores, initial=1.2, where=np.isfinite(scores)))
    values: list[float]
    if high <= 4:
        values = [0, 0.5, 1, 2, 3]
    elif high <= 100:
        values = [0, 1, 3, 10, 30]
    else:
        decades = math.ceil(math.log10(high))
        values = [1, *(10**power for power in range(1, decades, math.ceil(decades / 4)))]
    return Axis(0, high, tuple((value, f"{value:,g}×") for value in values), is_compressed=True)


@dataclass
class Chart:
    """Lines and dots over shaded stretches. Without a `y` axis it is a strip of stretches."""

    x: Axis
    y: Axis | None = None
    limit: float | None = None
    lines: list[tuple[str, str]] = field(default_factory=list)  # CSS class and SVG path
    marks: list[Mark] = field(default_factory=list)
    dots: list[Dot] = field(default_factory=list)

    def draw_line(
        self, style: str, times: np.ndarray, values: np.ndarray, period: float | None = None
    ) -> None:
        assert self.y is not None
        times, values = thinned(times, values, BINS, period)
        across = self.x.places(times) * GRID / 100
        down = (100 - self.y.places(values)) * GRID / 100
        steps = []
        is_drawing = False
        for x, y in zip(across, down, strict=True):
            if not np.isnan(y):
                # The line of no length shows a value that lies between two gaps.
                steps.append(f"L{x:.0f} {y:.0f}" if is_drawing else f"M{x:.0f} {y:.0f}h0")
            is_drawing = not np.isnan(y)
        self.lines.append((style, "".join(steps)))

    def mark(self, style: str, start: float, end: float, text: str = "") -> None:
        """Shade a stretch. Marks of one style come in the order of time."""
        if end < self.x.low or start > self.x.high:
            return
        left, right = self.x.places(np.array([start, end])).tolist()
        last = self.marks[-1] if self.marks else None
        if last and last.style == style and last.left <= left < last.right + FINEST:
            covered = last.covered + right - left
            self.marks[-1] = last._replace(right=max(right, last.right), covered=covered)
        else:
            self.marks.append(Mark(left, right, right - left, style, text))
