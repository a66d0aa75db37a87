"""Following a log window by window, for `diagnose` and `monitor` alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auv_envs.data.schema import is_normal
from auv_envs.diagnosis.evidence import EvidenceRule
from auv_envs.diagnosis.timeline import Explain, Timeline
from auv_envs.diagnosis.verdict_rules import is_weak
from auv_envs.diagnosis.verdicts import Alarm, Verdict

LONG = 1.6  # a log under this many windows is judged whole; one under as many dives is one dive
_OUTAGE = 4  # a channel is out if this part of a window holds none of its values
_CELLS_AT_ONCE = 400_000  # of a batch of windows, whose working arrays then stay in the cache


@dataclass(frozen=True, eq=False)
class WindowedModel:
    """What the follower needs of a fitted diagnoser.

    Args:
        rule: Its windows, calibration and limit.
        dive_rows: The usual length of its training dives.
        needed_channels: The channels that it reads.
        spare_channels: How many of those may be out in a window.
        classify: From (windows, channels, rows) to its own probabilities, and a mask of the
            windows that are unlike every class.
        explain: Gives the clues that speak for a class in one window.
        judge_whole: Gives the verdict, with its alarm, on a log too short to be cut.
    """

    rule: EvidenceRule
    dive_rows: int
    needed_channels: list[int]
    spare_channels: int
    classify: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    explain: Explain
    judge_whole: Callable[[np.ndarray], Verdict]


def closing_alarms(verdict: Verdict, rows: int, rate: float) -> tuple[Alarm, ...]:
    """The alarm that a single dive raises at its end, if it seems to be faulty."""
    if is_normal(verdict.best) or is_weak(verdict.probabilities):
        return ()
    probability = None if verdict.reason else round(verdict.confidence, 3)
    channels = tuple(clue.channel for clue in verdict.evidence)
    time = (rows - 1) / rate
    return (Alarm(time, 0.0, verdict.label, probability, None, verdict.reason, channels),)


def _outages(windows: np.ndarray) -> np.ndarray:
    """A (windows, channels) mask. Bridging so long a gap could make up a fault."""
    missing = np.isnan(windows)
    is_out = np.zeros(windows.shape[:2], bool)
    for part in np.array_split(missing, min(_OUTAGE, windows.shape[2]), axis=2):
        is_out |= part.all(axis=2)
    return is_out


class OnlineWindowDiagnoser:
    """Classifies the latest window after each hop, and keeps only the rows that it still needs.

    Args:
        model: The fitted diagnoser.
        on_scores: Is told the last row of each judged window, and its score.
    """

    def __init__(
        self,
        model: WindowedModel,
        on_scores: Callable[[np.ndarray, np.ndarray], None] | None = None,
    ) -> None:
        self._model = model
        self._on_scores = on_scores
        self._timeline = Timeline(model.rule, model.explain)
        self._chunks: list[np.ndarray] = []  # the latest rows, each chunk as (channels, steps)
        self._rows = 0
        self._next_start = 0
        self._has_alarmed = False
        self._verdict: Verdict | None = None

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        window, hop = self._model.rule.window, self._model.rule.hop
        self._chunks.append(np.array(rows.T, np.float64, order="C"))
        self._rows += len(rows)
        if self._rows < max(self._next_start + window, LONG * window):
            return []
        starts = np.arange(self._next_start, self._rows - window + 1, hop)
        self._next_start = int(starts[-1]) + hop
        return self._judge(starts)

    def finish(self) -> list[Alarm]:
        rule = self._model.rule
        if not self._rows:
            return []
        if self._rows < LONG * rule.window:
            self._verdict = self._model.judge_whole(np.hstack(self._chunks))
            return list(self._verdict.alarms)
        alarms = []
        last_start = self._rows - rule.window
        if last_start > self._next_start - rule.hop:
            alarms = self._judge(np.array([last_start]))
        is_one_dive = self._rows < LONG * self._model.dive_rows
        self._verdict = self._timeline.verdict(self._rows, is_one_dive)
        if is_one_dive and not self._has_alarmed and not self._verdict.unjudged:
            alarms += closing_alarms(self._verdict, self._rows, rule.rate)
        return alarms

    def verdict(self) -> Verdict:
        assert self._verdict is not None, "finish a log of at least one row first"
        return replace(self._verdict, alarms=())

    def _judge(self, starts: np.ndarray) -> list[Alarm]:
        """Classify the windows that begin at these rows of the log."""
        window = self._model.rule.window
        held = np.hstack(self._chunks)
        self._chunks = [held[:, -window:].copy()]
        views = sliding_window_view(held, window, axis=1).swapaxes(0, 1)
        first_held = self._rows - held.shape[1]
        batch = max(_CELLS_AT_ONCE // (len(held) * window), 1)
        alarms = []
        for first in range(0, len(starts), batch):
            some = starts[first : first + batch]
            alarms += self._judge_batch(some, np.ascontiguousarray(views[some - first_held]))
        self._has_alarmed |= bool(alarms)
        return alarms

    def _judge_batch(self, starts: np.ndarray, windows: np.ndarray) -> list[Alarm]:
        model = self._model
        is_out = _outages(windows)
        windows[is_out] = np.nan
        is_usable = is_out[:, model.needed_channels].sum(axis=1) <= model.spare_channels
        if not is_usable.any():
            return []
        if not is_usable.all():
            starts, windows = starts[is_usable], windows[is_usable]
        alarms, scores = self._timeline.take(starts, windows, *model.classify(windows))
        if self._on_scores:
            self._on_scores(starts + model.rule.window - 1, scores)
        # The first windows wait until the log is too long to be judged whole.
        earliest = (np.ceil(LONG * model.rule.window) - 1) / model.rule.rate
        return [replace(alarm, time=max(alarm.time, float(earliest))) for alarm in alarms]
