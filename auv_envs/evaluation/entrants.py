"""The models that enter a comparison, and how they share the user's settings."""

import copy
import itertools
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.registry import make_model, model_names
from auv_envs.diagnosis.runs import settings_of
from auv_envs.errors import InputError


def model_named(name: str, healthy: bool, **parameters: Any) -> Diagnoser | Detector:
    """As `make_model`, but a model that needs no labels is also found for labelled data."""
    is_only_a_detector = name in model_names(healthy=True) and name not in model_names()
    return make_model(name, healthy=healthy or is_only_a_detector, **parameters)


@dataclass(frozen=True)
class Entrant:
    """A model in a comparison.

    Args:
        label: What the tables call it.
        model: A registered name, or a model that has not been fitted. Only the first is saved.
        parameters: Those that differ from the model's own.
    """

    label: str
    model: str | Diagnoser | Detector
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def build(self, seed: int, healthy: bool = False) -> Diagnoser | Detector:
        """A fresh model. If `healthy`, a name stands for a model of healthy logs alone."""
        parameters = {"random_state": seed, **self.parameters}
        if isinstance(self.model, str):
            return model_named(self.model, healthy, **parameters)
        if healthy and not isinstance(self.model, Detector):
            raise InputError(f"{self.label} needs labelled faults, and cannot learn without them")
        return copy.deepcopy(self.model).set_params(**parameters)


def share_settings(
    known: Mapping[str, Container[str]], settings: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Give each model the settings that it has a parameter for; `MODEL.KEY` addresses one."""
    shares: dict[str, dict[str, Any]] = {name: {} for name in known}
    for key in sorted(settings, key=lambda key: "." in key):  # so that MODEL.KEY wins over KEY
        takers = [name for name in known if key.removeprefix(f"{name}.") in known[name]]
        if not takers:
            raise InputError(f"none of these has a parameter {key}; `auvdiag models` lists them")
        for name in takers:
            shares[name][key.removeprefix(f"{name}.")] = settings[key]
    return shares


def entrants_with(
    names: Sequence[str],
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]] | None = None,
    healthy: bool = False,
) -> list[Entrant]:
    """A model enters once for each combination of the `grid` values that it has parameters for."""
    known = {name: settings_of(model_named(name, healthy)) for name in names}
    shares = share_settings(known, settings)
    entrants = []
    for name, own_grid in share_settings(known, grid or {}).items():
        for values in itertools.product(*own_grid.values()):
            point = dict(zip(own_grid, values, strict=True))
            label = " ".join([name, *(f"{key}={value}" for key, value in point.items())])
            entrants.append(Entrant(label, name, shares[name] | point))
    return entrants
