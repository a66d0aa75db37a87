"""The command that fits a vehicle file to healthy logs."""

import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from auvdiag_cli import options, output

if TYPE_CHECKING:
    from auv_envs.estimation.identification.twin import Twin

_WIDTH = 96


def identify(
    healthy: Annotated[Path, Option(metavar="DATA", help="A healthy log, or a folder of them.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="The vehicle file to write. A PNG figure goes beside it.")
    ],
    sensors: options.SensorsFile = None,
    mass: Annotated[
        float | None, Option(metavar="KG", help="Scales the forces; no log gives it [50].")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the file and its figure if they are there.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Fit a vehicle file to healthy logs, and test it on dives that the fit did not see."""
    picture = out.with_name(f"{out.stem}-fit.png")
    _check_outputs(out, picture, sensors, overwrite)

    from auv_envs.data import load_healthy
    from auv_envs.data.datasets import twins
    from auv_envs.evaluation.reports.twin_figure import twin_figure

    with output.progress_bar(f"Fitting a vehicle to {healthy}") as on_progress:
        cases = load_healthy(healthy, sensors=sensors)
        twin = twins.identify(cases, mass=mass, on_progress=on_progress)
    names = [os.path.relpath(name, healthy.parent) for name in cases.names]
    summary = _summary(twin, names)
    out.parent.mkdir(parents=True, exist_ok=True)
    twin.vehicle.save(out, f"{summary}\n\n`auvdiag vehicle` explains the keys.", overwrite)
    with picture.open("wb" if overwrite else "xb") as file:
        twin_figure(twin.unseen, names).savefig(file, format="png", dpi=110)
    if as_json:
        output.emit({"vehicle": str(out), "figure": str(picture), **_record(twin, names)})
    else:
        output.say(summary)
    output.tell(f"Saved {out} and {picture}")


def _check_outputs(out: Path, picture: Path, sensors: Path | None, overwrite: bool) -> None:
    """Refuse before the fit, so that nobody waits for a refusal."""
    if out.suffix.lower() != ".toml":
        raise BadParameter(f"--out names a .toml file, not {out}")
    if sensors is not None and out.exists() and sensors.exists() and out.samefile(sensors):
        raise BadParameter(f"--out would replace the sensors file {sensors}")
    for path in (out, picture):
        if path.is_dir():
            raise BadParameter(f"{path} is a folder")
        if path.exists() and not overwrite:
            raise BadParameter(f"{path} already exists; name another --out, or add --overwrite")


def _summary(twin: "Twin", names: list[str]) -> str:
    from auv_envs.evaluation.reports.twin_figure import error_texts

    c = twin.vehicle.record
    gains = [f"{gain:+.2f}" for gain in c.gain]
    errors = ", ".join(error_texts(twin.unseen).values())
    paragraphs = [
        f"Fitted to {twin.fitted_seconds / 60:.0f} minutes of healthy logs. The vehicle cruises "
        f"at {twin.vehicle.cruise_speed:.2f} m/s, and its blades' gains are {', '.join(gains)}.",
        f"Error after 10 s without readings, on logs that the fit did not see: {errors}.",
        f"Pinned down: {'; '.join(twin.coverage.pinned) or 'nothing'}.",
        f"Assumed: {'; '.join(twin.coverage.assumed)}.",
    ]
    if twin.coverage.advice:
        paragraphs.append(f"What would help: {' '.join(twin.coverage.advice)}")
    paragraphs += twin.notes
    if twin.set_aside:
        logs = ", ".join(repr(names[dive]) for dive in twin.set_aside)
        seconds = sum(twin.set_aside.values())
        paragraphs.append(f"{seconds:,.0f} s that move unlike the rest were set aside, in {logs}.")
    return "\n\n".join(textwrap.fill(paragraph, _WIDTH) for paragraph in paragraphs)


def _record(twin: "Twin", names: list[str]) -> dict[str, Any]:
    import numpy as np

    from auv_envs.evaluation.reports.twin_figure import error_texts

    currents = zip(names, twin.currents, strict=True)
    return {
        "fitted_seconds": twin.fitted_seconds,
        "errors": {channel: twin.unseen.error(channel) for channel in error_texts(twin.unseen)},
        **vars(twin.coverage),
        "notes": twin.notes,
        "set_aside": {names[dive]: seconds for dive, seconds in twin.set_aside.items()},
        "currents": {name: pair.tolist() for name, pair in currents if not np.isnan(pair).any()},
        "spread": twin.spread,
    }
