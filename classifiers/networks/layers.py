"""The layers that the convolutional networks share."""

from typing import Any, cast

import torch
from torch import nn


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


def folded(network: nn.Module) -> nn.Module:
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
    """Global average pooling, then one linear layer."""
    return [_MeanOverTime(), nn.Linear(features, classes)]
