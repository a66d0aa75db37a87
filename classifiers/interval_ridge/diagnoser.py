"""Diagnosing recorded dives of any vehicle from interval features."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from auv_envs.data.cases import Collection
from auv_envs.diagnosis.diagnoser import Diagnoser
from auv_envs.diagnosis.examples import Examples
from auv_envs.diagnosis.timeline import unlike_every_class
from auv_envs.diagnosis.verdicts import Clue, Verdict
from auv_envs.errors import InputError
from auv_envs.training.estimator import Arrays
from auv_envs.training.tracker import Tracker
from classifiers.imputation.autoregression import Autoregression
from classifiers.interval_ridge.calibration import Calibration
from classifiers.interval_ridge.clues import clues_of
from classifiers.interval_ridge.copies import Copies, Judge, grade_for, trimmed_copies
from classifiers.interval_ridge.features import Features
from classifiers.interval_ridge.kernel_ridge import KernelRidge
from classifiers.interval_ridge.series import Fill, without_wraps
from classifiers.interval_ridge.stored import arrays_of, stored_in

MAX_MISSING = 0.9  # share of the cells
MAX_DEAD = 0.34  # share of the channels
_MOST_JUDGES = 16  # kept for further dives with the same gaps
_MOST_MODELLED = 64  # channels; the cost of filling gaps well grows with their cube
_MOST_CELLS = 24_000_000  # in a judge's table of copies and features, which bounds its memory
_MOST_HELD_OUT_CELLS = 100_000_000  # of the logs that calibrate it
_WINDOW_REJECTION = 0.1  # times `false_rejection`: a long log's windows have many chances
_AT_ONCE = 256  # cases


def _balanced_order(labels: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Cases shuffled so that every leading part is as even in its classes as can be."""
    order = generator.permutation(len(labels))
    turn = np.zeros(len(labels))
    for label in np.unique(labels):
        turn[labels[order] == label] = np.arange(np.sum(labels == label))
    return order[np.argsort(turn, kind="stable")]


def _gaps_in(X: Collection) -> tuple[np.ndarray, np.ndarray]:
    """For each case: which channels are dead, and the missing share of the others' cells."""
    if isinstance(X, np.ndarray):
        shares = np.isnan(X).mean(axis=2)
    else:
        shares = np.array([np.isnan(case).mean(axis=1) for case in X])
    is_dead = shares == 1
    is_dead[is_dead.all(axis=1)] = False  # an empty case is all gaps
    # The root mean square, as gaps that gather in a few channels change their features the most.
    return is_dead, np.sqrt(np.mean(shares**2, axis=1, where=~is_dead))


