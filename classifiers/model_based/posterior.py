"""The odds of every label, from a stretch's information about the parameters.

For an explanation with prior mean m and deviations s, and with the information C and the score d,

    log B = dᵀm - ½ mᵀ C m + ½ bᵀ A⁻¹ b - ½ log det A,    A = I + s C s,    b = s (d - C m)

`bayes_factors` does the same for the blades. A label's odds are the sum over its explanations, its
onsets, and the roll that a blade may give.
"""

import functools
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.data.schema import is_normal
from auv_envs.estimation import bayes_factors
from auv_envs.estimation.balance_model import FAULTS, OFFSET_ADDED, PER_BLADE, SHARE_LOST
from auv_envs.estimation.bayes_factors import BLADE, COMPONENTS, DIRECTION, KIND, MEAN, PAIRS
from auv_envs.estimation.parameters import DEGREE, EXTRA_ROLL, INDEX, PARAMETERS, TURNS, span
from auv_envs.estimation.stretch_regression import StretchRegression
from auv_envs.vehicle.faults import KINDS, LOSS, OFFSET
from auv_envs.vehicle.labels import NORMAL, blade_label, parse_blade_label
from classifiers.model_based.conventions import SERVO_CHANGES, SERVO_LOG_ODDS
from classifiers.model_based.explanations import EXPLANATIONS, OTHER_SERVOS, Explanation

SECOND_FAULT_ODDS = 0.02  # of a second faulty blade, against its absence
LATE_ONSET_ODDS = 1e-3  # of a fault that begins at one given moment, against one from the start
LEAST_LOSS = 0.15  # of a blade's deflection; less is too small to matter
LEAST_OFFSET = 1 * DEGREE
_LEAST_STRENGTH = 0.02  # of an arrangement of the servos, against the mean of them all
_MOST_HARMLESS = 3.0  # prior deviations of a harmless explanation
_PAIR_LEAD = math.log(4)  # that two faults need over the best one alone
_IMPOSSIBLE = -1e30  # log odds

# Factors on the roll that the vehicle file gives a blade, with their probabilities.
KNOWN_ROLL = {1.0: 1.0}
ROUGH_ROLL = {0.5: 0.2, 1.0: 0.4, 2.0: 0.2}
# A strong fault shows the factor far more finely than that, so the best-fitting one is tried too.
_FITTED_ROLL_CHANCE = 0.2
_ROLL_RANGE = (0.25, 4.0)

# Each row of `_MEMBERS` is a single component or a pair of them; `_NONE` fills a single's row.
_NONE = COMPONENTS
_MEMBERS = np.vstack([np.column_stack([range(COMPONENTS), [_NONE] * COMPONENTS]), PAIRS])
_MEMBER_LOG_ODDS = np.where(_MEMBERS[:, 1] == _NONE, 0.0, np.log(SECOND_FAULT_ODDS))
_NAMES = [blade_label(KINDS[kind], int(blade) + 1) for kind, blade in zip(KIND, BLADE, strict=True)]
_PAIR_NAMES = [f"{_NAMES[i]}+{_NAMES[j]}" for i, j in PAIRS.tolist()]
_OTHER_NAMES = [explanation.label for explanation in EXPLANATIONS]
LABELS = list(dict.fromkeys([NORMAL, *_NAMES, *_PAIR_NAMES, *_OTHER_NAMES, OTHER_SERVOS]))
IS_ONE_BLADE = np.isin(LABELS, _NAMES)
_IS_PAIR = np.isin(LABELS, _PAIR_NAMES)
_LABEL_INDEX = {label: index for index, label in enumerate(LABELS)}


def _labels_of_members() -> np.ndarray:
    table = np.zeros((COMPONENTS + 1, COMPONENTS + 1), int)
    table[:_NONE, _NONE] = table[_NONE, :_NONE] = [_LABEL_INDEX[name] for name in _NAMES]
    table[PAIRS[:, 0], PAIRS[:, 1]] = [_LABEL_INDEX[name] for name in _PAIR_NAMES]
    return table


