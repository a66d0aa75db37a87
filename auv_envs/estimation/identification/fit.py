"""The filter-error method (R. Jategaonkar, Flight Vehicle System Identification, 2006).

The fit minimises, over the innovations e of a Kalman filter and their variances S,

    Σ trust × [ρ(e / √S) + ½ log S] / CORRELATION + ½ |θ|²

where θ are the parameters in prior standard deviations, and ρ(z) is ½ z² with logarithmic tails.
The trust is below 1 in pieces that move unlike the rest, so that a fault cannot bend the fit.
The filter's feedback keeps an unstable hull near its log, so the fit works where a free
simulation would drift away. Gauss-Newton steps for the vehicle, with the filter's gains held,
take turns with Fisher-scoring steps for the noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from auv_envs.errors import InputError
from auv_envs.estimation.identification.batch import Batch
from auv_envs.estimation.identification.kalman import OUTLIER, Gains, Noise
from auv_envs.estimation.identification.parameters import Parameter, Values, with_parameters
from auv_envs.estimation.identification.selection import trust_in_readings
from auv_envs.vehicle.description import unchecked_record

# No real vehicle follows the equations exactly, so its innovations are not independent.
CORRELATION = 10.0

# Standard deviations to start from: wide, so that the filter first follows the readings.
_FIRST_NOISE = {
    "depth_noise": 0.05,
    "tilt_noise": math.radians(0.2),
    "heading_noise": math.radians(0.5),
    "velocity_noise": 0.02,
    "rates_noise": math.radians(0.2),
    "depth": 0.02,
    "attitude": math.radians(0.1),
    "u": 0.05,
    "v": 0.02,
    "w": 0.02,
    "p": 0.05,
    "q": 0.05,
    "r": 0.05,
    "gust": 0.005,
    "throttle": 0.005,
}
_READING_NOISES = "depth tilt tilt heading velocity velocity velocity rates rates rates".split()
_PROCESS_NOISES = "depth attitude attitude attitude u v w p q r".split()
_NOISE_SPREAD = 3.0  # of the logarithm, before the logs
_LARGEST_NOISE_STEP = 1.0  # of the logarithm
_NOISE_RANGE = (-6.0, 3.0)  # of the logarithm, about its start

_NUDGE = 1e-5  # prior standard deviations
_NOISE_NUDGE = 0.02
_DAMPINGS = (0.0, 1.0, 10.0, 1e2, 1e3, 1e4, 1e5, 1e6)


@dataclass
class Fit:
    """The state of a fit, which its steps improve in place.

    Attributes:
        values: The vehicle's keys.
        log_noise: The logarithm of each standard deviation of the noise, less that of its start.
        covariance: Of the standardised parameters, after the last step for the vehicle.
    """

    values: Values
    log_noise: np.ndarray
    covariance: np.ndarray

    @staticmethod
    def starting_at(values: Values) -> "Fit":
        return Fit(values, np.zeros(len(_FIRST_NOISE)), np.empty((0, 0)))

    @property
    def deviations(self) -> dict[str, float]:
        """The standard deviations of the noise, by name."""
        return _deviations(self.log_noise)

    @property
    def noise(self) -> Noise:
        return _noise(self.log_noise)

    def improve_vehicle(self, batch: Batch, parameters: Sequence[Parameter]) -> None:
        """Make one Gauss-Newton step, damped as far as it takes to lower the cost."""
        point = np.array([each.standardised(each.value_in(self.values)) for each in parameters])
        least = np.array([each.standardised(each.least) for each in parameters])
        most = np.array([each.standardised(each.most) for each in parameters])
        point = point.clip(least, most)

        def record(at: np.ndarray) -> np.ndarray:
            return unchecked_record(with_parameters(self.values, parameters, at))

        def scores(at: np.ndarray) -> np.ndarray:
            return batch.refilter(record(at), gains).innovations[batch.is_new] / deviations

        def cost(z: np.ndarray, at: np.ndarray) -> float:
            return float(_robust_cost(z) @ trust + at @ at / 2)

        passed, gains = batch.filter(record(point), self.noise)
        deviations = _checked_deviations(gains, batch)
        trust = trust_in_readings(batch, passed, gains) / CORRELATION
        z = scores(point)
        root_weights = np.sqrt(_weights(z) * trust)
        jacobian = np.empty((len(point), len(z)))
        for i, unit in enumerate(np.eye(len(point))):
            nudge = _NUDGE if point[i] + _NUDGE < most[i] else -_NUDGE
            jacobian[i] = (scores(point + nudge * unit) - z) * root_weights / nudge
        information = jacobian @ jacobian.T + np.eye(len(point))
        gradient = jacobian @ (z * root_weights) + point
        if not np.isfinite(information).all():
            raise InputError(_DIVERGED)
        self.covariance = np.linalg.inv(information)

        before = cost(z, point)
        for damping in _DAMPINGS:
            damped = information + damping * np.eye(len(point))
            moved = point + _bounded_step(damped, gradient, least - point, most - point)
            with np.errstate(all="ignore"):
                after = cost(scores(moved), moved)
            if after < before:
                self.values = with_parameters(self.values, parameters, moved)
                return

    def improve_noise(self, batch: Batch) -> None:
        """Make one Fisher-scoring step, in which both e and S depend on the noise."""
        c = unchecked_record(self.values)

        def innovations_and_deviations(log_noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            passed, gains = batch.filter(c, _noise(log_noise))
            return passed.innovations[batch.is_new], _checked_deviations(gains, batch)

        passed, gains = batch.filter(c, self.noise)
        innovations = passed.innovations[batch.is_new]
        deviations = _checked_deviations(gains, batch)
        root_trust = np.sqrt(trust_in_readings(batch, passed, gains))
        z = innovations / deviations
        weights = _weights(z)
        of_z, of_log_deviation = np.empty((2, len(self.log_noise), len(z)))
        for i, unit in enumerate(np.eye(len(self.log_noise))):
            nudged, wider = innovations_and_deviations(self.log_noise + _NOISE_NUDGE * unit)
            of_z[i] = (nudged - innovations) / deviations * root_trust / _NOISE_NUDGE
            of_log_deviation[i] = np.log(wider / deviations) * root_trust / _NOISE_NUDGE

        prior = CORRELATION / _NOISE_SPREAD**2
        gradient = (of_z * weights * z + of_log_deviation * (1 - weights * z**2)) @ root_trust
        gradient += prior * self.log_noise
        information = (of_z * weights) @ of_z.T + 2 * of_log_deviation @ of_log_deviation.T
        information += prior * np.eye(len(gradient))
        least = np.maximum(_NOISE_RANGE[0] - self.log_noise, -_LARGEST_NOISE_STEP)
        most = np.minimum(_NOISE_RANGE[1] - self.log_noise, _LARGEST_NOISE_STEP)
        self.log_noise = self.log_noise + _bounded_step(information, gradient, least, most)


_DIVERGED = "the fit diverged; check the units, signs and mounting angles in the sensors file"


def _deviations(log_noise: np.ndarray) -> dict[str, float]:
    factors = np.exp(log_noise).tolist()
    return {name: first * factors[i] for i, (name, first) in enumerate(_FIRST_NOISE.items())}


def _noise(log_noise: np.ndarray) -> Noise:
    deviations = _deviations(log_noise)
    readings = np.array([deviations[f"{name}_noise"] for name in _READING_NOISES])
    process = np.array([deviations[name] for name in _PROCESS_NOISES])
    return Noise(readings, process, deviations["gust"], deviations["throttle"])


def _checked_deviations(gains: Gains, batch: Batch) -> np.ndarray:
    """√S for each reading."""
    variances = gains.variances[batch.is_new]
    if not (np.isfinite(variances).all() and variances.min() > 0):
        raise InputError(_DIVERGED)
    return np.sqrt(variances)


def _robust_cost(z: np.ndarray) -> np.ndarray:
    """ρ(z)."""
    size = np.abs(z)
    return np.minimum(size, OUTLIER) ** 2 / 2 + OUTLIER**2 * np.log(np.maximum(size / OUTLIER, 1))


def _weights(z: np.ndarray) -> np.ndarray:
    """ρ'(z) / z."""
    return OUTLIER**2 / np.maximum(z**2, OUTLIER**2)


def _bounded_step(
    information: np.ndarray, gradient: np.ndarray, least: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """The step s within the bounds that minimises ½ sᵀ information s + gradientᵀ s."""
    root = linalg.cholesky(information)
    target = -linalg.solve_triangular(root, gradient, trans="T")
    return np.asarray(optimize.lsq_linear(root, target, (least, most), method="bvls").x)
