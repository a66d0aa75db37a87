"""Steps a second of each environment, beside CartPole-v1's: python benchmarks/environments.py"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from timing import median_seconds

from auv_envs import Sea, Vehicle
from auv_envs.data.datasets.simulated import sea_dives
from auv_envs.envs.probing.transit import STEPS_PER_DECISION

Work = tuple[int, Callable[[], object]]  # steps, and the function that makes them
EPISODES = 12  # of a probing task, in one timing
DECISIONS = 8  # in each


def single(env_id: str, steps: int = 20_000) -> Work:
    env = gym.make(env_id)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def work() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps, work


def vector(env_id: str, count: int = 1024) -> Work:
    env = gym.make_vec(env_id, count)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(500_000 // count)]

    def work() -> None:
        for action in actions:
            env.step(action)

    return count * len(actions), work


def probing(env_id: str, count: int = 1024) -> Work:
    """Simulator steps, five to a decision, in episodes of 2 s that end in an answer."""
    env: Any = gym.make_vec(env_id, count)
    env.reset(seed=0)
    names = env.action_names
    moves = np.random.default_rng(0).integers(names.index("wait"), len(names), (DECISIONS, count))
    answer = np.zeros(count, int)
    episode = [*moves, answer, answer]  # the last step restarts the episodes

    def work() -> None:
        for actions in EPISODES * episode:
            env.step(actions)

    return EPISODES * DECISIONS * STEPS_PER_DECISION * count, work


def start_up() -> None:
    code = "import gymnasium as g; e = g.make('auv_envs:XRudder-v0'); e.reset(); e.step([0] * 4)"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        for state in ("empty", "filled"):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", code], env=environment, check=True)
            print(
                f"First step in a new process, cache {state}: {time.perf_counter() - start:.1f} s"
            )


def main() -> None:
    one, many = "CartPole-v1", "CartPole-v1 × 1,024"
    works = {
        one: (one, single(one)),
        many: (one, vector(one)),
        "XRudder-v0": (one, single("XRudder-v0")),
        "XRudder-v0 × 1,024": (one, vector("XRudder-v0")),
        "XRudder-v0 × 16,000": (one, vector("XRudder-v0", 16_000)),
        "900 sea dives": (
            one,
            (900 * 1200, lambda: sea_dives(Vehicle.load(), Sea(), 900, "export")),
        ),
        "XRudderProbe-v0 × 1,024": ("XRudder-v0 × 1,024", probing("XRudderProbe-v0")),
        "XRudderHard-v0": ("XRudder-v0", single("XRudderHard-v0")),
        "XRudderHard-v0 × 1,024": ("XRudder-v0 × 1,024", vector("XRudderHard-v0")),
        "XRudderProbeHard-v0 × 1,024": ("XRudderProbe-v0 × 1,024", probing("XRudderProbeHard-v0")),
        "XRudderQuiz-v0": (one, single("XRudderQuiz-v0")),
        "XRudderQuiz-v0 × 1,024": (many, vector("XRudderQuiz-v0")),
        "XRudderSeaQuiz-v0": (one, single("XRudderSeaQuiz-v0")),
        "XRudderSeaQuiz-v0 × 1,024": (many, vector("XRudderSeaQuiz-v0")),
    }
    seconds = median_seconds({name: work for name, (_, (_, work)) in works.items()}, rounds=9)
    speed = {name: steps / seconds[name] for name, (_, (steps, _)) in works.items()}
    for name, (peer, _) in works.items():
        print(f"{name:<28}{speed[name]:>13,.0f} steps/s {speed[name] / speed[peer]:>6.2f} × {peer}")
    start_up()


if __name__ == "__main__":
    main()
