"""The experiments of the MC-FCNN paper, with simpler imputers beside RF-MICE."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde
from sklearn.metrics import r2_score

from auv_envs.data.cases import Cases, Collection
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.schema import HAIZHE
from auv_envs.data.transforms.gaps import remove_at_random
from auv_envs.diagnosis.runs import Run
from auv_envs.errors import InputError
from auv_envs.evaluation.comparison_results import Comparison, Fit
from auv_envs.evaluation.metrics import Scores
from auv_envs.evaluation.reports import figures
from auv_envs.evaluation.reports.report import Picture, Report, Table
from auv_envs.evaluation.reports.summaries import accuracy_table
from auvdiag_cli import output
from auvdiag_cli.recipes.plan import Plan
from classifiers.imputation.imputers import KNNImputer, LinearImputer, MeanImputer
from classifiers.imputation.rf_mice import RFMICE
from classifiers.networks.convolutional import PAPER_CHANNELS

MODELS = ("mc-fcnn", "cnn", "fcn", "resnet")
QUICK = {"epochs": 15, "max_updates": 200}
LENGTH = 196
RATES = (0.1, 0.2, 0.4, 0.6, 0.8)
DRAWN_RATES = RATES[:3]
GAPPY = ("w_row", "w_pitch", "w_yaw")
_GAPPY = [PAPER_CHANNELS.index(name) for name in GAPPY]

PAPER_MODELS = {"mc-fcnn": "91.4%", "cnn": "below FCN", "fcn": "87.6%", "resnet": "below FCN"}
PAPER_ACCURACY = (0.914, 0.884, 0.846, 0.822, 0.760, 0.682)
PAPER_RECALL = {
    "AddWeight": (0.98, 0.94, 0.91, 0.81, 0.76),
    "Normal": (0.81, 0.75, 0.72, 0.69, 0.58),
    "PressureGain_constant": (0.79, 0.75, 0.68, 0.58, 0.45),
    "PropellerDamage_bad": (0.96, 0.94, 0.88, 0.84, 0.70),
    "PropellerDamage_slight": (0.88, 0.85, 0.92, 0.88, 0.92),
}
DIFFERENCES = (
    "What differs from the paper's set-up: it trains on 980 dives, and these fits on {dives}. It "
    "does not give its batch size, epochs, forest size or the widths of its baselines, so those "
    "are ours, as is starting each training window at a random row. Of the training dives, 15% "
    "only calibrate the probabilities. R² is taken on the missing cells only; "
    "the paper does not say on which it took it."
)

Filled = dict[float, dict[str, Collection]]  # by missing rate and imputer


def _models_table(comparison: Comparison) -> Table:
    table, rows = accuracy_table(comparison), []
    for row in table.rows:
        fits = comparison.fits[row["model"]]
        single = [float(np.mean(fit.predicted == fit.split.test.y)) for fit in fits]
        losses = [fit.history["train/loss"][-1][1] for fit in fits if fit.history.get("train/loss")]
        more = {"single fits": (min(single), max(single)), "last loss": max(losses, default=None)}
        rows.append({"model": row["model"], "paper": PAPER_MODELS.get(row["model"]), **row, **more})
    formats = {**table.formats, "last loss": ".3f"}
    note = "The last loss is the highest training cross-entropy that any fit ended on."
    return replace(
        table, title="Four architectures", rows=rows, formats=formats, notes=(*table.notes, note)
    )


def _scores_with(fits: list[Fit], cases: Cases, filled: Filled, classes: Any) -> dict[Any, Scores]:
    """Per rate and imputer: each fit's scores on its own test dives, pooled."""
    position, channels = {d: i for i, d in enumerate(cases.dives)}, HAIZHE.indices(PAPER_CHANNELS)
    predicted: dict[Any, list[str]] = {}
    for fit in fits:
        model = Run.load(fit.folder).model
        for rate, by_imputer in filled.items():
            for name, dives in by_imputer.items():
                X = [case[:, :LENGTH].copy() for case in fit.split.test.X]
                for case, dive in zip(X, fit.split.test.dives, strict=True):
                    case[channels] = dives[position[dive]]
                predicted.setdefault((rate, name), []).extend(model.predict(X))
    truth = np.concatenate([fit.split.test.y for fit in fits])
    return {key: Scores.of(truth, labels, classes) for key, labels in predicted.items()}


def _missing_cells(dives: Collection, gappy: Collection, channel: int) -> list[np.ndarray]:
    return [dive[channel, np.isnan(gaps[channel])] for dive, gaps in zip(dives, gappy, strict=True)]


def _r2_table(true: Collection, gappy: dict[float, Collection], filled: Filled) -> Table:
    rows = []
    for rate, by_imputer in filled.items():
        for name, channel in zip(GAPPY, _GAPPY, strict=True):
            row: dict[str, Any] = {"missing": f"{rate:.0%}", "channel": name}
            for imputer, dives in by_imputer.items():
                cells = (_missing_cells(X, gappy[rate], channel) for X in (true, dives))
                scores = [r2_score(a, b) for a, b in zip(*cells, strict=True) if len(a) > 1]
                row[imputer] = float(np.median(scores))
            rows.append(row)
    note = 'The paper reports R² "close to 1" for w_yaw, at 10, 20 and 40% missing.'
    formats = dict.fromkeys(rows[0], ".2f")
    return Table("imputation", "Median R² of a dive's missing cells", rows, formats, (note,))


