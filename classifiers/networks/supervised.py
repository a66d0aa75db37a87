"""The training loop that every supervised network shares: Adam on the cross-entropy."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import nn

from auv_envs.training.seeding import torch_device
from auv_envs.training.tracker import CHECKPOINTS, REPORTS, Tracker


def _batches(count: int, size: int) -> Iterator[torch.Tensor]:
    while True:
        # Even batches: a last one of a few cases would upset batch normalisation.
        yield from torch.randperm(count).tensor_split(math.ceil(count / size))


def _even_steps(updates: int, count: int) -> set[int]:
    return set(np.linspace(0, updates, count + 1, dtype=int).tolist())


def train_network(
    network: nn.Module,
    draw: Callable[[np.ndarray], np.ndarray],
    labels: np.ndarray,
    updates: int,
    batch_size: int,
    learning_rate: float,
    tracker: Tracker,
    export: Callable[[], None],
    device: str,
    bfloat16: bool = False,
) -> None:
    """Train with a rate that falls along a cosine.

    Args:
        network: From a batch of inputs to class scores.
        draw: Gives the inputs of the cases at these indices.
        labels: Each case's class.
        updates: The number of batches.
        batch_size: The most cases in one.
        learning_rate: At the start.
        tracker: Is told the loss and the progress.
        export: Is called before each checkpoint, to hand the weights to the model.
        device: To train on.
        bfloat16: Whether to use it, on a CPU that has the instructions.
    """
    network.to(torch_device(device))
    y = torch.from_numpy(labels).to(device)
    # Without these instructions PyTorch emulates bfloat16, which is slower than float32.
    bfloat16 &= device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, updates)
    reports = _even_steps(updates, REPORTS)
    checkpoints = _even_steps(updates, CHECKPOINTS)
    # Freeing one large block raises glibc's limit for keeping memory. Below it, each step's
    # activations go back to the system and fault in again, which can double the time.
    np.empty(30 << 20, np.uint8)
    losses = []
    for step, batch in zip(range(1, updates + 1), _batches(len(y), batch_size), strict=False):
        inputs = torch.from_numpy(draw(batch.numpy())).to(device)
        with torch.autocast("cpu", enabled=bfloat16):
            loss = nn.functional.cross_entropy(network(inputs), y[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step in reports:
            rate = float(schedule.get_last_lr()[0])
            tracker.scalars(
                {"train/loss": float(np.mean(losses)), "train/learning_rate": rate}, step
            )
            tracker.progress(step / updates)
            losses = []
        if step in checkpoints:
            export()
            tracker.checkpoint(step)
