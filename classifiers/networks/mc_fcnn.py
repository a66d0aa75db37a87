"""The multi-channel fully convolutional network."""

from dataclasses import dataclass

from torch import nn

from classifiers.networks.convolutional import ConvolutionalDiagnoser
from classifiers.networks.layers import pooled_head, same_convolution


@dataclass(kw_only=True, eq=False)
class MCFCNN(ConvolutionalDiagnoser):
    """Each channel has its own branch of 16, 32 and 16 filters, with kernels of 8, 5 and 3.

    Wu, Wang, Zhou, Zhu and Zeng, Machines 11(10):960, 2023. Its arguments are those of
    `ConvolutionalDiagnoser`.

    >>> import numpy as np
    >>> X = np.sin(np.arange(196) * np.array([0.1, 0.1, 1.0, 1.0])[:, None, None])
    >>> MCFCNN(epochs=50).fit(X, ["slow", "slow", "fast", "fast"]).predict(X[1:3]).tolist()
    ['slow', 'fast']
    """

    learning_rate: float = 0.01

    def _layers(self, channels: int, classes: int) -> list[nn.Module]:
        layers: list[nn.Module] = []
        # One grouped convolution computes all the branches, which stay independent.
        for inputs, outputs, kernel in ((1, 16, 8), (16, 32, 5), (32, 16, 3)):
            layers.append(same_convolution(channels * inputs, channels * outputs, kernel, channels))
            layers.append(nn.ReLU(inplace=True))
        return layers + pooled_head(channels * 16, classes)
