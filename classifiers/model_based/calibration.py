"""What healthy logs teach the estimator: the sensors' errors, the noise, and the alarm limits."""

import math
from dataclasses import astuple, dataclass, replace

import numpy as np

from auv_envs.diagnosis.alarms import AlarmLimit
from auv_envs.estimation import parameters
from auv_envs.estimation.linearisation import Linearisation
from auv_envs.estimation.log_blocks import BALANCES
from auv_envs.estimation.log_physics import LogContents, LogPhysics
from auv_envs.estimation.noise_model import fit_noise
from auv_envs.estimation.parameters import INDEX, PARAMETERS, span
from auv_envs.estimation.stretch_regression import Prior, StretchRegression
from auv_envs.vehicle.description import Vehicle
from classifiers.model_based.analysis import LEAST_SECONDS, MISFIT_LIMIT
from classifiers.model_based.analyst import Analyst, Flow
from classifiers.model_based.judgement import Limits

_STRETCH_SECONDS = 100.0
_MOST_STRETCHES = 48  # more teach little, and cost time
_MERGED = 2
_ROUNDS = 3
_LEAST_NOISE = 0.3  # times what the vehicle file's sensors give, for logs without any noise
_SLOW_MARGIN = (1.0, 1.0, 1.3, 2.0, 2.0)  # fitting each stretch hides some of its slow noise
_LOOKS_PER_HOUR = 360.0  # that are as good as independent
# How far a vehicle's own mean may lie from its file, in default spreads: the hull, and the sensors.
_HULL_DOUBT = 0.5
_FITTED_HULL_DOUBT = 1.0
_SENSOR_DOUBT = 2.0
_FITTED_BUOYANCY_SPREAD = 0.004  # share of the buoyancy
_FITTED_THRUST_SPREAD = 0.06
_MISMOUNTED = parameters.vector_of(parameters.MISMOUNTED)
_WANDERING = (span(parameters.THRUST_KNOTS), span(parameters.HEADING_THRUST))
_OF_THE_DIVE = np.r_[span(parameters.FIRST_FLOW), span(parameters.CURRENT), *_WANDERING]
_OF_SENSORS = np.r_[span(parameters.AFFINE), span(parameters.DELAYS)]


@dataclass(frozen=True, eq=False)
class _Stretch:
    rows: np.ndarray
    group: int


def default_analyst(
    vehicle: Vehicle, contents: LogContents, is_identified: bool, false_alarms_per_hour: float
) -> Analyst:
    """The analyst that has only the vehicle file to go by."""
    flows = []
    for is_measured in (True, False) if contents.measures_flow else (False,):
        physics = LogPhysics(vehicle, contents, is_measured)
        spread = physics.default_spreads()
        if is_identified:
            spread[INDEX["buoyancy"]] = _FITTED_BUOYANCY_SPREAD
            spread[np.r_[_WANDERING]] = _FITTED_THRUST_SPREAD
            # Otherwise all the forces could shrink together, and the twin's errors with them.
            spread[INDEX["blade_lift"]] = 0
        wide = np.maximum(spread, _MISMOUNTED)
        prior = Prior(np.zeros(PARAMETERS), spread, wide, physics.default_noise())
        flows.append(Flow(physics, prior))
    # A healthy stretch gives odds above x with a probability of at most 1 / x.
    limit = max(math.log(_LOOKS_PER_HOUR / false_alarms_per_hour), 1.0)
    return Analyst(tuple(flows), not is_identified, Limits(limit, limit, MISFIT_LIMIT))


def calibrate(
    analyst: Analyst, logs: list[np.ndarray], groups: np.ndarray, false_alarms_per_hour: float
) -> tuple[Analyst, AlarmLimit | None]:
    """Learn from healthy (steps, `LOGGED`) logs. Give the blades' limit too, or None.

    Each half of the dives is judged by an analyst that learned from the other half, and the limits
    come from those judgements. There is no limit if no stretch could be judged.
    """
    rate = analyst.flows[0].physics.contents.rate
    stretches = _stretches(logs, groups, round(_STRETCH_SECONDS * rate))
    scores = []  # in the order of `Limits`
    seconds = 0.0
    for held_out, others in _halves(stretches):
        taught = _taught(analyst, others)
        for stretch in held_out:
            if judgement := taught.judge(stretch.rows):
                analysis = judgement.analysis
                scores.append(
                    (analysis.blade_log_odds, analysis.fault_log_odds, analysis.misfits.max())
                )
                seconds += len(stretch.rows) / rate
    if not scores:
        return analyst, None

    budget = false_alarms_per_hour / len(scores[0])
    fits = [
        AlarmLimit.fit([own], len(own) / seconds, budget, least)
        for own, least in zip(np.maximum(scores, 0).T, astuple(analyst.limits), strict=True)
    ]
    analyst = replace(_taught(analyst, stretches), limits=Limits(*(fit.limit for fit in fits)))
    return analyst, replace(fits[0], false_alarms_per_hour=false_alarms_per_hour)


def _stretches(logs: list[np.ndarray], groups: np.ndarray, length: int) -> list[_Stretch]:
    stretches = []
    for log, group in zip(logs, np.unique(groups, return_inverse=True)[1], strict=True):
        parts = np.array_split(log, max(round(len(log) / length), 1))
        stretches += [_Stretch(part, int(group)) for part in parts]
    chosen = np.linspace(0, len(stretches) - 1, min(len(stretches), _MOST_STRETCHES))
    return [stretches[index] for index in chosen.round().astype(int)]


