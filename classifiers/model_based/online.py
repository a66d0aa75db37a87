"""Following an X-rudder log for the onset of a blade fault."""

from collections.abc import Callable

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.data.schema import Schema
from auv_envs.data.transforms.gaps import values_at
from auv_envs.data.transforms.resampling import resample
from auv_envs.data.transforms.residuals import LONGEST_BRIDGE_SECONDS
from auv_envs.diagnosis.online import Alarm
from auv_envs.diagnosis.verdicts import UNKNOWN, Finding, Verdict
from auv_envs.estimation import onset_bank
from auv_envs.estimation.momentum_regression import FAULTS, FIRST_FAULT, PER_BLADE
from auv_envs.estimation.signature_filter import NOISE_MEMORY, UNUSED, WINDOW, blank_evidence
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.description import RATE
from auv_envs.vehicle.faults import KINDS
from classifiers.model_based.posterior import LABELS, Explanations

# A fault that has shown is named once its label is this sure; the bar falls as time passes.
_WAITS, _SURE = (0.4, 0.5, 4.0, 15.0), (2.0, 0.998, 0.98, 0.7)
_REPORTED_SPREAD = (0.5, 0.1, 0.5)  # of what a reported blade's three parameters may still do
_CHECK_SECONDS, _BLIND_SECONDS = 5.0, 10.0
# The running filter needs time to learn the hull, so the start of a log is judged as a whole, at
# these seconds and with these bars. The filter itself names nothing before `_SETTLED` seconds.
_OPENING = {2.5: 0.999, 4: 0.999, 6: 0.995, 9: 0.99, 14: 0.99, 20: 0.98, 30: 0.95, 45: 0.9, 59: 0.8}
_SETTLED = 15.0
_HULL_SLACK = 1.5  # the hull is checked hundreds of times an hour, so it gets a wider berth


