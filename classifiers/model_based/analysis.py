"""Weighing one stretch of log: what changed, when, and whether that explains the motion.

The balances are not linear in a large fault. So the stretch is linearised again about the best
explanation so far, until the label stays the same.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from auv_envs.estimation import parameters
from auv_envs.estimation.balance_model import SURGING
from auv_envs.estimation.linearisation import Linearisation
from auv_envs.estimation.log_blocks import BALANCES
from auv_envs.estimation.log_physics import LogPhysics
from auv_envs.estimation.noise_model import WHITE, variance_of_changes
from auv_envs.estimation.parameters import BLADE_NUMBERS, DEGREE, INDEX, PARAMETERS
from auv_envs.estimation.reconstruction import SOUND
from auv_envs.estimation.stretch_regression import Prior, StretchRegression
from auv_envs.vehicle.labels import NORMAL
from classifiers.model_based.explanations import RIVALS
from classifiers.model_based.posterior import (
    CAN_CHANGE,
    IS_ONE_BLADE,
    LATE_ONSET_ODDS,
    Candidate,
    Case,
    Posterior,
)

LEAST_SECONDS = 2.0
MISFIT_LIMIT = 6.0  # standard deviations

_WIDE_ODDS = 0.1  # of the prior's wide spread, against its usual one
_USUAL_BLOCKS = 180  # a longer stretch gets longer blocks, which cost less
_LEAST_BLOCKS = 6
_MOST_MERGED = 4
_MOST_PASSES = 3
_ATTITUDE_CHANGES = slice(BALANCES - 3, BALANCES)
_OUTLIER = 12.0  # standard deviations of one block from both of its neighbours
_LARGEST_CHANGE = 12.0  # times the median square; more is a fault's onset, not noise
_FIT_SECONDS = (1.5, 6.0, 24.0)  # over which residuals are summed
_USUAL_EXCESS = 1.3  # of the variance of those sums, which is put down to chance
# A fault's effect is only known so well, so shares of it may be left unexplained: of its effect on
# the same balance, and of its largest on any.
_OWN_TOLERANCE = 0.2
_SHARED_TOLERANCE = 0.04

# The parameters whose onsets are searched for, in groups, each with a typical size.
_SEARCHED = [
    {f"blade {blade} loss": 0.5 for blade in BLADE_NUMBERS},
    {f"blade {blade} offset": 6 * DEGREE for blade in BLADE_NUMBERS},
    {
        **{"Xprop": 0.4, "buoyancy": 0.02, "velocity scale": 0.3, "depth drift": 0.08},
        **dict.fromkeys(parameters.OUTSIDE_MOMENTS, 8 * DEGREE),
        **dict.fromkeys(("roll drift", "pitch drift", "yaw drift"), DEGREE),
        **dict.fromkeys(("u bias", "v bias", "w bias"), 0.2),
        **dict.fromkeys(("p scale", "q scale", "r scale", "depth scale"), 0.5),
    },
]
_SEARCHED_INDICES = np.array([INDEX[name] for group in _SEARCHED for name in group])
_SEARCHED_SIZES = np.array([size for group in _SEARCHED for size in group.values()])
_GROUP_STARTS = np.cumsum([0] + [len(group) for group in _SEARCHED[:-1]])
_ONSET_MARGIN = 0.5  # share of the best log odds that another group's onset needs to be tried


@dataclass(frozen=True, eq=False)
class Analysis:
    """What one stretch shows.

    Args:
        prior: The healthy vehicle that it was compared with.
        from_start: The information on changes that hold throughout.
        log_odds: Of each of `LABELS`, against `normal`.
        best: The most probable explanation.
        steady: The healthy parameters, given that explanation.
        noise_level: For each balance, its noise's variance over the prior's.
        misfits: For each balance, its worst residual in standard deviations, less what the
            fault's own uncertainty allows.
        excess: For each balance, the variance of its residuals over seconds, against the noise's.
    """

    prior: Prior
    from_start: np.ndarray
    log_odds: np.ndarray
    best: Candidate
    steady: np.ndarray
    noise_level: np.ndarray
    misfits: np.ndarray
    excess: np.ndarray

    @property
    def linear(self) -> Linearisation:
        return self.best.case.regression.linear

    @property
    def onset_row(self) -> int:
        """Counted from the stretch's first row."""
        if self.best.case.onset == 0:
            return 0
        return self.linear.first_row + self.best.case.onset * self.linear.block_rows

    @cached_property
    def chances(self) -> np.ndarray:
        """The probability of each of `LABELS`."""
        weights = np.exp(self.log_odds - self.log_odds.max())
        return np.asarray(weights / weights.sum())

    @property
    def fault_log_odds(self) -> float:
        """The log odds that something is wrong."""
        return float(np.logaddexp.reduce(self.log_odds[1:]))

    @property
    def blade_log_odds(self) -> float:
        """The log odds of a fault of one blade, against none at all."""
        return float(np.logaddexp.reduce(self.log_odds[IS_ONE_BLADE]))


