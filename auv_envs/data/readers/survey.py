"""What the training logs show of each column, gathered one log at a time."""

import math
from dataclasses import dataclass, field

import numpy as np

from auv_envs.data.readers import bookkeeping, cleaning
from auv_envs.data.readers.recording import Signal
from auv_envs.data.transforms.cadence import cadence_of

TURNS = (2 * math.pi, 360.0)


@dataclass
class Survey:
    """One column over several logs.

    Args:
        unit: The unit that the logs state.
        logs: The number of logs that have the column.
        least: Its smallest value.
        most: Its largest value.
        sample_rates: In each log, how often it is written, in Hz.
        reading_rates: In each log, how often it has a new reading, which is less if it is held.
        reasons: For each log in which it moves, why its values are no channel's, or None.
        wraps: For each full turn, the steps from one end of such a range to the other.
        leaps: For each full turn, all steps of more than a quarter of it.
    """

    unit: str | None = None
    logs: int = 0
    least: float = math.inf
    most: float = -math.inf
    sample_rates: list[float] = field(default_factory=list)
    reading_rates: list[float] = field(default_factory=list)
    reasons: list[str | None] = field(default_factory=list)
    wraps: dict[float, int] = field(default_factory=lambda: dict.fromkeys(TURNS, 0))
    leaps: dict[float, int] = field(default_factory=lambda: dict.fromkeys(TURNS, 0))

    def add(self, name: str, signal: Signal, has_clock: bool) -> None:
        """Take in one log's signal, whose stamps are in order."""
        self.logs += 1
        self.unit = self.unit or signal.unit
        values = cleaning.without_fills(name, signal, 0.0, []).values
        known = values[~np.isnan(values)]
        if not len(known):
            return
        least, most = float(known.min()), float(known.max())
        self.least, self.most = min(self.least, least), max(self.most, most)
        if least < most:
            self.reasons.append(bookkeeping.reason_by_values(name, known))
        cadence = cadence_of(signal.times, values, may_be_held=True)
        if has_clock and cadence.interval:
            self.sample_rates.append(1 / cadence.interval)
            self.reading_rates.append(1 / (cadence.hold or cadence.interval))
        steps = np.abs(np.diff(known))
        for turn in TURNS:
            self.leaps[turn] += int(np.count_nonzero(steps > turn / 4))
            self.wraps[turn] += int(np.count_nonzero(np.abs(steps - turn) < turn / 12))

    @property
    def largest(self) -> float:
        return max(abs(self.least), abs(self.most)) if self.least <= self.most else 0.0

    @property
    def filled_turn(self) -> float | None:
        """The full turn whose range it keeps to and has leapt across, if any."""
        for turn in TURNS:
            is_within = max(self.largest, self.most - self.least) <= 1.001 * turn
            reaches_end = self.least < -0.4 * turn or self.most > 0.9 * turn
            if is_within and reaches_end and self.wraps[turn]:
                return turn
        return None

    @property
    def turn(self) -> float | None:
        """The full turn at which it is seen to wrap: it hardly leaps anywhere else."""
        turn = self.filled_turn
        return turn if turn and self.wraps[turn] >= 0.8 * self.leaps[turn] else None

    @property
    def reason_to_leave_out(self) -> str | None:
        """A ramp in one dive, or a constant in some, is still a channel."""
        if self.least > self.most:
            return "empty"
        if self.least == self.most:
            return "constant"
        return self.reasons[0] if self.reasons and all(self.reasons) else None
