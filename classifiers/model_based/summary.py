"""Summing up the judgements of one log's stretches as a verdict."""

import collections
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from auv_envs.diagnosis.verdicts import UNKNOWN, Clue, Finding, Stretch, Verdict
from auv_envs.estimation.reconstruction import AT_REST, AT_SURFACE, GLITCH
from auv_envs.vehicle.columns import SERVOS
from auv_envs.vehicle.labels import NORMAL
from classifiers.model_based.analysis import LEAST_SECONDS
from classifiers.model_based.explanations import RIVALS
from classifiers.model_based.findings import notes_on, untested_blades
from classifiers.model_based.judgement import CONFIDENT, Judgement
from classifiers.model_based.posterior import LABELS, spelled

_SET_ASIDE = {AT_REST: "at rest", AT_SURFACE: "at the surface", GLITCH: "jumps in the readings"}
_LEAST_SET_ASIDE = 4  # blocks
_MOST_KEPT = 1000  # stretches and scores, so that memory stays bounded
_SHOWN_PROBABILITY = 1e-4
_MOVED_CHANNELS = {"thrust": ("u", "rpm"), "buoyancy": ("w", "depth", "pitch")}
_UNREAD = f"under {LEAST_SECONDS:g} s of the log is whole, under way, and like a vehicle's motion"


def channels_of(fault: Finding) -> tuple[str, ...]:
    """The channels in which a fault shows."""
    if fault.blade is not None:
        return SERVOS[fault.blade - 1], "roll", "q", "r"
    return fault.channels or _MOVED_CHANNELS[fault.component]


