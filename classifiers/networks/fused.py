"""The MC-FCNN paper's baselines, which mix all channels from their first layer on.

FCN and ResNet follow Z. Wang, W. Yan and T. Oates, "Time Series Classification from Scratch with
Deep Neural Networks: A Strong Baseline", 2017.
"""

import math
from dataclasses import dataclass

import torch
from torch import nn

from classifiers.networks.convolutional import ConvolutionalDiagnoser
from classifiers.networks.layers import pooled_head, same_convolution

_KERNELS = (8, 5, 3)


def _stack(inputs: int, widths: tuple[int, ...]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for width, kernel in zip(widths, _KERNELS, strict=True):
        layers += [same_convolution(inputs, width, kernel), nn.ReLU()]
        inputs = width
    return layers


@dataclass(kw_only=True, eq=False)
class CNN(ConvolutionalDiagnoser):
    """Three layers of convolution and pooling, then two fully connected ones."""

    def _layers(self, channels: int, classes: int) -> list[nn.Module]:
        layers = _stack(channels, (16, 32, 64))
        for after in (6, 4, 2):
            layers.insert(after, nn.MaxPool2d((1, 2), ceil_mode=True))
        features = 64 * math.ceil(self.length / 8)
        return [*layers, nn.Flatten(), nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, classes)]


@dataclass(kw_only=True, eq=False)
class FCN(ConvolutionalDiagnoser):
    """Three convolutions of 128, 256 and 128 filters, then global average pooling."""

    def _layers(self, channels: int, classes: int) -> list[nn.Module]:
        return _stack(channels, (128, 256, 128)) + pooled_head(128, classes)


class _ResidualUnit(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*_stack(inputs, (width,) * 3)[:-1])
        self.shortcut = (
            nn.BatchNorm2d(width) if inputs == width else same_convolution(inputs, width, 1)
        )

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.body(series) + self.shortcut(series))


@dataclass(kw_only=True, eq=False)
class ResNet(ConvolutionalDiagnoser):
    """Three residual units of 64, 128 and 128 filters, then global average pooling."""

    def _layers(self, channels: int, classes: int) -> list[nn.Module]:
        units = [_ResidualUnit(*shape) for shape in ((channels, 64), (64, 128), (128, 128))]
        return [*units, *pooled_head(128, classes)]
