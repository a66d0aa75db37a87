"""The `fault-aware` baseline: the autopilot, reallocated from what the estimator finds.

It runs the signature filter on the observations, with two candidate onsets. Twice a second the
weaker candidate begins again, so one of them always begins close to any fault. The blades' alpha
and beta are their posterior means under the stronger one, in which at most one blade is faulty.
"""

import math

import numpy as np

from agents.reallocation import Reallocator
from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.envs.readings import (
    FIRST_BLADE,
    FIRST_READING,
    HARD_OBSERVATIONS,
    THROTTLE,
    physical,
    scaling_of,
)
from auv_envs.envs.scripted_policies import observation_rows
from auv_envs.estimation.balance_model import FAULTS, MODEL, OFFSET_ADDED, SHARE_LOST, make_model
from auv_envs.estimation.bayes_factors import BLADE, COMPONENTS, DIRECTION, MEAN, weigh_single
from auv_envs.estimation.reconstruction import advance_flow
from auv_envs.estimation.signature_filter import FILTER, ONSET, blank_filter, take_row
from auv_envs.vehicle.columns import COLUMNS, DELTA, U, V, W
from auv_envs.vehicle.description import BLADES, DT, Vehicle
from auv_envs.vehicle.dynamics import lag_share, servo_step, steady_speed

_CANDIDATES = 2
_LOG_PRIOR_ODDS = -10.0  # of each fault against none
_WEIGHING_STEPS = 10  # between two weighings of the candidates
# For the hard task, which shows commands alone: the middle of each range.
_SERVO_LAG = 0.15  # s
_SERVO_SPEED = 1.25  # times the nominal rate limit

_SETTINGS = np.dtype(
    [
        ("model", MODEL),
        ("sees_commands", "i8"),  # and a velocity over the ground, which is then left unused
        ("servo_share", "f8"),
        ("log_prior_odds", "f8"),
        ("weighing_steps", "i8"),
    ],
    align=True,
)
_TRACK = np.dtype(
    [
        ("filter", FILTER),
        ("onsets", ONSET, (_CANDIDATES,)),
        ("row", "f8", len(COLUMNS)),
        ("no_faults", "f8", FAULTS),
        ("log_odds", "f8", (_CANDIDATES, COMPONENTS)),
        ("positions", "f8", (_CANDIDATES, COMPONENTS)),
        ("strongest", "i8"),
    ],
    align=True,
)


@inlined
def _read_row(
    track: Record, settings: Record, observation: np.ndarray, scaling: Record, step: int
) -> None:
    """Set `track.row`. What the observation lacks comes from the nominal vehicle's physics."""
    row = track.row
    for column in range(len(COLUMNS)):
        is_modelled = settings.sees_commands and (U <= column <= W or column >= DELTA)
        if not is_modelled:
            row[column] = physical(observation, scaling, FIRST_READING + column)
    if not settings.sees_commands:
        return
    c = settings.model.vehicle
    throttle = physical(observation, scaling, THROTTLE)
    track.filter.block.throttle = throttle
    if step == 0:
        row[U] = steady_speed(c, throttle)
        row[V] = row[W] = 0.0
    for blade in range(BLADES):
        command = physical(observation, scaling, FIRST_BLADE + blade)
        row[DELTA + blade] = servo_step(c, row[DELTA + blade], command, settings.servo_share, DT)
    advance_flow(settings.model, row, track.no_faults, throttle, DT)


