"""Where a model reports while it trains. Nothing here flows back into the model."""

import io
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

REPORTS = 100  # times that a training logs its scalars
CHECKPOINTS = 10  # times that it is validated
REWARD = "rollout/ep_rew_mean"  # Stable-Baselines3's tag, so that stock runs overlay ours
LOSS = "train/loss"


class Tracker:
    """Logs one training for TensorBoard.

    As a context manager, it removes its own event file if the training fails.

    Args:
        folder: Where the event file goes. None keeps the scalars in `history` only.
        on_progress: Is told the share of the training that is done.
    """

    def __init__(
        self, folder: str | Path | None = None, on_progress: Callable[[float], None] | None = None
    ) -> None:
        self.folder = folder
        self.on_progress = on_progress
        self.validate: Callable[[int], None] | None = None  # set by the harness
        self.step = 0
        self.history: dict[str, list[tuple[int, float]]] = {}  # every scalar, by tag
        self._suffix = f".{uuid.uuid4().hex[:12]}"  # tells our event file from all others
        self._writer: Any = None

    @property
    def events(self) -> list[str]:
        """The names of the event files that this tracker has written."""
        if self.folder is None:
            return []
        return [path.name for path in Path(self.folder).glob(f"*tfevents*{self._suffix}")]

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
            self._write({"value": [{"tag": tag, "simple_value": float(value)}]})

    def image(self, tag: str, pixels: np.ndarray) -> None:
        """Log a (height, width, 3) array of bytes."""
        from PIL import Image

        png = io.BytesIO()
        Image.fromarray(pixels).save(png, "PNG")
        height, width, channels = pixels.shape
        image = {
            "height": height,
            "width": width,
            "colorspace": channels,
            "encoded_image_string": png.getvalue(),
        }
        self._write({"value": [{"tag": tag, "image": image}]})

    def hyperparameters(self, parameters: Mapping[str, Any], results: dict[str, float]) -> None:
        """Log a row of the HParams tab.

        No experiment summary goes with it. TensorBoard would take the columns of all runs from
        the first such summary that it finds, and without one it gathers them from every run.
        """
        if self.folder:
            from tensorboard.plugins.hparams.summary_v2 import hparams_pb

            plain = {k: v if isinstance(v, int | float) else str(v) for k, v in parameters.items()}
            self._write(hparams_pb(plain, trial_id=str(self.folder)))
            self.scalars(results, self.step)

    def _write(self, summary: Any) -> None:
        if self.folder is None:
            return
        # TensorBoard's own writer, because PyTorch's would take seconds to load.
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        if self._writer is None:
            self._writer = EventFileWriter(
                str(self.folder), flush_secs=5, filename_suffix=self._suffix
            )
        self._writer.add_event(Event(wall_time=time.time(), step=int(self.step), summary=summary))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *details: object) -> None:
        if self._writer is not None:
            self._writer.close()
        if error_type is not None and self.folder is not None:
            for name in self.events:
                Path(self.folder, name).unlink()
