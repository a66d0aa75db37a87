"""Weighing one X-rudder log: when a fault began, what it is, and whether the sensors are true."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auv_envs.compiled.jit import Record
from auv_envs.estimation.momentum_regression import (
    AXES,
    BIAS_SIZES,
    BIASED,
    BLOCK_SECONDS,
    FAULTS,
    FIRST_BIAS,
    FIRST_FAULT,
)
from auv_envs.estimation.signature_filter import NOISE_MEMORY, WINDOW, blank_evidence, take_log
from classifiers.model_based.posterior import Explanations

LEAST_SECONDS = 2.0
LATE_ONSET_ODDS = 1e-3  # of a fault that begins at one given moment, against one from the start
BIAS_ODDS = 0.1  # of sensors with steady errors, against true ones
_ONSETS = 12  # tried at a time
_BIASES = slice(FIRST_BIAS, FIRST_FAULT)


@dataclass(frozen=True, eq=False)
class Analysis:
    """`window` and `explanations` are those of the likelier case: biased sensors or true ones."""

    evidence: Record
    window: Record
    explanations: Explanations
    log_odds: np.ndarray  # of each label, over both cases
    is_biased: bool

    @property
    def label(self) -> int:
        return int(self.log_odds.argmax())

    @property
    def misfit(self) -> float:
        """The variance left over, above the noise's, less what chance allows so few blocks."""
        count = AXES * max(self.window.blocks, 1)
        return self.explanations.unexplained(self.label) / count - 1 - 4 * (2 / count) ** 0.5

    @staticmethod
    def of(
        evidence: Record, window: Record, assumed: np.ndarray, may_be_true: bool = True
    ) -> "Analysis":
        """The filter allowed for biases. Conditioning on none gives the other case exactly."""
        covariance, exact = evidence.covariance, np.array([window]).view(np.recarray)[0]
        pulls = np.linalg.solve(covariance[_BIASES, _BIASES], window.estimates[_BIASES])
        added = window.estimates[_BIASES].T @ pulls
        exact.products += added
        exact.estimates -= covariance[:, _BIASES] @ pulls
        healthy = np.r_[assumed, 1]
        lead = -(healthy @ added @ healthy + np.linalg.slogdet(covariance[_BIASES, _BIASES])[1]) / 2

        cases = [Explanations.of(own.products, assumed) for own in (exact, window)]
        odds = np.array([cases[0].log_odds + lead, cases[1].log_odds + np.log(BIAS_ODDS)])
        odds[0] -= 0 if may_be_true else np.inf
        odds[:, 1:] += np.log(LATE_ONSET_ODDS) * (window.start > 0)
        is_biased = bool(odds[1].max() > odds[0].max())
        likelier = (window, cases[1]) if is_biased else (exact, cases[0])
        return Analysis(evidence, *likelier, np.logaddexp(*odds), is_biased)


def _weigh(
    model: Record, rows: np.ndarray, dt: float, starts: Any, noise: Any = None, assumed: Any = 0
) -> tuple[Record, Record]:
    evidence, windows = blank_evidence(model, True), np.zeros(len(starts), WINDOW).view(np.recarray)
    windows.start = starts
    evidence.block.later, evidence.block.later_time = assumed, starts[0] or -1
    if noise is not None:
        evidence.changes, evidence.changes_weight = noise, NOISE_MEMORY
    take_log(evidence, np.asarray(windows), model, rows, dt)
    return evidence, windows


def _find_onset(model: Record, rows: np.ndarray, dt: float) -> tuple[Record, Record]:
    """Search ever more finely for the moment from which a fault explains the log best."""
    low, high, noise = 0.0, max(len(rows) * dt - LEAST_SECONDS, 0), None
    # A broad prior on all blades at once ranks the onsets without favouring any fault.
    scale = np.resize([0.5, 0.1, 0.1], FAULTS)
    while True:
        starts, step = np.linspace(low, high, _ONSETS, retstep=True)
        evidence, windows = _weigh(model, rows, dt, starts, noise)
        scaled = windows.products[:, :FAULTS] * scale[:, None]
        information, slopes = np.eye(FAULTS) + scaled[..., :FAULTS] * scale, scaled[..., FAULTS:]
        fits = (slopes * np.linalg.solve(information, slopes)).sum(axis=(1, 2))
        odds = (fits - np.linalg.slogdet(information)[1]) / 2
        odds += np.log(LATE_ONSET_ODDS) * (starts > 0)
        best = int(odds.argmax()) if odds.max() >= 0 else 0
        if step <= BLOCK_SECONDS or odds[best] < 0 or starts[best] == 0:
            return evidence, windows[best]
        low, high = starts[max(best - 1, 0)], starts[min(best + 1, _ONSETS - 1)]
        noise = evidence.changes


def analyse(model: Record, rows: np.ndarray, dt: float) -> Analysis:
    analysis = Analysis.of(*_find_onset(model, rows, dt), np.zeros(FAULTS))
    # A fault scales with the blade's true lift, which is not linear. So the log is weighed again
    # with the best faults so far built in, which also keeps them out of the noise estimate.
    for _ in range(2):
        assumed = analysis.explanations.severities(analysis.label)
        starts, noise = [analysis.window.start], analysis.evidence.changes
        evidence, (window,) = _weigh(model, rows, dt, starts, noise, assumed)
        analysis = Analysis.of(evidence, window, assumed)
    # Nor is a bias linear, as drag goes with the square of the sideslip.
    for _ in range(2 * analysis.is_biased):
        faults = analysis.explanations.severities(analysis.label)
        rows = rows.copy()
        rows[:, BIASED] -= BIAS_SIZES * (
            analysis.window.estimates[_BIASES] @ np.r_[assumed - faults, 1]
        )
        evidence, (window,) = _weigh(model, rows, dt, starts, evidence.changes, assumed := faults)
        analysis = Analysis.of(evidence, window, assumed, may_be_true=False)
    return analysis
