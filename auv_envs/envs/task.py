"""The interface between a task and the two environments, single and vector, that run it."""

import abc
import copy
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.envs.episode_sets import EpisodeSet
from auv_envs.envs.options import Numbers, with_changes
from auv_envs.envs.random_faults import SAMPLER, RandomFaults
from auv_envs.envs.stepping import Rules
from auv_envs.errors import InputError
from auv_envs.vehicle.description import Vehicle
from auv_envs.vehicle.faults import TAIL, tail_with
from auv_envs.vehicle.sea import AT_SEA, CONDITIONS, Sea

# The fields that every task's settings have.
SHARED_SETTINGS = [
    ("sea", CONDITIONS),
    ("draws_faults", "?"),
    ("sampler", SAMPLER),  # where the faults are drawn
    ("tail", TAIL),  # where they are given
]


class Task(abc.ABC):
    """A task's definition, and the options that one environment was made with.

    Every value that a user may vary is in `settings`, which the kernels take as an argument. A
    module's constant would be compiled in, and would reach other processes through the cache.

    Args:
        vehicle: A `Vehicle` or its file. The default is REMUS 100.
        costs: A dictionary of changes to the task's cost weights.
        **episode_options: Any of `episode_options`, which `reset` also takes for one episode.
            `sea` is a `Sea` or a dictionary of changes. `faults` is "random", a `RandomFaults` or
            a dictionary of changes, a list of `Fault`, or a function that draws such a list from
            a NumPy generator.
    """

    rules: ClassVar[Rules]
    episode_dtype: ClassVar[np.dtype]
    info_dtype: ClassVar[np.dtype]
    observation_names: ClassVar[tuple[str, ...]]
    head_start: ClassVar[int]  # environments that can be stepped while another thread wakes

    default_costs: ClassVar[Numbers]
    default_faults: ClassVar[RandomFaults]
    default_sea: ClassVar[Sea] = AT_SEA
    episode_options: ClassVar[tuple[str, ...]] = ("faults", "sea")

    def __init__(self, vehicle: Any = None, costs: Any = None, **episode_options: Any) -> None:
        self.vehicle = Vehicle.load(vehicle)
        self.costs = with_changes("costs", self.default_costs, {} if costs is None else costs)
        self.settings = self.make_settings()
        self.settings["costs"] = self.costs.record
        self.fault_function: Callable[[np.random.Generator], Any] | None = None
        self._check_names(episode_options, others=("vehicle", "costs"))
        self.apply({"faults": "random", "sea": self.default_sea, **episode_options})

    @abc.abstractmethod
    def make_settings(self) -> np.ndarray:
        """An array of one record, with `SHARED_SETTINGS`, `costs` and the task's own fields."""

    @abc.abstractmethod
    def action_space(self) -> gym.Space: ...

    @staticmethod
    @abc.abstractmethod
    def episode_set() -> EpisodeSet:
        """The episodes on which policies are scored."""

    def observation_space(self) -> gym.spaces.Box:
        return gym.spaces.Box(-1, 1, (len(self.observation_names),), np.float32)

    def check_faults(self, faults: RandomFaults | Record) -> None:  # noqa: B027
        """Raise an `InputError` for faults that the task has no place for."""

    def caption(self, episode: Record) -> str:
        """A line of text for a rendered frame."""
        return ""

    def for_episode(self, options: Mapping[str, Any]) -> Self:
        """The task with the options that `reset` was given."""
        if not options:
            return self
        self._check_names(options)
        task = copy.copy(self)
        task.settings = self.settings.copy()
        task.apply(options)
        return task

    def apply(self, options: Mapping[str, Any]) -> None:
        """Write episode options into `settings`."""
        if "sea" in options:
            self.settings["sea"] = with_changes("sea", self.default_sea, options["sea"]).record
        if "faults" in options:
            self._set_faults(options["faults"])

    def _check_names(self, options: Mapping[str, Any], others: tuple[str, ...] = ()) -> None:
        for name in options:
            if name not in self.episode_options:
                known = ", ".join([*others, *self.episode_options])
                raise InputError(f"unknown option {name!r}; the options are {known}")

    def _set_faults(self, faults: Any) -> None:
        self.fault_function = None
        if callable(faults):
            self.fault_function = faults
            return
        if isinstance(faults, str) and faults == "random":
            faults = self.default_faults
        elif isinstance(faults, Mapping) and "kind" not in faults:
            faults = with_changes("faults", self.default_faults, faults)

        self.settings["draws_faults"] = isinstance(faults, RandomFaults)
        if isinstance(faults, RandomFaults):
            self.check_faults(faults)
            self.settings["sampler"] = faults.record
        else:
            tail = tail_with(faults)
            self.check_faults(tail)
            self.settings["sampler"] = self.default_faults.record
            self.settings["tail"] = tail
