"""Draws one of the manual's pictures.

python benchmarks/pictures.py dive | axes | probing RUN | report [BROWSER]
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Circle, Patch
from PIL import Image

from agents import PolicyRun
from auv_envs import Autopilot, Fault, Schedule
from auv_envs.data.datasets.simulated_logs import simulate_logs
from auv_envs.envs.probing.kernels import ACTIONS, ANSWERS
from auv_envs.evaluation.harness import healthy_data, train
from auv_envs.evaluation.reports.dive_report import DiveReport
from auv_envs.evaluation.reports.figures import panels
from auv_envs.vehicle.faults import CLASSES
from auv_envs.vehicle.random_vehicles import random_vehicle

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COLOURS = {
    "ended": "white",
    "waits": "#c5ced6",
    "probes one blade": "#f6c26b",
    "probes the pattern": "#d9730d",
    "right answer": "#1f77b4",
    "wrong answer": "black",
}
PER_CLASS = 6
STEPS = 12
HULL_COLOUR = "#f3cb73"
AXIS_COLOUR = "#17508c"
TURN_COLOUR = "#b3261e"
BROWSER_OPTIONS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --hide-scrollbars "
    "--window-size=1120,789"
).split()


def dive() -> None:
    jam = Fault("jam", 2, beta=0.15, onset=25)
    env, autopilot = gym.make("XRudder-v0", faults=jam, render_mode="rgb_array"), Autopilot()
    observation, _ = env.reset(seed=3)
    for _ in range(1150):
        observation = env.step(autopilot(observation))[0]
    Image.fromarray(np.asarray(env.render())).save(IMAGES / "dive.png", optimize=True)


def episodes(policy: Any) -> np.ndarray:
    """The first few episodes of each class, as indices into COLOURS."""
    env = gym.make_vec("XRudderProbe-v0", 300)
    observations, info = env.reset(seed=2**41)
    answers, live, steps = info["answer"], np.ones(env.num_envs, bool), []
    for _ in range(STEPS):
        actions = policy(observations)
        kinds = [actions == answers, actions < ANSWERS, actions == ACTIONS.index("wait")]
        probes = np.where(actions <= ACTIONS.index("pattern-"), 3, 2)
        steps.append(live * np.select(kinds, [4, 5, 1], probes))
        observations, _, ended, *_ = env.step(actions)
        live &= ~ended
    chosen = [np.flatnonzero(answers == answer)[:PER_CLASS] for answer in range(ANSWERS)]
    return np.transpose(steps)[np.concatenate(chosen)]


def probing(run: str) -> None:
    figure, pair = panels(2, size=(4.6, 5.2), sharey=True)
    policies = {"The fixed schedule": Schedule(), "The trained agent": PolicyRun.load(run)}
    colours = ListedColormap(list(COLOURS.values()))
    for axis, (title, policy) in zip(pair, policies.items(), strict=True):
        cells = np.arange(STEPS + 1) / 4, np.arange(ANSWERS * PER_CLASS + 1) / PER_CLASS
        axis.pcolormesh(*cells, episodes(policy), cmap=colours, vmin=0, vmax=5, ec="white", lw=0.4)
        axis.hlines(range(1, ANSWERS), 0, STEPS / 4, "#8895a1", lw=0.5)
        axis.set_yticks(np.arange(ANSWERS) + 0.5, CLASSES)
        axis.set(title=title, xlabel="time (s)", ylim=(ANSWERS, 0))
    legend = [Patch(color=colour, label=name) for name, colour in list(COLOURS.items())[1:]]
    figure.legend(handles=legend, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(IMAGES / "probing.png", dpi=100)


def _arrow(axis: Axes, tip: complex, text: str, **placing: Any) -> None:
    style = {"arrowstyle": "-|>", "color": AXIS_COLOUR, "lw": 1.6, "shrinkA": 0}
    axis.annotate("", (tip.real, tip.imag), (0, 0), arrowprops=style)
    axis.text(tip.real, tip.imag, text, color=AXIS_COLOUR, **placing)


def _turn(axis: Axes, radius: float, first_deg: float, last_deg: float, text: str) -> None:
    """An arc about the origin with its arrow. Angles run anticlockwise on the page."""
    arc = radius * np.exp(1j * np.radians(np.linspace(first_deg, last_deg)))
    axis.plot(arc.real[:-3], arc.imag[:-3], color=TURN_COLOUR, lw=1.6)
    style = {"arrowstyle": "-|>", "color": TURN_COLOUR, "lw": 1.6, "shrinkB": 0}
    tip, tail = arc[-1], arc[-8]
    axis.annotate("", (tip.real, tip.imag), (tail.real, tail.imag), arrowprops=style)
    middle = arc[len(arc) // 2] * 1.08
    side = "left" if middle.real > 0.2 else "center"
    axis.text(middle.real, middle.imag, text, color=TURN_COLOUR, ha=side, va="bottom")


def _hull(axis: Axes) -> None:
    """The vehicle, with its nose to the right."""
    along = np.linspace(-1, 1, 200)
    radius = 0.16 * np.sqrt(1 - np.clip((along - 0.7) / 0.3, 0, 1) ** 2)
    radius *= np.clip((along + 1.15) / 0.6, 0, 1)
    axis.fill([-0.72, -0.86, -0.96, -0.96, -0.86, -0.72], [0.1, 0.3, 0.3, -0.3, -0.3, -0.1], "0.45")
    axis.fill_between(along, -radius, radius, color=HULL_COLOUR, zorder=1)


def _stern(axis: Axes, mounting_deg: list[int]) -> None:
    """The tail from astern, where starboard is on the right and mounting angles run clockwise."""
    for number, angle in enumerate(mounting_deg, start=1):
        outwards = np.exp(-1j * np.radians(angle))
        axis.plot([0, 0.72 * outwards.real], [0, 0.72 * outwards.imag], "0.45", lw=7, zorder=0)
        label = 1.12 * outwards
        axis.text(label.real, label.imag, f"delta{number}\n{angle}°", ha="center", va="center")
    axis.add_patch(Circle((0, 0), 0.3, color=HULL_COLOUR))


def axes() -> None:
    """The axes, the signs and the blade numbers that roles refer to."""
    figure, (side, top, cross, plus) = panels(4, 2, size=(4.6, 2.9))
    _hull(side)
    _arrow(side, 1.45, " x, u", va="center")
    _arrow(side, -0.75j, "z, w, depth", ha="center", va="top")
    _turn(side, 1.2, 5, 35, "pitch, q\n(nose up)")
    _hull(top)
    _arrow(top, 1.45, " x, u", va="center")
    _arrow(top, -0.75j, "y, v (starboard)", ha="center", va="top")
    _turn(top, 1.2, -5, -35, "")
    top.text(1.2, -0.45, "yaw, r\n(to starboard)", color=TURN_COLOUR, va="top")
    _stern(cross, [45, 135, 225, 315])
    _arrow(cross, 1.3, " y", va="center")
    _arrow(cross, -1.1j, "z", ha="center", va="top")
    _turn(cross, 0.95, 115, 65, "roll, p")
    _stern(plus, [0, 90, 180, 270])
    _turn(plus, 0.8, -12, -72, "")
    plus.text(0.68, -0.6, "mounting_deg", color=TURN_COLOUR, va="top")
    titles = ["From starboard", "From above", "An X tail from astern", "A cross tail from astern"]
    for axis, title in zip((side, top, cross, plus), titles, strict=True):
        is_stern = axis in (cross, plus)
        axis.set(xlim=(-2.3, 2.3) if is_stern else (-1.5, 2.1), title=title, aspect="equal")
        axis.set_ylim((-1.4, 1.4) if is_stern else (-1.0, 0.85))
        axis.set_axis_off()
    figure.savefig(IMAGES / "axes.png", dpi=100)


def report(browser: str = "chromium") -> None:
    """The report on a simulated jam, from a run that saw only healthy logs of that vehicle."""
    with tempfile.TemporaryDirectory() as scratch:
        logs, page = Path(scratch, "logs"), Path(scratch, "report.html")
        written = simulate_logs(logs, random_vehicle(1), trials=1, labels=["jam-2"])
        healthy = healthy_data(logs / "healthy", sensors=logs / "sensors.toml")
        run = train("auto", healthy, Path(scratch, "run"), healthy=True)
        log = next(path for path, label in written.items() if label == "jam-2")
        logged = run.read(log)
        dive_report = DiveReport(run)
        dive_report.add(str(log.relative_to(scratch)), logged, run.diagnose_dive(logged))
        dive_report.save(page)
        options = [f"--user-data-dir={scratch}/browser", f"--screenshot={IMAGES / 'report.png'}"]
        subprocess.run([browser, *BROWSER_OPTIONS, *options, page.as_uri()], check=True)


if __name__ == "__main__":
    pictures: list[Callable[..., None]] = [dive, axes, probing, report]
    by_name = {picture.__name__: picture for picture in pictures}
    by_name[sys.argv[1]](*sys.argv[2:])
