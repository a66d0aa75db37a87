"""The commands that look at a user's logs."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from auvdiag_cli import options, output


def diagnose(
    run: options.RunFolder,
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="Log files, or folders of them.")],
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    vehicle: options.VehicleFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Give a verdict on each log. A bad file is reported, and the others are still judged."""
    from auv_envs import InputError
    from auv_envs.data.datasets.folders import logs_under
    from auv_envs.diagnosis.verdict_text import describe

    loaded, failed = _run_for(run, columns, degrees, vehicle), False
    rate = loaded.schema.rate
    for path in (p for log in logs for p in (log.is_dir() and logs_under(log)) or [log]):
        try:
            verdict = loaded.diagnose(path)
        except InputError as error:
            output.complain(error)
            failed = True
            continue
        if as_json:
            output.emit({"file": str(path), **verdict.to_dict(), "rate": rate})
        else:
            output.say(f"{path}: {describe(verdict, rate)}")
    if failed:
        raise Exit(1)


def monitor(
    run: options.RunFolder,
    log: Annotated[Path, Argument(metavar="[LOG]", help="[standard input]")] = Path("-"),
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    vehicle: options.VehicleFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Raise alarms as a log's rows arrive."""
    from auv_envs.data.readers.streams import follow_log
    from auv_envs.diagnosis.verdict_text import describe_alarm
    from auv_envs.evaluation import Monitor

    watcher, is_piped = Monitor(_run_for(run, columns, degrees, vehicle)), str(log) == "-"
    count, seconds = 0, 0.0

    def report(alarms: list[Any]) -> int:
        for alarm in alarms:
            output.emit(alarm.to_dict()) if as_json else output.say(describe_alarm(alarm))
        return len(alarms)

    source: Any = contextlib.nullcontext(sys.stdin.buffer) if is_piped else log.open("rb")
    with source as stream:
        name = "standard input" if is_piped else str(log)
        for times, values in follow_log(stream, name, watcher.schema):
            count, seconds = count + report(watcher.extend(times, values)), times[-1]
    count += report(watcher.finish())
    output.tell(f"{count} alarm{'s' * (count != 1)} in {seconds:.1f} s")


def _run_for(run: Path, columns: list[str] | None, degrees: str, vehicle: Path | None) -> Any:
    from auv_envs import InputError, Vehicle
    from auv_envs.evaluation import Run

    loaded = Run.load(run).reading(**options.dialect(columns, degrees))
    if vehicle and Vehicle.load(vehicle) != loaded.schema.vehicle:
        raise InputError(f"{run} was not trained for {vehicle}; train with --vehicle {vehicle}")
    return loaded


def plot(
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="Drawn over one another.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .svg or .pdf file.")],
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    vehicle: options.VehicleFile = None,
) -> None:
    """Draw logs, with their residuals if they are an X-rudder vehicle's."""
    from auv_envs import InputError, Vehicle
    from auv_envs.data import infer_schema, read_log
    from auv_envs.data.schema import Dialect
    from auv_envs.evaluation import plot_dives

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out} must end in .png, .svg or .pdf")
    dialect = Dialect.of(**options.dialect(columns, degrees))
    schema = infer_schema(logs, Vehicle.load(vehicle) if vehicle else None, None, dialect)
    plot_dives({str(log): read_log(log, schema) for log in logs}, schema).savefig(out)
    output.tell(f"Saved {out}")
