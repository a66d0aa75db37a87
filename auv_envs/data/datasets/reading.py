"""Reading the many logs of a data set."""

import logging
from pathlib import Path

from auv_envs.data.readers.live import add_notes
from auv_envs.data.readers.logs import Dive, read_dive
from auv_envs.data.schema import Schema

logger = logging.getLogger("auvdiag")


def read_dives(paths: list[Path], schema: Schema) -> list[Dive]:
    """The dives. Each kind of note is told once, with the first log that has it."""
    dives = []
    told: list[str] = []
    for path in paths:
        dives.append(read_dive(path, schema))
        known = len(told)
        add_notes(told, dives[-1].notes)
        for note in told[known:]:
            logger.warning("%s: %s", path, note)
    return dives
