"""One training as a learner sees it: its environment, its reports and its checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from auv_envs.training.tracker import CHECKPOINTS, REPORTS, REWARD, Tracker

Layers = dict[str, np.ndarray]  # a ReLU network, as `perceptron.forward` takes it
State = dict[str, np.ndarray]  # all that a learner needs to go on: weights and optimiser moments
Shape = Callable[[np.ndarray, dict[str, Any]], np.ndarray]


@dataclass(frozen=True)
class Checkpoint:
    """How far a training has come."""

    step: int = 0
    state: State = field(default_factory=dict)


@dataclass(eq=False)
class Training:
    """Tells a learner what to train on, and passes on what it reports.

    Args:
        env: The vector environment.
        steps: The budget, in steps of the task.
        tracker: Takes the scalars, and validates at each checkpoint.
        keep: Takes the network before each validation.
        shape: Gives the rewards to learn from, for a step's rewards and info.
        stride: The steps of the task that one step of `env` stands for.
        start: The checkpoint to go on from.
        store: Takes each new checkpoint.
    """

    env: VectorEnv
    steps: int
    tracker: Tracker
    keep: Callable[[Layers], None]
    shape: Shape | None = None
    stride: int = 1
    start: Checkpoint = field(default_factory=Checkpoint)
    store: Callable[[Checkpoint], None] | None = None

    def __post_init__(self) -> None:
        self.step = self.start.step
        self.returns: list[float] = []  # of the episodes that ended since the last report
        self._reports = int(self.share * REPORTS)
        self._checkpoints = int(self.share * CHECKPOINTS)

    @property
    def share(self) -> float:
        return min(self.step / self.steps, 1.0)

    def report(self, scalars: dict[str, float]) -> None:
        """Log the scalars and the mean return, if a report is due at `step`."""
        if int(self.share * REPORTS) == self._reports:
            return
        self._reports = int(self.share * REPORTS)
        scalars = dict(scalars)
        if self.returns:
            scalars[REWARD] = float(np.mean(self.returns))
            self.returns = []
        self.tracker.scalars(scalars, self.step)
        self.tracker.progress(self.share)

    @property
    def is_checkpoint_due(self) -> bool:
        return int(self.share * CHECKPOINTS) > self._checkpoints

    def checkpoint(self, layers: Layers, state: Callable[[], State]) -> None:
        """`state` is only called if the checkpoint is to be stored."""
        self._checkpoints = int(self.share * CHECKPOINTS)
        self.keep(layers)
        self.tracker.checkpoint(self.step)
        if self.store:
            self.store(Checkpoint(self.step, state()))
