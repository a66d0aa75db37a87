"""From the classified windows of one log to its alarms and its verdict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.alarms import AlarmState
from auv_envs.diagnosis.calibration import log_of
from auv_envs.diagnosis.evidence import EvidenceRule, cumulative_sums, log_odds
from auv_envs.diagnosis.verdicts import NORMAL, UNKNOWN, Alarm, Clue, Stretch, Verdict

_CEILING = 2.0  # times the limit, for each cumulative sum
_RIVAL_LEAD = 8.0  # log-odds that another fault must gather over the named one to replace it
_RIVAL_ALLOWANCE = 1.0  # log-odds of a window that count for nothing in that
_MOSTLY = 0.5  # of some windows

Explain = Callable[[np.ndarray, int], tuple[Clue, ...]]  # a window and a class index


def unlike_every_class(nearest: Any) -> str:
    """The reason of a verdict on a case that was rejected as strange."""
    return f"unlike every class that was trained on; the nearest is {nearest}"


@dataclass
class _Tally:
    """Sums over some windows, of which the first starts at `first_row`."""

    first_row: int
    log_probabilities: Any = 0.0
    windows: int = 0
    strange: int = 0

    def add(self, log_probabilities: np.ndarray, is_strange: bool) -> None:
        self.log_probabilities = self.log_probabilities + log_probabilities
        self.windows += 1
        self.strange += is_strange

    @property
    def mean(self) -> np.ndarray:
        return self.log_probabilities / self.windows

    @property
    def is_strange(self) -> bool:
        return self.strange > _MOSTLY * self.windows


@dataclass
class _Fault:
    """A fault that has raised an alarm, and the windows that have shown it."""

    index: int  # of its class
    label: Any
    clues: tuple[Clue, ...]
    tally: _Tally
    end_row: int
    rivals: np.ndarray  # each class's cumulative sum against it


class Timeline:
    """Takes a log's windows in order. Its memory grows with the alarms, not with the rows.

    Args:
        rule: The model's calibration and limit.
        explain: Gives the clues that speak for a class in one window.
    """

    def __init__(self, rule: EvidenceRule, explain: Explain) -> None:
        self._rule = rule
        self._explain = explain
        self._is_normal = rule.is_normal
        self._alarm_state = AlarmState(rule.limit)
        self._sums = np.zeros(len(rule.classes))
        self._steps = 0
        self._judged_until = 0  # row
        self._worst_score = 0.0
        self._whole = _Tally(0)
        self._suspect: _Tally | None = None  # the windows since the score was last calm
        self._faults: list[_Fault] = []
        self._unjudged: list[Stretch] = []

    def take(
        self,
        starts: np.ndarray,
        windows: np.ndarray,
        probabilities: np.ndarray,
        is_strange: np.ndarray,
    ) -> tuple[list[Alarm], np.ndarray]:
        """Follow on with the next windows that could be judged.

        Args:
            starts: Each window's first row.
            windows: Their values, as (windows, channels, rows).
            probabilities: The model's own, as (windows, classes).
            is_strange: Which windows are unlike every class.

        Returns:
            The alarms that they raise, and each window's score as a multiple of the limit.
        """
        rule, limit = self._rule, self._rule.limit
        logs = log_of(probabilities)
        new_rows = np.diff(starts + rule.window, prepend=self._judged_until)
        weights = np.minimum(new_rows, rule.hop) / rule.window
        odds = log_odds(rule.window_sharpness * logs, self._is_normal)
        gains = np.where(self._is_normal, 0, weights[:, None] * (odds - rule.allowance))
        scores = cumulative_sums(gains, self._sums, _CEILING * limit.limit)
        raising = {episode.raised - self._steps for episode in self._alarm_state.take(scores)}
        self._steps += len(scores)
        self._worst_score = max(self._worst_score, float(scores.max()))

        alarms = []
        for at, start in enumerate(starts.tolist()):
            self._count(start, logs[at], bool(is_strange[at]), is_calm=scores[at] <= limit.calm)
            if at in raising:
                assert self._suspect is not None
                alarms.append(self._raise(replace(self._suspect), start, windows[at]))
            elif scores[at] > limit.limit and gains[at].max() > 0:
                latest = _Tally(start, logs[at], 1, int(is_strange[at]))
                alarms += self._follow_fault(latest, weights[at], windows[at])
        return alarms, scores / limit.limit

    def _count(self, start: int, logs: np.ndarray, is_strange: bool, is_calm: bool) -> None:
        if start > self._judged_until:
            self._unjudged.append(Stretch("gaps", self._judged_until, start))
        self._judged_until = start + self._rule.window
        self._whole.add(logs, is_strange)
        if is_calm:
            self._suspect = None
        else:
            self._suspect = self._suspect or _Tally(start)
            self._suspect.add(logs, is_strange)

    def _follow_fault(self, latest: _Tally, weight: float, window: np.ndarray) -> list[Alarm]:
        """Count a window for the present fault, unless it tips the scales for another."""
        fault = self._faults[-1]
        is_named = np.arange(len(fault.rivals)) == fault.index
        odds = log_odds(self._rule.window_sharpness * latest.mean[None], is_named)
        gains = np.where(self._is_normal, 0, weight * (odds - _RIVAL_ALLOWANCE))
        (lead,) = cumulative_sums(gains, fault.rivals)
        # Without a normal class, any stretch may be the one that matters, so less will do.
        if lead > (_RIVAL_LEAD if self._is_normal.any() else _RIVAL_LEAD / 3):
            return [self._raise(latest, latest.first_row, window)]
        fault.tally.add(latest.mean, latest.is_strange)
        fault.end_row = self._judged_until
        # Windows across an onset are unlike every class, so the name may come after the alarm.
        if fault.label == UNKNOWN and not fault.tally.is_strange:
            return [self._name_at_last(fault)]
        return []

    def _name_at_last(self, fault: _Fault) -> Alarm:
        rule = self._rule
        fault.index = int(np.where(self._is_normal, -np.inf, fault.tally.mean).argmax())
        fault.label = rule.classes[fault.index]
        return Alarm(
            time=(self._judged_until - 1) / rule.rate,
            onset=fault.tally.first_row / rule.rate,
            label=fault.label,
            probability=round(self._probabilities(fault.tally)[fault.label], 3),
            channels=tuple(clue.channel for clue in fault.clues),
        )

    def _raise(self, tally: _Tally, start: int, window: np.ndarray) -> Alarm:
        """Name the fault that the tallied windows show. The last of them starts at `start`."""
        rule = self._rule
        index = int(np.where(self._is_normal, -np.inf, tally.mean).argmax())
        label = rule.classes[index]
        # A window counts for a fault once about half of it is faulty.
        onset_row = tally.first_row + rule.window // 2 if tally.first_row else 0
        clues = tuple(
            replace(clue, first_row=start + clue.first_row, end_row=start + clue.end_row)
            for clue in self._explain(window, index)
        )
        alarm = Alarm(
            time=(self._judged_until - 1) / rule.rate,
            onset=onset_row / rule.rate,
            label=label,
            # Rounded, as the last digits depend on how many windows were classified at once.
            probability=round(self._probabilities(tally)[label], 3),
            channels=tuple(clue.channel for clue in clues),
        )
        if tally.is_strange:
            reason = unlike_every_class(label)
            alarm = replace(alarm, label=UNKNOWN, probability=None, reason=reason)
        tally = replace(tally, first_row=onset_row)
        rivals = np.zeros(len(rule.classes))
        self._faults.append(_Fault(index, alarm.label, clues, tally, self._judged_until, rivals))
        return alarm

    def verdict(self, rows: int, is_one_dive: bool) -> Verdict:
        """The verdict on a log of so many `rows`, without its alarms.

        A log that `is_one_dive`, about as long as the training dives, gets the class of all its
        windows together, as they did. A longer log is faulty only if an alarm was raised.
        """
        rule = self._rule
        if not self._whole.windows:
            no_preference = rule.dive_probabilities(np.zeros(len(rule.classes)))
            return Verdict.of(no_preference, "every window has too many gaps to be judged")
        longest = max(self._faults, key=lambda fault: fault.tally.windows, default=None)
        whole_seems_faulty = not self._is_normal[self._whole.mean.argmax()]
        tally = self._whole
        if longest is not None and not (is_one_dive and whole_seems_faulty):
            tally = longest.tally
        probabilities = self._probabilities(tally)
        unjudged = list(self._unjudged)
        if rows > self._judged_until:
            unjudged.append(Stretch("gaps", self._judged_until, rows))
        return Verdict.of(
            probabilities,
            self._doubt(tally, max(probabilities, key=probabilities.__getitem__), is_one_dive),
            evidence=longest.clues if longest else (),
            timeline=() if is_one_dive else self._stretches(rows),
            unjudged=tuple(unjudged),
            score=self._worst_score / rule.limit.limit,
        )

    def _probabilities(self, tally: _Tally) -> dict[Any, float]:
        """Once an alarm stands, it no longer counts that faults were rare in the training rows."""
        rule = self._rule
        rarity = 0.0 if tally is self._whole else min(rule.allowance, 0) / rule.window_sharpness
        return rule.dive_probabilities(np.where(self._is_normal, tally.mean + rarity, tally.mean))

    def _doubt(self, tally: _Tally, label: Any, is_one_dive: bool) -> str | None:
        """Why the best class of the tallied windows cannot be the log's label, if it cannot."""
        if tally.is_strange:
            return unlike_every_class(label)
        if self._faults and is_normal(label):
            return "an alarm was raised, but its windows agree on no fault"
        if is_one_dive:
            return None
        if not self._faults and not is_normal(label):
            return f"the log leans towards {label}, but too weakly for an alarm"
        if not self._is_normal.any() and len({fault.label for fault in self._faults}) > 1:
            return "the log shows several classes, and the run knows none as normal"
        return None

    def _stretches(self, rows: int) -> tuple[Stretch, ...]:
        """The faults in order, and the healthy rows between them."""
        normal_classes = np.flatnonzero(self._is_normal)
        normal = self._rule.classes[normal_classes[0]] if len(normal_classes) else NORMAL
        stretches: list[Stretch] = []
        reached = 0
        for fault in self._faults:
            first_row = max(fault.tally.first_row, reached)
            if first_row > reached:
                stretches.append(Stretch(normal, reached, first_row))
            stretches.append(Stretch(fault.label, first_row, fault.end_row))
            reached = fault.end_row
        if rows > reached:
            stretches.append(Stretch(normal, reached, rows))
        return tuple(stretches)
