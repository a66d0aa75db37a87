"""The Q-network of DQN-D, for Stable-Baselines3's own DQN."""

from typing import Any, Self

import torch
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import nn


class _Dropout(nn.Dropout):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not (self.training and self.p):
            return input
        # Uniform draws are several times faster on a CPU than nn.Dropout's Bernoulli draws.
        return input * torch.rand_like(input).ge_(self.p).mul_(1 / (1 - self.p))


def _rename_weights_of_version_0_1(
    layers: nn.Module, weights: dict[str, Any], prefix: str, *unused: Any
) -> None:
    """auvdiag 0.1 numbered the dropout layers too, so its linear layers are 0, 3, 6 and so on."""
    last = sum(isinstance(layer, nn.Linear) for layer in layers.children()) - 1
    if f"{prefix}{3 * last}.weight" not in weights:
        return
    for index in range(last + 1):
        for part in ("weight", "bias"):
            weights[f"{prefix}{2 * index}.{part}"] = weights.pop(f"{prefix}{3 * index}.{part}")


class DQNDPolicy(DQNPolicy):
    """Two ReLU layers of 128 units, each followed by dropout (Chen et al., 2025).

    Use it as `DQN(DQNDPolicy, env, policy_kwargs={"dropout": 0.2})`.

    Args:
        dropout: The share of hidden units that each training pass drops.
        net_arch: The width of each hidden layer.
        *args, **kwargs: As for Stable-Baselines3's `DQNPolicy`.
    """

    def __init__(
        self, *args: Any, dropout: float = 0.2, net_arch: list[int] | None = None, **kwargs: Any
    ) -> None:
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {dropout}")
        self.dropout = dropout
        kwargs["net_arch"] = [128, 128] if net_arch is None else net_arch
        super().__init__(*args, **kwargs)
        # DQN switches dropout on for its updates; a policy that was just loaded has it off.
        self.set_training_mode(False)

    def make_q_net(self) -> QNetwork:
        network = super().make_q_net()
        # The linear layers keep their stock names, so `QNetwork.load` reads what `save` wrote.
        layers = nn.Sequential()
        for name, layer in network.q_net.named_children():
            layers.add_module(name, layer)
            if isinstance(layer, self.activation_fn):
                layers.add_module(f"dropout{name}", _Dropout(self.dropout))
        layers.register_load_state_dict_pre_hook(_rename_weights_of_version_0_1)
        network.q_net = layers
        return network

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.q_net_target.train(False)
        return self

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "dropout": self.dropout}
