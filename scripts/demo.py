"""Both main jobs, end to end, on simulated dives."""

import itertools
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from auvdiag_cli import options, output

MISSING = 0.2  # share of the cells, in the log that the labelled models judge
_MODELS = ["mc-fcnn", "dqn-d", "auto"]
_TRIALS = ["normal", "jam-2", "loss-3", "thrust-loss"]
_DIVE_SECONDS = 150.0


def demo(
    out: Annotated[Path, Option(metavar="DIR")] = Path("runs/demo"),
    dives: Annotated[int, Option(min=18, help="Labelled dives; a fifth are the test.")] = 675,
    healthy_dives: Annotated[int, Option(min=2, help="Healthy dives of 150 s.")] = 8,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
) -> None:
    """Name a failing part from healthy logs alone, then compare auto, DQN-D and MC-FCNN."""
    from auv_envs.evaluation.entrants import entrants_with
    from auv_envs.evaluation.reports.report_folder import check_report_folder

    check_report_folder(out)
    entrants = entrants_with(_MODELS, {"max_updates": 3000, **options.parse_settings(settings)})
    dive_page = _from_healthy_logs(_new_folder(out), healthy_dives, vehicle, seed, as_json)
    _from_labelled_dives(out, entrants, dives, vehicle, seed, as_json)
    if not as_json:
        output.say(f"\nThe failing parts: {dive_page}")
        output.say(f"The comparison:    {out / 'report.html'}")
        output.say(f"Training curves:   tensorboard --logdir {out}")


def _new_folder(out: Path) -> Path:
    folders = (out / f"vehicle-{number}" for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def _from_healthy_logs(
    folder: Path, dives: int, vehicle: Path | None, seed: int, as_json: bool
) -> Path:
    """Train on a vehicle's healthy logs, judge dives with faults, and give the report's path."""
    from auv_envs.data.datasets.simulated_logs import simulate_logs
    from auv_envs.diagnosis.verdict_text import describe
    from auv_envs.evaluation import DiveReport, train
    from auv_envs.evaluation.harness import healthy_data

    with output.progress_bar(f"Learning a vehicle from {dives} healthy dives") as on_progress:
        logs = simulate_logs(folder, vehicle, dives, len(_TRIALS), _DIVE_SECONDS, _TRIALS, seed)
        healthy = healthy_data(folder / "healthy", sensors=folder / "sensors.toml")
        run = train(
            "auto", healthy, folder / "run", healthy=True, seed=seed, on_progress=on_progress
        )
    report = DiveReport(run)
    for log, truth in list(logs.items())[dives:]:
        dive = run.read(log)
        verdict = run.diagnose_dive(dive)
        report.add(str(log), dive, verdict)
        if as_json:
            output.emit({"file": str(log), "run": str(folder / "run"), **verdict.to_dict()})
        else:
            output.say(f"{log} (truly {truth}): {describe(verdict, run.schema.rate)}")
    report.save(folder / "dives.html")
    return folder / "dives.html"


def _from_labelled_dives(
    out: Path, entrants: list[Any], dives: int, vehicle: Path | None, seed: int, as_json: bool
) -> None:
    """Compare the models on labelled dives, and let each judge one log with gaps."""
    from auv_envs.data import load_dataset, remove_at_random
    from auv_envs.diagnosis.verdict_text import headline
    from auv_envs.evaluation import Run, compare
    from auv_envs.evaluation.reports.summaries import comparison_report

    dataset = load_dataset("xrudder-sea", vehicle=vehicle, dives=dives)
    with output.progress_bar(f"Training three models on {dives} labelled dives") as on_progress:
        result = compare(entrants, dataset, out, repeats=1, seed=seed, on_progress=on_progress)
        report = comparison_report(result)
        index = dataset.classes.index("offset-1")
        (gappy,) = remove_at_random(dataset.test.X[index : index + 1], MISSING, seed=seed)
        log = out / "log-with-gaps.csv"
        report.attachments[log.name] = _as_csv(gappy, dataset.test.schema)
        report.write(out)

    output.show(result.rows, report.tables[:1], as_json)
    if not as_json:
        truth = dataset.test.y[index]
        output.say(f"\n{log} is an unseen {truth} dive with {MISSING:.0%} of its cells missing:")
    for name in _MODELS:
        folder = result.fits[name][0].folder
        verdict = Run.load(folder).diagnose(log)
        if as_json:
            output.emit({"file": str(log), "run": str(folder), **verdict.to_dict()})
        else:
            output.say(f"  {name}: {headline(verdict)}")


def _as_csv(log: Any, schema: Any) -> bytes:
    import tempfile

    from auv_envs.data import write_log

    with tempfile.TemporaryDirectory() as folder:
        write_log(Path(folder, "log.csv"), log, schema)
        return Path(folder, "log.csv").read_bytes()
