"""Telling measurements and commands from the counters, stamps and ids that are logged with them.

Those would tell a model when a dive was made, and nothing about the vehicle.
"""

import numpy as np

from auv_envs.data.readers.column_names import column_key, column_of, words_of
from auv_envs.data.readers.time_column import Naming, naming_of

_COUNTER_KEYS = "index row rownumber sample id seq sequence unnamed0 counter".split()
_COUNTER_WORDS = ("seq", "sequence", "id")  # at the end of a name
_STAMP_WORDS = ("stamp", "timestamp", "nanosec", "nsec", "nsecs")
_STAMP_KEYS = "year month day hour minute second millisecond ms msec usec tvusec".split()
_LABEL_KEYS = ("label", "class", "fault")
_COMMAND_WORDS = set("cmd command commanded setpoint desired demand demanded des".split())
_LEAST_STEPS = 10  # from which a rise says anything
_SAMPLE_ROWS = 50_000


def is_named_command(name: str) -> bool:
    """Only a name is evidence of a command: a coarse or frozen sensor moves in steps too."""
    words = words_of(name)
    is_feedback = not {"measured", "meas", "actual", "feedback"}.isdisjoint(words)
    return not is_feedback and not _COMMAND_WORDS.isdisjoint(words)


def reason_by_name(name: str) -> str | None:
    """Why a column is no channel, where its name tells."""
    column = column_of(name)
    key, words = column_key(column), words_of(column)
    if naming_of(column) <= Naming.OWN_STAMP or any(word in _STAMP_WORDS for word in words):
        return "a stamp"
    if key in _STAMP_KEYS:
        return "a stamp"
    if not key or key in _COUNTER_KEYS or (words and words[-1] in _COUNTER_WORDS):
        return "a counter or an id"
    if "covariance" in key or "cov" in words:
        return "a covariance"
    return "a label" if key in _LABEL_KEYS else None


def reason_by_values(name: str, values: np.ndarray) -> str | None:
    """Why a column is no channel, where its values in one log tell."""
    values = values[:_SAMPLE_ROWS]
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if len(steps) <= _LEAST_STEPS or not steps.any():
        return None
    # A counter of 8 or 16 bits starts again, and any may miss a message.
    if np.mean(steps == 1) >= 0.9 and (values % 1 == 0).all():
        return "a counter or an id"
    if not (steps >= 0).all():
        return None
    is_even = np.allclose(steps, steps[0], rtol=1e-3, atol=0)
    is_named = naming_of(column_of(name)) < Naming.HINT
    return "a stamp" if is_even or is_named or values[0] > 1e8 else None


def listed(left_out: dict[str, str], most: int = 6) -> str:
    """What was left out, grouped by reason, with at most `most` names for each."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    groups = []
    for reason, names in by_reason.items():
        more = f" and {len(names) - most} more" if len(names) > most else ""
        groups.append(f"{', '.join(names[:most])}{more} ({reason})")
    return "; ".join(groups)
