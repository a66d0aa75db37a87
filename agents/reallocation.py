"""Sharing the autopilot's commands out anew, among blades of which some are known to be faulty.

The autopilot asks for angles d, meant for sound blades. With blade i at the effective angle
alpha_i delta_i + beta_i, the commands delta within the limits should minimise

    w_yaw (Σ sin(mounting_i) e_i)² + w_pitch (Σ cos(mounting_i) e_i)²,
    e_i = alpha_i delta_i + beta_i - (alpha_i + make_up (1 - alpha_i)) d_i.

Projected gradient descent from delta = d finds them, and spreads the change evenly over the blades,
which matters because the servos are slow. For the same reason it pays to make up only part of a
lost blade's share: larger commands meet the rate limit, and the vehicle begins to swing.
"""

from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from auv_envs.compiled.jit import kernel
from auv_envs.envs.readings import EASY_OBSERVATIONS, FIRST_READING, SCALES, scaling_of, squash
from auv_envs.envs.scripted_policies import observation_rows, steer_by_observation
from auv_envs.vehicle.columns import DEPTH, PITCH, YAW, Q, R
from auv_envs.vehicle.description import BLADES, Vehicle
from auv_envs.vehicle.dynamics import clip

_ITERATIONS = 8


@kernel
def _reallocate_many(
    vehicles: np.ndarray,
    scalings: np.ndarray,
    heading_priority: float,
    make_up: float,
    observations: np.ndarray,
    alphas: np.ndarray,
    betas: np.ndarray,
    actions: np.ndarray,
) -> None:
    c = vehicles[0]
    # The step that would remove all of the weightier moment's error at once on a sound tail.
    yaw_step = 2 / BLADES * min(heading_priority, 1.0)
    pitch_step = 2 / BLADES * min(1 / heading_priority, 1.0)
    for i in range(len(observations)):
        wanted = steer_by_observation(c, observations[i], scalings[0])
        alpha, beta, action = alphas[i], betas[i], actions[i]
        for blade in range(BLADES):
            action[blade] = clip(wanted[blade] / c.limit, 1.0)
        for _ in range(_ITERATIONS):
            yaw_error = pitch_error = 0.0
            for blade in range(BLADES):
                asked = (alpha[blade] + make_up * (1 - alpha[blade])) * wanted[blade]
                error = alpha[blade] * action[blade] + (beta[blade] - asked) / c.limit
                yaw_error += c.sin_mounting[blade] * error
                pitch_error += c.cos_mounting[blade] * error
            for blade in range(BLADES):
                change = yaw_step * c.sin_mounting[blade] * yaw_error
                change += pitch_step * c.cos_mounting[blade] * pitch_error
                action[blade] = clip(action[blade] - alpha[blade] * change, 1.0)


class Reallocator:
    """The autopilot of `vehicle`, for blades whose faults it is given.

    Args:
        vehicle: Holds the gains and the tail's geometry.
        heading_priority: w_yaw / w_pitch, which decides what gives way when blades saturate.
        make_up: The share of a blade's lost effect that the others are asked for.
    """

    def __init__(self, vehicle: Vehicle, heading_priority: float, make_up: float) -> None:
        self._vehicles = np.array([vehicle.record])
        self._scalings = np.array([scaling_of(EASY_OBSERVATIONS, vehicle)])
        self._tuning = float(heading_priority), float(make_up)

    def actions(self, observations: np.ndarray, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """Each argument has a row for every environment."""
        rows = observation_rows(observations)
        actions = np.empty((len(rows), BLADES), np.float32)
        _reallocate_many(self._vehicles, self._scalings, *self._tuning, rows, alpha, beta, actions)
        return actions


class WithTruth(VectorWrapper):
    """Makes each observation a pair of itself and the info. Only an oracle may play under it."""

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(**arguments)
        return (observations, info), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        return (observations, info), rewards, terminated, truncated, info


class TrackingOracle(Reallocator):
    """Is told each blade's fault as it grows, and the true value of a faulty sensor's channel."""

    def __call__(self, told: tuple[np.ndarray, dict[str, Any]]) -> np.ndarray:
        observations, info = told
        if "faulty_channels" in info:
            observations = _with_sound_readings(observations, info)
        return self.actions(observations, info["alpha"], info["beta"])


def _with_sound_readings(observations: np.ndarray, info: dict[str, Any]) -> np.ndarray:
    observations = observations.copy()
    is_faulty = info["faulty_channels"] > 0
    for channel, loop in ((DEPTH, "depth"), (YAW, "heading")):
        rows = is_faulty[:, channel]
        error = f"{loop}_error"
        observations[rows, EASY_OBSERVATIONS.index(error)] = squash(
            info[error][rows], SCALES[error]
        )
        # The integral has summed up false errors.
        observations[rows, EASY_OBSERVATIONS.index(f"{loop}_integral")] = 0
    for channel in (PITCH, Q, R):
        rows = is_faulty[:, channel]
        truth = info["state"][rows, 2 + channel]  # the state begins with north and east
        scale = SCALES[EASY_OBSERVATIONS[FIRST_READING + channel]]
        observations[rows, FIRST_READING + channel] = squash(truth, scale)
    return observations


def probing_oracle(told: tuple[np.ndarray, dict[str, Any]]) -> np.ndarray:
    """Is told the fault, and declares it at once."""
    return told[1]["answer"].astype(int)
