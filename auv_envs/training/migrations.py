"""Bringing a stored run up to the present format, one version at a time.

A migration changes the run in memory only, so an older auvdiag can still open the folder.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from auv_envs.training import migrations_labelled

Fields = dict[str, Any]  # the contents of run.json
StoredArrays = dict[str, np.ndarray]

FORMAT_VERSION = 2


def _from_format_1(fields: Fields, arrays: StoredArrays) -> None:
    if fields["kind"] == "diagnoser":
        fields["healthy"] = False
        # Format 1 knows its training dives by their exact values alone.
        arrays["training_sketch"] = np.empty(0, np.float32)
        migrations_labelled.from_format_1(fields["parameters"], arrays)


# Each step changes a run of the keyed version, in place, into one of the next.
_STEPS: dict[int, Callable[[Fields, StoredArrays], None]] = {1: _from_format_1}


def migrate(fields: Fields, arrays: StoredArrays) -> None:
    while fields["format_version"] < FORMAT_VERSION:
        _STEPS[fields["format_version"]](fields, arrays)
        fields["format_version"] += 1
