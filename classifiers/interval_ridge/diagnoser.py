"""Diagnosing recorded dives of any vehicle from interval features."""

from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.data.schema import is_normal
from auv_envs.data.transforms.gaps import remove_at_random
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.verdicts import Clue, Verdict
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays
from auv_envs.training.tracker import Tracker
from classifiers.imputation.autoregression import Autoregression
from classifiers.interval_ridge.calibration import Calibration, fit_on_copies
from classifiers.interval_ridge.intervals import Intervals, plain
from classifiers.interval_ridge.kernel_ridge import KernelRidge

# Training dives are copied with these shares missing. A judge serves dives up to its share of
# gaps, learns from some of the copies, and is calibrated on the last of them.
_COPIES = (0.0, 0.5, 0.75, 0.85)
_JUDGES = ((0.3, [0]), (0.65, [0, 1]), (1.0, [1, 3, 2]))
MAX_MISSING, MAX_DEAD = 0.9, 0.34  # shares of the cells, and of the channels
_MAX_CACHED = 16
_MAX_MODELLED = 64  # channels; the cost of filling gaps well grows with their cube
_MOST_CLUES, _LEAST_SHARE, _TIME_BINS = 3, 0.1, 64

Judge = tuple[KernelRidge, Calibration]
Stored = TypeVar("Stored", Intervals, KernelRidge, Calibration, Autoregression)