class OnlineBladeDiagnoser:
    """Each blade is reported once. From then on its fault is learned like a term of the hull."""

    def __init__(
        self,
        schema: Schema,
        model: Record,
        diagnose: Callable[[list[np.ndarray]], list[Verdict]],
        objection: Callable[..., str | None],
    ) -> None:
        self._schema, self._model = schema, model
        self._diagnose, self._objection = diagnose, objection
        self._due, self._opening = list(_OPENING), list[np.ndarray]()
        self._columns = schema.indices(COLUMNS)
        self._unused = [COLUMNS.index(name) for name in UNUSED]
        self._times, self._rows = np.empty(0), np.empty((0, len(COLUMNS)))
        self._assumed, self._reported = np.zeros(FAULTS), np.zeros(FAULTS // PER_BLADE, bool)
        self._evidence = blank_evidence(model)
        self._restart()
        self._checked, self._progress = 0.0, (0, 0.0)  # a count of blocks, and when it was reached
        self._objected = False

    def _restart(self) -> None:
        before, self._evidence = self._evidence, blank_evidence(self._model, with_biases=True)
        if self._reported.any():
            self._evidence.changes, self._evidence.changes_weight = before.changes, NOISE_MEMORY
            self._evidence.block.later, self._evidence.learned = self._assumed, FIRST_FAULT + FAULTS
            self._evidence.prior[FIRST_FAULT:] = np.outer(self._reported, _REPORTED_SPREAD).flat
            self._evidence.covariance = np.diag(self._evidence.prior**2)
        self._windows = np.zeros(onset_bank.WINDOWS, WINDOW)
        self._windows["start"] = np.inf
        self._odds = np.zeros((onset_bank.WINDOWS, len(self._reported), len(KINDS)))
        self._shown = self._latest = -np.inf  # when a fault first and last showed

    def _released(self, times: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose gaps can be bridged by now, or never will be. The others are kept."""
        if len(self._times) <= 1 and not np.isnan(rows).any():
            self._times, self._rows = times[-1:], rows[-1:]
            return times, rows
        done = self._evidence.block.time if self._evidence.block.seconds >= 0 else -1
        times, rows = np.r_[self._times, times], np.vstack([self._rows, rows])
        bridged, ready = rows.copy(), times[-1]
        for values in bridged.T:
            gaps = np.isnan(values)
            known = np.r_[-np.inf, times[~gaps], np.inf]
            ready = min(ready, max(known[-2], times[-1] - LONGEST_BRIDGE_SECONDS))
            if gaps.any() and not gaps.all():
                after = np.searchsorted(known, times[gaps])
                short = known[after] - known[after - 1] <= LONGEST_BRIDGE_SECONDS
                between = values_at(times[gaps], times[~gaps], values[~gaps], None)
                values[gaps] = np.where(short, between, np.nan)
        new = (times > done) & (times <= ready)
        kept = times >= ready - LONGEST_BRIDGE_SECONDS * np.isnan(rows).any()
        self._times, self._rows = times[kept], rows[kept]
        return times[new], bridged[new]

    def take(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        alarms = []
        while self._due and len(times):
            count = np.searchsorted(times, self._due[0] - 1e-3) + 1
            self._opening.append(np.c_[times[:count], rows[:count]])
            alarms += self._follow(times[:count], rows[:count])
            if count <= len(times) and self._due:
                alarms += self._judge_opening(_OPENING[self._due.pop(0)])
            times, rows = times[count:], rows[count:]
        return alarms + self._follow(times, rows) if len(times) else alarms

    def finish(self) -> list[Alarm]:
        return self._judge_opening(min(_OPENING.values())) if self._due else []

    def _judge_opening(self, sure: float) -> list[Alarm]:
        times, *log = np.vstack(self._opening).T
        if times[-1] < min(_OPENING) or times[-1] > 2 * max(_OPENING):  # too little, or a hole
            return []
        even = resample(np.array(log), times, self._schema.rate or RATE, self._schema.periods)
        (verdict,) = self._diagnose([even])
        if verdict.confidence < sure or any(fault.onset > _SETTLED for fault in verdict.faults):
            return []
        return [self._report(float(times[-1]), f, verdict.confidence) for f in verdict.faults]

    def _report(self, now: float, fault: Finding, chance: float) -> Alarm:
        lost, blade = 1 - fault.alpha, fault.blade - 1
        detached = lost * (fault.kind == "detachment")
        self._assumed.reshape(-1, PER_BLADE)[blade] = lost, fault.beta, detached
        self._reported[blade], self._due, self._opening = True, [], []
        self._restart()
        return Alarm(now, fault.onset, f"{fault.kind}-{fault.blade}", chance, fault)

    def _follow(self, times: np.ndarray, rows: np.ndarray) -> list[Alarm]:
        rows, alarms = np.array(rows[:, self._columns], np.float64, order="C"), []
        rows[:, self._unused] = 0
        times, rows = self._released(times, rows)
        while len(times):
            most = np.searchsorted(times, self._checked + _CHECK_SECONDS) + 1
            state = self._evidence, self._windows, self._model, self._reported, self._odds
            taken, shows = onset_bank.follow(*state, times[:most], rows[:most])
            now, times, rows = float(times[taken - 1]), times[taken:], rows[taken:]
            if shows:
                alarms += self._name(now)
            if now >= self._checked + _CHECK_SECONDS:
                alarms += self._check(now)
        return alarms

    def _check(self, now: float) -> list[Alarm]:
        """One alarm when the log stops being one that blade faults could be seen in."""
        self._checked = now
        if self._evidence.blocks != self._progress[0]:
            self._progress = self._evidence.blocks, now
        if now - self._progress[1] >= _BLIND_SECONDS:
            reason: str | None = "no whole rows that fit the vehicle's motion; check the sensors"
        elif now - self._latest < _CHECK_SECONDS:
            return []  # a fault that waits for its name distorts the hull
        else:
            reason = self._objection(self._evidence, self._windows[0], 0, _HULL_SLACK)
        is_new, self._objected = reason and not self._objected, self._objected or bool(reason)
        if reason is None and now - self._progress[1] < _CHECK_SECONDS:
            self._objected = False
        return [Alarm(now, now, UNKNOWN, reason=reason)] if is_new else []

    def _name(self, now: float) -> list[Alarm]:
        if now - self._latest > _CHECK_SECONDS:
            self._shown = now
        self._latest = now
        if now < _SETTLED:
            return []
        weights = np.exp(self._odds - self._odds.max())
        chances = weights.sum(axis=0) / weights.sum()
        blade, kind = np.unravel_index(chances.argmax(), chances.shape)
        if chances[blade, kind] < np.interp(now - self._shown, _WAITS, _SURE):
            return []
        window, label = (
            self._windows[weights[:, blade, kind].argmax()],
            f"{KINDS[kind]}-{blade + 1}",
        )
        explanations, onset = Explanations.of(window["products"]), float(window["start"])
        severities = explanations.severities(LABELS.index(label))
        if reason := self._objection(self._evidence, window, severities, _HULL_SLACK):
            if now - self._shown < _CHECK_SECONDS:
                return []
            is_new, self._objected = not self._objected, True
            return [Alarm(now, onset, UNKNOWN, reason=reason)] if is_new else []
        (fault,) = explanations.findings(LABELS.index(label), onset)
        return [self._report(now, fault, float(chances[blade, kind]))]