_LABEL_OF = _labels_of_members()
# A component's size is _SIZE + _SIZE_SLOPE × x, in units of the least that matters.
_PER_LEAST = np.zeros((COMPONENTS, PER_BLADE))
_PER_LEAST[KIND == OFFSET, OFFSET_ADDED] = 1 / LEAST_OFFSET
_PER_LEAST[KIND != OFFSET, SHARE_LOST] = 1 / LEAST_LOSS
_SIZE = np.append((MEAN * _PER_LEAST).sum(axis=1), 0.0)
_SIZE_SLOPE = np.append((DIRECTION * _PER_LEAST).sum(axis=1), 0.0)
_IS_ONE_SIDED = np.append(KIND == LOSS, False)

# The other explanations as arrays, padded with parameters that cannot change.
_WIDTH = max(len(explanation.priors) for explanation in EXPLANATIONS)
_INDICES = np.zeros((len(EXPLANATIONS), _WIDTH), int)
_MEANS = np.zeros(_INDICES.shape)
_DEVIATIONS = np.zeros(_INDICES.shape)
for _row, _explanation in enumerate(EXPLANATIONS):
    for _column, (_name, _prior) in enumerate(_explanation.priors.items()):
        _INDICES[_row, _column] = INDEX[_name]
        _MEANS[_row, _column], _DEVIATIONS[_row, _column] = _prior
_OTHER_LOG_ODDS = np.log([explanation.odds for explanation in EXPLANATIONS])
_OTHER_LEAST = np.array([explanation.least for explanation in EXPLANATIONS])
_OTHER_LABELS = np.array([_LABEL_INDEX[name] for name in _OTHER_NAMES])
_SERVO_INDICES = np.flatnonzero(SERVO_CHANGES.any(axis=0))
_SERVO_CHANGES = SERVO_CHANGES[:, _SERVO_INDICES]

_BLADE_INDICES = np.r_[:FAULTS, span(EXTRA_ROLL)]
# The parameters that can change part of the way through a log.
CAN_CHANGE = np.setdiff1d(np.union1d(_BLADE_INDICES, _INDICES), np.r_[span(TURNS)])


def spelled(label: Any) -> str:
    """A user's class name in the spelling of `LABELS`."""
    return NORMAL if is_normal(label) else str(label).lower().replace("_", "-").replace(" ", "-")


def can_name(classes: Iterable[Any]) -> bool:
    """Whether each class is a different one of `LABELS`."""
    names = [spelled(label) for label in classes]
    return set(names) <= set(LABELS) and len(set(names)) == len(names)


def parts_of(label: str) -> frozenset[str]:
    """The parts that a label blames, whatever the kind of fault.

    >>> sorted(parts_of("jam-2+loss-4")), sorted(parts_of("thrust-loss"))
    (['blade 2', 'blade 4'], ['thrust-loss'])
    """
    parts = []
    for name in label.split("+"):
        blade_fault = parse_blade_label(name)
        parts.append(f"blade {blade_fault[1]}" if blade_fault else name)
    return frozenset(parts)


_PARTS = [parts_of(label) for label in LABELS]


@functools.cache
def labels_with_faults(label: str) -> np.ndarray:
    """For each of `LABELS`, whether it has all the faults of `label`."""
    return np.array([set(label.split("+")) <= set(other.split("+")) for other in LABELS])


@functools.cache
def labels_with_parts(label: str) -> np.ndarray:
    """For each of `LABELS`, whether it blames all the parts that `label` does."""
    own = parts_of(label)
    return np.array([own <= parts for parts in _PARTS])


@dataclass(frozen=True, eq=False)
class Case:
    """One onset, under one assumption on the healthy vehicle.

    Args:
        regression: The stretch under that assumption.
        onset: The block at which the parameters change.
        information: From the regression, for that onset.
        log_weight: The assumption's prior log odds, plus its log-likelihood without any change.
    """

    regression: StretchRegression
    onset: int
    information: np.ndarray
    log_weight: float

    @property
    def log_prior(self) -> float:
        return self.log_weight + (math.log(LATE_ONSET_ODDS) if self.onset > 0 else 0.0)


