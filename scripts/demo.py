"""The main job, end to end, on simulated dives."""

from pathlib import Path
from typing import Annotated

from typer import Option

from auvdiag_cli import options, output

MISSING = 0.2


def demo(
    out: Annotated[Path, Option(metavar="DIR")] = Path("runs/demo"),
    dives: Annotated[int, Option(min=18, help="A fifth of them are kept for the test.")] = 675,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
) -> None:
    """Train and score auto, DQN-D and MC-FCNN on simulated dives, and diagnose a log with gaps."""
    from auv_envs.data import load_dataset, remove_at_random, write_log
    from auv_envs.diagnosis.verdict_text import describe
    from auv_envs.evaluation import Run
    from auv_envs.evaluation.comparison import compare
    from auv_envs.evaluation.entrants import entrants_with
    from auv_envs.evaluation.reports.summaries import comparison_report

    names = ["mc-fcnn", "dqn-d", "auto"]
    entrants = entrants_with(names, {"max_updates": 3000, **options.parse_settings(settings)})
    with output.progress_bar(f"Simulating {dives} dives"):
        dataset = load_dataset("xrudder-sea", vehicle=vehicle, dives=dives)
        training, test = dataset.train, dataset.test
    with output.progress_bar(
        f"Training on {len(training)} of them, for about a minute"
    ) as progress:
        result = compare(entrants, dataset, out, repeats=1, seed=seed, on_progress=progress)
        report = comparison_report(result)
        page = report.write(out)

    index = dataset.classes.index("offset-1")
    log = out / "log-with-gaps.csv"
    write_log(log, remove_at_random(test.X[index : index + 1], MISSING, seed=seed)[0], test.schema)
    runs = {name: result.fits[name][0].folder for name in names}
    verdicts = {name: Run.load(folder).diagnose(log) for name, folder in runs.items()}
    output.show(result.rows, report.tables[:1], as_json)
    if as_json:
        for name, verdict in verdicts.items():
            output.emit({"file": str(log), "run": str(runs[name]), **verdict.to_dict()})
        return
    output.say(
        f"\n{log} is an unseen {test.y[index]} dive with {MISSING:.0%} of its cells missing:"
    )
    for name, verdict in verdicts.items():
        output.say(f"  {name}: {describe(verdict, test.schema.rate)}")
    output.say(f"\nReport:  {page}\nCurves:  tensorboard --logdir {out}")
    output.say(f"Verdict: auvdiag diagnose {runs['auto']} {log}")
