"""Setting up other libraries for a fit: their seeds, and PyTorch's device."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from auv_envs.errors import InputError


def torch_device(name: str) -> Any:
    import torch

    try:
        return torch.empty(0, device=name).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from error


@contextlib.contextmanager
def seeded(random_state: int | None) -> Iterator[int]:
    """Seed PyTorch for a block and yield the seed; then give the caller's generators back."""
    import torch

    seed = int(np.random.default_rng().integers(2**31) if random_state is None else random_state)
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield seed
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def seeded_clone(estimator: Any, seed: int | None) -> Any:
    """An unfitted copy of a scikit-learn estimator, with every random state inside it set."""
    from sklearn.base import clone

    states = [name for name in estimator.get_params() if name.endswith("random_state")]
    return clone(estimator).set_params(**dict.fromkeys(states, seed))
