"""The experiments of the DQN-D paper (Chen et al., 2025), and then some that it leaves out."""

from dataclasses import replace
from typing import Any

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets import simulated
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.diagnosis.runs import Run
from auv_envs.evaluation.comparison_results import Comparison, Fit
from auv_envs.evaluation.entrants import Entrant
from auv_envs.evaluation.reports import figures
from auv_envs.evaluation.reports.dive_figure import plot_dives
from auv_envs.evaluation.reports.report import Picture, Report, Table
from auv_envs.evaluation.reports.summaries import SHARED_DIVES, accuracy_table, recall_table
from auv_envs.evaluation.statistics import mean_interval
from auv_envs.training.tracker import REWARD
from auv_envs.vehicle.columns import RESIDUALS
from auv_envs.vehicle.description import Vehicle
from auvdiag_cli import output
from auvdiag_cli.recipes.plan import Plan

DROPOUTS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
MODELS = ("dqn-d", "bp-128", "bp-256", "bp-512", "svm-linear", "svm-poly", "svm-rbf")
QUICK = {"steps": 25_000, "epsilon_decay": 0.97, "updates": 300, "max_rows": 1000}
FEW_PER_CLASS, NORMAL_PER_FAULTY = 20, 10
CONVERGED = 90  # reward per episode of 100 questions

# The paper's text gives exact figures for its best model only.
PAPER_SWEEP = ("above 94%", "above rate 0", "98.5%", "above rate 0", "above rate 0", "below rate 0")
PAPER_BEST = {"accuracy": 0.985, "precision": 1.0, "recall": 0.9807, "F1": 0.9902}
PAPER_MODELS = ("98.5%", *["55 to 59%"] * 3, "unsuitable", "unsuitable", "near dropout 0")
DIFFERENCES = (
    "What differs from the paper's set-up: it gives no hull, mission, observer gains or table of "
    "hyperparameters that we could recover, so those are ours, on a REMUS 100 by default. Inputs "
    "are z-scores for every model. Agents play 64 quizzes at once, with a falling learning rate."
)


def _with_samples(paper: Dataset, counts: list[int]) -> Dataset:
    """The same test part, and the first so many shuffled training samples of each class."""
    members = (np.flatnonzero(paper.train.y == label) for label in paper.classes)
    kept = paper.train.take(np.concatenate([m[:n] for m, n in zip(members, counts, strict=True)]))
    return Dataset(paper.name, paper.classes, lambda: kept, lambda: paper.test, shares_dives=True)


def _episodes_to_converge(fits: list[Fit]) -> float | None:
    episodes = []
    for fit in fits:
        steps, rewards = np.reshape(fit.history.get(REWARD, []), (-1, 2)).T
        if not (rewards >= CONVERGED).any():
            return None
        episodes.append(np.interp(CONVERGED, np.maximum.accumulate(rewards), steps) / 100)
    return float(np.mean(episodes))


def _sweep_table(sweep: Comparison) -> Table:
    rows: list[dict[str, Any]] = []
    for row, paper in zip(sweep.rows, PAPER_SWEEP, strict=True):
        fault = row["fault_versus_normal"]
        rows.append(
            {
                "model": row["model"],
                "paper": paper,
                "accuracy": row["accuracy"],
                "precision": fault["precision"],
                "recall": fault["recall"],
                "F1": fault["f1"],
                "episodes to converge": _episodes_to_converge(sweep.fits[row["model"]]),
            }
        )
    rows.append({"model": "paper, dropout 0.2", **PAPER_BEST})
    formats = {"episodes to converge": ".0f"} | dict.fromkeys(PAPER_BEST, ".2%")
    notes = (
        "Precision, recall and F1 are for any fault against normal, the only reading that fits the "
        f"paper's four figures. Converged: a training episode earns {CONVERGED} of 100. The paper "
        "has dropout 0.2 converge about 84 episodes sooner than none.",
        SHARED_DIVES,
    )
    return Table("dropout", "The dropout sweep", rows, formats, notes)


def dropout_verdict(gains: np.ndarray) -> str:
    """In words, from each seed's balanced accuracy with dropout less that without."""
    mean, low, high = (100 * float(value) for value in mean_interval(gains))
    if len(gains) < 2:
        return f"changes the score by {mean:+.2f} points, but one seed cannot tell if it helps"
    finding = "helps" if low > 0 else "hurts" if high < 0 else "makes no measurable difference"
    return f"{finding} ({mean:+.2f} points; 95% interval across seeds {low:+.2f} to {high:+.2f})"


