"""What was learned of healthy behaviour, and the scorer that holds a log against it."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from auv_envs.data.schema import Schema
from auv_envs.diagnosis.verdicts import Clue
from auv_envs.training.estimator import Arrays
from classifiers.anomaly.charts import Charts
from classifiers.anomaly.online import Scorer
from classifiers.anomaly.pooling import Evidence
from classifiers.anomaly.relations import RELATION, RESIDUAL, TERM, Relations
from classifiers.anomaly.signals import RATE, SIGNAL, FilterBank

_TABLES = {"signals": SIGNAL, "relations": RELATION, "terms": TERM}
_MOST_SUSPECTS = 4
_LEAST_BLAME = 0.5  # of the first suspect's
_COMMAND_BLAME = 0.8  # a command is not itself wrong, but it points to the part that ignores it


@dataclass(frozen=True, eq=False)
class HealthyModel:
    """The relations that hold in healthy logs.

    Args:
        signals: An array of `SIGNAL`.
        relations: An array of `RELATION`.
        terms: An array of `TERM`.
        sizes: How high each chart of each relation gets in healthy logs.
        shared_weight: The factor on the change that the relations share.
    """

    signals: np.ndarray
    relations: np.ndarray
    terms: np.ndarray
    sizes: np.ndarray
    shared_weight: float

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The model as plain arrays, one for each field of each table."""
        arrays = {"sizes": self.sizes, "shared_weight": np.array([self.shared_weight])}
        for table, dtype in _TABLES.items():
            for field in dtype.names or ():
                arrays[f"{table}.{field}"] = getattr(self, table)[field].copy()
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """The model that `to_arrays` stored."""
        tables = {}
        for table, dtype in _TABLES.items():
            fields = dtype.names or ()
            tables[table] = np.zeros(len(arrays[f"{table}.{fields[0]}"]), dtype)
            for field in fields:
                tables[table][field] = arrays[f"{table}.{field}"]
        return cls(sizes=arrays["sizes"], shared_weight=arrays["shared_weight"].item(), **tables)

    @functools.cached_property
    def targets(self) -> np.ndarray:
        """The `SIGNAL` that each relation predicts."""
        return self.signals[self.relations["target"]]

    def terms_of(self, relation: int) -> np.ndarray:
        """The `TERM`s of a relation."""
        first, end = self.relations[relation][["first_term", "end_term"]]
        return self.terms[first:end]

    @functools.cached_property
    def uses_own_past(self) -> np.ndarray:
        """By relation. Such a relation absorbs part of a lasting fault, and so understates it."""
        targets = enumerate(self.relations["target"])
        return np.array([target in self.terms_of(index)["input"] for index, target in targets])

    @functools.cached_property
    def involvement(self) -> np.ndarray:
        """(channels, relations): from 0 to 1, how much an error in a channel upsets a relation."""
        channels = self.signals["channel"]
        involvement = np.zeros((channels.max() + 1, len(self.relations)))
        for index, target in enumerate(self.targets):
            terms = self.terms_of(index)
            np.add.at(involvement[:, index], channels[terms["input"]], terms["gain"])
            involvement[target["channel"], index] = 1
        return involvement.clip(max=1)

    def blame(self, strain: np.ndarray) -> np.ndarray:
        """By channel: how well an error in it alone accounts for this strain on each relation."""
        lengths = np.linalg.norm(self.involvement, axis=1)
        return self.involvement @ strain / np.maximum(lengths, 1)


def _strain(scores: np.ndarray) -> np.ndarray:
    """Grows slowly with a relation's score, so that the pattern counts and not the worst one."""
    return np.log(np.fmax(2 * scores, 1))


class RelationScorer(Scorer):
    """Scores one log, and keeps account of the relations that it breaks.

    Args:
        model: What healthy logs are like.
        schema: Names the channels and their units.
        step_seconds: The length of a step.
        limit: The score above which a step counts towards the clues.

    Attributes:
        residuals: (relations, steps) of the latest call, in each target's standard deviations.
    """

    def __init__(
        self, model: HealthyModel, schema: Schema, step_seconds: float, limit: float
    ) -> None:
        self._model = model
        self._schema = schema
        self._step_seconds = step_seconds
        self._limit = limit
        self._bank = FilterBank(model.signals, step_seconds)
        self._relations = Relations(model.relations, model.terms)
        self._charts = Charts(model.sizes, step_seconds)
        self._strain = np.zeros(len(model.relations))
        self._strained_residuals = np.zeros(len(model.relations))

    def take(self, steps: np.ndarray) -> np.ndarray:
        compared = self._relations.compare(self._bank.take(steps))
        self.residuals = compared[:, RESIDUAL]
        self._scores = self._charts.take(compared)
        evidence = Evidence.of(self._scores, self._charts.changes)
        scores = evidence.score(self._model.shared_weight)
        over = np.flatnonzero(scores > self._limit)
        if len(over):
            # A shared change may leave every relation too low to be blamed, so all are scaled up.
            self._scores[:, over] *= scores[over] / evidence.worst[over]
            strain = _strain(self._scores[:, over])
            self._strain += strain.sum(axis=1)
            self._strained_residuals += np.nansum(strain * self.residuals[:, over], axis=1)
        return scores

    def _blame(self, strain: np.ndarray) -> np.ndarray:
        blame = self._model.blame(strain)
        for channel in range(len(blame)):
            if self._schema.channel(self._schema.channels[channel]).command:
                blame[channel] *= _COMMAND_BLAME
        return blame

    def suspects(self, position: int) -> tuple[str, ...]:
        blame = self._blame(_strain(self._scores[:, position]))
        return tuple(self._schema.channels[channel] for channel in _most_blamed(blame))

    def clues(self, first_row: int, end_row: int) -> tuple[Clue, ...]:
        blame = self._blame(self._strain)
        suspects = _most_blamed(blame)
        clues = []
        for channel in suspects:
            share = float(blame[channel] / (blame[suspects].sum() or 1))
            clue = Clue(self._schema.channels[channel], first_row, end_row, share)
            clues.append(self._with_deviation(clue, channel))
        return tuple(clues)

    def telling_relation(self, channel: int) -> int | None:
        """The relation that best says what this channel should have read, if any predicts it."""
        own = np.flatnonzero(self._model.targets["channel"] == channel)
        if len(own) == 0:
            return None
        # A level says more than a rate, and a whole deviation more than a part, if they show it.
        for is_clearer in (self._model.targets["kind"] != RATE, ~self._model.uses_own_past):
            clearer = own[is_clearer[own]]
            if len(clearer) and self._strain[clearer].max() >= self._strain[own].max() / 4:
                own = clearer
        return int(own[self._strain[own].argmax()])

    def _with_deviation(self, clue: Clue, channel: int) -> Clue:
        relation = self.telling_relation(channel)
        if relation is None or self._strain[relation] == 0:
            return clue
        target = self._model.targets[relation]
        deviation = target["scale"] * self._strained_residuals[relation] / self._strain[relation]
        unit = self._schema.channel(clue.channel).unit
        if target["kind"] == RATE:
            deviation /= self._step_seconds
            unit = f"{unit}/s" if unit else "per second"
        return dataclasses.replace(clue, deviation=float(deviation), unit=unit)


def _most_blamed(blame: np.ndarray) -> np.ndarray:
    # Rounded, so that channels which mirror each other come in the same order in any chunks.
    ranked = np.argsort(-np.round(blame / (blame.max() or 1), 4), kind="stable")[:_MOST_SUSPECTS]
    return ranked[blame[ranked] >= _LEAST_BLAME * blame.max()]
