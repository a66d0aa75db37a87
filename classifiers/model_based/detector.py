"""The model that names the failing part of a vehicle of which only healthy logs are known."""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.datasets.twins import layout_of
from auv_envs.data.schema import Schema
from auv_envs.diagnosis.detector import Detector
from auv_envs.errors import InputError
from auv_envs.training.tracker import Tracker
from auv_envs.vehicle.columns import DEPTH, ROLL, RPM, P, U
from auv_envs.vehicle.description import Vehicle
from classifiers.model_based.part_model import PartModel


@dataclass(kw_only=True, eq=False)
class PartDetector(PartModel, Detector):
    """Fits a twin to the healthy logs, unless the schema has a vehicle, and learns its errors.

    The arguments are those of `Model`. The schema must give the channels their roles.
    """

    expects_faults: ClassVar[bool] = False

    @staticmethod
    def obstacle(schema: Schema | None) -> str | None:
        """Why no logs with this schema can support a twin; None if some can."""
        if schema is None:
            return "the channels have no roles; give them in a sensors file"
        return layout_of(schema).obstacle()

    def _fit(self, X: Collection, groups: np.ndarray, tracker: Tracker) -> None:
        if obstacle := self.obstacle(self.schema_):
            raise InputError(obstacle)
        assert self.schema_ is not None
        if self.schema_.vehicle is None:
            from auv_envs.estimation.identification.twin import fit_twin  # loads SciPy

            twin = fit_twin(list(X), layout_of(self.schema_))
            text = json.dumps(twin.vehicle.to_dict())
            self.arrays_["twin"] = np.frombuffer(text.encode(), np.uint8).copy()
        if not self._learn_healthy(X, groups):
            raise InputError("no stretch of these logs moves as the vehicle's physics allows")

    def _vehicle(self) -> tuple[Vehicle, bool]:
        if "twin" not in self.arrays_:
            return super()._vehicle()
        return Vehicle(json.loads(self.arrays_["twin"].tobytes())), True

    @property
    def vehicle_(self) -> Vehicle:
        """The twin, or the schema's own vehicle."""
        return self._vehicle()[0]

    def training_notes(self) -> list[str]:
        """What these logs cannot tell apart."""
        physics = self.analyst_.flows[0].physics
        is_read = physics.is_read
        notes = []
        if not is_read[ROLL]:
            notes.append("Without roll, a faulty blade cannot be told from the one opposite.")
        if not is_read[U]:
            notes.append(
                "Without a velocity sensor, lost thrust, lost buoyancy and a faulty depth sensor "
                "are harder to tell apart."
            )
        if physics.throttle_follows_speed:
            notes.append("Without rpm, lost thrust cannot be told from a slower propeller.")
        elif not is_read[RPM]:
            notes.append("Without rpm, the propeller is taken to turn at one speed.")
        if not is_read[P : P + 3].all():
            notes.append("Without three gyros, nothing checks the attitude, and alarms come later.")
        if not is_read[DEPTH]:
            notes.append("Without depth, lost buoyancy shows only in the velocity and the trim.")
        return notes
