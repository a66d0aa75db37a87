"""Scores and comparisons as tables and reports."""

from typing import TYPE_CHECKING, Any

from auv_envs.evaluation.reports.event_summaries import event_report, event_table
from auv_envs.evaluation.reports.report import Picture, Report, Table

if TYPE_CHECKING:
    from auv_envs.evaluation.comparison_results import Comparison

SHARED_DIVES = (
    "This is the paper's split by sample: each test sample has neighbours from the same dive in "
    "the training part, so the figures say little about new dives."
)


def score_table(title: str, scores: dict[str, Any], shares_dives: bool) -> Table:
    """One model's scores, from the `to_dict` of `Scores` or of `EventScores`."""
    if "caught" in scores:
        return event_table(title, scores)

    def row(name: str, values: dict[str, Any], cases: int) -> dict[str, Any]:
        figures = {"precision": values["precision"], "recall": values["recall"], "F1": values["f1"]}
        return {"class": name, **figures, "cases": cases}

    rows = [row(name, values, values["cases"]) for name, values in scores["per_class"].items()]
    rows.append(row("macro mean", scores["macro"], scores["cases"]))
    if scores["fault_versus_normal"]:
        rows.append(row("fault versus normal", scores["fault_versus_normal"], scores["cases"]))
    notes = [f"Accuracy {scores['accuracy']:.1%} on {scores['cases']:,} cases."]
    if scores["rejected"]:
        notes.append(f"{scores['rejected']} were judged unknown, and count under their best class.")
    if shares_dives:
        notes.append(SHARED_DIVES)
    return Table("scores", title, rows, notes=tuple(notes))


def accuracy_table(comparison: "Comparison") -> Table:
    rows = [
        {
            "model": row["model"],
            "accuracy": row["accuracy"],
            "95% interval": (row["low"], row["high"]),
            "macro F1": row["macro"]["f1"],
            **({"fault F1": f["f1"]} if (f := row["fault_versus_normal"]) else {}),
            "unknown": row["rejected"] / row["cases"],
            "ECE": row["calibration_error"],
            "fit (s)": row["fit_seconds"],
            "verdict (ms)": 1000 * row["verdict_seconds"],
        }
        for row in comparison.rows
    ]
    best = max(comparison.rows, key=lambda row: row["accuracy"])
    fits = len(comparison.fits[best["model"]])
    notes = [
        f"Fits of each model: {fits}. Intervals count {best['dives']:,} test dives, "
        "however many samples and repeats there are.",
        "Accuracy is that of the best label, also where the verdict is unknown. ECE is the "
        "expected calibration error.",
        *_ties(comparison),
    ]
    if comparison.shares_dives:
        notes.append(SHARED_DIVES)
    formats = {"ECE": ".3f", "fit (s)": ".2f", "verdict (ms)": ".2f"}
    return Table("accuracy", f"Accuracy on {comparison.data}", rows, formats, tuple(notes))


def _ties(comparison: "Comparison") -> list[str]:
    ranked = sorted(comparison.rows, key=lambda row: -row["accuracy"])
    notes, named = [], set[str]()
    for rank, row in enumerate(ranked):
        tied = [
            other["model"] for other in ranked[rank + 1 :] if other["model"] in row["tied_with"]
        ]
        if tied and not {row["model"], *tied} <= named:
            notes.append(f"{row['model']} cannot be told apart from {', '.join(tied)}.")
            named |= {row["model"], *tied}
    return notes


def conditions_table(comparison: "Comparison") -> Table:
    rows = []
    for condition in comparison.rows[0]["under"]:
        own = {row["model"]: row["under"][condition] for row in comparison.rows}
        for measure in ("accuracy", "unknown"):
            shares = {model: scores[measure] for model, scores in own.items()}
            rows.append({"condition": condition, "measure": measure, **shares})
    return Table("conditions", "The same fits under other conditions", rows)


def recall_table(comparison: "Comparison") -> Table:
    rows = [
        {
            "class": str(label),
            **{r["model"]: r["per_class"][str(label)]["recall"] for r in comparison.rows},
        }
        for label in comparison.classes
    ]
    return Table("recall", "Recall per class", rows)


def comparison_report(comparison: "Comparison") -> Report:
    from auv_envs.evaluation.reports import figures

    if comparison.by_events:
        return event_report(comparison)
    scores = {label: comparison.scores(label) for label in comparison.fits}
    report = Report(f"Diagnosers on {comparison.data}", results=comparison.rows)
    report.blocks.append(accuracy_table(comparison))
    if comparison.rows[0]["under"]:
        report.blocks.append(conditions_table(comparison))
    report.blocks += [
        Picture("accuracy", "Accuracy and its interval", figures.accuracy_figure(comparison.rows)),
        recall_table(comparison),
        Picture(
            "confusion", "Confusion, in % of each true class", figures.confusion_figure(scores)
        ),
    ]
    histories = {label: [fit.history for fit in fits] for label, fits in comparison.fits.items()}
    if curves := figures.curves_figure(histories):
        report.blocks.append(Picture("training", "Training", curves))
    return report
