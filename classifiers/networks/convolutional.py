"""The MC-FCNN paper's pipeline around any convolutional network."""

import abc
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from auv_envs.data.cases import Collection
from auv_envs.data.schema import HAIZHE
from auv_envs.data.transforms.scaling import Scaler
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.verdicts import Verdict
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays
from auv_envs.training.perceptron import softmax
from auv_envs.training.seeding import seeded
from auv_envs.training.tracker import Tracker
from classifiers.networks.layers import folded
from classifiers.networks.supervised import train_network

PAPER_CHANNELS = ("depth", "press", "roll", "pitch", "yaw", "w_row", "w_pitch", "w_yaw")
_PREFIX = "network."
_LATEST_START = 0.25  # share of a short dive that a training window may leave out
_AT_ONCE = 16  # cases, whose activations stay in the cache
# For the windows of a long log, which average out the noise of a single small imputation.
_QUICK_IMPUTATION = {"n_imputations": 1, "n_estimators": 25}


def _as_images(scores: np.ndarray) -> np.ndarray:
    """From (cases, length, channels) to (cases, channels, 1, length), channels-last in memory."""
    return scores[:, None].transpose(0, 3, 1, 2)


@dataclass(kw_only=True, eq=False)
class ConvolutionalDiagnoser(Diagnoser):
    """Cuts a dive to `length` rows, fills gaps by RF-MICE, pads with the last row, and scales.

    In training, each window starts at a row that is drawn afresh. A dive much longer than
    `length` is judged by all its windows together.

    Args:
        length: The rows that the network reads at once.
        channels: The names of its inputs. By default they are the paper's eight for Haizhe's
            logs, and all channels otherwise.
        epochs: Passes over the training rows.
        max_updates: Ends the training sooner, on large data.
        batch_size: Windows in an update.
        learning_rate: Adam's, at the start. It falls along a cosine.
        bfloat16: Whether to train in bfloat16 on a CPU that has it.
        device: To train on. Verdicts always come from the CPU.
    """

    learns_from_any_length = True

    length: int = 196
    channels: list[str] | None = None
    epochs: int = 150
    max_updates: int = 6000
    batch_size: int = 16
    learning_rate: float = 0.001
    bfloat16: bool = True
    device: str = "cpu"

    @abc.abstractmethod
    def _layers(self, channels: int, classes: int) -> list[nn.Module]:
        """From (batch, channels, 1, length) to class scores."""

    def _needed_channels(self) -> list[int]:
        if self.channels is not None:
            if self.schema_ is None:
                raise InputError("choosing channels by name needs a schema")
            return self.schema_.indices(self.channels)
        if self.schema_ is not None and self.schema_.channels == HAIZHE.channels:
            return self.schema_.indices(PAPER_CHANNELS)
        return super()._needed_channels()

    def _window_for(self, rows: int) -> int:
        return min(super()._window_for(rows), self.length)

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        self._network: nn.Module | None = None  # built from `arrays_` when first needed
        return super().restore(classes, arrays)

    def _filled(self, pieces: list[np.ndarray], is_quick: bool) -> Collection:
        """The (channels, steps) pieces, in which only an empty channel is still NaN."""
        if not any(np.isnan(piece).any() for piece in pieces):
            return pieces
        from classifiers.imputation.rf_mice import RFMICE

        imputer = RFMICE(random_state=self.random_state, fill_value=None)
        if is_quick:
            imputer.set_params(**_QUICK_IMPUTATION)
        return imputer.transform(pieces)

    def _training_rows(self, case: np.ndarray) -> np.ndarray:
        """A whole case as (steps, channels), filled in pieces of about `length` rows."""
        count = max(round(case.shape[1] / self.length), 1)
        pieces = np.array_split(case[self._needed_channels()], count, axis=1)
        return np.hstack(list(self._filled(pieces, is_quick=count > 1))).T

    def _new_network(self) -> nn.Module:
        layers = self._layers(len(self._needed_channels()), len(self.classes_))
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def updates_for(self, windows: int) -> int:
        """The length of a training on data that holds so many windows."""
        return min(self.epochs * math.ceil(windows / self.batch_size), self.max_updates)

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        rows = np.vstack([self._training_rows(case) for case in X])
        scaler = Scaler.fit(rows)
        self.arrays_.update(vars(scaler))
        rows = scaler(rows)

        window = self._rule().window
        steps = np.array([case.shape[1] for case in X])
        first_rows = steps.cumsum() - steps
        is_short = np.array([self._is_judged_whole(case) for case in X])
        latest_starts = np.where(is_short, (_LATEST_START * steps).astype(int), steps - window)
        rows_read = np.where(is_short, self.length, window)
        cases = np.arange(len(X)).repeat(np.maximum(steps // window, 1))  # one for each window
        generator = np.random.default_rng(self.random_state)

        def draw(batch: np.ndarray) -> np.ndarray:
            chosen = cases[batch, None]
            starts = generator.integers(latest_starts[chosen] + 1)
            last_rows = np.minimum(starts + rows_read[chosen], steps[chosen]) - 1
            padded = np.minimum(starts + np.arange(self.length), last_rows)
            return _as_images(rows[first_rows[chosen] + padded])

        def export() -> None:
            for name, values in network.state_dict().items():
                self.arrays_[_PREFIX + name] = values.cpu().numpy().copy()
            self._network = None

        with seeded(self.random_state):
            network = self._new_network()
            train_network(
                network,
                draw,
                labels[cases],
                self.updates_for(len(cases)),
                self.batch_size,
                self.learning_rate,
                tracker,
                export,
                self.device,
                self.bfloat16,
            )

    @property
    def network_(self) -> nn.Module:
        """A copy of the trained network, in evaluation mode."""
        with seeded(0):  # building it draws weights, which must not move anyone's generator
            network = self._new_network()
        stored = (name for name in self.arrays_ if name.startswith(_PREFIX))
        network.load_state_dict(
            {name.removeprefix(_PREFIX): torch.tensor(self.arrays_[name]) for name in stored}
        )
        return network.eval()

    def _classify(self, X: Collection, is_quick: bool) -> np.ndarray:
        if self._network is None:
            self._network = folded(self.network_)
        needed = self._needed_channels()
        dives = self._filled([case[needed, : self.length] for case in X], is_quick)
        padded = [dive.take(np.arange(self.length), axis=1, mode="clip").T for dive in dives]
        scaler = Scaler(self.arrays_["mean"], self.arrays_["scale"])
        inputs = torch.from_numpy(_as_images(scaler(np.array(padded))))
        with torch.inference_mode():
            scores = [self._network(batch).numpy() for batch in inputs.split(_AT_ONCE)]
        return softmax(np.concatenate(scores, dtype=np.float64))

    def _probabilities(self, X: Collection) -> np.ndarray:
        return self._classify(X, is_quick=False)

    def _classify_windows(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._classify(windows, is_quick=True), np.zeros(len(windows), bool)

    def _verdicts(self, X: Collection) -> list[Verdict]:
        verdicts = super()._verdicts(X)
        for index, case in enumerate(X):
            if self.length < 0.95 * case.shape[1]:
                note = f"this model reads the first {self.length} of the {case.shape[1]} rows"
                verdicts[index] = replace(verdicts[index], notes=(note,))
        return verdicts
