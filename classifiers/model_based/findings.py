"""From an analysis to findings with sizes, and to the sentences that go with a verdict."""

import math

import numpy as np

from auv_envs.diagnosis.verdicts import Finding, Interval
from auv_envs.estimation.balance_model import HULL_TERMS
from auv_envs.estimation.log_blocks import BALANCE_NAMES
from auv_envs.estimation.parameters import (
    BLADE_NUMBERS,
    CURRENT,
    DEGREE,
    DELAYS,
    EXTRA_ROLL,
    INDEX,
    NAMES,
    span,
)
from auv_envs.estimation.reconstruction import GLITCH
from auv_envs.vehicle.columns import DELTA, SENSOR_OF, SENSORS
from auv_envs.vehicle.labels import BUOYANCY_LOSS, NORMAL, THRUST_LOSS, parse_blade_label
from classifiers.model_based.analysis import Analysis
from classifiers.model_based.conventions import servo_reason
from classifiers.model_based.explanations import MANY_BLADES, OUTSIDE_FORCE, OVER_GROUND, RIVALS

NO_FIT = "no blade fault explains this motion"
CLEAR_LOSS = 0.3  # of a blade's deflection; a log that could hide as much has not tested the blade

_Z90 = 1.6449
_MOST_NOISE = 100.0  # times the healthy logs' variance
_MOST_HULL_ERROR = 45.0  # sum of the squared errors of its terms, each in prior deviations
_MOST_GLITCH_SHARE = 0.25
_NOTABLE_DELAY = 0.12  # s
_NOTABLE_CURRENT = 0.05  # m/s
_NOTABLE_TURN = 1.5 * DEGREE
_HULL = np.array([INDEX[name] for name in ("blade_lift", *HULL_TERMS)])
_OVER_GROUND = 'the velocity seems to be over the ground; set `over = "ground"` in a sensors file'
_RIVAL_REASONS = {
    MANY_BLADES: "the motion fits faults of more than two blades, or a weaker tail than the run's",
    OUTSIDE_FORCE: f"{NO_FIT}: some other force or moment acts on the vehicle",
    OVER_GROUND: _OVER_GROUND,
}


def misfit_of(analysis: Analysis, limit: float) -> str | None:
    """Why even the best explanation does not fit, if it does not."""
    if np.mean(analysis.linear.conditions == GLITCH) > _MOST_GLITCH_SHARE:
        return f"{NO_FIT}: it jumps more than any blade could make it; check the sensors"
    if analysis.noise_level.max() > _MOST_NOISE:
        name = BALANCE_NAMES[analysis.noise_level.argmax()]
        return f"{NO_FIT}: the {name} is far noisier than in training; check the sensors"
    if analysis.misfits.max() > limit:
        name = BALANCE_NAMES[analysis.misfits.argmax()]
        return f"{NO_FIT}, least of all its {name}; check the sensors and the vehicle file"
    prior = analysis.prior
    if (analysis.steady - prior.mean)[INDEX["blade_lift"]] < -CLEAR_LOSS:
        return _RIVAL_REASONS[MANY_BLADES]
    uncertain = _HULL[prior.wide_spread[_HULL] > 0]
    errors = (analysis.steady - prior.mean)[uncertain] / prior.wide_spread[uncertain]
    if errors @ errors > _MOST_HULL_ERROR:
        term = NAMES[uncertain[np.abs(errors).argmax()]]
        return f"{NO_FIT}: the hull is not the run's, least of all in {term}"
    return None


def rival_reason(analysis: Analysis) -> str | None:
    """What explains the stretch best, if that is one of `RIVALS`."""
    if analysis.best.arrangement is not None:
        return servo_reason(analysis.best.arrangement)
    return _RIVAL_REASONS.get(analysis.best.label)


