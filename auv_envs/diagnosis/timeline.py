"""Judging a long log window by window."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.verdicts import UNKNOWN, Stretch, Verdict


def window_starts(steps: int, window: int) -> np.ndarray:
    """Windows that overlap by half or more, from the first row to the last."""
    return (
        np.linspace(0, steps - window, -(-2 * (steps - window) // window) + 1).round().astype(int)
    )


def combine(verdicts: list[Verdict], starts: np.ndarray, window: int, rate: float) -> Verdict:
    """The clearest window of the best-supported fault. Healthy windows never outvote a fault."""
    middles = (starts[:-1] + starts[1:] + window) // 2
    edges, timeline, at = [0, *middles.tolist(), int(starts[-1] + window)], [], 0
    longest_unknown = 0
    for label, run in itertools.groupby(verdict.label for verdict in verdicts):
        count = len(list(run))
        timeline.append(Stretch(label, edges[at], edges[at + count]))
        longest_unknown = max(longest_unknown, count * (label == UNKNOWN))
        at += count

    support = Counter[object]()
    for verdict in verdicts:
        support[verdict.label] += verdict.confidence  # type: ignore[assignment]
    faults = [label for label in support if label != UNKNOWN and not is_normal(label)]
    if faults:
        label = max(faults, key=support.__getitem__)
    else:  # a lone rejected window is within the false-rejection rate of a long healthy log
        label = UNKNOWN if longest_unknown > 1 else next(filter(is_normal, support))
    index = max(
        (index for index, verdict in enumerate(verdicts) if verdict.label == label),
        key=lambda index: round(verdicts[index].confidence, 3),
    )
    clearest, shift = verdicts[index], int(starts[index])
    if len(faults) > 1 and not any(map(is_normal, clearest.probabilities)):
        reason = "the log shows several classes, and the run knows none as normal"
        return Verdict(UNKNOWN, clearest.probabilities, reason, timeline=tuple(timeline))
    return replace(
        clearest,
        faults=tuple(replace(f, onset=f.onset + shift / rate) for f in clearest.faults),
        evidence=tuple(
            replace(clue, first_row=clue.first_row + shift, end_row=clue.end_row + shift)
            for clue in clearest.evidence
        ),
        timeline=tuple(timeline),
    )
