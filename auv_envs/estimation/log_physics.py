"""A vehicle file joined to what its logs hold: the records that the kernels read."""

import math
from dataclasses import dataclass

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.estimation import parameters
from auv_envs.estimation.balance_model import (
    AXES,
    BLOCK_SECONDS,
    FAULTS,
    HULL_TERMS,
    SCALED_WITH,
    SURGING,
    force_slopes,
    make_model,
)
from auv_envs.estimation.log_blocks import BALANCES, POSE
from auv_envs.estimation.noise_model import EDGE, FAST, NOISE_PARTS, SLOW, WHITE
from auv_envs.estimation.parameters import (
    AFFINE,
    CURRENT,
    DELAYS,
    FIRST_FLOW,
    INDEX,
    PARAMETERS,
    span,
)
from auv_envs.estimation.reconstruction import READINGS, SETUP
from auv_envs.estimation.sensor_errors import AFFINE_ERRORS, SENSOR_CHANNELS, mounting_errors
from auv_envs.vehicle.columns import DELTA, PITCH, RPM, YAW, P, U, V, W
from auv_envs.vehicle.description import COEFFICIENTS, Vehicle
from auv_envs.vehicle.dynamics import lag_share

_LONGEST_BRIDGE_SECONDS = 1.0
_BRIDGED_SAMPLES = 2.5  # a slow sensor is bridged over at least so many of its own intervals
_LEAST_FLOW_HZ = 4.0  # a slower velocity sensor cannot stand for the flow
_RATE_SECONDS = 0.25  # to either side, over which the attitude stands in for a gyro
_LONGEST_DELAY = 2.0  # s
_MODELLED_GLITCH = 10.0  # times the limit with a measured flow, as fitted blades are less sure
_SLOW_SHARE = 0.03  # of the white noise over a second: a first guess at the slow part's variance
_APPLIED = (*parameters.BLADE_PARAMETERS, "blade_lift", "servo lag", *HULL_TERMS, *AFFINE, *DELAYS)


@dataclass(frozen=True)
class LogContents:
    """What a vehicle's logs hold.

    Args:
        rate: Rows a second.
        sensor_rates: For each channel of `LOGGED`, its own readings a second; 0 if it is absent.
        commands: For each channel, whether it is a command rather than a measurement.
        over_ground: Whether the velocity is read over the ground, so that it includes the current.
    """

    rate: float
    sensor_rates: tuple[float, ...]
    commands: tuple[bool, ...]
    over_ground: bool

    @property
    def measures_flow(self) -> bool:
        """Whether a fast sensor reads the velocity through the water."""
        return not self.over_ground and min(self.sensor_rates[U:P]) >= _LEAST_FLOW_HZ


@dataclass(frozen=True, eq=False)
class Records:
    """The kernels' records for some parameter values, of which they include the part `applied`."""

    setup: Record
    model: Record
    faults: np.ndarray
    applied: np.ndarray
    lookahead: int  # rows