def _estimate(analysis: Analysis, indices: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Least-squares changes of some parameters and their standard errors, the others as fitted."""
    information = analysis.best.case.information
    change = analysis.best.change
    covariance = np.linalg.inv(information[np.ix_(indices, indices)] + np.eye(len(indices)))
    slope = information[indices, -1] - information[indices, :-1] @ change
    return change[indices] + covariance @ slope, np.sqrt(covariance.diagonal())


def _blade_faults(analysis: Analysis) -> list[tuple[str, int, int]]:
    """The kind, the blade, and the index of the size of each blade fault in the best label."""
    faults = []
    for name in analysis.best.label.split("+"):
        if parsed := parse_blade_label(name):
            kind, blade = parsed
            size = "offset" if kind in ("offset", "jam") else "loss"
            faults.append((kind, blade, INDEX[f"blade {blade} {size}"]))
    return faults


def _bounds(value: float, error: float) -> list[float]:
    return [float(value - _Z90 * error), float(value), float(value + _Z90 * error)]


def _summary(values: list[float]) -> tuple[float, Interval]:
    """The middle one of three values, and the interval of the other two."""
    low, middle, high = sorted(values)
    return middle, (low, high)


def findings_of(analysis: Analysis, onset: float, is_roll_known: bool) -> tuple[Finding, ...]:
    """The parts that the best explanation blames, with `onset` in seconds."""
    if analysis.best.label in (NORMAL, *RIVALS):
        return ()
    if analysis.best.explanation is not None:
        return (_other_finding(analysis, onset),)
    faults = _blade_faults(analysis)
    indices = [index for _, _, index in faults]
    if not is_roll_known:
        indices += [index + span(EXTRA_ROLL).start for index in indices]
    found = []
    for (kind, blade, _), value, error in zip(faults, *_estimate(analysis, indices), strict=False):
        bounds = _bounds(value, error)
        if kind in ("offset", "jam"):
            beta, interval = _summary(bounds)
            alpha = 1.0 if kind == "offset" else 0.0
            found.append(Finding(kind, blade, onset, alpha, None, beta, interval))
        else:
            alpha, interval = _summary([min(max(1 - lost, 0.0), 1.0) for lost in bounds])
            found.append(Finding(kind, blade, onset, alpha, interval, 0.0, None))
    return tuple(found)


def _other_finding(analysis: Analysis, onset: float) -> Finding:
    explanation = analysis.best.explanation
    assert explanation is not None
    values, errors = _estimate(analysis, [INDEX[name] for name in explanation.priors])
    bounds = _bounds(values[0], errors[0])
    component, sensor = "sensor", None
    if explanation.label == THRUST_LOSS:
        component = "thrust"
        bounds = [min(-change, 1.0) for change in bounds]
    elif explanation.label == BUOYANCY_LOSS:
        component = "buoyancy"
        bounds = [-change * analysis.linear.physics.vehicle.record.buoyancy for change in bounds]
    else:
        sensor = SENSOR_OF[explanation.channels[0]]
    if explanation.kind == "scale" and sensor == "velocity":  # a share of the modelled flow
        bounds = [1 + share for share in bounds]
    elif explanation.kind == "scale":  # a share of the reading
        bounds = [1 / max(1 - share, 0.01) for share in bounds]
    size, interval = _summary([float(bound) for bound in bounds])
    return Finding(
        explanation.kind,
        onset=onset,
        component=component,
        sensor=sensor,
        channels=explanation.channels,
        size=size,
        size_interval=interval,
        unit=explanation.unit,
    )


def untested_blades(analysis: Analysis) -> frozenset[int]:
    """The blades that moved too little for a loss of `CLEAR_LOSS` to show."""
    information = analysis.from_start
    faults = _blade_faults(analysis)
    faulty = [blade for _, blade, _ in faults]
    named = [index for _, _, index in faults]
    untested = []
    for blade in BLADE_NUMBERS:
        index = INDEX[f"blade {blade} loss"]
        is_fitted = analysis.linear.physics.is_read[DELTA + blade - 1]
        if is_fitted and blade not in faulty:
            own = [*named, index]
            covariance = np.linalg.inv(information[np.ix_(own, own)] + np.eye(len(own)))
            if _Z90 * math.sqrt(covariance[-1, -1]) > CLEAR_LOSS:
                untested.append(blade)
    return frozenset(untested)


def notes_on(analysis: Analysis) -> list[str]:
    """What the stretch shows of the sensors that is no fault."""
    physics = analysis.linear.physics
    change = analysis.steady - analysis.prior.mean
    if analysis.best.label == NORMAL:
        change = change + analysis.best.change
    notes = []
    delays = change[span(DELAYS)]
    for sensor, delay in zip(SENSORS, delays - np.median(delays), strict=True):
        if delay > _NOTABLE_DELAY:
            notes.append(
                f"the {sensor} sensor seems to be {delay:.1f} s late; set `delay` in a sensors file"
            )
    mountings = {
        "attitude": ("roll bias", "pitch bias"),
        "velocity": ("velocity turn y", "velocity turn z"),
    }
    for sensor, names in mountings.items():
        turn = math.hypot(*(change[INDEX[name]] for name in names))
        if turn > _NOTABLE_TURN:
            notes.append(f"the {sensor} sensor seems to be {turn / DEGREE:.0f}° out of line")
    if physics.contents.measures_flow and not physics.is_flow_measured:
        notes.append(
            "the velocity sensor did not read the flow throughout, so the flow was taken from the "
            "vehicle's physics"
        )
        if math.hypot(*change[span(CURRENT)]) > _NOTABLE_CURRENT:
            notes.append(_OVER_GROUND)
    return notes
