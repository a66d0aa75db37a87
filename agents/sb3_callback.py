"""Running a Stable-Baselines3 algorithm while it reports to a `Tracker`."""

from collections.abc import Callable

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from auv_envs.training.tracker import CHECKPOINTS, REPORTS, REWARD, Tracker


class Training(BaseCallback):
    """Trains for `steps`, and calls `checkpoint` with the step count after each tenth of them."""

    def __init__(
        self, steps: int, stride: int, tracker: Tracker, checkpoint: Callable[[int], None]
    ) -> None:
        super().__init__()
        self.steps, self.stride, self.tracker, self.checkpoint = steps, stride, tracker, checkpoint
        self.reports = self.checkpoints = 0
        self.returns: list[float] = []

    def run(self, algorithm: BaseAlgorithm) -> None:
        algorithm.set_logger(Logger(None, []))
        algorithm.learn(max(self.steps // self.stride, 1), self, log_interval=None)  # type: ignore[arg-type]
        self.checkpoint(algorithm.num_timesteps * self.stride)

    def _on_step(self) -> bool:
        finished = np.flatnonzero(self.locals["dones"])
        self.returns += [self.locals["infos"][index]["episode"]["r"] for index in finished]
        step = self.num_timesteps * self.stride
        share = min(step / self.steps, 1)
        if int(share * REPORTS) > self.reports:
            self.reports = int(share * REPORTS)
            values = dict(self.logger.name_to_value)
            if self.returns:
                values[REWARD], self.returns = float(np.mean(self.returns)), []
            self.tracker.scalars(values, step)
            self.tracker.progress(share)
        if share < 1 and int(share * CHECKPOINTS) > self.checkpoints:
            self.checkpoints = int(share * CHECKPOINTS)
            self.checkpoint(step)
        return True
