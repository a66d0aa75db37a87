"""The command that says what a log holds."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from auvdiag_cli import options, output

if TYPE_CHECKING:
    from auv_envs.data.readers.inspection import ChannelSummary

_MOST_LEFT_OUT = 20  # names that are listed for one reason


def inspect(
    log: Annotated[Path, Argument(metavar="LOG", help="A log file, or one dive's folder.")],
    starter: Annotated[
        Path | None,
        Option("--write-sensors", metavar="FILE", help="Write a sensors file to start from."),
    ] = None,
    sensors: Annotated[
        Path | None,
        Option(metavar="FILE", help="Show the channels as this sensors file converts them."),
    ] = None,
    clock: Annotated[
        str | None, Option("--time", metavar="NAME", help="The column that is the clock.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show each channel's rate, span, gaps, range and unit, and anything suspect."""
    from auv_envs import InputError
    from auv_envs.data.readers.bookkeeping import listed
    from auv_envs.data.readers.inspection import read_described, span_of, summarise
    from auv_envs.data.readers.logs import read_recording
    from auv_envs.data.readers.starter_sensors import write_starter

    if sensors and (starter or clock):
        raise InputError("--sensors goes with neither --write-sensors nor --time")
    clocks = [clock] if clock else []
    recording = read_described(log, sensors) if sensors else read_recording(log, clocks=clocks)
    summaries = summarise(recording)
    first, last = span_of(recording)
    if as_json:
        for summary in summaries:
            output.emit(asdict(summary))
    else:
        length = f"{last - first:,.1f} s" if recording.clock else f"{last + 1:,.0f} rows"
        _show(f"{log}: {len(summaries)} channels over {length}", summaries)
    # Beside JSON, these go to standard error, so that each line of the output is a channel.
    report = output.tell if as_json else output.say
    for note in recording.notes:
        report(f"note: {note}")
    if recording.left_out:
        report(f"left out: {listed(recording.left_out, _MOST_LEFT_OUT)}")
    if starter:
        write_starter(starter, log, recording, clock)
        output.tell(f"Saved {starter}")


def _show(title: str, summaries: "list[ChannelSummary]") -> None:
    from auv_envs.evaluation.reports.report import Table

    output.show_table(Table("channels", title, [_row(summary) for summary in summaries]))
    channels_by_phrase: dict[str, list[str]] = {}
    for summary in summaries:
        for phrase in summary.suspect:
            channels_by_phrase.setdefault(phrase, []).append(summary.channel)
    for phrase, channels in channels_by_phrase.items():
        output.say(f"suspect: {phrase}: {', '.join(channels)}")


def _row(summary: "ChannelSummary") -> dict[str, Any]:
    has_values = summary.samples > 0
    return {
        "channel": summary.channel,
        "Hz": f"{summary.rate:g}" if summary.rate else None,
        "samples": f"{summary.samples:,}",
        "span (s)": f"{summary.start:.1f} to {summary.end:.1f}" if has_values else None,
        "gaps": f"{summary.gaps}, to {summary.longest_gap:.3g} s" if summary.gaps else None,
        "min": f"{summary.minimum:.5g}" if has_values else None,
        "max": f"{summary.maximum:.5g}" if has_values else None,
        "unit": summary.unit,
        "role": summary.role,
    }
