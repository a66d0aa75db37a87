"""The stages of a fit, from a first guess to a vehicle with its uncertainties."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from auv_envs.errors import InputError
from auv_envs.estimation.identification import observed, selection
from auv_envs.estimation.identification import parameters as priors
from auv_envs.estimation.identification.batch import Batch
from auv_envs.estimation.identification.fit import Fit
from auv_envs.estimation.identification.kalman import EAST, NORTH
from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.estimation.identification.stretches import (
    Stretch,
)
from auv_envs.vehicle.columns import U
from auv_envs.vehicle.description import Vehicle, unchecked_record
from auv_envs.vehicle.dynamics import steady_speed

_CURRENT_SECONDS = 600.0  # filtered at a time

_SIGN_ROUNDS = 3
_DRAFT_ROUNDS = 5
_FINAL_ROUNDS = 2


class Fitter:
    """One fit to the stretches of some logs, as it goes from a first guess to a vehicle.

    Args:
        stretches: All of them; each step is given the pieces that it is to use.
        layout: That of their logs.
        mass: In kg.
        on_progress: Called with the share that is done.
    """

    def __init__(
        self,
        stretches: list[Stretch],
        layout: LogLayout,
        mass: float,
        on_progress: Callable[[float], None],
    ) -> None:
        self._layout = layout
        self._sensors = observed.sensors_in(stretches)
        self._cruise = observed.usual_cruise(stretches)
        self.fit = Fit.starting_at(priors.first_guess(layout, mass, self._cruise))
        self._parameters: list[priors.Parameter] = []
        self._on_progress = on_progress
        self._rounds_done = 0

    def batch(self, pieces: Sequence[Stretch]) -> Batch:
        return Batch(pieces, self._layout, self._cruise.speed)

    def find_signs(self, pieces: list[Stretch]) -> None:
        """Fit the hull with free gains, then give each blade the sign of its gain."""
        batch = self.batch(pieces)
        for _ in range(_SIGN_ROUNDS):
            self._improve_vehicle(batch, has_signs=False)
        self.fit.values = priors.with_signed_blades(self.fit.values, self._layout)

    def refine(self, pieces: list[Stretch]) -> None:
        """Improve the noise and the vehicle in turn."""
        batch = self.batch(pieces)
        for _ in range(_DRAFT_ROUNDS):
            self.fit.improve_noise(batch)
            self._improve_vehicle(batch)

    def finish(self, pieces: list[Stretch]) -> None:
        """Improve the vehicle alone, which is cheap enough for many pieces."""
        batch = self.batch(pieces)
        for _ in range(_FINAL_ROUNDS):
            self._improve_vehicle(batch)

    def misfits(self, pieces: list[Stretch]) -> set[Stretch]:
        """The pieces that move unlike the rest, by the fit so far."""
        c = unchecked_record(self.fit.values)
        return selection.misfits(self.batch(pieces), c, self.fit.noise)

    def _improve_vehicle(self, batch: Batch, has_signs: bool = True) -> None:
        values = self.fit.values
        speed = steady_speed(unchecked_record(values), 1.0)
        self._parameters = priors.hull_parameters(values, speed)
        self._parameters += priors.blade_parameters(values, self._layout, has_signs)
        if has_signs:
            self._parameters += priors.sensor_parameters(self._sensors)
        self.fit.improve_vehicle(batch, self._parameters)
        self._rounds_done += 1
        most_rounds = _SIGN_ROUNDS + _DRAFT_ROUNDS + _FINAL_ROUNDS
        self._on_progress(self._rounds_done / (most_rounds + 1))

    def vehicle(self, pieces: list[Stretch]) -> Vehicle:
        """The fitted keys, the noise of the sensors that there are, and the observed keys."""
        values, deviations = self.fit.values, self.fit.deviations
        keys = values | observed.observed_keys(pieces, self._layout, values)
        for sensor in self._sensors:
            for name in ("tilt", "heading") if sensor == "attitude" else (sensor,):
                deviation = deviations[f"{name}_noise"]
                if f"{name}_noise" in keys:
                    keys[f"{name}_noise"] = deviation
                else:
                    keys[f"{name}_noise_deg"] = math.degrees(deviation)
        # A Gauss-Markov gust changes by gust × √(2 / gust_seconds) per √s.
        keys["gust"] = deviations["gust"] * math.sqrt(keys["gust_seconds"] / 2)
        try:
            return Vehicle.load().replace(**keys).rounded()
        except InputError as error:
            raise InputError(f"the logs fit no possible vehicle ({error})") from error

    def uncertainties(self) -> tuple[dict[str, float], dict[str, float]]:
        """Each parameter's standard deviation: in its own unit, and over that of its prior."""
        spread, shares_left = {}, {}
        for parameter, variance in zip(
            self._parameters, self.fit.covariance.diagonal(), strict=True
        ):
            shares_left[parameter.name] = math.sqrt(variance)
            spread[parameter.name] = math.sqrt(variance) * parameter.spread
            if parameter.is_positive:
                spread[parameter.name] *= parameter.value_in(self.fit.values)
        return spread, shares_left

    def currents(self, stretches: list[Stretch], dives: int) -> np.ndarray:
        """The filter's current, averaged over the later half of each piece of a dive."""
        sums = np.zeros((dives, 2))
        counts = np.zeros((dives, 1))
        c = unchecked_record(self.fit.values)
        if self._layout.over_ground and "yaw" in self._layout.channels:
            for stretch in stretches:
                for piece in stretch.pieces(_CURRENT_SECONDS):
                    states = self.batch([piece]).filter(c, self.fit.noise)[0].states
                    is_used = piece.is_new[:, U] & (np.arange(len(states)) > len(states) / 2)
                    sums[piece.dive] += states[is_used, NORTH : EAST + 1].sum(axis=0)
                    counts[piece.dive] += is_used.sum()
        return sums / np.where(counts > 0, counts, np.nan)
