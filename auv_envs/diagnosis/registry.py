"""Models by name, from the entry-point groups `auvdiag.models` and `auvdiag.detectors`."""

from importlib.metadata import EntryPoints, entry_points
from typing import Any, Literal, overload

from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.errors import InputError


def _registered(healthy: bool) -> EntryPoints:
    return entry_points(group="auvdiag.detectors" if healthy else "auvdiag.models")


def model_names(healthy: bool = False) -> list[str]:
    """The names that `make_model` takes.

    Args:
        healthy: List the models that learn from healthy logs alone.
    """
    return sorted(_registered(healthy).names)


@overload
def make_model(name: str, *, healthy: Literal[False] = False, **parameters: Any) -> Diagnoser: ...
@overload
def make_model(name: str, *, healthy: Literal[True], **parameters: Any) -> Detector: ...
@overload
def make_model(name: str, *, healthy: bool, **parameters: Any) -> Diagnoser | Detector: ...
def make_model(name: str, *, healthy: bool = False, **parameters: Any) -> Diagnoser | Detector:
    """A model that has not been fitted yet.

    Args:
        name: One of `model_names(healthy)`.
        healthy: Make a `Detector`, which learns from healthy logs alone, not a `Diagnoser`.
        parameters: Those that differ from the model's defaults.
    """
    models = _registered(healthy)
    if name not in models.names:
        raise InputError(_why_not_found(name, healthy))
    model: Diagnoser | Detector = models[name].load()()
    model.set_params(**parameters).check_params()
    return model


def _why_not_found(name: str, healthy: bool) -> str:
    choices = ", ".join(model_names(healthy))
    if name not in model_names(not healthy):
        return f"no model is named {name!r}; there are {choices}"
    if healthy:
        return f"{name} needs labelled faults; for healthy logs alone there are {choices}"
    return f"{name} learns from healthy logs alone; give it them with --healthy"
