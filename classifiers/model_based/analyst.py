"""Judging stretches of one vehicle's logs, with all that is known of it so far."""

from dataclasses import dataclass, replace

import numpy as np

from auv_envs.estimation.log_physics import LogPhysics
from auv_envs.estimation.parameters import INDEX, vector_of
from auv_envs.estimation.stretch_regression import Prior
from auv_envs.vehicle.columns import LOGGED, P, U
from auv_envs.vehicle.labels import NORMAL
from classifiers.model_based.analysis import analyse
from classifiers.model_based.conventions import AXES_CONVENTIONS
from classifiers.model_based.explanations import RIVALS
from classifiers.model_based.findings import misfit_of
from classifiers.model_based.judgement import Judgement, Limits
from classifiers.model_based.posterior import (
    KNOWN_ROLL,
    ROUGH_ROLL,
)

_MOST_HELD_SHARE = 0.5  # of the velocity's rows that repeat the last, if it is to be the flow
_MOST_GAP_SECONDS = 1.5  # that a measured flow may lack, before a modelled one is tried
_MOST_FLOW_NOISE = 9.0  # times the healthy variance, likewise
_MOST_EXCESS = 3.0
_CONVENTION_SECONDS = 25.0  # of a log, on which other axes are tried
# How much a part that was named may still change.
_NAMED_BLADE_SPREADS = {"loss": 0.5, "offset": 0.15, "detached": 0.5}
_NAMED_SPREAD_SHARE = 0.5  # of any other change


@dataclass(frozen=True, eq=False)
class Flow:
    """One way to get the flow past the hull, measured or modelled, and the healthy prior for it."""

    physics: LogPhysics
    prior: Prior


@dataclass(frozen=True, eq=False)
class Guess:
    """The healthy parameters that were last found under a prior, from which to start again."""

    prior: Prior
    steady: np.ndarray


@dataclass(frozen=True, eq=False)
class Analyst:
    """Judges stretches of log.

    Args:
        flows: The measured flow, if the logs have one, and then the modelled flow.
        is_roll_known: False for a vehicle that was identified from its logs.
        limits: For its alarms.
        named: The parts that are already known to be faulty, and are not named again.
    """

    flows: tuple[Flow, ...]
    is_roll_known: bool
    limits: Limits
    named: frozenset[str] = frozenset()

    def judge(
        self, rows: np.ndarray, first_row: int = 0, guess: Guess | None = None
    ) -> Judgement | None:
        """Judge (steps, `LOGGED`) rows, or give None if too few of them are sound.

        A measured flow shows the most. Where anything casts doubt on its sensor, the stretch is
        judged again without trusting that sensor.

        Args:
            rows: The stretch.
            first_row: Where it begins in the log.
            guess: From a judgement of the rows just before.
        """
        modelled = self.flows[-1]
        if len(self.flows) == 1 or _is_held(rows[:, U:P]):
            return self._judge_with(modelled, rows, first_row, guess)
        first = self._judge_with(self.flows[0], rows, first_row, guess)
        if first is not None and not _doubts_flow(first):
            return first
        second = self._judge_with(modelled, rows, first_row, guess)
        if first is None or second is None:
            return first or second
        adds_nothing = (
            second.label == first.label
            and first.gap_seconds <= second.gap_seconds + _MOST_GAP_SECONDS
        )
        if first.misfit is None:
            return first if adds_nothing else second
        # A modelled flow shows less, so it only overrules a misfit if it leaves little over.
        fits_well = second.misfit is None and second.analysis.excess.max() < _MOST_EXCESS
        return second if fits_well else first

    def _judge_with(
        self, flow: Flow, rows: np.ndarray, first_row: int, guess: Guess | None
    ) -> Judgement | None:
        start = guess.steady if guess and guess.prior is flow.prior else None
        rolls = KNOWN_ROLL if self.is_roll_known else ROUGH_ROLL
        analysis = analyse(flow.physics, flow.prior, rows, rolls, self.named, start)
        if analysis is None:
            return None
        misfit = misfit_of(analysis, self.limits.misfit)
        return Judgement(analysis, first_row, misfit, self.limits, self.is_roll_known)

    def other_axes(self, rows: np.ndarray) -> str | None:
        """The reason to give if these rows are a healthy vehicle's in other axes or units."""
        flow = self.flows[0]
        rows = rows[: round(_CONVENTION_SECONDS / flow.physics.dt)]

        def is_healthy(values: np.ndarray) -> bool:
            analysis = analyse(flow.physics, flow.prior, values, KNOWN_ROLL, passes=1)
            if analysis is None or analysis.best.label != NORMAL:
                return False
            return misfit_of(analysis, self.limits.misfit) is None

        if is_healthy(rows):
            return None
        fitting = (why for why, factors in AXES_CONVENTIONS.items() if is_healthy(rows * factors))
        return next(fitting, None)

    def knowing(self, judgement: Judgement) -> "Analyst":
        """The analyst for the rest of a log in which that judgement named a part."""
        best = judgement.analysis.best
        flows = self.flows
        if best.explanation is not None and best.explanation.channels:
            flows = _without(flows, best.explanation.channels)
        else:
            spread = _NAMED_SPREAD_SHARE * np.abs(best.change)
            for finding in judgement.findings:
                if finding.blade is not None:
                    spread += _blade_spreads(finding.blade, self.is_roll_known)
            flows = tuple(_with_fault(flow, best.change, spread) for flow in flows)
        return replace(self, flows=flows, named=self.named | judgement.parts)


def _is_held(velocity: np.ndarray) -> bool:
    repeats = (velocity[1:] == velocity[:-1]).all(axis=1)
    return bool(repeats.sum() > _MOST_HELD_SHARE * len(repeats))


def _doubts_flow(judgement: Judgement) -> bool:
    analysis = judgement.analysis
    explanation = analysis.best.explanation
    if judgement.misfit is not None or analysis.noise_level.max() > _MOST_FLOW_NOISE:
        return True
    if explanation is not None and (judgement.label in RIVALS or "u" in explanation.channels):
        return True
    return judgement.gap_seconds > _MOST_GAP_SECONDS and not judgement.names_part


def _blade_spreads(blade: int, is_roll_known: bool) -> np.ndarray:
    spreads = {f"blade {blade} {name}": own for name, own in _NAMED_BLADE_SPREADS.items()}
    if not is_roll_known:
        spreads |= {f"{name} roll": own for name, own in spreads.items()}
    return vector_of(spreads)


def _with_fault(flow: Flow, change: np.ndarray, spread: np.ndarray) -> Flow:
    prior = flow.prior
    usual, wide = np.hypot([prior.spread, prior.wide_spread], spread)
    wide[INDEX["first u"]] *= 3  # the vehicle may still be slowing down
    return Flow(flow.physics, Prior(prior.mean + change, usual, wide, prior.noise))


def _without(flows: tuple[Flow, ...], channels: tuple[str, ...]) -> tuple[Flow, ...]:
    """The flows for a log in which those channels are no longer read."""
    old = flows[0].physics.contents
    pairs = zip(LOGGED, old.sensor_rates, strict=True)
    rates = tuple(0.0 if name in channels else rate for name, rate in pairs)
    contents = replace(old, sensor_rates=rates)
    kept = []
    for flow in flows:
        if contents.measures_flow or not flow.physics.is_flow_measured:
            physics = LogPhysics(flow.physics.vehicle, contents, flow.physics.is_flow_measured)
            noise = np.maximum(flow.prior.noise, physics.default_noise())
            kept.append(Flow(physics, replace(flow.prior, noise=noise)))
    return tuple(kept)