class Summary:
    """Collects what a `PartFollower` finds.

    Args:
        channels: The log's channels.
        classes: The labels that training saw, which every verdict gives a probability.
        rate: Rows a second.
        expects_faults: True if a log is as likely to be faulty as healthy, as in labelled data.
            Otherwise a fault is only named if its odds would raise an alarm.
    """

    def __init__(
        self,
        channels: Sequence[str],
        classes: Sequence[Any],
        rate: float,
        expects_faults: bool,
    ) -> None:
        self._channels = channels
        self._own_names = {spelled(name): name for name in classes}
        self._rate = rate
        self._expects_faults = expects_faults
        self.rows = 0
        self.scores: collections.deque[tuple[int, float]] = collections.deque(maxlen=_MOST_KEPT)
        self._score = 0.0
        self._results: list[Judgement] = []
        self._objection: tuple[Judgement, str] | None = None
        self._untested: frozenset[int] | None = None
        self._set_aside: collections.deque[Stretch] = collections.deque(maxlen=_MOST_KEPT)
        self._least_rows = 0

    def add_conditions(self, conditions: np.ndarray, first_row: int, block_rows: int) -> None:
        """Note the blocks from `first_row` on that cannot be judged, gaps aside."""
        self._least_rows = _LEAST_SET_ASIDE * block_rows
        if conditions.max() < min(_SET_ASIDE):
            return
        edges = [0, *(np.flatnonzero(np.diff(conditions)) + 1).tolist(), len(conditions)]
        for first, end in itertools.pairwise(edges):
            if cause := _SET_ASIDE.get(conditions[first]):
                self._extend(
                    Stretch(cause, first_row + first * block_rows, first_row + end * block_rows)
                )

    def _extend(self, stretch: Stretch) -> None:
        last = self._set_aside[-1] if self._set_aside else None
        if last and last.label == stretch.label and last.end_row == stretch.first_row:
            self._set_aside[-1] = Stretch(last.label, last.first_row, stretch.end_row)
        else:
            self._set_aside.append(stretch)

    def add_look(self, judgement: Judgement | None, end_row: int) -> None:
        """Note how probable a fault was, and which blades were put to the test."""
        if judgement is None:
            return
        self.scores.append((end_row, judgement.score))
        self._score = max(self._score, judgement.score)
        if self._untested is None or self._untested:
            untested = untested_blades(judgement.analysis)
            self._untested = untested if self._untested is None else self._untested & untested

    def add_result(self, judgement: Judgement) -> None:
        """Take a judgement as the last word on its stretch."""
        self.add_look(judgement, judgement.first_row + judgement.analysis.linear.rows)
        self._results.append(judgement)
        if self._objection and self._objection[0].onset_row >= judgement.first_row:
            self._objection = None

    def add_objection(self, judgement: Judgement, reason: str | None) -> None:
        """Note a stretch to which no label can be given."""
        if judgement.is_alarming or self._objection is None:
            self._objection = judgement, reason or judgement.doubt

    def _is_convincing(self, judgement: Judgement) -> bool:
        return judgement.is_alarming or self._expects_faults

    def verdict(self) -> Verdict:
        """The label is that of all the faults found; otherwise any doubt makes it `unknown`."""
        named = [own for own in self._results if own.names_part and self._is_convincing(own)]
        faults = tuple(fault for judgement in named for fault in judgement.findings)
        objection = self._objection
        if objection is not None and not self._is_convincing(objection[0]):
            objection = None
        basis = named or ([objection[0]] if objection else self._results[-1:])
        if not basis and self._objection is not None:
            basis = [self._objection[0]]

        notes = [note for judgement in basis for note in notes_on(judgement.analysis)]
        notes += [judgement.doubt for judgement in named if judgement.chance < CONFIDENT]
        untested = sorted((self._untested or frozenset()) - {fault.blade for fault in faults})
        doubt = f"blade {' and '.join(map(str, untested))} did not move enough to rule out a loss"
        reason = None
        if faults:
            if untested:
                notes.append(doubt)
            if objection is not None:
                notes.append(f"from {objection[0].onset_row / self._rate:.0f} s, {objection[1]}")
        elif objection is not None:
            reason = objection[1]
        elif not self.scores:
            reason = _UNREAD
        elif untested:
            reason = f"no fault shows, but {doubt}"

        label = _joined(faults) if faults else NORMAL
        return Verdict(
            UNKNOWN if reason else self._own_names.get(label, label),
            self._probabilities(basis, label),
            reason,
            faults,
            self._clues(faults),
            tuple(dict.fromkeys(notes)),
            self._timeline(faults),
            unjudged=tuple(
                s for s in self._set_aside if s.end_row - s.first_row >= self._least_rows
            ),
            score=self._score,
        )

    def _probabilities(self, basis: list[Judgement], label: str) -> dict[Any, float]:
        chances = dict.fromkeys(self._own_names, 0.0)
        if len(basis) > 1:  # faults that began at different times
            chances[label] = math.prod(judgement.chance for judgement in basis)
        elif basis:
            log_odds = basis[0].analysis.log_odds.copy()
            if not self._expects_faults:
                log_odds[0] += basis[0].limit
            is_named = [name not in RIVALS for name in LABELS]
            weights = np.exp(np.minimum(log_odds - log_odds[is_named].max(), 0.0)) * is_named
            for name, weight in zip(LABELS, weights / weights.sum(), strict=True):
                if name in chances or weight > _SHOWN_PROBABILITY:
                    chances[name] = float(weight)
        elif self.scores:  # the looks found nothing, and the end of the log could not be judged
            chances[NORMAL] = 1.0
        else:
            chances = dict.fromkeys(chances, 1.0)
        total = sum(chances.values()) if len(basis) <= 1 else 1.0
        return {self._own_names.get(name, name): own / total for name, own in chances.items()}

    def _clues(self, faults: tuple[Finding, ...]) -> tuple[Clue, ...]:
        onsets: dict[str, int] = {}
        for fault in faults:
            for name in channels_of(fault):
                if name in self._channels:
                    onsets.setdefault(name, round(fault.onset * self._rate))
        return tuple(Clue(name, row, self.rows, 1 / len(onsets)) for name, row in onsets.items())

    def _timeline(self, faults: tuple[Finding, ...]) -> tuple[Stretch, ...]:
        onsets = sorted({0.0, *(fault.onset for fault in faults)})
        if len(onsets) == 1:
            return ()
        edges = [*(round(onset * self._rate) for onset in onsets), self.rows]
        stretches = []
        for onset, first, end in zip(onsets, edges, edges[1:], strict=False):
            label = _joined([fault for fault in faults if fault.onset <= onset]) or NORMAL
            stretches.append(Stretch(self._own_names.get(label, label), first, end))
        return tuple(stretches)


def _joined(faults: Sequence[Finding]) -> str:
    """Such as `loss-1+offset-2`, with the blades first and in order."""
    ordered = sorted(faults, key=lambda fault: fault.blade or math.inf)
    return "+".join(dict.fromkeys(fault.label for fault in ordered))
