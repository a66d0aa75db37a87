"""Our speed beside each peer's, at equal quality: python benchmarks/speed.py HAIZHE_DIR [PART...]

The parts are environments, imputation, network, auto and agent. Run it on a quiet machine.
"""

import contextlib
import functools
import math
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import environments
import numpy as np
import peers
import torch
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits
from timing import median_seconds

from agents import progress as training_loop
from auv_envs.data import Cases, load_dataset, remove_at_random
from auv_envs.data.datasets.splits import hold_out
from auv_envs.evaluation import Tracker, make_model, score_agent
from classifiers import MCFCNN, RFMICE
from classifiers.networks.convolutional import PAPER_CHANNELS

GOAL, LONGEST = 0.97, 200_000  # accuracy, and steps in which the stock set-up may reach it


def report(work: str, seconds: dict[str, float], quality: dict[str, float] | None = None) -> None:
    print(work)
    for name, own in seconds.items():
        score = f"  quality {quality[name]:.3f}" if quality else ""
        print(
            f"  {name:<20}{1000 * own:>12,.2f} ms {own / seconds['ours']:>8.1f} ×{score}",
            flush=True,
        )


def paper_inputs(cases: Cases) -> np.ndarray:
    channels, steps = cases.schema.indices(PAPER_CHANNELS), np.arange(196)
    return np.array([dive[channels].take(steps, axis=1, mode="clip") for dive in cases.X])


def imputation(cases: Cases) -> None:
    true, rates = paper_inputs(cases)[::10], (5, 6, 7)
    gappy = remove_at_random(true, 0.4, rates)
    methods: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "ours": lambda dive: RFMICE().transform([dive])[0],
        "IterativeImputer": peers.iterative_imputer,
        "miceforest": peers.miceforest_imputer,
    }
    filled: dict[str, list[np.ndarray]] = {name: [] for name in methods}

    def fill_next(name: str) -> None:
        filled[name].append(methods[name](gappy[len(filled[name])]))

    def quality(dives: list[np.ndarray]) -> float:
        scores = [
            [r2_score(a[rate, np.isnan(b[rate])], c[rate, np.isnan(b[rate])]) for rate in rates]
            for a, b, c in zip(true, gappy, dives, strict=True)
        ]
        return float(np.median(scores, axis=0).mean())

    works = {name: functools.partial(fill_next, name) for name in methods}
    seconds = median_seconds(works, len(true) - 1)
    report("RF-MICE on one dive (R²)", seconds, {name: quality(filled[name]) for name in filled})


def network(cases: Cases, epochs: int = 150) -> None:
    training, test = hold_out(cases, 0.2)
    X, new = paper_inputs(training), paper_inputs(test)
    classes, labels = np.unique(training.y, return_inverse=True)
    mean, scale = X.mean(axis=(0, 2))[:, None], X.std(axis=(0, 2))[:, None]
    ours, models = MCFCNN(epochs=epochs), []

    def scaled(dives: np.ndarray) -> torch.Tensor:
        return torch.from_numpy((dives - mean) / scale).float()

    def fit_branches() -> None:
        models.append(peers.SeparateBranches(len(mean), len(classes)))
        models[-1].fit(scaled(X), torch.from_numpy(labels), epochs, ours.batch_size)

    @torch.inference_mode()
    def ask_branches(dives: np.ndarray) -> Any:
        return classes[models[-1](scaled(dives)).softmax(1).argmax(1).numpy()]

    seconds = median_seconds({"ours": lambda: ours.fit(X, training.y), "branches": fit_branches}, 3)
    quality = {"ours": ours.score(new, test.y), "branches": np.mean(ask_branches(new) == test.y)}
    report(f"MC-FCNN, {epochs} epochs on {len(X)} dives (accuracy)", seconds, quality)
    works = {"ours": lambda: ours.diagnose(new[:1]), "branches": lambda: ask_branches(new[:1])}
    report("MC-FCNN, one verdict", median_seconds(works, 500))


def auto(cases: Cases) -> None:
    training, test = hold_out(cases, 0.2)
    models = {"ours": make_model("auto", schema=cases.schema), "QUANT": peers.QUANT()}
    fits = {name: functools.partial(m.fit, training.X, training.y) for name, m in models.items()}
    seconds = median_seconds(fits, 5)
    quality = {name: model.score(test.X, test.y) for name, model in models.items()}
    report(f"auto, fit on {len(training)} dives (accuracy)", seconds, quality)
    verdicts = {name: functools.partial(m.diagnose, test.X[:1]) for name, m in models.items()}
    report("auto, one verdict", median_seconds(verdicts, 50))


class _Clock:
    """Counts training time only, until a check finds the goal reached."""

    def __init__(self) -> None:
        self.seconds, self._spent, self._since = math.inf, 0.0, time.perf_counter()

    def check(self, accuracy: Callable[[], float]) -> None:
        self._spent += time.perf_counter() - self._since
        with threadpool_limits(1, "blas"):  # or its idle threads would slow the training
            is_reached = accuracy() >= GOAL
        if is_reached:
            self.seconds = self._spent
            raise StopIteration
        self._since = time.perf_counter()


def _ours_to_goal(seed: int) -> float:
    data = load_dataset("xrudder-paper")
    model, tracker = make_model("dqn-d", schema=data.train.schema, random_state=seed), Tracker()
    clock = _Clock()
    tracker.validate = lambda _: clock.check(lambda: model.score(data.test.X, data.test.y))
    with contextlib.suppress(StopIteration):
        model.fit(data.train.X, data.train.y, tracker)
    return clock.seconds


def _stock_to_goal(seed: int, gamma: float) -> float:
    model, clock = peers.stock_dqn(seed, gamma), _Clock()

    def accuracy() -> float:
        return score_agent(lambda x: model.predict(x, deterministic=True)[0], batched=True).accuracy

    def every_step(*_: Any) -> bool:
        if model.num_timesteps % 250 == 0:
            clock.check(accuracy)
        return True

    with contextlib.suppress(StopIteration):
        model.learn(LONGEST, every_step)
    return clock.seconds


def agent(_: Cases) -> None:
    vars(training_loop)["CHECKPOINTS"] = 100  # as finely spaced in time as the stock set-up's
    _ours_to_goal(99)  # loads what both need
    times = [(_ours_to_goal(s), _stock_to_goal(s, 0.99), _stock_to_goal(s, 0.0)) for s in range(5)]
    names = ("ours", "stock SB3", "the same, gamma=0")
    seconds = dict(zip(names, np.median(times, axis=0).tolist(), strict=True))
    report(f"DQN-D to {GOAL:.0%} on xrudder-paper, median of five seeds", seconds)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")  # the peers', about convergence and padding
    parts: dict[str, Callable[[Cases], None]] = {
        "environments": lambda _: environments.main(),
        **{part.__name__: part for part in (imputation, network, auto, agent)},
    }
    for part in sys.argv[2:] or parts:
        parts[part](load_dataset(sys.argv[1]).train)
