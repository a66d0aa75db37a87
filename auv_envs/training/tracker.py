"""Where a model reports while it trains. Nothing here flows back into the model."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

REPORTS, CHECKPOINTS = 100, 10  # per training
REWARD = "rollout/ep_rew_mean"  # Stable-Baselines3's tag, so that stock runs overlay ours


class Tracker:
    """Writes TensorBoard events into `folder`, and tells `on_progress` the share that is done."""

    def __init__(
        self, folder: str | Path | None = None, on_progress: Callable[[float], None] | None = None
    ) -> None:
        self.folder = folder
        self.on_progress = on_progress
        self.validate: Callable[[int], None] | None = None  # set by the harness
        self.step = 0
        self.history: dict[str, list[tuple[int, float]]] = {}  # every scalar, by tag

    @functools.cached_property
    def _writer(self) -> Any:
        from torch.utils.tensorboard import SummaryWriter

        return SummaryWriter(str(self.folder))

    def progress(self, share: float) -> None:
        if self.on_progress:
            self.on_progress(share)

    def checkpoint(self, step: int) -> None:
        """Called by a model that is part-trained but able to predict."""
        if self.validate:
            self.validate(step)

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        self.step = step
        for tag, value in values.items():
            self.history.setdefault(tag, []).append((step, float(value)))
            if self.folder:
                self._writer.add_scalar(tag, value, step)

    def image(self, tag: str, pixels: np.ndarray) -> None:
        if self.folder:
            self._writer.add_image(tag, pixels, self.step, dataformats="HWC")

    def hyperparameters(self, parameters: Mapping[str, Any], results: dict[str, float]) -> None:
        if self.folder:
            from torch.utils.tensorboard.summary import hparams

            plain = {k: v if isinstance(v, int | float) else str(v) for k, v in parameters.items()}
            # add_hparams would open a second event file.
            for summary in hparams(plain, results):
                self._writer.file_writer.add_summary(summary)
            self.scalars(results, self.step)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if "_writer" in vars(self):
            self._writer.close()