def _regimes_table(sweeps: dict[str, Comparison], repeats: int) -> Table:
    rows, notes = [], []
    for regime, sweep in sweeps.items():
        scores = np.array(
            [
                [sweep.scores(label, r).balanced_accuracy for r in range(repeats)]
                for label in sweep.fits
            ]
        )
        rows.append({"training data": regime, **dict(zip(sweep.fits, scores.mean(1), strict=True))})
        verdict = dropout_verdict(scores[DROPOUTS.index(0.2)] - scores[0])
        notes.append(f"With {regime}, dropout 0.2 {verdict}.")
    return Table("regimes", "Does dropout help? Balanced accuracy", rows, notes=tuple(notes))


def _transfer_table(paper: Comparison, sea: Comparison, missions: Cases, at_sea: Cases) -> Table:
    # Every tenth sample is plenty, as neighbours are nearly the same.
    samples = [simulated.residual_samples(dives, every=10) for dives in (missions, at_sea)]
    rows = []
    for name in MODELS:
        trained, retrained = (Run.load(c.fits[name][0].folder).model for c in (paper, sea))
        # The same weights, reading the residuals that the model would compute from a dive.
        retrained = replace(retrained, schema=trained.schema).restore(
            retrained.classes_, {**retrained.arrays_, "shape": trained.arrays_["shape"]}
        )
        rows.append(
            {
                "model": name,
                "paper's split": paper.scores(name, 0).accuracy,
                "unseen missions": trained.score(samples[0].X, samples[0].y),
                "at sea": trained.score(samples[1].X, samples[1].y),
                "trained at sea, a sample": retrained.score(samples[1].X, samples[1].y),
                "trained at sea, a dive": sea.scores(name).accuracy,
            }
        )
    note = (
        "One seed. The first three columns are one model, trained on xrudder-paper and asked about "
        f"single samples: of its own dives, of {len(missions)} noise-free dives with the same "
        f"faults on random missions, and of the {len(at_sea)} test dives of xrudder-sea."
    )
    return Table("transfer", "Beyond the paper's protocol", rows, notes=(note,))


def reproduce(plan: Plan, vehicle: Vehicle) -> Report:
    plan.announce(1 + 0.7 * plan.repeats if plan.quick else 3 + 1.8 * plan.repeats)
    entrants = plan.entrants(MODELS, QUICK)
    agent = entrants["dqn-d"]
    rates = [
        Entrant(f"dropout {p:g}", "dqn-d", {**agent.parameters, "dropout": p}) for p in DROPOUTS
    ]
    paper = simulated.xrudder_paper(vehicle)
    normal, faults = int(np.sum(paper.train.y == "normal")), len(paper.classes) - 1
    regimes = {
        "all the data": paper,
        f"{FEW_PER_CLASS} samples a class": _with_samples(paper, [FEW_PER_CLASS] * (faults + 1)),
        "ten normal to one faulty": _with_samples(
            paper, [normal, *[normal // NORMAL_PER_FAULTY // faults] * faults]
        ),
    }
    sweeps = {
        name: plan.compare(rates, data, name, baselines=False) for name, data in regimes.items()
    }
    sweep = sweeps["all the data"]
    rivals = plan.compare(list(entrants.values()), paper, "models")
    sea_data = simulated.xrudder_sea(vehicle, 90 if plan.quick else None)
    sea = plan.compare(list(entrants.values()), sea_data, "at sea", repeats=1, baselines=False)
    with output.progress_bar("Scoring on unseen missions"):
        missions = simulated.paper_dives(vehicle, missions=2 if plan.quick else 20)
        transfer = _transfer_table(rivals, sea, missions, sea_data.test)

    dives = simulated.paper_dives(vehicle)
    blade_1 = {y: log for y, log in zip(dives.y, dives.X, strict=True) if y[-1] not in "234"}
    ours = accuracy_table(rivals)
    papers = dict(zip(MODELS, PAPER_MODELS, strict=True))
    beside = [{"model": r["model"], "paper": papers.get(r["model"]), **r} for r in ours.rows]
    histories = {label: [fit.history for fit in fits] for label, fits in sweep.fits.items()}
    confusion = figures.confusion_figure({label: sweep.scores(label) for label in sweep.fits})
    blocks: list[Any] = [
        DIFFERENCES,
        Picture("residuals", "Residuals for blade 1", plot_dives(blade_1, dives.schema, RESIDUALS)),
        _sweep_table(sweep),
        Picture("rewards", "Reward while training", figures.curves_figure(histories)),
        Picture("confusion", "Confusion per dropout rate, in % of each true class", confusion),
        _regimes_table(sweeps, plan.repeats),
        replace(ours, title="DQN-D against BP and SVM", rows=beside),
        recall_table(rivals),
        transfer,
    ]
    results = {name: c.rows for name, c in {**sweeps, "models": rivals, "at sea": sea}.items()}
    return Report("Reproducing DQN-D", blocks, results)
