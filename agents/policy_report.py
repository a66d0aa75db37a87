"""The scores of several policies on the same episodes, as rows, tables and a report."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from agents.bootstrap import REPLICATES, Bootstrap, interquartile_mean, interval
from auv_envs.evaluation.reports.report import Picture, Report, Table
from auv_envs.evaluation.rollouts import Rollouts, episode_set_of
from auv_envs.training.tracker import REWARD

EPISODES_FILE = "episodes.csv"
_CURVES = {REWARD: "training", "validation/return": "validation"}


@dataclass(frozen=True, eq=False)
class Result:
    """What one method scored.

    Args:
        seeds: The rollouts of each of its policies.
        budget: What each cost to train and tune.
        histories: The scalars of each training, where it ran in the comparison.
    """

    seeds: list[Rollouts]
    budget: str
    histories: list[dict[str, Any]] = field(default_factory=list)

    def scores(self, measure: str = "return") -> np.ndarray:
        """Of shape (seeds, episodes)."""
        return np.array([seed.measures[measure] for seed in self.seeds])

    def means(self, group: str | None = None) -> dict[str, float]:
        """The mean of each measure over the seeds, and over one group or all episodes."""
        by_seed = [seed.means(group) for seed in self.seeds]
        return {name: float(np.mean([means[name] for means in by_seed])) for name in by_seed[0]}


@dataclass(frozen=True, eq=False)
class PolicyComparison:
    """What `compare_policies` gives. Printing it shows the main table.

    Args:
        env_id: The environment.
        results: Each method's `Result`, by name.
        env_options: How the task was varied.
    """

    env_id: str
    results: dict[str, Result]
    env_options: Mapping[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def rows(self) -> list[dict[str, Any]]:
        """Each method's means, and its return with 95% intervals, as plain data.

        `return_over` holds its lead over each other method, and the two ends of the interval.
        """
        means = {name: result.means() for name, result in self.results.items()}
        replicates = {name: self._replicates(name) for name in self.results}
        rows = []
        for name, result in self.results.items():
            leads = {}
            for other in self.results:
                if other != name:
                    lead = means[name]["return"] - means[other]["return"]
                    leads[other] = [lead, *interval(replicates[name] - replicates[other])]
            scores = result.scores()
            row = {
                "policy": name,
                "budget": result.budget,
                **means[name],
                "return_interval": interval(replicates[name]),
                "return_iqm": interquartile_mean(scores),
                "return_iqm_interval": interval(self._bootstrap.interquartile_means(name, scores)),
                "return_per_seed": scores.mean(axis=1).tolist(),
                "return_over": leads,
                "groups": {group: result.means(group) for group in self._group_names},
            }
            rows.append(row)
        return rows

    def tables(self) -> list[Table]:
        """The returns with their intervals, and then every measure by group of episodes."""
        return [self._returns_table(), self._measures_table()]

    def report(self) -> Report:
        report = Report(f"Policies on {self.env_id}", [*self.tables()], self.rows)
        histories = [history for result in self.results.values() for history in result.histories]
        if any(tag in history for history in histories for tag in _CURVES):
            title = "Learning curves: each seed, their mean and its 95% interval"
            report.blocks.append(Picture("learning", title, self._learning_curves()))
        return report

    def write(self, folder: str | Path) -> Path:
        """Write the report's page, its tables and `episodes.csv`, and return the page's path."""
        report = self.report()
        report.attachments[EPISODES_FILE] = self.episodes().to_csv().encode("utf-8-sig")
        return report.write(Path(folder))

    def episodes(self) -> Table:
        """A row for each policy, seed and episode."""
        rows = []
        for name, result in self.results.items():
            for seed, rollouts in enumerate(result.seeds):
                for episode, group in enumerate(rollouts.groups.tolist()):
                    row = {"policy": name, "seed": seed, "episode": episode, "group": group}
                    for measure, values in rollouts.measures.items():
                        row[measure] = float(values[episode])
                    rows.append(row)
        return Table("episodes", "Every episode", rows)

    def __str__(self) -> str:
        table = self._returns_table()
        lines = [table.columns, *table.cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    @property
    def _groups(self) -> np.ndarray:
        return next(iter(self.results.values())).seeds[0].groups

    @property
    def _group_names(self) -> list[str]:
        return list(dict.fromkeys(self._groups.tolist()))

    @functools.cached_property
    def _bootstrap(self) -> Bootstrap:
        seed_counts = {name: len(result.seeds) for name, result in self.results.items()}
        return Bootstrap(self._groups, seed_counts)

    @functools.cached_property
    def _formats(self) -> dict[str, str]:
        return {"return": ".2f", **episode_set_of(self.env_id).formats}

    def _replicates(self, name: str, group: str | None = None) -> np.ndarray:
        return self._bootstrap.means(name, self.results[name].scores(), group)

    def _returns_table(self) -> Table:
        best = max(self.rows, key=lambda row: row["return"])
        lines = []
        for row in self.rows:
            line = {
                "policy": row["policy"],
                "budget": row["budget"],
                "seeds": len(row["return_per_seed"]),
                "return": row["return"],
                "return 95%": row["return_interval"],
                "IQM": row["return_iqm"],
                "IQM 95%": row["return_iqm_interval"],
            }
            if row is not best:
                lead, low, high = best["return_over"][row["policy"]]
                line |= {"behind the best": lead, "behind 95%": (low, high)}
            lines.append(line)
        notes = [
            f"Over {len(self._groups):,} fixed episodes. IQM is the mean of the middle half of the "
            f"returns. Intervals come from {REPLICATES:,} bootstrap draws of seeds and episodes; "
            "with one seed they count the episodes alone."
        ]
        if self.env_options:
            notes.append(f"The task was varied: {dict(self.env_options)}.")
        formats = {column: self._formats["return"] for line in lines for column in line}
        return Table("returns", f"Return on {self.env_id}", lines, formats, tuple(notes))

    def _measures_table(self) -> Table:
        groups: list[str | None] = [None]
        if len(self._group_names) > 1:
            groups += self._group_names
        lines = []
        for group in groups:
            for name, result in self.results.items():
                means = result.means(group)
                line = {
                    "episodes": group or "all",
                    "policy": name,
                    "return": means.pop("return"),
                    "return 95%": interval(self._replicates(name, group)),
                }
                lines.append(line | means)
        formats = {**self._formats, "return 95%": self._formats["return"]}
        return Table("policies", "Means by group of episodes", lines, formats)

    def _learning_curves(self) -> Any:
        from auv_envs.evaluation.reports import figures

        figure, axes = figures.panels(len(_CURVES), size=(6, 3.8))
        for axis, (tag, episodes) in zip(axes, _CURVES.items(), strict=True):
            curves = {}
            for name, result in self.results.items():
                if seeds := [history[tag] for history in result.histories if tag in history]:
                    curves[name] = seeds
            figures.draw_curves(axis, curves)
            axis.set(xlabel="environment steps", ylabel=f"return per {episodes} episode")
        return figure
