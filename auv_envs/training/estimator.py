"""scikit-learn's estimator protocol on a dataclass, so that a verdict need not import it."""

import dataclasses
import numbers
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from auv_envs.data.schema import Schema
from auv_envs.errors import InputError

Arrays = Mapping[str, np.ndarray]  # what a model has learned, by name


@dataclasses.dataclass(kw_only=True, eq=False)
class Parameters:
    """Fields are parameters. Subclasses are dataclasses too, with `kw_only=True, eq=False`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """If `deep`, a nested estimator's parameters are listed too, as in `estimator__C`."""
        parameters = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if deep:
            for name, value in list(parameters.items()):
                if hasattr(value, "get_params") and not isinstance(value, type):
                    for key, nested in value.get_params().items():
                        parameters[f"{name}__{key}"] = nested
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        # Own parameters come first, so that a new estimator gets its nested settings.
        for key in sorted(parameters, key=lambda key: "__" in key):
            known = self.get_params()
            if key not in known:
                raise InputError(
                    f"{type(self).__name__} has no parameter {key}; it has {', '.join(known)}"
                )
            name, _, nested_key = key.partition("__")
            if nested_key:
                getattr(self, name).set_params(**{nested_key: parameters[key]})
            else:
                setattr(self, name, parameters[key])
        return self

    def check_params(self) -> None:
        """Counts are whole and positive, and other numbers are not negative."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.type is int and not (isinstance(value, numbers.Integral) and int(value) > 0):
                raise InputError(f"{field.name} must be a whole number above 0, not {value!r}")
            if field.type is float and not (isinstance(value, numbers.Real) and float(value) >= 0):
                raise InputError(f"{field.name} must be a number, 0 or more, not {value!r}")


@dataclasses.dataclass(kw_only=True, eq=False)
class Estimator(Parameters):
    """The base of everything that is fitted on (channels, steps) cases.

    Args:
        schema: What the channels mean. DataFrames decide it themselves, and a fit keeps the one
            that it used in `schema_`.
        random_state: The same seed gives the same fit.
    """

    schema: Schema | None = dataclasses.field(default=None, repr=False)
    random_state: int | None = 0

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(two_d_array=False, three_d_array=True, allow_nan=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=False), input_tags=inputs)
