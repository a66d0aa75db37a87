"""The DQN-D paper's back-propagation networks: two ReLU layers and a softmax."""

import functools
from dataclasses import dataclass

import numpy as np

from auv_envs.diagnosis.row_diagnoser import RowDiagnoser
from auv_envs.training.perceptron import export_layers, forward, softmax
from auv_envs.training.seeding import seeded
from auv_envs.training.tracker import Tracker


@dataclass(kw_only=True, eq=False)
class BP(RowDiagnoser):
    """A perceptron with two hidden layers, which classifies each row.

    Args:
        width: The units in each hidden layer.
        updates: The number of batches to train on.
        batch_size: Rows in a batch.
        learning_rate: Adam's, at the start. It falls along a cosine.
        device: To train on. Verdicts always come from the CPU.

    >>> X = np.array([[[0.0]], [[1.0]]])
    >>> BP(updates=50).fit(X, ["low", "high"]).predict(X).tolist()
    ['low', 'high']
    """

    width: int = 128
    updates: int = 4000
    batch_size: int = 256
    learning_rate: float = 0.003
    device: str = "cpu"

    def _fit_rows(self, rows: np.ndarray, labels: np.ndarray, tracker: Tracker) -> None:
        from torch import nn

        from classifiers.networks.supervised import train_network

        with seeded(self.random_state):
            network = nn.Sequential(
                nn.Linear(rows.shape[1], self.width),
                nn.ReLU(),
                nn.Linear(self.width, self.width),
                nn.ReLU(),
                nn.Linear(self.width, len(self.classes_)),
            )
            train_network(
                network,
                lambda batch: rows[batch],
                labels,
                self.updates,
                self.batch_size,
                self.learning_rate,
                tracker,
                export=lambda: self.arrays_.update(export_layers(network)),
                device=self.device,
            )

    def _row_probabilities(self, rows: np.ndarray) -> np.ndarray:
        return softmax(forward(self.arrays_, rows))


bp_256 = functools.partial(BP, width=256)
bp_512 = functools.partial(BP, width=512)
