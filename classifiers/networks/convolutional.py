"""The MC-FCNN paper's pipeline around any convolutional network."""

import abc
import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from auv_envs.data.cases import Collection
from auv_envs.data.schema import HAIZHE
from auv_envs.data.transforms.scaling import Scaler
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.errors import InputError
from auv_envs.training.perceptron import softmax
from auv_envs.training.seeding import seeded
from auv_envs.training.tracker import Tracker
from classifiers.networks.supervised import train_network

PAPER_CHANNELS = ("depth", "press", "roll", "pitch", "yaw", "w_row", "w_pitch", "w_yaw")
_PREFIX = "network."


def same_convolution(inputs: int, outputs: int, kernel: int, groups: int = 1) -> nn.Sequential:
    """A convolution along time that keeps the length, then batch normalisation.

    It is two-dimensional with a height of one: only then does PyTorch use its fast
    channels-last kernels. An even kernel takes its extra zero on the right.
    """
    return nn.Sequential(
        nn.Identity() if kernel % 2 else nn.ZeroPad2d((0, 1, 0, 0)),
        nn.Conv2d(inputs, outputs, (1, kernel), padding=(0, (kernel - 1) // 2), groups=groups),
        nn.BatchNorm2d(outputs),
    )


def _folded(network: nn.Module) -> nn.Module:
    """The network with each normalisation folded into the convolution before it."""
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and isinstance(block[-1], nn.BatchNorm2d):
            convolution, normalisation = cast(Any, block)[1:]
            block[1] = nn.utils.fuse_conv_bn_eval(convolution, normalisation)
            del block[2]
    return network


class _MeanOverTime(nn.Module):
    def forward(self, series: torch.Tensor) -> torch.Tensor:
        # Unlike AdaptiveAvgPool2d, this passes its gradient back in the channels-last layout.
        return series.permute(0, 2, 3, 1).flatten(1, 2).mean(dim=1)


def pooled_head(features: int, classes: int) -> list[nn.Module]:
    return [_MeanOverTime(), nn.Linear(features, classes)]


@dataclass(kw_only=True, eq=False)
class ConvolutionalDiagnoser(Diagnoser):
    """Cuts a dive to `length` steps, fills gaps by RF-MICE, pads with the last row, and scales.

    `channels` names the inputs. By default they are the paper's eight for Haizhe's logs, and
    all channels otherwise. Training runs for `epochs`, or `max_updates` if that comes first.
    """

    length: int = 196
    channels: list[str] | None = None
    epochs: int = 150
    max_updates: int = 6000
    batch_size: int = 16
    learning_rate: float = 0.001
    bfloat16: bool = True  # for training, on a CPU that has it
    device: str = "cpu"  # to train on; verdicts always come from the CPU

    _network = cast(nn.Module | None, None)  # built from `arrays_` when first needed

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

    def _rows_read(self, steps: int) -> int:
        return min(steps, self.length)

    def _series(self, X: Collection) -> np.ndarray:
        """An array (cases, length, channels), in which only an empty channel is still NaN."""
        needed = self._needed_channels()
        dives: Any = [case[needed, : self.length] for case in X]
        if any(np.isnan(dive).any() for dive in dives):
            from classifiers.imputation.rf_mice import RFMICE

            dives = RFMICE(random_state=self.random_state, fill_value=None).transform(dives)
        steps = np.arange(self.length)
        return np.stack([dive.take(steps, axis=1, mode="clip").T for dive in dives])

    def _inputs(self, series: np.ndarray) -> np.ndarray:
        scaled = Scaler(self.arrays_["mean"], self.arrays_["scale"])(series)
        return scaled[:, None].transpose(0, 3, 1, 2)  # channels-last in memory

    def _new_network(self) -> nn.Module:
        layers = self._layers(len(self._needed_channels()), len(self.classes_))
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def updates_for(self, cases: int) -> int:
        return min(self.epochs * math.ceil(cases / self.batch_size), self.max_updates)

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        series = self._series(X)
        self.arrays_.update(vars(Scaler.fit(series)))

        def export() -> None:
            state = network.state_dict()
            self.arrays_.update(
                {_PREFIX + name: state[name].cpu().numpy().copy() for name in state}
            )
            self._network = None

        with seeded(self.random_state):
            network = self._new_network()
            train_network(
                network,
                self._inputs(series),
                labels,
                self.updates_for(len(X)),
                self.batch_size,
                self.learning_rate,
                tracker,
                export,
                self.device,
                self.bfloat16,
            )

    def restore(self, classes: Any, arrays: Any) -> Any:
        self._network = None
        return super().restore(classes, arrays)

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

    def _probabilities(self, X: Collection) -> np.ndarray:
        if self._network is None:
            self._network = _folded(self.network_)
        inputs = torch.from_numpy(self._inputs(self._series(X)))
        with torch.inference_mode():
            scores = [self._network(inputs[at : at + 16]).numpy() for at in range(0, len(X), 16)]
        return softmax(np.concatenate(scores, dtype=np.float64))
