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
from auv_envs.vehicle.faults import SYSTEMS, TAIL, Fault, fault_records, listed_faults
from auv_envs.vehicle.sea import CONDITIONS

# The fields that every task's settings have.
SHARED_SETTINGS = [
    ("sea", CONDITIONS),
    ("draws_faults", "?"),
    ("sampler", SAMPLER),  # where the faults are drawn
    ("tail", TAIL),  # where they are given
    ("systems", SYSTEMS),
]


class Task(abc.ABC):
    """A task's definition, and the options that one environment was made with.

    Every value that a user may vary is in `settings`, which the kernels take as an argument. A
    module's constant would be compiled in, and would reach other processes through the cache.

    Args:
        vehicle: A `Vehicle` or its file. The default is REMUS 100.
        costs: A dictionary of changes to the task's cost weights.
        **episode_options: Options that `reset` also takes, for one episode. `faults` is "random",
            a `RandomFaults`, a list of `Fault`, or a function that draws such a list from a NumPy
            generator. The others are in `episode_defaults`, such as `sea`. A dictionary changes
            some fields of the task's default.
    """

    rules: ClassVar[Rules]
    settings_dtype: ClassVar[np.dtype]  # `SHARED_SETTINGS`, `costs` and the task's own fields
    episode_dtype: ClassVar[np.dtype]
    info_dtype: ClassVar[np.dtype]
    observation_names: ClassVar[tuple[str, ...]]
    head_start: ClassVar[int]  # environments that can be stepped while another thread wakes

    default_costs: ClassVar[Numbers]
    default_faults: ClassVar[RandomFaults]
    # The options beside `faults` that can change with each episode. Each is a field of `settings`.
    episode_defaults: ClassVar[Mapping[str, Any]]

    def __init__(self, vehicle: Any = None, costs: Any = None, **episode_options: Any) -> None:
        self.vehicle = Vehicle.load(vehicle)
        self.costs = with_changes("costs", self.default_costs, {} if costs is None else costs)
        self.settings = np.zeros(1, self.settings_dtype)
        self.fill_settings(self.settings)
        self.settings["costs"] = self.costs.record
        self.fault_function: Callable[[np.random.Generator], Any] | None = None
        self._check_names(episode_options, others=("vehicle", "costs"))
        self.apply({"faults": "random", **self.episode_defaults, **episode_options})

    @abc.abstractmethod
    def fill_settings(self, settings: np.ndarray) -> None:
        """Set the fields that no option sets."""

    @abc.abstractmethod
    def action_space(self) -> gym.Space: ...

    @staticmethod
    @abc.abstractmethod
    def episode_set() -> EpisodeSet:
        """The episodes on which policies are scored."""

    def observation_space(self) -> gym.spaces.Box:
        return gym.spaces.Box(-1, 1, (len(self.observation_names),), np.float32)

    def check_faults(self, faults: RandomFaults | list[Fault]) -> None:  # noqa: B027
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
        for name, default in self.episode_defaults.items():
            if name in options:
                self.settings[name] = with_changes(name, default, options[name]).record
        if "faults" in options:
            self._set_faults(options["faults"])

    def _check_names(self, options: Mapping[str, Any], others: tuple[str, ...] = ()) -> None:
        for name in options:
            if name != "faults" and name not in self.episode_defaults:
                known = ", ".join([*others, "faults", *self.episode_defaults])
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
            listed = listed_faults(faults)
            self.check_faults(listed)
            self.settings["sampler"] = self.default_faults.record
            self.settings["tail"], self.settings["systems"] = fault_records(listed)
