"""A diagnoser made of any classifier of single rows."""

import abc
from dataclasses import dataclass

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.transforms.rows import rows_of
from auv_envs.data.transforms.scaling import LIMIT, Scaler
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.training.tracker import Tracker
from auv_envs.vehicle.columns import COLUMNS

_BLOCK = 4096  # rows judged at once; a block's activations stay in the cache


@dataclass(kw_only=True, eq=False)
class RowDiagnoser(Diagnoser):
    """Residuals where the schema allows, gap filling, scaling, then the mean over a case's rows."""

    learns_from_any_length = True

    @abc.abstractmethod
    def _fit_rows(self, rows: np.ndarray, labels: np.ndarray, tracker: Tracker) -> None:
        """Learn from scaled (rows, channels), each with the label of its case."""

    @abc.abstractmethod
    def _row_probabilities(self, rows: np.ndarray) -> np.ndarray:
        """As (rows, classes)."""

    def _needed_channels(self) -> list[int]:
        if self.schema_ is not None and self.schema_.is_xrudder_log:
            return self.schema_.indices(name for name in COLUMNS if name != "depth")
        return super()._needed_channels()

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        rows, counts = rows_of(X, self.schema_)
        scaler = Scaler.fit(rows)
        self.arrays_.update(vars(scaler))
        self._fit_rows(scaler(rows[:, 0], LIMIT), np.repeat(labels, counts), tracker)

    def _probabilities(self, X: Collection) -> np.ndarray:
        rows, counts = rows_of(X, self.schema_)
        rows = Scaler(self.arrays_["mean"], self.arrays_["scale"])(rows[:, 0], LIMIT)
        votes = np.concatenate(
            [self._row_probabilities(rows[at : at + _BLOCK]) for at in range(0, len(rows), _BLOCK)]
        )
        totals = np.add.reduceat(votes, counts.cumsum() - counts, dtype=np.float64)
        return totals / totals.sum(axis=1, keepdims=True)