@inlined
def _weigh(track: Record, settings: Record, alpha: np.ndarray, beta: np.ndarray) -> None:
    best = -math.inf
    for k in range(_CANDIDATES):
        for i in range(COMPONENTS):
            log_factor, track.positions[k, i] = weigh_single(track.onsets[k].information, i)
            track.log_odds[k, i] = settings.log_prior_odds + log_factor
            if track.log_odds[k, i] > best:
                best = track.log_odds[k, i]
                track.strongest = k

    log_odds, positions = track.log_odds[track.strongest], track.positions[track.strongest]
    best = max(best, 0.0)
    total = math.exp(-best)  # for a sound tail
    for blade in range(BLADES):
        alpha[blade] = beta[blade] = 0.0
    for i in range(COMPONENTS):
        weight = math.exp(log_odds[i] - best)
        total += weight
        lost = MEAN[i, SHARE_LOST] + positions[i] * DIRECTION[i, SHARE_LOST]
        offset = MEAN[i, OFFSET_ADDED] + positions[i] * DIRECTION[i, OFFSET_ADDED]
        alpha[BLADE[i]] -= weight * min(max(lost, 0.0), 1.0)
        beta[BLADE[i]] += weight * offset
    for blade in range(BLADES):
        alpha[blade] = 1 + alpha[blade] / total
        beta[blade] /= total


@inlined
def _begin_again(onset: Record, state: Record, time: float) -> None:
    """Make it a fault that begins now. It keeps the estimate of the hull, its last column."""
    onset.start = time
    onset.blocks = 0
    for fault in range(FAULTS):
        for term in range(len(onset.estimates)):
            onset.estimates[term, fault] = 0.0
        for axis in range(len(onset.before)):
            onset.before[axis, fault] = state.regressors[axis, fault]
    for i in range(FAULTS + 1):
        for j in range(FAULTS + 1):
            onset.information[i, j] = 0.0


@kernel
def _estimate_many(
    tracks: np.ndarray,
    settings_array: np.ndarray,
    scalings: np.ndarray,
    step: int,
    observations: np.ndarray,
    alphas: np.ndarray,
    betas: np.ndarray,
) -> None:
    settings = settings_array[0]
    for i in range(len(tracks)):
        track = tracks[i]
        _read_row(track, settings, observations[i], scalings[0], step)
        take_row(track.filter, track.onsets, settings.model, track.row, step * DT)
        if step % settings.weighing_steps == 0:
            _weigh(track, settings, alphas[i], betas[i])
            _begin_again(track.onsets[1 - track.strongest], track.filter, step * DT)


class FaultAware(Reallocator):
    """Takes an array with a row for each episode, and needs `reset` when they begin.

    Args:
        vehicle: Holds the gains, and the nominal coefficients.
        observation_names: Those of the tracking task that it plays.
        heading_priority: As for `Reallocator`.
        make_up: As for `Reallocator`.
    """

    def __init__(
        self,
        vehicle: Vehicle,
        observation_names: tuple[str, ...],
        heading_priority: float,
        make_up: float,
    ) -> None:
        super().__init__(vehicle, heading_priority, make_up)
        sees_commands = observation_names == HARD_OBSERVATIONS
        self._own_scalings = np.array([scaling_of(observation_names, vehicle)])
        self._model = make_model(vehicle)
        if sees_commands:
            self._model.is_flow_measured = False
            self._model.vehicle.rate_limit *= _SERVO_SPEED
        self._settings = np.zeros(1, _SETTINGS)
        self._settings["model"] = self._model
        self._settings["sees_commands"] = sees_commands
        self._settings["servo_share"] = lag_share(vehicle.record.servo_lag + _SERVO_LAG, DT)
        self._settings["log_prior_odds"] = _LOG_PRIOR_ODDS
        self._settings["weighing_steps"] = _WEIGHING_STEPS
        self.reset()

    def reset(self) -> None:
        self._step = 0

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows = observation_rows(observations)
        if self._step == 0 or len(rows) != len(self._tracks):
            self._begin(len(rows))
        _estimate_many(
            self._tracks,
            self._settings,
            self._own_scalings,
            self._step,
            rows,
            self.alpha,
            self.beta,
        )
        self._step += 1
        return self.actions(rows, self.alpha, self.beta)

    def _begin(self, count: int) -> None:
        self._step = 0
        self._tracks: np.ndarray = np.zeros(count, _TRACK)
        self._tracks["filter"] = blank_filter(self._model)
        self.alpha = np.ones((count, BLADES))
        self.beta = np.zeros((count, BLADES))
