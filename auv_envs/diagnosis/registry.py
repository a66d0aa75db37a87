"""Models by name, from the entry-point group `auvdiag.models`."""

from importlib.metadata import entry_points
from typing import Any

from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.errors import InputError

GROUP = "auvdiag.models"


def model_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def make_model(name: str, **parameters: Any) -> Diagnoser:
    models = entry_points(group=GROUP)
    if name not in models.names:
        raise InputError(f"no model is named {name!r}; there are {', '.join(model_names())}")
    model: Diagnoser = models[name].load()()
    model.set_params(**parameters).check_params()
    return model
