"""The commands that make, score and use diagnosers."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from . import options, output
from .wording import describe


def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="Gets one folder of logs per class.")],
    data: Annotated[str, Option(metavar="NAME", help="The data set to imitate.")] = "xrudder-sea",
    dives: Annotated[int, Option(min=1, help="The nine classes take turns.")] = 90,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Write labelled logs of simulated dives."""
    from auv_envs.data.folders import write_folder
    from auv_envs.data.simulated import fresh_dives
    from auv_envs.vehicle.description import Vehicle

    with output.progress_bar(f"Simulating {data}") as on_progress:
        cases = fresh_dives(data, Vehicle.load(vehicle), dives, seed)
        paths = write_folder(cases, out, on_progress)
    if len(cases) < dives:
        output.tell(f"{data} has only {len(cases)} different dives")
    if not as_json:
        return output.say(f"Wrote {len(paths)} logs to {out}")
    for path, label in zip(paths, cases.y, strict=True):
        output.emit({"file": str(path), "label": label})
    return None


def train(
    model: Annotated[str, Argument(help="A name from `auvdiag models`.")],
    data: options.Data,
    out: Annotated[Path, Option(metavar="RUN", help="The folder to save the run in.")],
    holdout: Annotated[float | None, Option(help="Share of the dives to keep unseen.")] = None,
    dives: options.Dives = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Fit a model on the training part of the data, and save it as a run."""
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import harness
    from auv_envs.evaluation.summaries import score_table

    with output.progress_bar(f"Training {model} on {data}") as on_progress:
        dataset = load_dataset(data, vehicle=vehicle, dives=dives)
        run = harness.train(
            model,
            dataset,
            out,
            parameters=options.parse_settings(settings),
            holdout=holdout,
            seed=seed,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    if as_json:
        output.emit({"model": model, "run": str(out), **run.metrics})
    elif run.metrics["scored_on"] == "held-out":
        title = f"{model} on the held-out part of {data}"
        output.show_table(score_table(title, run.metrics, dataset.shares_dives))
    else:
        output.say("Every dive was trained on. To see how good it is, use --holdout or compare.")
    output.tell(f"Saved {out}")


def evaluate(
    run: options.RunFolder,
    data: options.Data,
    missing: Annotated[float, Option(metavar="RATE", help="Share of cells to remove.")] = 0.0,
    missing_in: Annotated[str, Option(metavar="A,B", help="Channels to lose them [all].")] = "",
    dives: options.Dives = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Score a run on the test part, or on a folder's dives that it never saw."""
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import Run, harness
    from auv_envs.evaluation.summaries import score_table

    loaded = Run.load(run)
    channels = [name.strip() for name in missing_in.split(",") if name.strip()]
    with output.progress_bar(f"Scoring {loaded.name} on {data}"):
        schema = loaded.schema.logged
        dataset = load_dataset(data, vehicle=vehicle or schema.vehicle, dives=dives, schema=schema)
        scores = harness.evaluate(loaded, dataset, missing=missing, missing_in=channels, seed=seed)
    if as_json:
        context = {"data": data, "missing": missing, "shares_dives": dataset.shares_dives}
        output.emit({"model": loaded.name, **context, **scores.to_dict()})
    else:
        title = f"{loaded.name} on {data}" + (f", {missing:.0%} missing" if missing else "")
        output.show_table(score_table(title, scores.to_dict(), dataset.shares_dives))


def compare(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Names from `auvdiag models`.")],
    data: options.Data,
    out: Annotated[Path | None, Option(metavar="DIR", help="[runs/compare-DATA]")] = None,
    repeats: Annotated[
        int | None, Option(min=1, help="Seeds on fixed halves [5], or passes over the folds [3].")
    ] = None,
    folds: Annotated[int, Option(min=2, help="For data without a test part.")] = 5,
    dives: options.Dives = None,
    vehicle: options.VehicleFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Train models on the same splits and seeds, and write one table and one report."""
    from auv_envs.data import load_dataset
    from auv_envs.evaluation import comparison
    from auv_envs.evaluation.jobs import folder_name
    from auv_envs.evaluation.summaries import comparison_report

    out = out or Path("runs", f"compare-{folder_name(Path(data).absolute().name)}")
    with output.progress_bar(f"Comparing {', '.join(models)} on {data}") as on_progress:
        result = comparison.compare(
            comparison.entrants_with(models, options.parse_settings(settings)),
            load_dataset(data, vehicle=vehicle, dives=dives),
            out,
            repeats=repeats,
            folds=folds,
            seed=seed,
            workers=workers,
            on_progress=on_progress,
        )
        report = comparison_report(result)
        page = report.write(out)
    output.show(result.rows, report.tables[:1], as_json)
    output.tell(f"Report: {page}")


def diagnose(
    run: options.RunFolder,
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="Log files, or folders of them.")],
    as_json: options.AsJson = False,
) -> None:
    """Give a verdict on each log. A bad file is reported, and the others are still judged."""
    from auv_envs import InputError
    from auv_envs.data import read_log
    from auv_envs.data.folders import logs_under
    from auv_envs.evaluation import Run

    loaded, failed = Run.load(run), False
    rate = loaded.schema.rate
    for path in (p for log in logs for p in (log.is_dir() and logs_under(log)) or [log]):
        try:
            log = read_log(path, loaded.schema)
        except InputError as error:
            output.complain(error)
            failed = True
            continue
        (verdict,) = loaded.model.diagnose([log])
        failed |= verdict.reason is not None
        if as_json:
            output.emit({"file": str(path), **verdict.to_dict(), "rate": rate})
        else:
            output.say(f"{path}: {describe(verdict, rate)}")
    if failed:
        raise Exit(1)


def plot(
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="Drawn over one another.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .svg or .pdf file.")],
    vehicle: options.VehicleFile = None,
) -> None:
    """Draw logs, with their residuals if they are an X-rudder vehicle's."""
    from auv_envs import InputError, Vehicle
    from auv_envs.data.logs import infer_schema, read_log
    from auv_envs.evaluation import plot_dives

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out} must end in .png, .svg or .pdf")
    schema = infer_schema(logs[0], Vehicle.load(vehicle) if vehicle else None)
    plot_dives({str(log): read_log(log, schema) for log in logs}, schema).savefig(out)
    output.tell(f"Saved {out}")


def vehicle() -> None:
    """Print the REMUS 100 file, to start your own vehicle's from."""
    from auv_envs.vehicle.description import REMUS_100

    echo(REMUS_100.read_bytes(), nl=False)


def models() -> None:
    """List the models and their parameters."""
    from auv_envs.evaluation import make_model, model_names
    from auv_envs.evaluation.runs import settings_of

    for name in model_names():
        settings = settings_of(make_model(name))
        del settings["random_state"]
        output.say(f"{name:<11}{' '.join(f'{key}={value}' for key, value in settings.items())}")