def _balanced_order(labels: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Cases shuffled so that every leading part is as even in its classes as can be."""
    order, turn = generator.permutation(len(labels)), np.zeros(len(labels))
    for label in np.unique(labels):
        turn[labels[order] == label] = np.arange(np.sum(labels == label))
    return order[np.argsort(turn, kind="stable")]


@dataclass(kw_only=True, eq=False)
class SeriesDiagnoser(Diagnoser):
    """Kernel ridge regression on interval features, calibrated within the training dives.

    `false_rejection` is the share of ordinary dives that may be judged unknown. Fitting time
    grows with the cube of the dives, so a judge learns from at most `max_dives` dives and copies.
    """

    false_rejection: float = 0.05
    max_dives: int = 2400

    def check_params(self) -> None:
        super().check_params()
        if self.false_rejection >= 1:
            raise InputError(f"false_rejection must be below 1, not {self.false_rejection}")

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        self._judges: dict[tuple[int, bytes], Judge] = {}
        super().restore(classes, arrays)
        if "steps" in arrays:
            self.intervals_ = self._stored(Intervals, "")
        self._fill = self._stored(Autoregression, "gaps.").fill if "gaps.root" in arrays else None
        return self

    def _stored(self, kind: type[Stored], prefix: str) -> Stored:
        return kind(*(self.arrays_[prefix + field.name] for field in fields(kind)))

    def _describe(self, X: Collection) -> np.ndarray:
        fills = [self._fill if np.isnan(case).any() else None for case in X]
        return np.array([*map(self.intervals_.describe, X, [self.schema_] * len(X), fills)])

    def _fit(self, X: Collection, labels: np.ndarray, tracker: Tracker) -> None:
        generator = np.random.default_rng(self.random_state)
        kept = _balanced_order(labels, generator)[: max(self.max_dives, len(self.classes_))]
        dives = [X[index] for index in kept]
        self.intervals_ = Intervals.fit(dives, self.schema_)
        self.arrays_.update(vars(self.intervals_), labels=labels[kept], order=kept)
        for copy, share in enumerate(_COPIES):
            some = dives[: max(self.max_dives // min(copy + 1, 3), len(self.classes_))]
            if share:
                some = list(remove_at_random(some, share, seed=int(generator.integers(2**31))))
            self.arrays_[f"features{copy}"] = self._describe(some)
        # Only now, so that the copies are bridged by straight lines: that is quicker, and as good.
        if self.n_channels_ <= _MAX_MODELLED:
            model = Autoregression.fit((plain(dive, self.schema_) for dive in dives), generator)
            self.arrays_.update({f"gaps.{name}": value for name, value in vars(model).items()})
            self._fill = model.fill
        for level in range(len(_JUDGES)):
            for part in self._fit_judge(level, np.zeros(self.n_channels_, bool)):
                self.arrays_.update({f"judge{level}.{k}": v for k, v in vars(part).items()})
            tracker.progress((level + 1) / len(_JUDGES))

    def _fit_judge(self, level: int, dead: np.ndarray) -> Judge:
        stored = [self.arrays_[f"features{copy}"] for copy in _JUDGES[level][1]]
        order = self.arrays_["order"][: min(map(len, stored))].argsort()
        copies = np.array([features[order] for features in stored])
        copies[..., self.intervals_.origins[0] @ dead > 0] = np.nan
        training = copies, self.arrays_["labels"][order], len(self.classes_)
        return fit_on_copies(*training), Calibration.fit(*training)

    def _judge_for(self, missing: np.ndarray) -> Judge:
        """With a dead channel, a judge is fitted afresh on the features that remain."""
        dead: Any = missing.all(axis=1) & ~missing.all()
        share = missing[~dead].mean()
        level = next(level for level, (most, _) in enumerate(_JUDGES) if share <= most)
        key = level, dead.tobytes()
        if key not in self._judges:
            if len(self._judges) >= _MAX_CACHED:
                self._judges.clear()
            self._judges[key] = (
                self._fit_judge(level, dead)
                if dead.any()
                else (
                    self._stored(KernelRidge, f"judge{level}."),
                    self._stored(Calibration, f"judge{level}."),
                )
            )
        return self._judges[key]

    def _probabilities(self, X: Collection) -> np.ndarray:
        return np.array([list(verdict.probabilities.values()) for verdict in self._verdicts(X)])

    def _verdicts(self, X: Collection) -> list[Verdict]:
        return [self._verdict(case) for case in X]

    def _verdict(self, case: np.ndarray) -> Verdict:
        missing, features, classes = np.isnan(case), self._describe([case]), self.classes_.tolist()
        machine, calibration = self._judge_for(missing)
        scores, measures = machine.judge(features)
        (chances,) = calibration.probabilities(scores)
        probabilities = dict(zip(classes, chances.tolist(), strict=True))
        best, *others = np.argsort(-chances, kind="stable")
        if missing.mean() > MAX_MISSING:
            return Verdict.of(probabilities, f"{missing.mean():.0%} of the values are missing")
        (nonconformity,) = calibration.nonconformity(
            scores, measures, machine.share_far_out(features)
        )
        if nonconformity > calibration.limit(self.false_rejection):
            reason = f"unlike every class that was trained on; the nearest is {classes[best]}"
            return Verdict.of(probabilities, reason)
        rival = next((other for other in others if is_normal(classes[other])), others[0])
        clues = self._clues(machine.contributions(features[0], best, rival), case.shape[1])
        dead = [self._channel_name(int(index)) for index in np.flatnonzero(missing.all(axis=1))]
        notes = (f"judged without {', '.join(dead)}, which has no values",) * bool(dead)
        return Verdict.of(probabilities, evidence=clues, notes=notes)

    def _clues(self, contributions: np.ndarray, steps: int) -> tuple[Clue, ...]:
        shares, spans = self.intervals_.origins
        totals, clues = (contributions @ shares).clip(0), list[Clue]()
        for channel in np.argsort(-totals, kind="stable")[:_MOST_CLUES]:
            if totals[channel] <= _LEAST_SHARE * totals.sum() * bool(clues):
                break
            # The shortest stretch that holds most of it, each feature spread over its own span.
            own = np.flatnonzero(shares[:, channel])
            height = contributions[own].clip(0) * shares[own, channel] / np.diff(spans[own])[:, 0]
            edges = (spans[own].T * _TIME_BINS).astype(int)
            rise, fall = (np.bincount(edge, height, _TIME_BINS + 1) for edge in edges)
            mass = np.r_[0, (rise - fall).cumsum()[:-1].clip(0).cumsum()]
            ends = np.searchsorted(mass, mass + 0.6 * mass[-1])
            start = np.where(ends < len(mass), ends - np.arange(len(mass)), np.inf).argmin()
            span = np.array([[start, ends[start]]]) / _TIME_BINS
            (first,), (end,) = self.intervals_.rows_of(span, steps)
            share = float(totals[channel] / totals.sum())
            clues.append(Clue(self._channel_name(channel), int(first), int(end), share))
        return tuple(clues)

    def _spare_channels(self) -> int:
        return int(MAX_DEAD * self.n_channels_)
