"""Timing a command as a process of its own, from start to finish."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

AUVDIAG = str(Path(sys.executable).with_name("auvdiag"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the peak memory of the process itself, without any workers


def cost_of(command: list[str], folder: Path, **variables: str) -> Cost:
    """Run the command in `folder`, with further environment variables."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    messages = process.stderr.read().decode() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed: {messages[-500:]}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1e6)


def auvdiag(arguments: str, folder: Path, **variables: str) -> Cost:
    return cost_of([AUVDIAG, *arguments.split()], folder, **variables)
