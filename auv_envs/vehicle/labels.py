"""The one place that spells the labels of faults."""

NORMAL = "normal"
THRUST_LOSS = "thrust-loss"
BUOYANCY_LOSS = "buoyancy-loss"
BLADE_FAULTS = ("loss", "offset", "jam", "detachment")


def blade_label(kind: str, blade: int) -> str:
    """The label of a fault of one blade.

    Args:
        kind: One of `BLADE_FAULTS`.
        blade: The blade's number, counted from 1.

    >>> blade_label("jam", 2)
    'jam-2'
    """
    return f"{kind}-{blade}"


def parse_blade_label(label: str) -> tuple[str, int] | None:
    """The kind of fault and the blade that `label` names, or None if it names no blade.

    >>> parse_blade_label("loss-4"), parse_blade_label("thrust-loss")
    (('loss', 4), None)
    """
    kind, _, blade = label.rpartition("-")
    if kind in BLADE_FAULTS and blade.isdecimal():
        return kind, int(blade)
    return None


def sensor_label(sensor: str) -> str:
    """The label of any fault of `sensor`, which is one of `columns.SENSORS` or a channel's name."""
    return f"sensor-{sensor}"
