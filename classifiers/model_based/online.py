"""Following a log: a cheap screen on every row, and an analysis only where something shows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from auv_envs.diagnosis.verdicts import UNKNOWN, Alarm, Verdict
from auv_envs.estimation.screen import Screen
from auv_envs.vehicle.labels import NORMAL
from classifiers.model_based.analyst import Analyst, Guess
from classifiers.model_based.judgement import CONFIDENT, Judgement
from classifiers.model_based.recent_rows import ROWS_AT_ONCE, RecentRows
from classifiers.model_based.summary import Summary, channels_of

LOOK_SECONDS = 90.0  # of the latest rows, that one look weighs
_LEAD_SECONDS = 35.0  # before a fault's onset, that are weighed while it waits for its name
_BRIEF_SECONDS = 15.0  # before or after an onset; less shows too little to rest a verdict on
REVIEW_SECONDS = 320.0  # over which a named fault, and the end of a log, are weighed again

# Looks that need no call from the screen, which is blind to what its parameters have absorbed.
_FIRST_LOOK_SECONDS = 3.0
_LOOK_SPACING = 3  # each of the next few comes at this many times the age of the last
_ROUTINE_SECONDS = 1800.0
# After a look that found nothing the next one waits, longer each time, which bounds the cost.
_LEAST_PAUSE = 0.5  # s
_MISFIT_PAUSE = 2.5  # s
_LONGEST_PAUSE = 30.0  # s
_PAUSE_GROWTH = 1.7
# A fault that has shown is named once its label is this probable; the bar falls with the wait.
_REQUIRED_PROBABILITY = {0.0: 0.9995, 0.5: 0.998, 4.0: 0.98, 12.0: CONFIDENT}  # by seconds
_PATIENCE_SECONDS = 18.0  # after which an alarm is raised without a name


@dataclass(frozen=True, eq=False)
class _Episode:
    """Faults that began together, with the analyst from before them, for their review."""

    analyst: Analyst
    first_row: int
    named: tuple[Judgement, ...]


class PartFollower:
    """Follows one log in constant memory. Each part is named once, and then taken as it is.

    Args:
        analyst: For a healthy vehicle.
        columns: For each channel of `LOGGED`, its place in the rows, or None.
        summary: Collects the judgements, for the verdict.
        looks: False only screens the rows and judges the end, for a log of `REVIEW_SECONDS`.
    """

    def __init__(
        self,
        analyst: Analyst,
        columns: list[int | None],
        summary: Summary,
        looks: bool = True,
    ) -> None:
        self._analyst = analyst
        self._summary = summary
        self._looks = looks
        physics = analyst.flows[0].physics
        self._rate = physics.contents.rate
        self._block_rows = physics.block_rows
        self._recent = RecentRows(columns, self._rows_in(REVIEW_SECONDS + LOOK_SECONDS))
        self._screened = 0
        self._screen = Screen(physics)
        self._episode: _Episode | None = None
        self._has_objected = False
        self._convention: str | None = None  # empty once it is known that none explains the log
        self._restart(0)

    def _rows_in(self, seconds: float) -> int:
        return round(seconds * self._rate)

    def _restart(self, row: int) -> None:
        """Judge the log afresh from this row on."""
        self._since = row
        self._guess: Guess | None = None
        self._shown: int | None = None  # the row at which something wrong first showed
        self._first_of_interest = row
        self._pause = _LEAST_PAUSE
        self._looked = row
        self._ready = self._due = row + self._rows_in(_FIRST_LOOK_SECONDS)
        flow = self._analyst.flows[0]
        self._screen.expect(flow.physics, flow.prior.mean, flow.prior.noise)

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        """Follow on with even (steps, channels) rows."""
        alarms = []
        for first in range(0, len(rows), ROWS_AT_ONCE):
            self._recent.append(rows[first : first + ROWS_AT_ONCE])
            alarms += self._screen_new_rows()
        return alarms

    def _screen_new_rows(self) -> list[Alarm]:
        alarms = []
        recent, screen = self._recent, self._screen
        while (blocks := (recent.end - screen.lookahead - self._screened) // self._block_rows) > 0:
            may_look = self._looks and self._screened >= self._ready
            if self._looks:
                stop = self._due if may_look else self._ready
                blocks = min(blocks, max(math.ceil((stop - self._screened) / self._block_rows), 1))
            rows = recent.between(recent.first, recent.end)
            conditions, stands_out = screen.run(
                rows, self._screened - recent.first, blocks, may_look
            )
            self._summary.add_conditions(conditions, self._screened, self._block_rows)
            self._screened += len(conditions) * self._block_rows
            if self._looks and (stands_out or self._screened >= self._due):
                alarms += self._look(self._screened + screen.lookahead)
        return alarms

    def _look(self, end: int) -> list[Alarm]:
        if self._episode and end >= self._episode.first_row + self._rows_in(REVIEW_SECONDS):
            self._review(end)
        first = max(self._since, end - self._rows_in(LOOK_SECONDS), self._first_of_interest)
        judgement = self._analyst.judge(self._recent.between(first, end), first, self._guess)
        self._summary.add_look(judgement, end)
        is_wrong = judgement is not None and judgement.is_alarming
        if not is_wrong:
            self._shown = None
            self._has_objected = False
        elif self._shown is None:
            self._shown = end
            if judgement is not None:  # a shorter stretch has shorter blocks, and so answers sooner
                self._first_of_interest = judgement.onset_row - self._rows_in(_LEAD_SECONDS)
        waited = 0.0 if self._shown is None else (end - self._shown) / self._rate
        is_urgent = judgement is not None and judgement.names_part and judgement.misfit is None
        self._schedule(end, waited, is_urgent and not self._has_objected)
        if judgement is None:
            return []
        if judgement.misfit is None:
            self._guess = Guess(judgement.analysis.prior, judgement.analysis.steady)
        if not is_wrong:
            self._screen.pardon()
            self._expect(judgement)
        elif self._can_name(judgement, waited):
            return self._name(judgement, end)
        elif waited >= _PATIENCE_SECONDS:
            return self._object(judgement, end)
        return []

    def _can_name(self, judgement: Judgement, waited: float) -> bool:
        if not judgement.names_part or judgement.misfit is not None:
            return False
        waits, bars = zip(*_REQUIRED_PROBABILITY.items(), strict=True)
        chance = judgement.part_chance if waited >= waits[-1] else judgement.chance
        return bool(chance >= np.interp(waited, waits, bars))

    def _schedule(self, end: int, waited: float, is_urgent: bool) -> None:
        """Set when the screen may call for the next look, and when it is due without a call."""
        if self._shown is not None:
            # Only a part that waits for its name is worth frequent looks.
            pause = max(waited / 4, _LEAST_PAUSE) if is_urgent else max(waited, _MISFIT_PAUSE)
            pause = min(pause, _LONGEST_PAUSE)
            self._ready = self._due = self._screened + self._rows_in(pause)
        else:
            was_quiet = (end - self._looked) / self._rate > 3 * self._pause
            longer = min(self._pause * _PAUSE_GROWTH, _LONGEST_PAUSE)
            self._pause = _LEAST_PAUSE if was_quiet else longer
            self._ready = self._screened + self._rows_in(self._pause)
            if self._screened >= self._due:
                age = self._screened - self._since
                self._due = self._since + _LOOK_SPACING * age
                if age >= self._rows_in(LOOK_SECONDS / _LOOK_SPACING):
                    self._due = self._screened + self._rows_in(_ROUTINE_SECONDS)
        if self._episode is not None:
            self._due = min(self._due, self._episode.first_row + self._rows_in(REVIEW_SECONDS))
        self._ready = min(self._ready, self._due)
        self._looked = end

    def _expect(self, judgement: Judgement) -> None:
        analysis = judgement.analysis
        parameters = analysis.steady
        if judgement.label == NORMAL or judgement.parts <= self._analyst.named:
            parameters = parameters + analysis.best.change
        noise = analysis.prior.noise * analysis.noise_level[:, None]
        self._screen.expect(analysis.linear.physics, parameters, noise)

    def _name(self, judgement: Judgement, end: int) -> list[Alarm]:
        if reason := self._other_axes(judgement, end):
            return self._object(judgement, end, reason)
        if self._episode is not None and judgement.onset_row <= self._since:
            self._episode = replace(self._episode, named=(*self._episode.named, judgement))
        else:
            if self._episode is not None:
                self._review(judgement.onset_row)
            earliest = max(self._since, judgement.onset_row - self._rows_in(2 * LOOK_SECONDS))
            self._episode = _Episode(self._analyst, earliest, (judgement,))
        self._analyst = self._analyst.knowing(judgement)
        self._restart(end)
        if judgement.findings[0].sensor is None:  # otherwise the physics is a new one
            self._expect(judgement)
        self._due = end + self._rows_in(LOOK_SECONDS / _LOOK_SPACING)
        return self._alarms_for(judgement, end)

    def _alarms_for(self, judgement: Judgement, end: int) -> list[Alarm]:
        time = (end - 1) / self._rate
        return [
            Alarm(time, fault.onset, fault.label, judgement.chance, fault, None, channels_of(fault))
            for fault in judgement.findings
        ]

    def _other_axes(self, judgement: Judgement, end: int) -> str | None:
        if not judgement.may_be_convention:
            return None
        if self._convention is None:
            self._convention = self._analyst.other_axes(self._recent.between(0, end)) or ""
        return self._convention or None

    def _object(self, judgement: Judgement, end: int, reason: str | None = None) -> list[Alarm]:
        """One alarm for as long as something is wrong that cannot be named."""
        if self._has_objected:
            return []
        self._has_objected = True
        reason = reason or self._other_axes(judgement, end) or judgement.reason or judgement.doubt
        self._summary.add_objection(judgement, reason)
        onset = judgement.onset_row / self._rate
        return [Alarm((end - 1) / self._rate, onset, UNKNOWN, reason=reason)]

    def _review(self, end: int) -> None:
        """Weigh the latest faults again, now that more of the log shows their kind and size."""
        assert self._episode is not None
        episode, self._episode = self._episode, None
        first = episode.first_row
        review = episode.analyst.judge(self._recent.between(first, end), first)
        named_parts = frozenset().union(*(own.parts for own in episode.named))
        brief_rows = self._rows_in(_BRIEF_SECONDS)
        is_brief = end - episode.named[0].onset_row < brief_rows
        if review is None or (is_brief and not review.is_alarming):
            settled = episode.named
        elif review.reason is None or (review.misfit is None and review.parts == named_parts):
            settled = (review,)
        elif review.misfit is not None and episode.named[0].onset_row - first >= brief_rows:
            # The log fitted before, and a failing vehicle can leave the range of its physics.
            settled = (review,) if review.parts == named_parts else episode.named
        else:
            self._summary.add_objection(review, self._other_axes(review, end) or review.reason)
            return
        for judgement in settled:
            self._summary.add_result(judgement)

    def finish(self) -> list[Alarm]:
        """Judge what is left at the end of the log."""
        end = self._recent.end
        self._summary.rows = end
        if self._episode is not None:
            self._review(end)
            return []
        first = max(self._since, end - self._rows_in(REVIEW_SECONDS))
        judgement = self._analyst.judge(self._recent.between(first, end), first)
        self._summary.add_look(judgement, end)
        if judgement is None:
            return []
        is_wrong = judgement.is_alarming
        reason = judgement.reason
        if is_wrong:
            reason = self._other_axes(judgement, end) or reason
        if reason is None:
            self._summary.add_result(judgement)
            return self._alarms_for(judgement, end) if is_wrong else []
        self._summary.add_objection(judgement, reason)
        return self._object(judgement, end, reason) if is_wrong else []

    def verdict(self) -> Verdict:
        """The verdict on the log, after `finish`."""
        return self._summary.verdict()