@dataclass(frozen=True, eq=False)
class Candidate:
    """The most probable explanation under one label.

    Args:
        label: One of `LABELS`.
        case: Its onset, and the healthy vehicle that it departs from.
        change: Its most probable change of the parameters.
        explanation: Where it is one of `EXPLANATIONS`.
        arrangement: Its row, where it is one of `SERVO_CHANGES`.
    """

    label: str
    case: Case
    change: np.ndarray
    explanation: Explanation | None = None
    arrangement: int | None = None


class _BladeFamily:
    """Faults of one or two blades, at one onset and with one factor on their roll."""

    def __init__(self, case: Case, roll: float, chance: float) -> None:
        self.case = case
        self._roll = roll
        mix = np.zeros((2 * FAULTS + 1, FAULTS + 1))
        mix[:FAULTS, :FAULTS] = np.eye(FAULTS)
        mix[FAULTS:-1, :FAULTS] = (roll - 1) * np.eye(FAULTS)
        mix[-1, -1] = 1
        indices = np.append(_BLADE_INDICES, -1)
        own = mix.T @ case.information[np.ix_(indices, indices)] @ mix
        self.log_odds = np.zeros(len(_MEMBERS))
        self._positions = np.zeros((len(_MEMBERS), 2))
        bayes_factors.weigh_all(own, self.log_odds, self._positions)
        self.log_odds += _MEMBER_LOG_ODDS + case.log_prior + math.log(chance)

        sizes = _SIZE[_MEMBERS] + _SIZE_SLOPE[_MEMBERS] * self._positions
        mattering = np.where(np.abs(sizes) >= 1, _MEMBERS, _NONE)
        self.labels = _LABEL_OF[mattering[:, 0], mattering[:, 1]]
        self.log_odds[(_IS_ONE_SIDED[_MEMBERS] & (sizes <= -1)).any(axis=1)] = -np.inf  # a gain

    def candidate(self, index: int) -> Candidate:
        change = np.zeros(PARAMETERS)
        for i, position in zip(_MEMBERS[index], self._positions[index], strict=True):
            if i != _NONE:
                first = PER_BLADE * BLADE[i]
                change[first : first + PER_BLADE] = MEAN[i] + position * DIRECTION[i]
        change[span(EXTRA_ROLL)] = (self._roll - 1) * change[:FAULTS]
        return Candidate(LABELS[self.labels[index]], self.case, change)

    def fitted_roll(self) -> float:
        """The factor on the roll with which the likeliest single fault fits best."""
        fault = self.candidate(int(self.log_odds[:COMPONENTS].argmax())).change[:FAULTS]
        directions = np.zeros((2, PARAMETERS + 1))
        directions[0, :FAULTS] = directions[1, span(EXTRA_ROLL)] = fault
        products = directions @ self.case.information
        size, extra = np.linalg.solve(products @ directions.T + np.eye(2), products[:, -1])
        return float(np.clip(1 + extra / max(size, 0.1), *_ROLL_RANGE))


class _OtherFamily:
    """`EXPLANATIONS`, at one onset."""

    def __init__(self, case: Case) -> None:
        self.case = case
        information = case.information
        own = information[_INDICES[:, :, None], _INDICES[:, None, :]]
        score = information[_INDICES, -1]
        at_mean = np.einsum("eij,ej->ei", own, _MEANS)
        slope = _DEVIATIONS * (score - at_mean)
        curvature = np.eye(_WIDTH) + _DEVIATIONS[:, :, None] * own * _DEVIATIONS[:, None, :]
        best = np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
        fit = (_MEANS * (score - at_mean / 2) + slope * best / 2).sum(axis=1)
        self.log_odds = fit - np.linalg.slogdet(curvature)[1] / 2 + _OTHER_LOG_ODDS
        self.log_odds += case.log_prior
        self._values = _MEANS + _DEVIATIONS * best
        sizes = self._values[:, 0]
        is_small = np.abs(sizes) < _OTHER_LEAST
        self.labels = np.where(is_small, 0, _OTHER_LABELS)
        is_reversed = sizes * _MEANS[:, 0] < 0
        has_others = _DEVIATIONS[:, 1] > 0  # which would then do the explaining
        is_beyond_harmless = (_OTHER_LABELS == 0) & (np.abs(best).max(axis=1) > _MOST_HARMLESS)
        self.log_odds[is_reversed | (is_small & has_others) | is_beyond_harmless] = -np.inf

    def candidate(self, index: int) -> Candidate:
        change = np.zeros(PARAMETERS)
        np.add.at(change, _INDICES[index], self._values[index])
        return Candidate(LABELS[self.labels[index]], self.case, change, EXPLANATIONS[index])


