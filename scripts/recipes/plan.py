"""What the papers' recipes share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auv_envs.data.datasets.dataset import Dataset
from auv_envs.evaluation.comparison import compare
from auv_envs.evaluation.comparison_results import Comparison
from auv_envs.evaluation.entrants import Entrant, entrants_with
from auv_envs.evaluation.jobs import folder_name
from auvdiag_cli import output
from auvdiag_cli.options import on_device


@dataclass(frozen=True)
class Plan:
    out: Path
    quick: bool
    repeats: int
    seed: int
    settings: Mapping[str, Any]
    device: str | None
    workers: int | None
    scheduler: str | None

    def entrants(self, names: Sequence[str], when_quick: Mapping[str, Any]) -> dict[str, Entrant]:
        settings = {**(when_quick if self.quick else {}), **self.settings}
        settings |= on_device(names, self.device)
        return {entrant.label: entrant for entrant in entrants_with(names, settings)}

    def compare(
        self, entrants: Sequence[Entrant], dataset: Dataset, stage: str, **options: Any
    ) -> Comparison:
        options = {"repeats": self.repeats, "seed": self.seed, "workers": self.workers, **options}
        options["scheduler"] = self.scheduler
        with output.progress_bar(f"Training: {stage}") as on_progress:
            folder = self.out / folder_name(stage)
            return compare(entrants, dataset, folder, on_progress=on_progress, **options)

    def announce(self, minutes: float) -> None:
        output.tell(f"Expected time on two cores: about {max(1, round(minutes))} min.")
