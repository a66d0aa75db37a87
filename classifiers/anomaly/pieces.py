"""Healthy logs cut into pieces, and the pieces dealt into folds for held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auv_envs.diagnosis.examples import FOLDS
from classifiers.anomaly.signals import time_stretch

_PIECE_SECONDS = 100.0
_FEWEST_PIECES = 2 * FOLDS  # little data is cut into shorter pieces
_SHORTEST_PIECE = 40  # steps
_LARGEST_WHOLE_GROUP = 0.4  # a group with more than this share of the steps is split among folds


@dataclass(frozen=True, eq=False)
class Piece:
    """Consecutive (channels, steps) of the log numbered `log`, held out with the fold `fold`."""

    steps: np.ndarray
    log: int
    fold: int


def cut(logs: Sequence[np.ndarray], groups: np.ndarray, step_seconds: float) -> list[Piece]:
    """The logs' pieces, each log's in order.

    A fold is a run of whole groups, or a stretch of one long log. So a held-out piece is never
    close in time to the rest, and a channel that only drifts cannot seem to predict anything.
    """
    lengths = np.array([log.shape[1] for log in logs])
    total = int(lengths.sum())
    usual_steps = _PIECE_SECONDS * time_stretch(step_seconds) / step_seconds
    piece_steps = max(min(usual_steps, total / _FEWEST_PIECES), _SHORTEST_PIECE)
    parts = []
    done = 0
    for group in dict.fromkeys(groups.tolist()):
        members = np.flatnonzero((groups == group) & (lengths > 0))
        group_steps = lengths[members].sum()
        group_middle = done + group_steps / 2
        is_whole = group_steps <= _LARGEST_WHOLE_GROUP * total
        for index in members.tolist():
            count = max(round(lengths[index] / piece_steps), 1)
            for steps in np.array_split(logs[index], count, axis=1):
                middle = group_middle if is_whole else done + steps.shape[1] / 2
                parts.append((steps, index, int(FOLDS * middle / total)))
                done += steps.shape[1]
    folds = sorted({fold for _, _, fold in parts})
    return [Piece(steps, log, folds.index(fold)) for steps, log, fold in parts]
