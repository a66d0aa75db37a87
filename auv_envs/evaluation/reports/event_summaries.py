"""Event scores as tables and reports."""

from typing import TYPE_CHECKING, Any

from auv_envs.evaluation.events import EARLY_SECONDS
from auv_envs.evaluation.reports.report import Report, Table

if TYPE_CHECKING:
    from auv_envs.evaluation.comparison_results import Comparison

_FORMATS = {"median delay (s)": ".1f", "false alarms an hour": ".2f", "fit (s)": ".2f"}
_DEFINITIONS = (
    f"A fault is caught by any alarm from {EARLY_SECONDS:g} s before its onset, and named if the "
    "first alarm that names a cause names the right one. Any earlier alarm is false."
)


def _fault_columns(scores: dict[str, Any]) -> dict[str, Any]:
    counts = {name: scores[name] for name in ("faults", "caught", "named")}
    return {**counts, "median delay (s)": scores["median_delay"]}


def _columns(scores: dict[str, Any]) -> dict[str, Any]:
    return {
        **_fault_columns(scores),
        "logs with a false alarm": f"{scores['logs_with_false_alarm']} of {scores['logs']}",
        "false alarms an hour": scores["false_alarms_per_hour"],
    }


def event_table(title: str, scores: dict[str, Any]) -> Table:
    """One model's scores, from `EventScores.to_dict`."""
    rows = [{"class": name, **_fault_columns(own)} for name, own in scores["per_class"].items()]
    rows.append({"class": "all", **_columns(scores)})
    count = (
        f"False alarms: {scores['false_alarms']} in {scores['healthy_hours']:.2f} healthy hours."
    )
    return Table("events", title, rows, _FORMATS, (count, _DEFINITIONS))


def event_report(comparison: "Comparison") -> Report:
    first = comparison.rows[0]
    rows = [
        {"model": row["model"], **_columns(row), "fit (s)": row["fit_seconds"]}
        for row in comparison.rows
    ]
    notes = [f"The logs hold {first['healthy_hours']:.2f} healthy hours.", _DEFINITIONS]
    if first["repeats"] > 1:
        notes.append(f"Counts and hours are added up over {first['repeats']} repeats.")
    report = Report(f"Alarms on {comparison.data}", results=comparison.rows)
    report.blocks.append(Table("events", report.title, rows, _FORMATS, tuple(notes)))

    if first["under"]:
        rows = [
            {"condition": condition, "model": row["model"], **_columns(row["under"][condition])}
            for condition in first["under"]
            for row in comparison.rows
        ]
        title = "The same fits under other conditions"
        report.blocks.append(Table("conditions", title, rows, _FORMATS))

    rows = []
    for label, own in first["per_class"].items():
        caught = {row["model"]: row["per_class"][label]["caught"] for row in comparison.rows}
        rows.append({"class": label, "faults": own["faults"], **caught})
    report.blocks.append(Table("caught", "Faults caught in each class", rows))
    return report
