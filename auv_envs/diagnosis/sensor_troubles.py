"""What the sensor checks found in a whole log, summed up for its verdict."""

from dataclasses import dataclass

import numpy as np

from auv_envs.diagnosis.sensor_checks import CheckedLog, SensorChecks
from auv_envs.diagnosis.sensor_state import DEAD, OFFSET, SPIKING, TROUBLE_NAMES
from auv_envs.diagnosis.verdict_text import describe_rows
from auv_envs.diagnosis.verdicts import Clue, Stretch

_BRIDGED_SECONDS = 1.0  # every model bridges a shorter gap
_END_SECONDS, _BAD_END_SECONDS = 2.0, 0.75  # the end is off if this much of it is bad


def runs_of(mask: np.ndarray) -> np.ndarray:
    """The first row and the end row of each run of true values, as (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _mask_of(runs: np.ndarray, steps: int) -> np.ndarray:
    edges = np.zeros(steps + 1, np.int8)
    edges[runs[:, 0]] = 1
    edges[runs[:, 1]] = -1
    return edges.cumsum(dtype=np.int8)[:-1] > 0


@dataclass(frozen=True, eq=False)
class Troubles:
    """The troubles of one log.

    Args:
        checks: Those that found them.
        found: What they found each (channels, steps) value to be.
        lost: By channel, the runs of rows without a sound value, if a trouble is among them.
        is_hole: For each row, whether it lies in a long gap of the whole log.
    """

    checks: SensorChecks
    found: np.ndarray
    lost: dict[int, np.ndarray]
    is_hole: np.ndarray

    @staticmethod
    def of(checks: SensorChecks, checked: CheckedLog) -> "Troubles":
        found = checked.found
        assert found is not None
        lost = {}
        for index in np.flatnonzero(found.max(axis=1) >= DEAD).tolist():
            runs = runs_of(np.isnan(checked.values[index]))
            lost[index] = runs[np.maximum.reduceat(found[index], runs[:, 0]) >= DEAD]
        is_empty = (found.min(axis=0) > 0) & (found.max(axis=0) <= DEAD)
        return Troubles(checks, found, lost, is_empty)

    def _names(self, indices: list[int]) -> str:
        return ", ".join(self.checks.schema.channels[index] for index in indices)

    def notes(self, failed: set[str]) -> list[str]:
        """A sentence on each sensor with troubles, but for those that have `failed`."""
        is_lost: dict[str, np.ndarray] = {}
        members: dict[str, list[int]] = {}
        for index, runs in self.lost.items():
            sensor = self.checks.sensors[index]
            mask = _mask_of(runs, len(self.is_hole)) & ~self.is_hole
            if sensor not in failed and (self.found[index, mask] >= DEAD).any():
                is_lost[sensor] = is_lost.get(sensor, False) | mask
                members.setdefault(sensor, []).append(index)
        return [self._note(members[sensor], mask) for sensor, mask in is_lost.items()]

    def _note(self, indices: list[int], is_lost: np.ndarray) -> str:
        counts = np.bincount(self.found[indices][:, is_lost].ravel())
        kind = TROUBLE_NAMES[DEAD + int(counts[DEAD:].argmax())]
        subject = f"{self._names(indices)} {'was' if len(indices) == 1 else 'were'} {kind}"
        runs = runs_of(is_lost)
        first, end = runs[np.diff(runs).argmax()]
        longest = describe_rows(first, end, self.checks.schema.rate)
        if len(runs) == 1:
            return f"{subject} over {longest}; that stretch was set aside"
        return f"{subject} {len(runs)} times, longest over {longest}; those were set aside"

    def clue(self, channel: str, onset: float, share: float) -> Clue:
        """The rows from the onset of a failure to the last that the channel lost."""
        (index,) = self.checks.schema.indices([channel])
        first = round(onset * self.checks.rate)
        end = int(self.lost[index][-1, 1]) if index in self.lost else len(self.is_hole)
        return Clue(channel, first, end, share)

    def blind_stretches(self, needed: list[int], spare: int) -> list[Stretch]:
        """Where more of the `needed` channels are lost than the model can `spare`."""
        steps = len(self.is_hole)
        long_runs = {}
        count = np.zeros(steps, np.int16)
        for index in self.lost.keys() & set(needed):
            runs = self.lost[index]
            long_runs[index] = runs[np.diff(runs)[:, 0] > _BRIDGED_SECONDS * self.checks.second]
            count += _mask_of(long_runs[index], steps)
        stretches = []
        for first, end in runs_of(count > spare).tolist():
            if self.is_hole[first:end].mean() > 0.5:
                stretches.append(Stretch("the log has no rows", first, end))
                continue
            absent = []
            for index, runs in sorted(long_runs.items()):
                if ((runs[:, 0] < end) & (runs[:, 1] > first)).any():
                    absent.append(index)
            stretches.append(Stretch(f"no sound values of {self._names(absent)}", first, end))
        return stretches

    def off_at_the_end(self) -> str | None:
        """The channels whose values are bad at the end, in a way that healthy logs' are not."""
        second = self.checks.second
        end = self.found[:, -round(_END_SECONDS * second) :]
        is_unusual = ~self.checks.limits["has_usual_trouble"][:, None]
        is_bad = (end > DEAD) & (is_unusual | np.isin(end, [SPIKING, OFFSET]))
        off = np.flatnonzero(is_bad.sum(axis=1) >= _BAD_END_SECONDS * second)
        return self._names(off.tolist()) or None