class _ServoFamily:
    """`SERVO_CHANGES`, which hold for a whole log."""

    def __init__(self, case: Case) -> None:
        self.case = case
        own = case.information[np.ix_(_SERVO_INDICES, _SERVO_INDICES)]
        strengths = (_SERVO_CHANGES @ own * _SERVO_CHANGES).sum(axis=1)
        scores = _SERVO_CHANGES @ case.information[_SERVO_INDICES, -1]
        self.log_odds = scores - strengths / 2 + SERVO_LOG_ODDS + case.log_prior
        # Where blades move in exact pairs, some arrangements change next to nothing.
        self.log_odds[strengths < _LEAST_STRENGTH * strengths.mean()] = -np.inf
        self.labels = np.full(len(scores), _LABEL_INDEX[OTHER_SERVOS])

    def candidate(self, index: int) -> Candidate:
        return Candidate(OTHER_SERVOS, self.case, SERVO_CHANGES[index], None, index)


class _Healthy:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.log_odds = np.array([case.log_prior])
        self.labels = np.zeros(1, int)

    def candidate(self, index: int) -> Candidate:
        return Candidate(NORMAL, self.case, np.zeros(PARAMETERS))


class Posterior:
    """Weighs every label on one stretch, over the cases that are added to it.

    Args:
        rolls: `KNOWN_ROLL` or `ROUGH_ROLL`.
        ruled_out: Parts, as `parts_of` spells them, that are not to be named.
    """

    def __init__(self, rolls: dict[float, float], ruled_out: Collection[str] = ()) -> None:
        self._rolls = rolls
        self._is_ruled_out = np.zeros(len(LABELS), bool)
        if ruled_out:
            self._is_ruled_out[:] = [not parts.isdisjoint(ruled_out) for parts in _PARTS]
        self._families: list[_Healthy | _BladeFamily | _OtherFamily | _ServoFamily] = []

    def add(self, case: Case) -> float:
        """Weigh the explanations of one case, and give the best one's log odds."""
        families: list[_Healthy | _BladeFamily | _OtherFamily | _ServoFamily] = [_OtherFamily(case)]
        blades = [_BladeFamily(case, roll, chance) for roll, chance in self._rolls.items()]
        families += blades
        if len(self._rolls) > 1:
            likeliest = max(blades, key=lambda family: family.log_odds[:COMPONENTS].max())
            families.append(_BladeFamily(case, likeliest.fitted_roll(), _FITTED_ROLL_CHANCE))
        if case.onset == 0:
            families += [_Healthy(case), _ServoFamily(case)]
        self._families += families
        return max(float(family.log_odds.max()) for family in families)

    def conclude(self) -> tuple[np.ndarray, Candidate]:
        """The log odds of `LABELS` against `normal`, and the best label's best explanation."""
        odds = np.concatenate([family.log_odds for family in self._families])
        odds[np.isnan(odds)] = -np.inf  # where rounding made a curvature negative
        labels = np.concatenate([family.labels for family in self._families])
        largest = np.full(len(LABELS), _IMPOSSIBLE)
        np.maximum.at(largest, labels, odds)
        sums = np.bincount(labels, np.exp(odds - largest[labels]), len(LABELS))
        by_label = largest + np.log(np.maximum(sums, 1.0))
        by_label[self._is_ruled_out] = _IMPOSSIBLE

        chosen = (by_label - np.where(_IS_PAIR, _PAIR_LEAD, 0.0)).argmax()
        index = int(np.where(labels == chosen, odds, -np.inf).argmax())
        for family in self._families:
            if index < len(family.labels):
                break
            index -= len(family.labels)
        return by_label - by_label[0], family.candidate(index)