class LogPhysics:
    """The balances of one vehicle's logs, with the flow either measured or modelled.

    Args:
        vehicle: The vehicle file.
        contents: What its logs hold.
        is_flow_measured: Whether to take u, v and w from the velocity sensor.
    """

    def __init__(self, vehicle: Vehicle, contents: LogContents, is_flow_measured: bool) -> None:
        self.vehicle = vehicle
        self.contents = contents
        self.is_flow_measured = is_flow_measured
        self.dt = 1 / contents.rate
        self.block_rows = math.ceil(BLOCK_SECONDS * contents.rate - 0.1)
        self.block_seconds = self.block_rows * self.dt

        model = make_model(vehicle)
        self._model = np.array([model])
        self._model["is_flow_measured"] = is_flow_measured
        self._model["longest_step"] = math.inf  # rows are even, and a hole is a row of NaN
        if not is_flow_measured:
            self._model["largest"] *= _MODELLED_GLITCH
            self._model["largest"][0, SURGING:] = math.inf
        self._setup = self._make_setup()
        self.is_read = self._setup["is_read"][0].astype(bool)
        self.throttle_follows_speed = bool(self._setup["throttle_follows_speed"][0])
        self._delays = vehicle.record.delay
        self._mounting = mounting_errors(vehicle.record)
        hull_changes = self._hull_changes()
        self._hull_fields = np.flatnonzero(hull_changes.any(axis=0))
        self._hull_effects = hull_changes[:, self._hull_fields]
        self._is_applied = parameters.vector_of(dict.fromkeys(_APPLIED + CURRENT, 1.0))
        self._is_applied[INDEX["mass"]] = 0

        # Per unit of each reading: the momentum or pose whose change a balance holds.
        self.momentum = np.zeros((BALANCES, READINGS))
        self.momentum[:AXES, U:] = self._model["of_velocity"][0]
        self.momentum[AXES:, :POSE] = np.eye(POSE)
        # And the derivative of its predicted force or pose rate.
        self.cruise_jacobian = np.zeros((BALANCES, READINGS))
        self.cruise_jacobian[:AXES] = force_slopes(model, vehicle.cruise_speed, 0.0)
        self.cruise_jacobian[AXES, [PITCH, W]] = -vehicle.cruise_speed, 1
        self.cruise_jacobian[AXES + 1 :, P:] = np.eye(3)
        self.blade_force = self._model["of_blade"][0] * vehicle.cruise_speed**2  # per radian
        self.noise_deviations = vehicle.record.noise
        rates = np.array(contents.sensor_rates[:READINGS])
        self.noise_density = vehicle.record.noise**2 / np.where(rates > 0, rates, contents.rate)

    def _make_setup(self) -> np.ndarray:
        c, contents = self.vehicle.record, self.contents
        rates = np.array(contents.sensor_rates)
        is_read = rates > 0
        if not is_read[YAW] and not self.is_flow_measured:  # without a heading, no current is known
            is_read[U] = is_read[V] = False
        longest_gap = np.maximum(_LONGEST_BRIDGE_SECONDS, _BRIDGED_SAMPLES / np.maximum(rates, 0.1))
        setup = np.zeros(1, SETUP)
        setup["dt"] = self.dt
        setup["is_read"] = is_read
        setup["is_command"] = contents.commands
        setup["reach"] = np.ceil(longest_gap * contents.rate)
        setup["rate_reach"] = math.ceil(_RATE_SECONDS * contents.rate)
        setup["servo_share"] = lag_share(c.servo_lag, self.dt)
        setup["motor_share"] = lag_share(c.motor_lag, self.dt)
        changes_speed = c.max_throttle > c.min_throttle
        setup["throttle_follows_speed"] = changes_speed and is_read[U] and not is_read[RPM]
        return setup

    def records(self, values: np.ndarray) -> Records:
        """The records of a vehicle whose parameters have these values."""
        applied = values * self._is_applied
        model = self._model.copy()
        hull = model["vehicle"].view(np.float64)
        hull[self._hull_fields] += applied @ self._hull_effects
        model["of_blade"] *= 1 + applied[INDEX["blade_lift"]]

        setup = self._setup.copy()
        errors = self._mounting + np.einsum("k,kij", applied[span(AFFINE)], AFFINE_ERRORS)
        setup["correction"] = -errors
        setup["is_corrected"] = errors.any()
        setup["current"] = applied[span(CURRENT)]

        late = np.zeros(RPM + 1)
        late[:READINGS] = (self._delays + applied[span(DELAYS)]) @ SENSOR_CHANNELS
        late[DELTA:RPM] = applied[INDEX["servo lag"]] * self.block_seconds
        rows_late = late.clip(-_LONGEST_DELAY, _LONGEST_DELAY) * self.contents.rate
        setup["shift"] = np.floor(rows_late)
        setup["fraction"] = rows_late % 1
        lookahead = max(math.ceil(rows_late.max()), 0)
        if not self.is_read[P:DELTA].all():
            lookahead += int(setup["rate_reach"][0])
        return Records(setup[0], model[0], applied[:FAULTS], applied, lookahead)

    def _hull_changes(self) -> np.ndarray:
        """Per parameter, what a unit of it adds to the vehicle's record, read as plain numbers."""
        nominal = self.vehicle.record
        changes = np.zeros(PARAMETERS, COEFFICIENTS)
        for name in ("blade_lift", *HULL_TERMS):
            change = changes[INDEX[name]]
            if name in ("xg", "yg"):
                change[name] = nominal["zg"]
            elif name == "zg":  # the righting moment alone, and not the coupling of inertia
                change["weight"] = change["buoyancy"] = nominal["weight"]
            else:
                change[name] = nominal[name]
            if name in SCALED_WITH:
                change[SCALED_WITH[name]] = nominal[SCALED_WITH[name]]
        return changes.view(np.float64).reshape(PARAMETERS, -1)

    def default_spreads(self) -> np.ndarray:
        """How much each parameter differs between healthy dives, before any log was seen."""
        spreads = parameters.vector_of(parameters.SPREADS)
        idle = ["mass"]  # the other terms stand for it
        if self.is_flow_measured:
            idle += [*FIRST_FLOW, *CURRENT]
        else:
            idle += ["sideslip noise", "heave trim"]
            spreads[INDEX["velocity delay"]] *= 4
        if not self.is_read[YAW]:
            idle += CURRENT
        spreads[[INDEX[name] for name in idle]] = 0
        return spreads

    def default_noise(self) -> np.ndarray:
        """The noise table that the vehicle file's sensors and sea give in straight flight."""
        c = self.vehicle.record
        deviations = c.noise.copy()
        density = self.noise_density.copy()
        for gyro in np.flatnonzero(~self.is_read[P:DELTA]):
            deviations[P + gyro] = deviations[1 + gyro] / _RATE_SECONDS
            density[P + gyro] = deviations[P + gyro] ** 2 * _RATE_SECONDS
        gusts = 2 * c.gust**2 / c.gust_seconds
        noise = np.zeros((BALANCES, NOISE_PARTS))
        noise[:, EDGE] = self.momentum**2 @ deviations**2
        noise[:, WHITE] = self.cruise_jacobian**2 @ density
        if self.is_flow_measured:
            noise[:, WHITE] += gusts * (self.momentum[:, [U, V]] ** 2).sum(axis=1)
        noise[:, FAST] = noise[:, SLOW] = _SLOW_SHARE * noise[:, WHITE]
        if not self.is_flow_measured:
            noise[:SURGING, FAST] += gusts * self.cruise_jacobian[:SURGING, V] ** 2
            for axis, channel in zip(range(SURGING, AXES), (U, V, W), strict=True):
                variance = deviations[channel] ** 2
                noise[axis] = 0, density[channel], variance, variance + c.gust**2, 0
        return noise
