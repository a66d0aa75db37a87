"""Running a Stable-Baselines3 algorithm under a `Training`, and saving its state as arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from agents.progress import Layers, State, Training
from agents.vec_env import SB3VecEnv


class Reporting(BaseCallback):
    """Trains an algorithm, and reports on it. `layers` gives its network as it stands."""

    def __init__(self, training: Training, env: SB3VecEnv, layers: Callable[[], Layers]) -> None:
        super().__init__()
        self._training = training
        self._env = env
        self._layers = layers

    def run(self, algorithm: BaseAlgorithm) -> None:
        training = self._training
        algorithm.set_logger(Logger(None, []))
        if training.start.state:
            self._restore(algorithm, training.start.state)
        remaining = max((training.steps - training.step) // training.stride, 1)
        algorithm.learn(remaining, self, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        training.checkpoint(self._layers(), self._state)

    def _on_step(self) -> bool:
        training = self._training
        for index in np.flatnonzero(self.locals["dones"]):
            training.returns.append(self.locals["infos"][index]["episode"]["r"])
        training.step = self.num_timesteps * training.stride
        training.report(self.logger.name_to_value)
        # The last checkpoint waits for the last update.
        if training.is_checkpoint_due and training.share < 1:
            training.checkpoint(self._layers(), self._state)
        return True

    def _state(self) -> State:
        """Named `module/weight` and `optimiser/index/moment`. A replay buffer is left out."""
        state = {"episodes": np.array(self._env.episodes)}
        for owner, values in self.model.get_parameters().items():
            if owner.endswith("optimizer"):
                for index, moments in values["state"].items():
                    for name, tensor in moments.items():
                        state[f"{owner}/{index}/{name}"] = tensor.cpu().numpy()
            else:
                for name, tensor in values.items():
                    state[f"{owner}/{name}"] = tensor.cpu().numpy()
        return state

    def _restore(self, algorithm: BaseAlgorithm, state: State) -> None:
        parameters: dict[str, Any] = algorithm.get_parameters()
        for key, array in state.items():
            owner, *path = key.split("/")
            if owner.endswith("optimizer"):
                index, name = path
                parameters[owner]["state"].setdefault(int(index), {})[name] = torch.tensor(array)
            elif owner != "episodes":
                parameters[owner][path[0]] = torch.tensor(array)
        algorithm.set_parameters(parameters)
        algorithm.num_timesteps = self._training.step // self._training.stride
        self._env.episodes = int(state["episodes"])
        if isinstance(algorithm, OffPolicyAlgorithm):  # its buffer starts empty again
            algorithm.learning_starts += algorithm.num_timesteps
