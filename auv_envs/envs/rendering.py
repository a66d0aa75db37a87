"""Video frames: a dive's track, its depth and its tail from astern, or a quiz's question."""

import functools
import math
from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.errors import InputError
from auv_envs.vehicle.columns import DELTA
from auv_envs.vehicle.description import DT, RATE, Vehicle
from auv_envs.vehicle.faults import HEALTHY, KINDS, growth
from auv_envs.vehicle.simulator import effective_angles

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": round(RATE)}

_PANEL = 320  # pixels; video codecs want multiples of 16
_HEIGHT = 352
_MARGIN = 40
_MAX_POINTS = 400
_INK = "#1c2733"
_FAINT = "#c5ced6"
_BLUE = "#1f77b4"
_ORANGE = "#e8890c"
_RED = "#d62728"


def checked_render_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise InputError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
    return render_mode


def painters_for(vehicle: Vehicle, render_mode: str | None, count: int) -> list["Painter"]:
    if checked_render_mode(render_mode) is None:
        return []
    return [Painter(vehicle) for _ in range(count)]


def paint_bars(values: np.ndarray) -> np.ndarray:
    """A bar for each value in ±1."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (2 * _PANEL, _HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    middle = _HEIGHT / 2
    pitch = image.width / len(values)
    pen.line([0, middle, image.width, middle], _FAINT)
    for index, value in enumerate(values.tolist()):
        x = (index + 0.5) * pitch
        pen.line([x, middle, x, middle * (1 - value)], _BLUE, max(1, round(0.7 * pitch)))
    return np.array(image)


@functools.cache
def _font() -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(13)


class Painter:
    """Remembers one vehicle's path, and draws with Pillow, which is quick enough for video."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self._path: list[tuple[float, ...]] = []  # time, north, east, depth, wanted depth

    def follow(self, sim: Record) -> None:
        while self._path and self._path[-1][0] >= sim["steps"] * DT:
            self._path.pop()
        self._path.append((sim["steps"] * DT, *sim["state"][:3], sim["setpoint"][0]))

    def paint(self, sim: Record, caption: str = "") -> np.ndarray:
        from PIL import Image, ImageDraw

        sim = np.array([sim]).view(np.recarray)[0]
        image = Image.new("RGB", (3 * _PANEL, _HEIGHT), "white")
        pen = ImageDraw.Draw(image)
        pen.font = _font()
        path = np.array([*self._path[:: len(self._path) // _MAX_POINTS + 1], self._path[-1]])
        self._track(pen, sim, path)
        self._depth(pen, path, caption)
        self._tail(pen, sim)
        return np.array(image)

    def _track(self, pen: Any, sim: Record, path: np.ndarray) -> None:
        east_south = path[:, [2, 1]] * [1, -1]
        low, high = east_south.min(axis=0), east_south.max(axis=0)
        span = max(20.0, *(high - low))
        scale = (_PANEL - 2.5 * _MARGIN) / span
        points = (east_south - (low + high) / 2) * scale + [_PANEL / 2, _HEIGHT / 2]
        pen.text((12, 8), "Track, north up", _INK)
        pen.line(points.ravel().tolist(), _BLUE, 2)
        x, y = points[-1]
        for heading, length, ink in ((sim.setpoint[1], 36, _ORANGE), (sim.state[5], 22, _INK)):
            pen.line([x, y, x + length * math.sin(heading), y - length * math.cos(heading)], ink, 3)
        pen.circle((x, y), 4, _INK)
        pen.line([12, _HEIGHT - 28, 12 + 10 * scale, _HEIGHT - 28], _INK, 2)
        pen.text((12, _HEIGHT - 22), "10 m", _INK)
        pen.text((_PANEL - 12, _HEIGHT - 22), "set-point", _ORANGE, anchor="ra")

    def _depth(self, pen: Any, path: np.ndarray, caption: str) -> None:
        seconds = 20 * max(1, math.ceil(path[-1, 0] / 20))
        deepest = 10 * max(2, math.ceil(path[:, 3:].max() / 10))
        left, width, height = _PANEL + _MARGIN, _PANEL - 1.5 * _MARGIN, _HEIGHT - 2.5 * _MARGIN
        pen.text((_PANEL + 12, 8), f"Depth (m) at {path[-1, 0]:.1f} s", _INK)
        for share in (0, 0.5, 1):
            y = _MARGIN + share * height
            pen.line([left, y, left + width, y], _FAINT)
            pen.text((left - 6, y), f"{share * deepest:g}", _INK, anchor="rm")
            label = f"{share * seconds:g} s"
            pen.text((left + share * width, _MARGIN + height + 6), label, _INK, anchor="ma")
        for column, ink in ((4, _ORANGE), (3, _BLUE)):
            points = path[:, [0, column]] * [width / seconds, height / deepest] + [left, _MARGIN]
            pen.line(points.ravel().tolist(), ink, 2)
        pen.text((1.5 * _PANEL, _HEIGHT - 22), caption, _INK, anchor="ma")

    def _tail(self, pen: Any, sim: Record) -> None:
        c, centre = self._vehicle.record, np.array([2.5 * _PANEL, _HEIGHT / 2])
        pen.text((2 * _PANEL + 12, 8), "Tail from astern", _INK)
        pen.text((2 * _PANEL + 12, _HEIGHT - 22), "servo, deg", _BLUE)
        pen.text((3 * _PANEL - 12, _HEIGHT - 22), "effective, deg", _RED, anchor="ra")
        pen.circle(centre.tolist(), 26, outline=_INK, width=2)
        for blade, effective in enumerate(effective_angles(sim)):
            outward = np.array([c.cos_mounting[blade], c.sin_mounting[blade]])
            clockwise = np.array([-outward[1], outward[0]])
            pen.line([*(centre + 26 * outward), *(centre + 92 * outward)], _INK, 4)
            x, y = centre + 124 * outward
            label = str(blade + 1)
            if sim.tail.kind[blade] != HEALTHY and growth(sim.tail, blade, sim.steps * DT) > 0:
                label += f" {KINDS[sim.tail.kind[blade]]}"
            pen.text((x, y - 8), label, _INK, anchor="mm")
            servo = sim.row[DELTA + blade]
            for angle, reach, ink, anchor in (
                (servo, 58, _BLUE, "rm"),
                (effective, 78, _RED, "lm"),
            ):
                # A bar points the way that the leading edge has turned.
                root = centre + reach * outward
                pen.line([*root, *(root + 44 * angle / c.limit * clockwise)], ink, 8)
                pen.text((x, y + 8), f" {math.degrees(angle):+.1f} ", ink, anchor=anchor)
