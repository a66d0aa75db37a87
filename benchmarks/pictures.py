"""Draws the manual's own pictures: python benchmarks/pictures.py PROBING_RUN"""

import sys
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from PIL import Image

from agents import PolicyRun
from auv_envs import Autopilot, Fault, Schedule
from auv_envs.envs.probing.kernels import ACTIONS, ANSWERS
from auv_envs.evaluation.reports.figures import panels
from auv_envs.vehicle.faults import CLASSES

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COLOURS = {
    "ended": "white",
    "waits": "#c5ced6",
    "probes one blade": "#f6c26b",
    "probes the pattern": "#d9730d",
    "right answer": "#1f77b4",
    "wrong answer": "black",
}
PER_CLASS, STEPS = 6, 12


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
    figure, axes = panels(2, size=(4.6, 5.2), sharey=True)
    policies = {"The fixed schedule": Schedule(), "The trained agent": PolicyRun.load(run)}
    colours = ListedColormap(list(COLOURS.values()))
    for axis, (title, policy) in zip(axes, policies.items(), strict=True):
        cells = np.arange(STEPS + 1) / 4, np.arange(ANSWERS * PER_CLASS + 1) / PER_CLASS
        axis.pcolormesh(*cells, episodes(policy), cmap=colours, vmin=0, vmax=5, ec="white", lw=0.4)
        axis.hlines(range(1, ANSWERS), 0, STEPS / 4, "#8895a1", lw=0.5)
        axis.set_yticks(np.arange(ANSWERS) + 0.5, CLASSES)
        axis.set(title=title, xlabel="time (s)", ylim=(ANSWERS, 0))
    legend = [Patch(color=colour, label=name) for name, colour in list(COLOURS.items())[1:]]
    figure.legend(handles=legend, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(IMAGES / "probing.png", dpi=100)


if __name__ == "__main__":
    dive()
    probing(sys.argv[1])
