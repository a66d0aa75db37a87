"""A stretch of log as a linear regression on all parameters, about some values of them.

A force parameter's column is ∂F/∂θ. An error e of the readings changes the balances by

    D e = momentum × de/dt - jacobian × e

A modelled flow is itself wrong by some δ wherever the parameters are. Its force balances are zero
by construction, so for a column g the first line below gives δ, which then acts as any error does:

    g_force + D_force δ = 0,    column = g + D δ,    velocity sensor less flow = -δ
"""

import numpy as np

from auv_envs.compiled.jit import kernel
from auv_envs.estimation import parameters
from auv_envs.estimation.balance_model import (
    AXES,
    FAULTS,
    OFFSET_ADDED,
    PER_BLADE,
    ROLLING,
    SURGING,
)
from auv_envs.estimation.log_blocks import BALANCES, POSE, READER, regress_blocks
from auv_envs.estimation.log_physics import LogPhysics, Records
from auv_envs.estimation.momentum_regression import REGRESSORS
from auv_envs.estimation.parameters import AFFINE, CURRENT, INDEX, PARAMETERS, SCALES, span
from auv_envs.estimation.reconstruction import READINGS, SOUND
from auv_envs.estimation.sensor_errors import AFFINE_ERRORS, SENSOR_CHANNELS
from auv_envs.vehicle.columns import DELTA, PITCH, ROLL, RPM, YAW, P, U
from auv_envs.vehicle.dynamics import horizontal_to_body

FORCES = slice(SURGING, AXES)
_FLOW = slice(U, P)
_SENSOR_PARAMETERS = slice(span(AFFINE).start, span(CURRENT).stop)
_IS_SCALE = np.isin(AFFINE, SCALES)
# A reading near zero is mostly noise, which the balance shares. A wrong scale would seem to explain
# that noise, so it is only looked for where the reading, or its change, is this many deviations.
_LEAST_SCALED = 3.5
_CROSSED_BLADES, _CROSSED_SERVOS = np.transpose(parameters.CROSSINGS) - 1

_BLOCK_RECORD = np.dtype(
    [
        ("condition", "i8"),
        ("balances", "f8", BALANCES),
        ("readings", "f8", READINGS),
        ("servos", "f8", RPM - DELTA),
        ("regressors", "f8", (AXES, REGRESSORS)),
        ("jacobian", "f8", (BALANCES, READINGS)),
    ],
    align=True,
)


