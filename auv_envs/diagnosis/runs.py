"""A trained model with what is known of its training."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from auv_envs.data.readers.logs import Dive, Log, errors_prefixed_with, read_dive
from auv_envs.data.readers.sensors_file import read_sensors
from auv_envs.data.schema import Dialect, Schema
from auv_envs.diagnosis.detector import Detector
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.registry import make_model
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.errors import InputError
from auv_envs.training import run_folder
from auv_envs.training.estimator import Estimator


def settings_of(model: Estimator) -> dict[str, Any]:
    """A model's parameters, as a run stores them."""
    return {name: value for name, value in model.get_params(deep=False).items() if name != "schema"}


@dataclass(eq=False)
class Run:
    """A fitted model, as `train` saves it and the commands load it.

    Args:
        name: The model's registered name.
        model: A fitted `Diagnoser` or `Detector`.
        data: What it was trained on.
        trained_on: The fingerprints of the training dives.
        metrics: Its scores on the dives that were held out.
        training_sketch: Excerpts of those dives, by which trimmed and rounded copies are known.
    """

    name: str
    model: Diagnoser | Detector
    data: str | None = None
    trained_on: frozenset[str] = frozenset()
    metrics: dict[str, Any] = field(default_factory=dict)
    training_sketch: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    @property
    def healthy(self) -> bool:
        """Whether the model learned from healthy logs alone."""
        return isinstance(self.model, Detector)

    @property
    def schema(self) -> Schema:
        """The channels that the model reads."""
        if self.model.schema_ is None:
            raise InputError("this model has no schema, so it cannot read logs; give it arrays")
        return self.model.schema_

    def read(self, log: Log) -> Dive:
        """A file, a dive's folder or a DataFrame, as the channels that this run's logs have."""
        return read_dive(log, self.schema.logged)

    def diagnose_dive(self, dive: Dive) -> Verdict:
        """The verdict on a dive from `read`, with the notes on its reading."""
        verdict = self.model.diagnose_log(dive.values)
        return replace(verdict, notes=(*dive.notes, *verdict.notes))

    def diagnose(self, log: Log) -> Verdict:
        """The verdict on a log. One that is too short, too empty or in degrees is an error.

        Args:
            log: A file, a dive's folder or a DataFrame.
        """
        dive = self.read(log)
        with errors_prefixed_with(log):
            return self.diagnose_dive(dive)

    def reading(
        self,
        columns: Mapping[str, str] | None = None,
        degrees: str | Iterable[str] | None = None,
        sensors: str | Path | None = None,
    ) -> "Run":
        """This run for logs with other column names or units than the ones that it remembers.

        Args:
            columns: The logs' name for each channel whose name differs.
            degrees: The channels that the logs give in degrees; or `all`, or `none`.
            sensors: A sensors file that describes the logs.
        """
        if not (columns or degrees or sensors):
            return self
        schema = self.schema
        if sensors:
            described = read_sensors(sensors)
            schema = schema.with_sensors(described.channels, described.time)
        if columns or degrees:
            schema = schema.with_dialect(Dialect.of(columns, degrees))
        model = replace(self.model, schema=schema).restore(self.model.classes_, self.model.arrays_)
        return replace(self, model=model)

    def save(
        self, folder: str | Path, overwrite: bool = False, events: Sequence[str] | None = None
    ) -> None:
        """Write the run.

        Args:
            folder: Where to.
            overwrite: Whether to replace a run that is already there.
            events: The names of the TensorBoard files in `folder` that belong to this run.
        """
        if not self.model.storable:
            raise InputError(
                f"{self.name} cannot give its arrays; it can be compared but not saved"
            )
        run_folder.claim(Path(folder), overwrite)
        fields = {
            "model": self.name,
            "healthy": self.healthy,
            "seed": self.model.random_state,
            "parameters": settings_of(self.model),
            "classes": self.model.classes_,
            "data": self.data,
            "metrics": self.metrics,
            "schema": self.model.schema_ and self.model.schema_.to_dict(),
            "trained_on": sorted(self.trained_on),
        }
        arrays = {**self.model.arrays_, "training_sketch": self.training_sketch}
        run_folder.save(Path(folder), "diagnoser", fields, arrays, events)

    @staticmethod
    def load(folder: str | Path) -> "Run":
        """The run that `save` or `train` wrote to `folder`."""
        with run_folder.opened(Path(folder), "diagnoser") as (fields, arrays):
            schema = fields["schema"] and Schema.from_dict(fields["schema"])
            model = make_model(
                fields["model"], healthy=fields["healthy"], schema=schema, **fields["parameters"]
            )
            training_sketch = arrays.pop("training_sketch")
            return Run(
                name=fields["model"],
                model=model.restore(fields["classes"], arrays),
                data=fields["data"],
                trained_on=frozenset(fields["trained_on"]),
                metrics=fields["metrics"],
                training_sketch=training_sketch,
            )