@dataclass(kw_only=True, eq=False)
class SeriesDiagnoser(Diagnoser):
    """Kernel ridge regression on interval features, calibrated within the training dives.

    Args:
        false_rejection: The share of ordinary dives that may be judged unknown.
        max_dives: The most dives and copies to learn from, as fitting grows with their cube.
    """

    false_rejection: float = 0.05
    max_dives: int = 2400

    def check_params(self) -> None:
        super().check_params()
        if self.false_rejection >= 1:
            raise InputError(f"false_rejection must be below 1, not {self.false_rejection}")

    def restore(self, classes: Any, arrays: Arrays) -> Self:
        super().restore(classes, arrays)
        self._judges: dict[tuple[int, bytes], Judge] = {}
        self._fill: Fill | None = None
        if "gaps.root" in arrays:
            self._fill = stored_in(arrays, Autoregression, "gaps.").fill
        if "relations" in arrays:
            self.features_ = Features.from_arrays(arrays, self.schema_)
        return self

    def _learn(self, examples: Examples, tracker: Tracker) -> None:
        """Fit on all the examples, as cross-validation is cheap enough to calibrate on them all."""
        generator = np.random.default_rng(self.random_state)
        windows, _ = self._cut(examples)
        windows = windows.take(_balanced_order(windows.labels, generator))
        self._fit_features(windows, generator)
        most = min(self.max_dives, _MOST_CELLS // len(self.features_.origins.spans))
        trim = examples.window is None and self._rule().window == self.usual_steps_
        copies = Copies.of(windows, self.features_, most, trim, generator)
        self.arrays_.update(arrays_of(copies, "copies."))
        tracker.progress(0.4)

        priors = self.features_.priors(np.zeros(self.n_channels_, bool), is_gappy=False)
        judge, fold_machines = copies.fit_judge(0, priors, len(self.classes_))
        self.arrays_.update(arrays_of(judge.machine, "judge0."))
        self.arrays_.update(arrays_of(judge.calibration, "judge0."))
        tracker.progress(0.8)

        if trim:  # the windows of a long log start anywhere, so the alarm limit must allow for that
            examples = trimmed_copies(examples, len(examples), generator)
        sizes = np.array([case.size for case in examples.X])
        order = _balanced_order(examples.labels, generator)
        is_chosen = np.zeros(len(examples), bool)
        is_chosen[order] = sizes[order].cumsum() - sizes[order] < _MOST_HELD_OUT_CELLS
        held_out = []
        for groups, machine in fold_machines:
            unseen = examples.take(is_chosen & np.isin(examples.groups, groups))
            classify = functools.partial(self._probabilities_by, replace(judge, machine=machine))
            held_out += self._held_out(unseen, classify)
        self._calibrate(held_out)
        tracker.progress(1.0)

    def _fit_features(self, windows: Examples, generator: np.random.Generator) -> None:
        healthy = windows.take(windows.is_healthy) if windows.is_healthy.any() else windows
        self.features_ = Features.fit(windows.X, healthy.X, self.schema_, self._rule().window)
        self.arrays_.update(self.features_.to_arrays())
        usual_gaps = np.median(_gaps_in(windows.X[:_AT_ONCE])[1])
        self.arrays_["usual_gaps"] = np.array([usual_gaps])
        if self.n_channels_ <= _MOST_MODELLED:
            dives = (without_wraps(dive[None], self.schema_)[0] for dive in windows.X)
            model = Autoregression.fit(dives, generator)
            self.arrays_.update(arrays_of(model, "gaps."))
            self._fill = model.fill

    def _probabilities_by(self, judge: Judge, X: Collection) -> np.ndarray:
        parts = []
        for first in range(0, len(X), _AT_ONCE):
            features = self.features_.describe(X[first : first + _AT_ONCE])
            parts.append(judge.calibration.probabilities(judge.machine.scores(features)))
        return np.vstack(parts)

    def _judges_for(self, X: Collection) -> list[Judge]:
        """For each case, the judge that learned from copies with such gaps."""
        dead, gaps = _gaps_in(X)
        usual_gaps = self.arrays_["usual_gaps"][0]
        further_gaps = (gaps - usual_gaps) / max(1 - usual_gaps, 1e-9)
        judges = []
        for is_dead, share in zip(dead, further_gaps.tolist(), strict=True):
            grade = grade_for(share)
            key = grade, is_dead.tobytes()
            if key not in self._judges:
                if len(self._judges) >= _MOST_JUDGES:
                    self._judges.clear()
                self._judges[key] = self._new_judge(grade, is_dead)
            judges.append(self._judges[key])
        return judges

    def _new_judge(self, grade: int, is_dead: np.ndarray) -> Judge:
        """The one that the run stores, or else one fitted now, as few logs need these."""
        prefix = f"judge{grade}."
        if f"{prefix}points" in self.arrays_ and not is_dead.any():
            machine = stored_in(self.arrays_, KernelRidge, prefix)
            return Judge(machine, stored_in(self.arrays_, Calibration, prefix))
        copies = stored_in(self.arrays_, Copies, "copies.")
        priors = self.features_.priors(is_dead, is_gappy=grade > 0)
        return copies.fit_judge(grade, priors, len(self.classes_))[0]

    def _classify(
        self, X: Collection, features: np.ndarray, false_rejection: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of the cases with these features, and which are unlike every class."""
        members: dict[Judge, list[int]] = {}
        for index, judge in enumerate(self._judges_for(X)):
            members.setdefault(judge, []).append(index)
        probabilities = np.empty((len(X), len(self.classes_)))
        is_strange = np.empty(len(X), bool)
        for judge, own in members.items():
            assessment = judge.machine.assess(features[own])
            probabilities[own] = judge.calibration.probabilities(assessment.scores)
            limit = judge.calibration.limit(false_rejection)
            is_strange[own] = judge.calibration.nonconformity(assessment) > limit
        return probabilities, is_strange

    def _classify_windows(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Straight lines bridge these gaps: the autoregression would take ten times as long.
        features = self.features_.describe(windows)
        return self._classify(windows, features, _WINDOW_REJECTION * self.false_rejection)

    def _probabilities(self, X: Collection) -> np.ndarray:
        parts = []
        for first in range(0, len(X), _AT_ONCE):
            some = X[first : first + _AT_ONCE]
            features = self.features_.describe(some, self._fill)
            parts.append(self._classify(some, features, self.false_rejection)[0])
        return np.vstack(parts)

    def _verdicts(self, X: Collection) -> list[Verdict]:
        return [self._verdict(case) for case in X]

    def _verdict(self, case: np.ndarray) -> Verdict:
        features = self.features_.describe([case], self._fill)
        own, (is_strange,) = self._classify([case], features, self.false_rejection)
        (chances,) = self._calibrated(own)
        probabilities = dict(zip(self.classes_.tolist(), chances.tolist(), strict=True))
        best = int(chances.argmax())
        missing = np.isnan(case)
        if missing.mean() > MAX_MISSING:
            return Verdict.of(probabilities, f"{missing.mean():.0%} of the values are missing")
        if is_strange:
            return Verdict.of(probabilities, unlike_every_class(self.classes_[best]))
        notes = []
        is_dead = missing.all(axis=1)
        if dead := [self._channel_name(index) for index in np.flatnonzero(is_dead).tolist()]:
            notes.append(f"judged without {', '.join(dead)}, which has no values")
        clues = self._clues_from(case, features[0], best)
        return Verdict.of(probabilities, evidence=clues, notes=tuple(notes))

    def _clues(self, case: np.ndarray, label: int) -> tuple[Clue, ...]:
        return self._clues_from(case, self.features_.describe([case])[0], label)

    def _clues_from(self, case: np.ndarray, features: np.ndarray, label: int) -> tuple[Clue, ...]:
        """What speaks for the label against normal, or else against the next best class."""
        machine = self._judges_for([case])[0].machine
        rivals = self._rule().is_normal
        if rivals[label] or not rivals.any():
            rivals = np.arange(len(rivals)) != label
        (scores,) = machine.scores(features[None])
        rival = int(np.where(rivals, scores, -np.inf).argmax())
        contributions = machine.contributions(features, label, rival)
        return clues_of(contributions, self.features_, case.shape[1], self._channel_name)

    def _spare_channels(self) -> int:
        return int(MAX_DEAD * self.n_channels_)
