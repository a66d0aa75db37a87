"""The `auvdiag` command."""

import glob
import logging
import sys
from pathlib import Path

import typer

from auvdiag_cli import (
    demo,
    diagnose,
    identify,
    inspect,
    output,
    plot,
    policy,
    reproduce,
    simulate,
    train,
)

app = typer.Typer(
    help="Tell what is wrong with an autonomous underwater vehicle.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    simulate.simulate,
    identify.identify,
    train.train,
    train.evaluate,
    train.compare,
    diagnose.diagnose,
    diagnose.monitor,
    reproduce.reproduce,
    inspect.inspect,
    plot.plot,
    simulate.vehicle,
    train.models,
):
    app.command()(command)
app.add_typer(policy.app, name="policy")


def _expanded(arguments: list[str]) -> list[str]:
    """The arguments with patterns such as `*.csv` expanded, which Windows' shells do not do."""
    expanded = []
    for argument in arguments:
        is_pattern = ("*" in argument or "?" in argument) and not Path(argument).exists()
        matches = sorted(glob.glob(argument)) if is_pattern else []  # noqa: PTH207
        expanded += matches or [argument]
    return expanded


def main(arguments: list[str] | None = None) -> int:
    """Run a command. What the user can fix ends it with one line and status 2."""
    logger = logging.getLogger("auvdiag")
    logger.handlers, logger.propagate = [output.MessageHandler()], False
    logger.setLevel(logging.INFO)
    output.tolerate_any_encoding()
    arguments = _expanded(sys.argv[1:] if arguments is None else arguments)
    try:
        return app(arguments or ["--help"], prog_name="auvdiag", standalone_mode=False) or 0
    except typer.TyperException as error:
        output.complain(error.format_message())
    except OSError as error:
        output.complain(f"{error.filename}: {error.strerror}" if error.filename else error)
    except ValueError as error:
        from auv_envs.errors import InputError  # loads Gymnasium, which --help does without

        if not isinstance(error, InputError):
            raise
        output.complain(error)
    return 2
