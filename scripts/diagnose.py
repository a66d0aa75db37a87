"""The commands that judge a user's logs."""

import contextlib
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Exit, Option

from auvdiag_cli import options, output

if TYPE_CHECKING:
    from auv_envs.diagnosis.runs import Run
    from auv_envs.evaluation.many_logs import Outcome

STANDARD_INPUT = Path("-")


def diagnose(
    run: options.RunFolder,
    logs: Annotated[
        list[Path], Argument(metavar="LOG...", help="Files, dives' folders, or folders of either.")
    ],
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the verdicts as an HTML page.")
    ] = None,
    sensors: options.SensorsFile = None,
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    vehicle: options.VehicleFile = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Give a verdict on each log. A bad file is reported, and the others are still judged."""
    from auv_envs.evaluation.many_logs import diagnose_logs

    loaded = _load(run, sensors, columns, degrees, vehicle)
    page = None
    if report:
        from auv_envs.evaluation.reports.dive_report import DiveReport

        DiveReport.check_target(report)
        page = DiveReport(loaded)
    failures = 0
    for outcome in diagnose_logs(loaded, _logs_in(logs), workers, scheduler, bool(page)):
        _print(outcome, loaded.schema.rate, as_json)
        if outcome.error:
            failures += 1
        if page and outcome.error:
            page.add_failure(str(outcome.log), outcome.error)
        elif page and outcome.dive and outcome.verdict:
            page.add(str(outcome.log), outcome.dive, outcome.verdict)
    if page and report:
        page.save(report)
        output.tell(f"Saved {report}")
    if failures:
        raise Exit(1)


def _logs_in(paths: list[Path]) -> list[Path]:
    """A folder that gives no logs stays in the list, so that it gets its own error."""
    from auv_envs.data.readers.folders import logs_under
    from auv_envs.errors import InputError

    logs = []
    for path in paths:
        inside = []
        with contextlib.suppress(OSError, InputError):
            inside = logs_under(path) if path.is_dir() else []
        logs += inside or [path]
    return logs


def _print(outcome: "Outcome", rate: float | None, as_json: bool) -> None:
    from auv_envs.diagnosis.verdict_text import describe

    if outcome.verdict is None:
        output.complain(outcome.error)
    elif as_json:
        output.emit({"file": str(outcome.log), **outcome.verdict.to_dict(), "rate": rate})
    else:
        output.say(f"{outcome.log}: {describe(outcome.verdict, rate)}")


def monitor(
    run: options.RunFolder,
    log: Annotated[
        Path, Argument(metavar="[LOG]", help="A file or a dive's folder [standard input].")
    ] = STANDARD_INPUT,
    sensors: options.SensorsFile = None,
    columns: options.Columns = None,
    degrees: options.Degrees = "",
    vehicle: options.VehicleFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Raise alarms as a log's rows arrive."""
    from auv_envs.diagnosis.monitor import Monitor
    from auv_envs.diagnosis.verdict_text import describe_alarm

    follower = Monitor(_load(run, sensors, columns, degrees, vehicle))
    piped = cast(io.BufferedIOBase, sys.stdin.buffer) if log == STANDARD_INPUT else None
    count = 0
    for alarm in follower.follow(piped or log):
        count += 1
        if as_json:
            output.emit(alarm.to_dict())
        else:
            output.say(describe_alarm(alarm))
    for note in follower.notes:
        output.tell(f"note: {note}")
    output.tell(f"{count} {'alarm' if count == 1 else 'alarms'} in {follower.seconds:.1f} s")


def _load(
    run: Path, sensors: Path | None, columns: list[str] | None, degrees: str, vehicle: Path | None
) -> "Run":
    from auv_envs import InputError, Vehicle
    from auv_envs.diagnosis.runs import Run

    loaded = Run.load(run).reading(**options.dialect(columns, degrees), sensors=sensors)
    if vehicle and Vehicle.load(vehicle) != loaded.schema.vehicle:
        raise InputError(f"{run} was not trained for {vehicle}; train with --vehicle {vehicle}")
    return loaded
