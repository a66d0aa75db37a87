"""From healthy logs to a vehicle file: the order of the fit's steps, and its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auv_envs.errors import InputError
from auv_envs.estimation.identification import checks, selection
from auv_envs.estimation.identification.batch import Batch
from auv_envs.estimation.identification.coverage import Coverage, coverage_of
from auv_envs.estimation.identification.fitter import Fitter
from auv_envs.estimation.identification.forecasts import HORIZON, Forecasts, forecast
from auv_envs.estimation.identification.kalman import Noise
from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.estimation.identification.stretches import (
    Stretch,
    joined,
    stretches_under_way,
    total_seconds,
)
from auv_envs.vehicle.columns import MEASURED
from auv_envs.vehicle.description import Vehicle, unchecked_record
from auv_envs.vehicle.tuning import with_tuned_autopilot

ASSUMED_MASS = 50.0  # kg
MASSES = (1.0, 20_000.0)  # kg

# The fit's cost is bounded: of longer logs it takes the liveliest pieces.
_FITTED_SECONDS = 3600.0
_UNSEEN_SECONDS = 1800.0
_DRAFT_SECONDS = 600.0  # for all but the last rounds


@dataclass(frozen=True, eq=False)
class Twin:
    """A vehicle fitted to healthy logs, and how far it can be trusted.

    Attributes:
        vehicle: The fitted vehicle, with a tuned autopilot.
        spread: The standard deviation of each fitted number, by its key. The second number of a
            list is `gain[2]`.
        coverage: What the logs pin down, what is assumed, and what would help.
        currents: (dives, 2): each dive's mean current, north and east in m/s. It is NaN without
            a velocity over the ground and a heading.
        unseen: Forecasts on logs that the fit did not see.
        fitted_seconds: The time that was fitted.
        set_aside: For each log that has any, the seconds that move unlike the rest.
        notes: Sentences on what was not used or could not be done.
        layout: That of the logs.
        noise: The fitted noise of the sensors and of the motion.
    """

    vehicle: Vehicle
    spread: dict[str, float]
    coverage: Coverage
    currents: np.ndarray
    unseen: Forecasts
    fitted_seconds: float
    set_aside: dict[int, float]
    notes: tuple[str, ...]
    layout: LogLayout
    noise: Noise

    def forecast(self, logs: Sequence[np.ndarray]) -> Forecasts:
        """Open-loop forecasts over 10 s, every 2 s of other logs.

        Args:
            logs: (channels, steps) arrays, laid out as those that were fitted.
        """
        stretches = stretches_under_way(logs, self.layout)
        if not stretches:
            raise InputError("the vehicle is never under way for long in these logs")
        batch = Batch(stretches, self.layout, self.vehicle.cruise_speed)
        return forecast(batch, self.vehicle.record, self.noise)


def fit_twin(
    logs: Sequence[np.ndarray],
    layout: LogLayout,
    mass: float | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Twin:
    """Fit a vehicle to healthy logs. About a fifth of them is kept unseen, to test it on.

    Args:
        logs: One (channels, steps) array a dive, with NaN for what is missing.
        layout: What the arrays hold.
        mass: The vehicle's mass in kg. It scales the forces, and leaves the motion much the same.
        on_progress: Called with the share that is done.

    Raises:
        InputError: The logs cannot support a model. The message names the cause.
    """
    if obstacle := layout.obstacle():
        raise InputError(obstacle)
    if mass is not None and not MASSES[0] <= mass <= MASSES[1]:
        raise InputError(f"the mass must be {MASSES[0]:g} to {MASSES[1]:,.0f} kg, not {mass:g}")
    stretches = stretches_under_way(logs, layout)
    checks.check_stretches(stretches, layout)
    fitted, unseen = selection.split(stretches)
    fitted = selection.liveliest(fitted, _FITTED_SECONDS)
    unseen = selection.liveliest(unseen, _UNSEEN_SECONDS)

    fitter = Fitter(stretches, layout, mass or ASSUMED_MASS, on_progress)
    draft = fitted[:: max(1, round(total_seconds(fitted) / _DRAFT_SECONDS))]
    fitter.find_signs(draft)
    fitter.refine(draft)
    misfits = fitter.misfits(fitted + unseen)
    fitted = _without(misfits, fitted)
    unseen = _without(misfits, unseen)
    fitter.finish(fitted)

    c, noise = unchecked_record(fitter.fit.values), fitter.fit.noise
    forecasts = forecast(fitter.batch(joined(unseen)), c, noise)
    # The unseen part alone may be too quiet to show what the blades do.
    everything = fitter.batch(fitted + unseen)
    checks.check_skill(forecast(everything, c, noise), forecast(everything, c, noise, True))

    notes = []
    logged = sum(log.shape[1] for log in logs) / layout.rate
    if (idle := logged - total_seconds(stretches)) > 0.01 * logged:
        notes.append(f"{idle:,.0f} s at rest, at the surface or around gaps were not used.")
    vehicle = fitter.vehicle(fitted)
    if checks.fastest_growth(vehicle.record) > 1 / HORIZON:
        notes.append(
            "The hull is unstable in straight flight, so even an exact twin parts from a log "
            "once it has no readings."
        )
    try:
        vehicle = with_tuned_autopilot(vehicle)
    except InputError as error:
        notes.append(f"The autopilot is not tuned: {error}.")
    spread, shares_left = fitter.uncertainties()
    return Twin(
        vehicle=vehicle,
        spread=spread,
        coverage=coverage_of(shares_left, _channels_read(everything, layout), c.mass, bool(mass)),
        currents=fitter.currents(stretches, len(logs)),
        unseen=forecasts,
        fitted_seconds=total_seconds(fitted),
        set_aside=_seconds_by_dive(misfits),
        notes=tuple(notes),
        layout=layout,
        noise=noise,
    )


def _without(misfits: set[Stretch], pieces: list[Stretch]) -> list[Stretch]:
    """The other pieces. If there is none, the misfit is the model's, and must show."""
    return [piece for piece in pieces if piece not in misfits] or pieces


def _channels_read(batch: Batch, layout: LogLayout) -> set[str]:
    unread = {MEASURED[channel] for channel in np.flatnonzero(~batch.is_new.any(axis=0))}
    return set(layout.channels) - unread


def _seconds_by_dive(pieces: set[Stretch]) -> dict[int, float]:
    seconds: dict[int, float] = {}
    for piece in joined(list(pieces)):
        seconds[piece.dive] = seconds.get(piece.dive, 0.0) + piece.seconds
    return seconds
