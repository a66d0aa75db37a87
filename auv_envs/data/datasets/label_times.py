"""The `start` and `end` of a labels table, as seconds from a log's first row."""

import math
import re
from decimal import Decimal

import numpy as np

from auv_envs.data.readers.clocks import Clock, epoch_unit, serial_clock
from auv_envs.data.transforms.stamps import DAY
from auv_envs.errors import InputError

ON_CLOCK, ELAPSED = "times on the log's own clock", "seconds from the log's first row"
_COARSEST_DIGIT = 10.0  # s; a time that is written less exactly has been rounded


def readings_of(
    text: str, clock: Clock | None, start: float, seconds: float, unit: float | None = None
) -> dict[str, float]:
    """What a cell may mean: for `ON_CLOCK` and `ELAPSED`, the seconds from the first row.

    Args:
        text: The cell.
        clock: How the log writes its times.
        start: The time of its first row, in seconds on that clock.
        seconds: Its length.
        unit: The seconds in one count, if the table states it.
    """
    clock = clock or Clock()
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        readings = _of_text(text, clock, start, seconds)
    else:
        readings = _of_number(text, number, unit, clock, start) if math.isfinite(number) else {}
    readings = {name: value for name, value in readings.items() if math.isfinite(value)}
    if not readings:
        raise InputError(f"{text!r} is no time; write it as the log does, or in seconds")
    return readings


def _of_number(
    text: str, number: float, stated: float | None, clock: Clock, start: float
) -> dict[str, float]:
    readings = [number * stated if stated else float(clock.seconds(np.array([number]))[0])]
    # Bags and dates have no unit of their own, and a table may count more coarsely than its log.
    if unit := epoch_unit(number):
        readings.append(number * unit)
    if serial := serial_clock(number):  # a date that a spreadsheet saved as a number
        readings.append(float(serial.seconds(np.array([number]))[0]) - clock.utc_offset)
    on_clock = min(readings, key=lambda reading: abs(reading - start))
    exponent = Decimal(text.replace(",", ".")).as_tuple().exponent
    if unit and 10.0 ** int(exponent) * unit > _COARSEST_DIGIT:
        raise InputError(
            f"{text} has lost its last digits, as in a spreadsheet; write it in full as text, "
            "or as seconds from the first row"
        )
    return {ON_CLOCK: _after(on_clock, start, clock.period), ELAPSED: number * (stated or 1)}


def _of_text(text: str, clock: Clock, start: float, seconds: float) -> dict[str, float]:
    from auv_envs.data.readers.dates import DATE_ORDERS, parse_dates

    candidates = []
    for order in DATE_ORDERS:
        dates = parse_dates([text], order)
        moment = float(dates.seconds[0])
        if dates.utc_offset is None:
            moment -= clock.utc_offset
        if dates.period and re.fullmatch(r"\d\d?:\d\d", text):
            raise InputError(f"{text!r} may be hours or minutes; write it as h:mm:ss")
        periods = [period for period in (dates.period, clock.period) if period]
        candidates.append(_after(moment, start, min(periods, default=0)))
    readings = {ON_CLOCK: min(candidates, key=lambda moment: abs(moment - seconds / 2))}
    if dates.period:
        readings[ELAPSED] = float(dates.seconds[0])
        if dates.period == DAY and seconds > DAY + readings[ON_CLOCK]:
            raise InputError(f"{text!r} comes twice in a log of more than a day; add the date")
    return readings


def _after(moment: float, start: float, period: float) -> float:
    """The seconds from `start` to the next time that a clock shows `moment`."""
    if not period:
        return moment - start
    return (moment - start + 1) % period - 1  # a label in whole seconds may precede the first row
