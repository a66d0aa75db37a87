"""Diagnosing an X-rudder vehicle's blades by Bayesian inference on its moment balances."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.compiled.threads import parallel_range
from auv_envs.data.cases import Collection
from auv_envs.data.transforms.residuals import bridged_rows
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.online import OnlineDiagnoser
from auv_envs.diagnosis.verdicts import Clue, Verdict
from auv_envs.errors import InputError
from auv_envs.estimation import momentum_regression
from auv_envs.estimation.momentum_regression import (
    BLOCK_SECONDS,
    FAULTS,
    SPREAD,
    UNCERTAIN,
    VEHICLE_TERMS,
)
from auv_envs.estimation.signature_filter import UNUSED
from auv_envs.training.perceptron import softmax
from auv_envs.training.tracker import Tracker
from auv_envs.vehicle.columns import COLUMNS
from auv_envs.vehicle.description import RATE
from classifiers.model_based.offline import LEAST_SECONDS, Analysis, analyse
from classifiers.model_based.posterior import LABELS, can_name, spelled

CONFIDENT = 0.8
LEAST_LOSS = 0.3
MAX_DRAG = 0.28  # share by which the drag seems wrong, as it does where thrust is lost
MAX_HULL_ERROR = 30.0  # sum of the squared errors of its terms, each in prior deviations
MAX_NOISE = 100.0  # times the training dives' variance
_MISFIT = "no blade fault explains this motion: check the vehicle file and the sensors"
_BIASED = "a sensor seems to have a steady error, which can hide a small offset"
_TRAINING_SAMPLE = 180

_model_of = functools.cache(momentum_regression.make_model)


@dataclass(kw_only=True, eq=False)
class BladeDiagnoser(Diagnoser):
    """The physics does the work. Training sets the sensors' noise and the misfit that is usual.

    A verdict's label can go beyond the training classes, as in `jam-3` or `loss-1+offset-2`.
    """

    def _needed_channels(self) -> list[int]:
        assert self.schema_ is not None
        return self.schema_.indices(name for name in COLUMNS if name not in UNUSED)

    @property
    def model_(self) -> Record:
        assert self.schema_ is not None
        model = np.array([_model_of(self.schema_.vehicle)]).view(np.recarray)[0]
        model.noise = self.arrays_.get("noise", model.noise)
        return model

    def _analyses(self, X: Collection) -> list[Analysis]:
        assert self.schema_ is not None
        model, dt = self.model_, 1 / (self.schema_.rate or RATE)
        return [analyse(model, bridged_rows(log, self.schema_, UNUSED), dt) for log in X]

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        if not (self.schema_ and self.schema_.is_xrudder_log and can_name(self.classes_)):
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
        verdicts: list[Any] = [None] * len(X)

        def judge(first: int, end: int) -> None:
            for at in range(first, end):
                verdicts[at] = self._verdict(self._analyses([X[at]])[0], X[at].shape[1])

        parallel_range(judge, len(X))
        return verdicts

    def _verdict(self, analysis: Analysis, steps: int) -> Verdict:
        assert self.schema_ is not None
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
        onset = float(analysis.window.start)
        faults = analysis.explanations.findings(label, onset)
        channels = ["p", "q", "r", *(f"delta{fault.blade}" for fault in faults)] * bool(faults)
        first = round(onset * (self.schema_.rate or RATE))
        evidence = tuple(Clue(name, first, steps, 1 / len(channels)) for name in channels)
        notes = (doubt,) * bool(untested) + (_BIASED,) * analysis.is_biased
        return Verdict.of(probabilities, faults=faults, evidence=evidence, notes=notes)

    def _unexplained(self, analysis: Analysis) -> str | None:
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

    def online(self) -> OnlineDiagnoser:
        from classifiers.model_based.online import OnlineBladeDiagnoser

        assert self.schema_ is not None
        return OnlineBladeDiagnoser(self.schema_, self.model_, self.diagnose, self._other_vehicle)