def _density_figure(true: Collection, gappy: dict[float, Collection], filled: Filled) -> Figure:
    figure, axes = figures.panels(len(GAPPY) * len(DRAWN_RATES), size=(3.8, 2.4))
    places = [(rate, at) for rate in DRAWN_RATES for at in _GAPPY]
    for axis, (rate, channel) in zip(axes, places, strict=True):
        real, imputed = (
            np.concatenate(_missing_cells(X, gappy[rate], channel))
            for X in (true, filled[rate]["RF-MICE"])
        )
        grid = np.linspace(np.percentile(real, 2), np.percentile(real, 98), 200)
        for index, (label, values) in enumerate({"true": real, "RF-MICE": imputed}.items()):
            # One bandwidth for both, which the rates' isolated spikes do not widen.
            density = gaussian_kde(values, np.ptp(grid) / 60 / values.std())(grid)
            axis.plot(grid, density, color=figures.colour(index), label=label)
        axis.set(
            title=f"{PAPER_CHANNELS[channel]}, {rate:.0%} missing", xlabel="°/s", ylabel="density"
        )
    axes[0].legend()
    return figure


def _scatter_figure(true: Collection, gappy: dict[float, Collection], filled: Filled) -> Figure:
    """The paper's Figures 14 to 16: the imputed yaw rate against the true one."""
    figure, axes = figures.panels(len(DRAWN_RATES), size=(3.8, 3.6))
    channel = PAPER_CHANNELS.index("w_yaw")
    for axis, rate in zip(axes, DRAWN_RATES, strict=True):
        real = _missing_cells(true, gappy[rate], channel)
        imputed = _missing_cells(filled[rate]["RF-MICE"], gappy[rate], channel)
        scores = [r2_score(a, b) for a, b in zip(real, imputed, strict=True)]
        # The paper draws one dive. The median one is no luckier than most.
        dive = int(np.argsort(scores)[len(scores) // 2])
        axis.axline((real[dive].mean(),) * 2, slope=1, color="grey", linewidth=1)
        axis.scatter(real[dive], imputed[dive], s=14, color=figures.colour(1))
        axis.set(
            title=f"{rate:.0%} missing: R² = {scores[dive]:.2f}",
            xlabel="true w_yaw (°/s)",
            ylabel="imputed (°/s)",
        )
    return figure


def _missing_tables(
    scores: dict[Any, Scores], complete: Scores, imputers: list[str]
) -> list[Table]:
    overall = [
        {
            "missing": f"{rate:.0%}",
            "paper": paper,
            **{name: (scores[rate, name] if rate else complete).accuracy for name in imputers},
        }
        for rate, paper in zip((0, *RATES), PAPER_ACCURACY, strict=True)
    ]
    per_class = [
        {
            "class": label,
            **{
                f"{rate:.0%}": f"{scores[rate, 'RF-MICE'].recall[index]:.2f}"
                + (f" ({PAPER_RECALL[label][at]:.2f})" if label in PAPER_RECALL else "")
                for at, rate in enumerate(RATES)
            },
        }
        for index, label in enumerate(complete.classes)
    ]
    return [
        Table("missing", "MC-FCNN's accuracy with gaps in the three rates, by imputer", overall),
        Table("missing-per-class", "Per class with RF-MICE (the paper's in brackets)", per_class),
    ]


def reproduce(plan: Plan, dataset: Dataset) -> Report:
    if dataset.train.schema != HAIZHE:
        raise InputError(f"this paper needs Haizhe's columns: {', '.join(HAIZHE.channels)}")
    entrants = plan.entrants(MODELS, QUICK)
    fits, dives = (1, len(dataset.train)) if dataset.has_test else (5, 0.8 * len(dataset.train))
    model: Any = entrants["mc-fcnn"].build(0)
    plan.announce(1 + plan.repeats * fits * model.updates_for(dives) / 500)

    comparison = plan.compare(list(entrants.values()), dataset, "architectures")
    cases = dataset.test if dataset.has_test else dataset.train
    true = [case[HAIZHE.indices(PAPER_CHANNELS), :LENGTH] for case in cases.X]
    imputers = {
        "RF-MICE": RFMICE(random_state=plan.seed, n_estimators=10 if plan.quick else 100),
        "mean": MeanImputer(),
        "k-NN": KNNImputer(),
        "linear": LinearImputer(),
    }
    gappy = {rate: remove_at_random(true, rate, _GAPPY, plan.seed) for rate in RATES}
    filled: Filled = {}
    with output.progress_bar("Imputing and scoring") as on_progress:
        for rate, X in gappy.items():
            filled[rate] = {name: imputer.transform(X) for name, imputer in imputers.items()}
            on_progress(len(filled) / (len(RATES) + 1))
        scores = _scores_with(comparison.fits["mc-fcnn"], cases, filled, dataset.classes)

    histories = {name: [fit.history for fit in comparison.fits[name]] for name in MODELS}
    by_model = figures.confusion_figure({name: comparison.scores(name) for name in MODELS})
    by_rate = figures.confusion_figure({f"{r:.0%} missing": scores[r, "RF-MICE"] for r in RATES})
    blocks: list[Any] = [
        DIFFERENCES.format(dives=len(comparison.fits["mc-fcnn"][0].split.train)),
        _models_table(comparison),
        Picture("training", "Training", figures.curves_figure(histories)),
        Picture("confusion", "Confusion on complete dives, in % of each true class", by_model),
        Picture(
            "densities", "The missing cells, true and imputed", _density_figure(true, gappy, filled)
        ),
        Picture(
            "yaw-rate",
            "RF-MICE against the truth, on the dive with the median R²",
            _scatter_figure(true, gappy, filled),
        ),
        _r2_table(true, gappy, filled),
        *_missing_tables(scores, comparison.scores("mc-fcnn"), list(imputers)),
        Picture("confusion-missing", "Confusion with RF-MICE, in % of each true class", by_rate),
    ]
    return Report("Reproducing MC-FCNN with RF-MICE", blocks, comparison.rows)