@dataclass(frozen=True, eq=False)
class _Point:
    """What one pass hands to the next: where to linearise, and how far the residuals were off."""

    steady: np.ndarray
    label: str = NORMAL
    change: np.ndarray = field(default_factory=lambda: np.zeros(PARAMETERS))
    onset: int = 0
    excess: np.ndarray = field(default_factory=lambda: np.ones(BALANCES))


def analyse(
    physics: LogPhysics,
    prior: Prior,
    rows: np.ndarray,
    rolls: dict[float, float],
    ruled_out: Collection[str] = (),
    guess: np.ndarray | None = None,
    passes: int = _MOST_PASSES,
) -> Analysis | None:
    """Weigh (steps, `LOGGED`) rows, or give None if too few of them are sound.

    Args:
        physics: The vehicle and what its log holds.
        prior: The healthy vehicle.
        rows: The stretch.
        rolls: As for `Posterior`.
        ruled_out: As for `Posterior`.
        guess: The steady parameters to start from, if better ones than the prior's are known.
        passes: The most times that the stretch is linearised.
    """
    blocks = len(rows) // physics.block_rows
    if blocks * physics.block_seconds < LEAST_SECONDS or blocks < _LEAST_BLOCKS:
        return None
    merged = min(-(-blocks // _USUAL_BLOCKS), _MOST_MERGED)
    if not physics.is_flow_measured:  # slow sensors make the shortest blocks tell nothing new
        merged = max(merged, 2)
    point = _Point(prior.mean if guess is None else guess)
    for _ in range(passes):
        linear = Linearisation(physics, rows, merged, point.steady, point.change, point.onset)
        if np.sum(linear.conditions == SOUND) * linear.seconds < LEAST_SECONDS:
            return None
        analysis = _weigh(linear, prior, point, Posterior(rolls, ruled_out))
        best = analysis.best
        is_settled = best.label == point.label and abs(best.case.onset - point.onset) <= 1
        if is_settled and (point.change.any() or analysis.misfits.max() < MISFIT_LIMIT):
            break
        point = _Point(analysis.steady, best.label, best.change, best.case.onset, analysis.excess)
    return analysis


def _weigh(linear: Linearisation, prior: Prior, point: _Point, posterior: Posterior) -> Analysis:
    """One pass. Residuals that outlasted the noise in the last make every explanation less sure."""
    effect = linear.effect(point.change, point.onset)
    misses = linear.balances - linear.columns @ point.steady - effect
    noise_level, is_outlier = _noise_level(misses, prior.noise, linear)
    excess = point.excess
    noise = prior.noise * (noise_level * excess)[:, None]
    variance_scale = np.where(is_outlier, np.nan, linear.variance_scale)
    if point.onset > 0:  # the fault began at an unknown moment in one of these blocks
        around = slice(point.onset - 1, point.onset + 1)
        variance_scale[around] += effect[point.onset] ** 2 / 4 * linear.seconds / noise[:, WHITE]

    usual = StretchRegression(linear, replace(prior, noise=noise), variance_scale)
    wide = usual.with_spread(prior.wide_spread)
    cases = [
        Case(regression, 0, regression.information(), regression.log_likelihood + math.log(odds))
        for regression, odds in ((usual, 1.0), (wide, _WIDE_ODDS))
    ]
    likelier = max(cases, key=posterior.add)
    for onset in _late_onsets(likelier.regression, point.onset):
        information = likelier.regression.information(onset, CAN_CHANGE)
        posterior.add(replace(likelier, onset=onset, information=information))
    log_odds, best = posterior.conclude()

    steady, residuals, signal = best.case.regression.fit(
        linear.effect(best.change, best.case.onset)
    )
    spans = [max(round(seconds / linear.seconds), 2) for seconds in _FIT_SECONDS]
    left = [_sums(residuals, span) * np.sqrt(excess) for span in spans]
    worst = np.max([np.abs(sums).max(axis=0) for sums in left], axis=0)
    strength = np.abs(_sums(signal, spans[-1])).max(axis=0) * np.sqrt(excess)
    if best.label in RIVALS:  # which claim to know the cause exactly, or nothing of it
        strength[:] = 0
    misfits = worst - _OWN_TOLERANCE * strength - _SHARED_TOLERANCE * strength.max()
    excess = np.maximum(np.mean(left[1] ** 2, axis=0) / _USUAL_EXCESS, 1.0)
    # Where the attitude and the gyros disagree, the moments that rest on them are as doubtful.
    disagreement = (excess * noise_level)[_ATTITUDE_CHANGES] / noise_level[:SURGING]
    excess[:SURGING] = np.maximum(excess[:SURGING], disagreement)
    from_start = likelier.information
    return Analysis(prior, from_start, log_odds, best, steady, noise_level, misfits, excess)


def _sums(values: np.ndarray, span: int) -> np.ndarray:
    """Sums over each `span` blocks, scaled so that standard normal values give standard normals."""
    span = min(span, len(values))
    totals = np.vstack([np.zeros(values.shape[1]), np.cumsum(values, axis=0)])
    return np.asarray((totals[span:] - totals[:-span]) / np.sqrt(span))


def _noise_level(
    misses: np.ndarray, noise: np.ndarray, linear: Linearisation
) -> tuple[np.ndarray, np.ndarray]:
    """This stretch's noise over the table's, at least 1, and which single blocks are far off.

    Both come from block-to-block changes, in which a lasting fault cancels.
    """
    expected = variance_of_changes(
        noise, linear.variance_scale[1:], linear.activity[1:], linear.seconds
    )
    changes = np.diff(misses, axis=0) / np.sqrt(expected)
    squares = np.sort(changes**2, axis=0)  # NaN comes last
    counts = np.sum(~np.isnan(squares), axis=0)
    medians = np.nan_to_num(squares[counts // 2, np.arange(BALANCES)])
    capped = np.minimum(squares, _LARGEST_CHANGE * np.maximum(medians, 0.5))
    level = np.maximum(np.nansum(capped, axis=0) / np.maximum(counts, 1), 1.0)

    is_outlier = np.zeros(misses.shape, bool)
    there_and_back = -changes[:-1] * changes[1:]
    is_outlier[1:-1] = there_and_back > _OUTLIER**2 / 2 * level
    return level, is_outlier


def _late_onsets(regression: StretchRegression, assumed: int) -> list[int]:
    """For each group of parameters, the block at which a change of one of them fits best."""
    scores, information = regression.scan(_SEARCHED_INDICES)
    curvature = 1 + information * _SEARCHED_SIZES**2
    log_odds = ((scores * _SEARCHED_SIZES) ** 2 / curvature - np.log(curvature)) / 2
    log_odds[1:] += np.log(LATE_ONSET_ODDS)
    by_group = np.maximum.reduceat(log_odds, _GROUP_STARTS, axis=1)
    best = by_group.max(axis=0)
    is_worth_trying = best > max(_ONSET_MARGIN * best.max(), -2.0)
    onsets = {assumed, *by_group.argmax(axis=0)[is_worth_trying].tolist()}
    return sorted(onsets - {0})
