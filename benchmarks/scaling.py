"""Time and peak memory of each command, small and ten times usual: python benchmarks/scaling.py

Every row is a new process, timed from start to finish.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AUVDIAG = str(Path(sys.executable).with_name("auvdiag"))
INPUTS = """
import numpy as np, pathlib
from auv_envs import Fault, Sea, Vehicle
from auv_envs.data import Schema, remove_at_random, write_log
from auv_envs.data.schema import xrudder_schema
from auv_envs.vehicle.faults import tail_with
from auv_envs.vehicle.missions import fly

remus, generator = Vehicle.load(), np.random.default_rng(0)
for rows in (1200, 100_000, 1_000_000):
    tails = np.array([tail_with(Fault("offset", 2, beta=0.1, onset=rows / 20 - 50))])
    (log,) = remove_at_random(fly(remus, Sea(), tails, np.ones(1, np.uint64), steps=rows), 0.1)
    write_log(f"xrudder-{rows}.csv", log, xrudder_schema(remus))

def walk(channels, label, rows=196):
    noise = generator.normal(size=(channels, rows))
    return np.sin(np.arange(rows) / 20 + noise[:, :1]) + noise * (0.2 + 0.03 * label)

for dives, channels in ((100, 11), (1200, 11), (12_000, 11), (100, 64)):
    schema = Schema(tuple(f"c{index}" for index in range(channels)), 20.0)
    for index in range(dives):
        folder = pathlib.Path(f"logs-{dives}-{channels}", str(index % 5))
        folder.mkdir(parents=True, exist_ok=True)
        write_log(folder / f"{index}.csv", walk(channels, index % 5), schema)
    for rows in (196, 100_000, 1_000_000) if dives == 1200 else ():
        write_log(f"walk-{rows}.csv", remove_at_random([walk(11, 0, rows)], 0.1)[0], schema)
"""
STEPS = """
import gymnasium as gym
env = gym.make_vec("auv_envs:{}", {})
env.reset(seed=0)
actions = env.action_space.sample()
for _ in range(200):
    env.step(actions if actions.ndim > 1 else actions % 11 + 9)
"""


def rows() -> dict[str, list[str]]:
    commands = {"--help": "--help"}
    for dives in (90, 1200):
        commands[f"simulate {dives:,} dives"] = f"simulate --dives {dives} --out sim-{dives}"
    for model in ("auto", "dqn-d"):
        for dives in (1200, 12_000):
            command = f"train {model} --data xrudder-sea --dives {dives} --out {model} --overwrite"
            commands[f"train {model}, {dives:,} simulated dives"] = command
    for dives in (1200, 12_000):
        command = f"evaluate auto --data xrudder-sea --dives {dives}"
        commands[f"evaluate auto, {dives // 5:,} simulated dives"] = command
    for model in ("auto", "mc-fcnn"):
        for dives, channels in ((100, 11), (100, 64), (1200, 11), (12_000, 11)):
            name = f"{dives}-{channels}"
            command = f"train {model} --data logs-{name} --holdout 0.2 --out {model}-{name}"
            commands[f"train {model}, {dives:,} logs of {channels} channels"] = command
    commands["compare auto, 100 logs"] = "compare auto --data logs-100-11"
    commands["compare auto, 1,200 logs"] = "compare auto --data logs-1200-11"
    for dives in (1200, 12_000):
        commands[f"diagnose auto, {dives:,} logs"] = f"diagnose auto-100-11 logs-{dives}-11"
    for title, run, log, short in (
        ("diagnose auto, X-rudder", "diagnose auto", "xrudder", 1200),
        ("diagnose dqn-d, X-rudder", "diagnose dqn-d", "xrudder", 1200),
        ("monitor auto, X-rudder", "monitor auto", "xrudder", 1200),
        ("diagnose auto, recorded", "diagnose auto-100-11", "walk", 196),
    ):
        for count in (short, 100_000, 1_000_000):
            commands[f"{title}, {count:,} rows with gaps"] = f"{run} {log}-{count}.csv"
    for count in (196, 100_000):
        command = f"diagnose mc-fcnn-100-11 walk-{count}.csv"
        commands[f"diagnose mc-fcnn, {count:,} rows with gaps"] = command
    for count in (1200, 1_000_000):
        commands[f"plot, {count:,} rows"] = f"plot xrudder-{count}.csv --out plot.png"
    return {title: [AUVDIAG, *command.split()] for title, command in commands.items()} | {
        f"{env_id} × {count:,}, 200 steps": [sys.executable, "-c", STEPS.format(env_id, count)]
        for env_id in ("XRudder-v0", "XRudderProbe-v0")
        for count in (1600, 16_000)
    }


def measure(title: str, command: list[str], folder: str, **variables: str) -> None:
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=-1
    )
    messages = process.stderr.read().decode() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    seconds, failure = time.perf_counter() - start, messages[-300:] * bool(status)
    print(f"| {title} | {seconds:.1f} | {usage.ru_maxrss / 1e6:.2f} |{failure}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-c", INPUTS], cwd=scratch, check=True)
        print("| Work | Seconds | GB |\n|---|--:|--:|")
        chosen = rows()
        for row in chosen.items():
            measure(*row, scratch)
        for title in [title for title in chosen if "auto, X-rudder, 1,200" in title]:
            cache = tempfile.mkdtemp(dir=scratch)
            measure(f"{title}, empty cache", chosen[title], scratch, NUMBA_CACHE_DIR=cache)