class Linearisation:
    """The balances y of a stretch, such that y ≈ columns × (the true parameters) + noise.

    Args:
        physics: The vehicle and what its log holds.
        rows: (steps, `LOGGED`) values.
        merged: How many of the kernel's blocks make one block here.
        steady: The parameter values about which to linearise.
        change: What is added to them from block `onset` on.
        onset: See `change`.

    Attributes:
        first_row: Where the first block begins, such that the last one ends with the rows.
        seconds: The length of a block.
        conditions: Of each block, such as `SOUND`.
        balances: y, as (blocks, balances), with NaN where it is missing.
        columns: (blocks, balances, parameters), for parameters that hold throughout.
        variance_scale: Of the white noise, against straight flight.
        activity: Of the blades in each block, as the noise model takes it.
    """

    def __init__(
        self,
        physics: LogPhysics,
        rows: np.ndarray,
        merged: int,
        steady: np.ndarray,
        change: np.ndarray,
        onset: int,
    ) -> None:
        self.physics = physics
        self.block_rows = merged * physics.block_rows
        self.seconds = merged * physics.block_seconds
        self.rows = len(rows)
        count, self.first_row = divmod(len(rows), self.block_rows)
        before = physics.records(steady)
        after = physics.records(steady + change) if change.any() else before
        blocks = np.zeros(count, _BLOCK_RECORD)
        reader = np.zeros(1, READER)
        for records, first, end in ((before, 0, onset), (after, onset, count)):
            self._read(reader, records, rows, merged, first, blocks[first:end])

        self.conditions = blocks["condition"]
        self._jacobian = np.ascontiguousarray(blocks["jacobian"])
        self._direct = self._force_columns(blocks)
        self._add_sensor_columns(blocks["readings"], blocks["balances"])
        if not physics.is_flow_measured:
            self._prepare_flow()
        self.columns = self._through_flow(self._direct, self._of_velocity_sensor)
        self.balances = blocks["balances"] + self.columns @ before.applied
        if after is not before:
            self.balances += self.effect(after.applied - before.applied, onset)
        if physics.throttle_follows_speed:
            self.balances[:, SURGING] = np.nan
        self.variance_scale = self._variance_scale()
        self.activity = self._activity(blocks["servos"])

    def _read(
        self,
        reader: np.ndarray,
        records: Records,
        rows: np.ndarray,
        merged: int,
        first_block: int,
        out: np.ndarray,
    ) -> None:
        reader["block"]["faults"] = records.faults
        first_row = self.first_row + first_block * self.block_rows
        block_rows = self.physics.block_rows
        setup, model = records.setup, records.model
        regress_blocks(reader[0], setup, model, rows, first_row, block_rows, merged, out)

    def signatures(self, indices: np.ndarray, onset: int) -> np.ndarray:
        """The columns of those parameters, if they change at block `onset`."""
        direct = self._direct[:, :, indices]
        of_sensor = self._of_velocity_sensor[:, :, indices]
        direct[:onset] = of_sensor[:onset] = 0
        return self._through_flow(direct, of_sensor)

    def effect(self, change: np.ndarray, onset: int) -> np.ndarray:
        """What a change of the parameters at block `onset` adds to the balances."""
        indices = np.flatnonzero(change)
        return self.signatures(indices, onset) @ change[indices]

    def _force_columns(self, blocks: np.ndarray) -> np.ndarray:
        physics, regressors = self.physics, blocks["regressors"]
        direct = np.zeros((len(blocks), BALANCES, PARAMETERS))
        direct[:, :AXES, :REGRESSORS] = regressors
        direct[:, ROLLING, span(parameters.EXTRA_ROLL)] = regressors[:, ROLLING, :FAULTS]
        one_blade = np.abs(physics.blade_force[:SURGING]).max(axis=1)
        direct[:, :SURGING, span(parameters.OUTSIDE_MOMENTS)] = np.diag(one_blade)
        direct[:, AXES:, span(parameters.DRIFTS)] = np.eye(POSE)
        direct[0, FORCES, span(parameters.FIRST_FLOW)] = (
            physics.momentum[FORCES, _FLOW] / self.seconds
        )
        knots = np.linspace(0, len(blocks) - 1, len(parameters.THRUST_KNOTS))
        nearness = 1 - np.abs(np.arange(len(blocks))[:, None] - knots) / knots[1]
        thrust = regressors[:, SURGING, INDEX["Xprop"], None]
        direct[:, SURGING, span(parameters.THRUST_KNOTS)] = thrust * np.maximum(nearness, 0)
        yaw = np.nan_to_num(blocks["readings"][:, YAW])
        heading = np.column_stack([np.cos(yaw), np.sin(yaw)])
        direct[:, SURGING, span(parameters.HEADING_THRUST)] = thrust * heading
        per_radian = regressors[:, :, PER_BLADE * _CROSSED_BLADES + OFFSET_ADDED]
        servos = blocks["servos"][:, None, _CROSSED_SERVOS]
        direct[:, :AXES, span(parameters.CROSSED)] = per_radian * servos
        return direct

    def _add_sensor_columns(self, readings: np.ndarray, balances: np.ndarray) -> None:
        if not self.physics.is_flow_measured:  # what the sensor should read, which has no noise
            readings[:, _FLOW] -= np.nan_to_num(balances[:, FORCES])
        errors = self._sensor_errors(readings)
        self._of_velocity_sensor = np.zeros((len(readings), 3, PARAMETERS))
        if not self.physics.is_flow_measured:
            self._of_velocity_sensor[:, :, _SENSOR_PARAMETERS] = errors[:, _FLOW]
            errors[:, _FLOW] = 0
        rates = np.gradient(errors, self.seconds, axis=0)
        least_rates = _LEAST_SCALED * self.physics.noise_deviations[:, None] / self.seconds
        scaled = rates[:, :, : len(AFFINE)]
        scaled[_IS_SCALE & (np.abs(scaled) < least_rates)] = 0
        changes = self.physics.momentum @ rates
        self._direct[:, :, _SENSOR_PARAMETERS] = changes - self._jacobian @ errors

    def _sensor_errors(self, readings: np.ndarray) -> np.ndarray:
        """(blocks, readings, parameters): the errors for `AFFINE`, `DELAYS` and `CURRENT`."""
        readings = _filled(readings)
        with_one = np.column_stack([readings, np.ones(len(readings))])
        affine = (with_one @ AFFINE_ERRORS.reshape(-1, READINGS + 1).T).reshape(
            len(readings), len(AFFINE), READINGS
        )
        is_clear = np.abs(readings) > _LEAST_SCALED * self.physics.noise_deviations
        affine[:, _IS_SCALE] *= is_clear[:, None]

        rates = np.gradient(readings, self.seconds, axis=0)
        late = -rates[:, None] * SENSOR_CHANNELS

        # The heading was read at the block's end.
        yaw = readings[:, YAW] - rates[:, YAW] * self.seconds / 2
        angles = readings[:, ROLL], readings[:, PITCH], yaw
        trig = tuple(function(angle) for angle in angles for function in (np.sin, np.cos))
        current = np.zeros((len(readings), len(CURRENT), READINGS))
        for index, (north, east) in enumerate(np.eye(2)):
            current[:, index, _FLOW] = np.transpose(horizontal_to_body(trig, north, east))
        return np.concatenate([affine, late, current], axis=1).transpose(0, 2, 1).copy()

    def _prepare_flow(self) -> None:
        """By the trapezoid rule, δ[k] = transition δ[k-1] + response g[k]."""
        inertia = self.physics.momentum[FORCES, _FLOW] / self.seconds
        half_damping = -self._jacobian[:, FORCES, _FLOW] / 2
        self._response = -np.linalg.inv(inertia + half_damping)
        self._transition = self._response @ (half_damping - inertia)

    def _through_flow(self, direct: np.ndarray, of_velocity_sensor: np.ndarray) -> np.ndarray:
        if self.physics.is_flow_measured:
            return direct
        ends = np.zeros((len(direct) + 1, 3, direct.shape[2]))
        ends[1:] = self._response @ direct[:, FORCES]
        _accumulate(self._transition, ends)
        mean = (ends[1:] + ends[:-1]) / 2
        change = self.physics.momentum[:, _FLOW] / self.seconds @ (ends[1:] - ends[:-1])
        columns = direct + change - self._jacobian[:, :, _FLOW] @ mean
        columns[:, FORCES] = of_velocity_sensor - mean
        return columns

    def _activity(self, servos: np.ndarray) -> np.ndarray:
        """A blade that swings counts too, and for one more block, as the hull follows late."""
        swings = np.diff(servos, axis=0, prepend=servos[:1])
        activity = np.mean(servos**2 + swings**2, axis=1)
        activity[1:] = np.maximum(activity[1:], activity[:-1])
        return np.asarray(activity)

    def _variance_scale(self) -> np.ndarray:
        """Quadratic drag makes more of a reading's noise in a turn than in straight flight."""
        physics = self.physics
        straight = physics.cruise_jacobian**2 @ physics.noise_density
        scale = np.maximum(self._jacobian**2 @ physics.noise_density / straight, 1.0)
        if not physics.is_flow_measured:
            scale[:, FORCES] = 1.0
        scale[self.conditions != SOUND] = np.nan
        return scale


def _filled(readings: np.ndarray) -> np.ndarray:
    """The readings with the heading unwrapped, and each gap filled with a neighbour."""
    is_known = ~np.isnan(readings)
    blocks = np.where(is_known, np.arange(len(readings))[:, None], is_known.argmax(axis=0))
    filled = readings[np.maximum.accumulate(blocks), np.arange(READINGS)]
    filled[np.isnan(filled)] = 0  # a channel without any reading
    filled[:, YAW] = np.unwrap(filled[:, YAW])
    return np.asarray(filled)


@kernel
def _accumulate(transition: np.ndarray, ends: np.ndarray) -> None:
    for k in range(len(transition)):
        for i in range(3):
            for j in range(3):
                share = transition[k, i, j]
                for column in range(ends.shape[2]):
                    ends[k + 1, i, column] += share * ends[k, j, column]
