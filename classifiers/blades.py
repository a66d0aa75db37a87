"""Diagnosing an X-rudder vehicle's blades by Bayesian inference on its moment balances."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.residuals import bridged_rows
from auv_envs.errors import InputError
from auv_envs.evaluation.diagnoser import Diagnoser
from auv_envs.evaluation.perceptron import softmax
from auv_envs.evaluation.tracking import Tracker
from auv_envs.evaluation.verdicts import Clue, Verdict
from auv_envs.evaluation.watches import Watch
from auv_envs.vehicle import balances
from auv_envs.vehicle.balances import AXES, BLOCK_SECONDS, FAULTS, SPREAD, UNCERTAIN, VEHICLE_TERMS
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.description import RATE
from auv_envs.vehicle.evidence import NOISE_MEMORY, UNUSED, WINDOW, blank_evidence, take_log
from auv_envs.vehicle.jit import Record
from classifiers.explanations import LABELS, Explanations, can_name, spelled

CONFIDENT = 0.8
LEAST_LOSS = 0.3
LEAST_SECONDS = 2.0
LATE_ONSET_ODDS = 1e-3  # of a fault that begins at one given moment, against one from the start
MAX_DRAG = 0.28  # share by which the drag seems wrong, as it does where thrust is lost
MAX_HULL_ERROR = 30.0  # sum of the squared errors of its terms, each in prior deviations
MAX_NOISE = 100.0  # times the training dives' variance
_MISFIT = "no blade fault explains this motion: check the vehicle file and the sensors"
_TRAINING_SAMPLE = 180
_ONSETS = 12  # tried at a time

_model_of = functools.cache(balances.make_model)


def misfit_of(explanations: Explanations, label: int, blocks: int) -> float:
    """The variance left over, above that of the noise, less what chance allows so few blocks."""
    count = AXES * max(blocks, 1)
    return explanations.unexplained(label) / count - 1 - 4 * (2 / count) ** 0.5


@dataclass(frozen=True, eq=False)
class _Analysis:
    evidence: Record
    window: Record
    onset: float
    explanations: Explanations
    log_odds: np.ndarray

    @property
    def label(self) -> int:
        return int(self.log_odds.argmax())

    @property
    def misfit(self) -> float:
        return misfit_of(self.explanations, self.label, self.window.blocks)


def _weigh(
    model: Record, rows: np.ndarray, dt: float, starts: Any, noise: Any = None, assumed: Any = 0
) -> tuple[Record, Record]:
    evidence, windows = blank_evidence(model), np.zeros(len(starts), WINDOW).view(np.recarray)
    windows.start = starts
    evidence.block.later, evidence.block.later_time = assumed, starts[0] or -1
    if noise is not None:
        evidence.changes, evidence.changes_weight = noise, NOISE_MEMORY
    take_log(evidence, np.asarray(windows), model, rows, dt)
    return evidence, windows


def _find_onset(model: Record, rows: np.ndarray, dt: float) -> tuple[Record, float, Explanations]:
    """Search ever more finely for the moment from which a fault explains the log best."""
    low, high, noise = 0.0, max(len(rows) * dt - LEAST_SECONDS, 0), None
    while True:
        starts, step = np.linspace(low, high, _ONSETS, retstep=True)
        evidence, windows = _weigh(model, rows, dt, starts, noise)
        # A broad prior on all blades at once ranks the onsets without favouring any fault.
        scale = np.resize([0.5, 0.1, 0.1], FAULTS)
        information = np.eye(FAULTS) + windows.products[:, :FAULTS, :FAULTS] * np.outer(
            scale, scale
        )
        slopes = windows.products[:, :FAULTS, FAULTS:] * scale[:, None]
        fits = (slopes * np.linalg.solve(information, slopes)).sum(axis=(1, 2))
        odds = (fits - np.linalg.slogdet(information)[1]) / 2 + np.log(LATE_ONSET_ODDS) * (
            starts > 0
        )
        best = int(odds.argmax())
        if step <= BLOCK_SECONDS or odds[best] < 0 or starts[best] == 0:
            best *= bool(odds[best] >= 0)
            return evidence, float(starts[best]), Explanations.of(windows[best].products)
        low, high, noise = (
            starts[max(best - 1, 0)],
            starts[min(best + 1, _ONSETS - 1)],
            evidence.changes,
        )


def analyse(model: Record, rows: np.ndarray, dt: float) -> _Analysis:
    evidence, onset, explanations = _find_onset(model, rows, dt)
    # A fault scales with the blade's true lift, which is not linear. So the log is weighed again
    # with the best faults so far built in, which also keeps them out of the noise estimate.
    for _ in range(2):
        assumed = explanations.severities(int(explanations.log_odds.argmax()))
        evidence, (window,) = _weigh(model, rows, dt, [onset], evidence.changes, assumed)
        explanations = Explanations.of(window.products, assumed)
    log_odds = explanations.log_odds.copy()
    log_odds[1:] += np.log(LATE_ONSET_ODDS) * (onset > 0)
    return _Analysis(evidence, window, onset, explanations, log_odds)


@dataclass(kw_only=True, eq=False)
class BladeDiagnoser(Diagnoser):
    """The physics does the work. Training sets the sensors' noise and the misfit that is usual.

    A verdict's label can go beyond the training classes, as in `jam-3` or `loss-1+offset-2`.
    """

    def _needed_channels(self) -> list[int]:
        assert self.schema is not None
        return self.schema.indices(name for name in COLUMNS if name not in UNUSED)

    @property
    def model_(self) -> Record:
        assert self.schema is not None
        model = np.array([_model_of(self.schema.vehicle)]).view(np.recarray)[0]
        model.noise = self.arrays_.get("noise", model.noise)
        return model

    def _analyses(self, X: Collection) -> list[_Analysis]:
        assert self.schema is not None
        model, dt = self.model_, 1 / (self.schema.rate or RATE)
        return [analyse(model, bridged_rows(log, self.schema, UNUSED), dt) for log in X]

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        if not (self.schema and self.schema.is_xrudder_log and can_name(self.classes_)):
            raise InputError("this needs X-rudder logs labelled normal, loss-1, offset-1 and so on")
        chosen = np.random.default_rng(self.random_state).permutation(len(X))[:_TRAINING_SAMPLE]
        analyses = self._analyses([X[index] for index in chosen])
        noise = np.median([analysis.evidence.changes[1] for analysis in analyses], axis=0)
        self.arrays_["noise"] = np.maximum(noise, self.model_.noise)
        usual = np.quantile([analysis.misfit for analysis in analyses], 0.9)
        self.arrays_["max_misfit"] = np.array([0.5 + 2 * max(usual, 0)])

    def _probabilities(self, X: Collection) -> np.ndarray:
        own = [LABELS.index(spelled(label)) for label in self.classes_]
        return softmax(np.array([analysis.log_odds[own] for analysis in self._analyses(X)]))

    def _verdicts(self, X: Collection) -> list[Verdict]:
        return [self._verdict(self._analyses([log])[0], log.shape[1]) for log in X]

    def _verdict(self, analysis: _Analysis, steps: int) -> Verdict:
        assert self.schema is not None
        (chances,), label = softmax(analysis.log_odds[None]), analysis.label
        own = {LABELS.index(spelled(name)): name for name in self.classes_.tolist()}
        listed = dict.fromkeys([*own, *np.flatnonzero(chances > 1e-4).tolist()])
        shown = {own.get(index, LABELS[index]): float(chances[index]) for index in listed}
        total = sum(shown.values())
        probabilities = {name: p / total for name, p in shown.items()}
        untested = analysis.explanations.untested_blades(label, LEAST_LOSS)
        doubt = f"blade {' and '.join(map(str, untested))} did not move enough to rule out a loss"
        reason = self._unexplained(analysis)
        if reason is None and chances[label] < CONFIDENT:
            reason = f"the motion cannot tell {LABELS[label]} from {LABELS[chances.argsort()[-2]]}"
        if reason is None and label == 0 and untested:
            reason = f"no fault shows, but {doubt}"
        if reason:
            return Verdict.of(probabilities, reason)
        faults = analysis.explanations.findings(label, analysis.onset)
        channels = ["p", "q", "r", *(f"delta{fault.blade}" for fault in faults)] * bool(faults)
        first = round(analysis.onset * (self.schema.rate or RATE))
        evidence = tuple(Clue(name, first, steps, 1 / len(channels)) for name in channels)
        return Verdict.of(
            probabilities, faults=faults, evidence=evidence, notes=(doubt,) * bool(untested)
        )

    def _unexplained(self, analysis: _Analysis) -> str | None:
        if analysis.evidence.blocks * BLOCK_SECONDS < LEAST_SECONDS:
            return f"under {LEAST_SECONDS:g} s of the log is whole and fits the vehicle's motion"
        if reason := self._other_vehicle(analysis.evidence, analysis.window):
            return reason
        return _MISFIT if analysis.misfit > self.arrays_["max_misfit"][0] else None

    def _other_vehicle(
        self, evidence: Record, window: Record, faults: Any = 0, slack: float = 1.0
    ) -> str | None:
        """`faults` are severities that the window's balances do not yet include."""
        errors = window["estimates"][:VEHICLE_TERMS] @ np.r_[-np.zeros(FAULTS) - faults, 1]
        if abs(drag := errors[UNCERTAIN.index("Xuu")]) > MAX_DRAG:
            side = "low" if drag > 0 else "high"
            return f"no blade fault explains this: the speed is too {side} for the thrust"
        spreads = np.abs(errors) / SPREAD[:VEHICLE_TERMS] / slack
        if spreads @ spreads > MAX_HULL_ERROR:
            term = UNCERTAIN[spreads.argmax()]
            return (
                f"no blade fault explains this: the hull is not the run's, least of all in {term}"
            )
        return _MISFIT if (evidence.changes > MAX_NOISE * self.arrays_["noise"]).any() else None

    def watch(self) -> Watch:
        from classifiers.blade_watch import BladeWatch

        assert self.schema is not None
        return BladeWatch(self.schema, self.model_, self._other_vehicle)