def _halves(stretches: list[_Stretch]) -> list[tuple[list[_Stretch], list[_Stretch]]]:
    """Both ways of holding out half of the groups, or half of the time if there is only one."""
    groups = sorted({stretch.group for stretch in stretches})
    if len(groups) > 1:
        first = [stretch for stretch in stretches if stretch.group in groups[::2]]
        second = [stretch for stretch in stretches if stretch.group in groups[1::2]]
    else:
        first, second = stretches[: len(stretches) // 2], stretches[len(stretches) // 2 :]
    return [(first, second), (second, first)]


def _taught(analyst: Analyst, stretches: list[_Stretch]) -> Analyst:
    is_identified = not analyst.is_roll_known
    flows = [Flow(flow.physics, _learn(flow, stretches, is_identified)) for flow in analyst.flows]
    return replace(analyst, flows=tuple(flows))


def _learn(flow: Flow, stretches: list[_Stretch], is_identified: bool) -> Prior:
    """Fit the parameters' means and the noise in turn, by empirical Bayes.

    Each stretch gives a score d and an information C on the mean, with its own departures from
    that mean integrated out. The mean then moves by (Σ C + its prior precision)⁻¹ Σ d.
    """
    physics, default = flow.physics, flow.prior
    doubt = default.spread * (_FITTED_HULL_DOUBT if is_identified else _HULL_DOUBT)
    doubt[_OF_SENSORS] = default.wide_spread[_OF_SENSORS] * _SENSOR_DOUBT
    doubt[_OF_THE_DIVE] = 0
    learned = np.flatnonzero(doubt)
    seconds = _MERGED * physics.block_seconds
    prior = default
    fitted = [default.mean] * len(stretches)
    sizes = np.bincount([stretch.group for stretch in stretches])
    for _ in range(_ROUNDS):
        total = np.zeros((PARAMETERS + 1, PARAMETERS + 1))
        squared_scores, curvatures = np.zeros((2, PARAMETERS))
        residuals = [np.empty((0, BALANCES))]
        activities = [np.empty(0)]
        for index, stretch in enumerate(stretches):
            regression = _regression(physics, prior, stretch.rows, fitted[index])
            if regression is None:
                continue
            # The stretches of one dive share its hull, so together they count as one.
            information = regression.information()
            total += information / sizes[stretch.group]
            squared_scores += information[:-1, -1] ** 2
            curvatures += information.diagonal()[:-1]
            linear = regression.linear
            fitted[index] = regression.fit(np.zeros(linear.balances.shape))[0]
            left = linear.balances - linear.columns @ fitted[index]
            residuals.append(np.where(regression.is_used, left, np.nan))  # the first block is a gap
            activities.append(linear.activity)
        precision = np.diag(doubt[learned] ** -2)
        score = total[learned, -1] - precision @ prior.mean[learned]
        mean = prior.mean.copy()
        mean[learned] += np.linalg.solve(total[np.ix_(learned, learned)] + precision, score)
        noise = fit_noise(np.vstack(residuals), np.hstack(activities), seconds, default.noise)
        noise *= _SLOW_MARGIN
        noise = np.maximum(noise, _LEAST_NOISE * default.noise)
        spread = prior.spread.copy()
        for group in _WANDERING:  # at the likeliest spread, d² is C on average
            spread[group] *= np.sqrt(
                (squared_scores[group].sum() + 1) / (curvatures[group].sum() + 1)
            )
        prior = replace(prior, mean=mean, spread=spread, noise=noise)

    spread = _spreads(default.spread, stretches, fitted, prior.mean)
    wide = default.wide_spread.copy()
    spread[_OF_THE_DIVE] = prior.spread[_OF_THE_DIVE]
    wide[np.r_[_WANDERING]] = 2 * spread[np.r_[_WANDERING]]
    if is_identified:
        wide[learned] = np.maximum(2 * spread, _MISMOUNTED)[learned]
    else:  # ballast and water differ between campaigns, however alike the training dives were
        spread[INDEX["buoyancy"]] = default.spread[INDEX["buoyancy"]]
    return replace(prior, spread=spread, wide_spread=np.maximum(wide, spread))


def _regression(
    physics: LogPhysics, prior: Prior, rows: np.ndarray, guess: np.ndarray
) -> StretchRegression | None:
    if len(rows) * physics.dt < 2 * LEAST_SECONDS:
        return None
    linear = Linearisation(physics, rows, _MERGED, guess, np.zeros(PARAMETERS), 0)
    return StretchRegression(linear, prior, linear.variance_scale)


def _spreads(
    default: np.ndarray, stretches: list[_Stretch], fitted: list[np.ndarray], mean: np.ndarray
) -> np.ndarray:
    """How much the parameters differed between the dives, with the default counted as one more."""
    dives = len({stretch.group for stretch in stretches})
    if dives == 0:
        return default.copy()
    scatter = np.mean((np.array(fitted) - mean) ** 2, axis=0)
    spreads = np.sqrt((dives * scatter + default**2) / dives)
    return np.asarray(spreads)
