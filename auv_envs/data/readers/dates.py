"""Dates and times of day, written as text, in seconds."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auv_envs.data.transforms.stamps import DAY, HOUR

DATE_ORDERS = ("day", "month", "year")  # what a date such as 01/02/03 may begin with
_PARTS = (
    r"(?i)^(?P<before>(?:\d{4}:\d{3}:)?.*?)(?:T|_|\b)"
    r"(?:(?P<hours>\d{1,3}):)?(?P<minutes>\d{1,3}):(?P<seconds>\d\d)"
    r"(?:[.,:](?P<fraction>\d+))?\s*(?P<half>[ap]m)?\s*(?:Z|UTC|GMT)?"
    r"(?:(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?(?P<after>(?:[^\d.:][^:]*)?)$"
)
# A date and a time without colons, as in the name of a file.
_WITHOUT_COLONS = r"^(\d{4})[-./_]?(\d\d)[-./_]?(\d\d)[T_ -](\d\d)[-._]?(\d\d)[-._]?(\d\d)"


class Dates(NamedTuple):
    """Parsed text.

    Args:
        seconds: Since 1970 in UTC, or since midnight where there is no date. NaN is no time.
        period: The seconds after which they start again: a day, an hour, or 0 for dates.
        utc_offset: The seconds by which the first one's zone is ahead of UTC, if it names one.
        order: Which of `DATE_ORDERS` the dates were read in.
        note: A sentence on what had to be assumed.
    """

    seconds: np.ndarray
    period: int = 0
    utc_offset: float | None = None
    order: str | None = None
    note: str | None = None


def parse_dates(cells: Any, order: str | None = None) -> Dates:
    """Text that holds a time of day, with or without a date and a zone.

    The few distinct dates go to pandas, and the times of day are computed for all rows at once.
    Without an `order`, dates are read in the one that puts them closest together.
    """
    text = pc.utf8_trim_whitespace(pa.array(cells, pa.string(), from_pandas=True))
    if isinstance(text, pa.ChunkedArray):
        text = text.combine_chunks()
    if re.match(_WITHOUT_COLONS, text[0].as_py() or ""):
        text = pc.replace_substring_regex(text, _WITHOUT_COLONS, r"\1-\2-\3 \4:\5:\6")
    if len(text) > 1 and (iso := _iso_seconds(text)) is not None:
        return Dates(iso, utc_offset=parse_dates([text[0].as_py()]).utc_offset)
    if (split := _minutes_and_seconds(text)) is None:
        return _taken_apart(text, order)
    minutes, seconds = split
    dates = _taken_apart(minutes.dictionary, order)
    return dates._replace(seconds=dates.seconds[minutes.indices.to_numpy()] + seconds)


def _minutes_and_seconds(text: Any) -> tuple[Any, np.ndarray] | None:
    """Where all cells have their seconds in one place: each cell at second 0, and the seconds.

    A long log has few distinct minutes, and only those need taking apart.
    """
    match = re.search(r"\d:\d\d:(\d\d(\.\d+)?)(?![,:\d])", text[0].as_py() or "")
    if not match or text.null_count or len(pc.unique(pc.utf8_length(text))) > 1:
        return None
    try:
        seconds = pc.utf8_slice_codeunits(text, *match.span(1)).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    minutes = pc.utf8_replace_slice(text, *match.span(1), "00")
    return minutes.dictionary_encode(), seconds.to_numpy()


def _taken_apart(text: Any, order: str | None) -> Dates:
    parts = pc.extract_regex(text, _PARTS)
    if parts.null_count == len(parts):
        return Dates(np.full(len(text), np.nan))

    def number(name: str, prefix: str = "") -> np.ndarray:
        digits = pc.struct_field(parts, name)
        digits = pc.if_else(pc.equal(digits, ""), None, pc.utf8_ltrim(digits, "+"))
        digits = pc.binary_join_element_wise(prefix, digits, "")
        return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)

    days, order, note = _days(parts, order)
    hours, minutes, seconds = number("hours"), number("minutes"), number("seconds")
    fraction = number("fraction", "0.")
    period = DAY if days is None else 0
    if np.isnan(hours).all() and days is None:
        hours, period = np.zeros(len(text)), HOUR  # as a spreadsheet shows fractions of a second
    is_short = np.isnan(hours) & np.isnan(fraction)  # as it shows dates, without the seconds
    hours, minutes, seconds = np.where(
        is_short, [minutes, seconds, np.zeros(len(text))], [hours, minutes, seconds]
    )
    half = pc.utf8_lower(pc.struct_field(parts, "half")).to_numpy(zero_copy_only=False)
    hours = np.select([half == "am", half == "pm"], [hours % 12, hours % 12 + 12], hours)
    zone_hours = number("zone_hours")
    offsets = HOUR * zone_hours + np.copysign(
        60 * np.nan_to_num(number("zone_minutes")), zone_hours
    )
    times = HOUR * hours + 60 * minutes + seconds + np.nan_to_num(fraction) - np.nan_to_num(offsets)
    utc_offset = None if np.isnan(offsets[0]) else float(offsets[0])
    return Dates(times if days is None else times + days, period, utc_offset, order, note)


def _iso_seconds(text: Any) -> np.ndarray | None:
    """The usual spelling needs no taking apart, and is read several times as fast."""
    first = text[0].as_py() or ""
    if ":" not in first:
        return None
    zone = "UTC" if re.search(r"(Z|:\d\d[.\d]*[+-][\d:]+)$", first) else None
    try:
        text[:1].cast(pa.timestamp("ns", zone))  # failing takes as long as succeeding
        moments = text.cast(pa.timestamp("ns", zone))
    except pa.ArrowInvalid:
        return None
    return moments.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e9


def _days(parts: Any, order: str | None) -> tuple[np.ndarray | None, str | None, str | None]:
    """Each row's midnight in seconds, the order that was used, and a note on any doubt."""
    zone_name = r"\b[A-Z]{3,4}\b"
    after = pc.replace_substring_regex(pc.struct_field(parts, "after"), zone_name, "")
    written = pc.binary_join_element_wise(pc.struct_field(parts, "before"), after, " ")
    codes, distinct = pd.factorize(pc.utf8_trim(written, " ,_-:").to_pandas())
    if not any(distinct):
        return None, order, None
    if re.match(r"\d{4}", distinct[0]):
        orders: tuple[str, ...] = ("year",)
    else:
        orders = DATE_ORDERS if order is None else (order,)
    readings = {order: _midnights(distinct, order) for order in orders}
    if np.isnan(readings[orders[0]]).all():
        return None, order, f"Dates such as {distinct[0][:30]!r} were not understood, and ignored."

    def spread(order: str) -> float:
        return float(np.nansum(np.minimum(np.abs(np.diff(readings[order])), 366 * DAY)))

    order = min(orders, key=spread)
    note = None
    # Over 12, a day cannot be taken for a month.
    is_plain = (pd.to_datetime(readings[order], unit="s").day > 12).any()
    if len(orders) > 1 and len(distinct) > 1 and not is_plain:
        note = f"Dates such as {distinct[0]} were read with the {order} first."
    return np.append(readings[order], np.nan)[codes], order, note


def _midnights(dates: Any, order: str) -> np.ndarray:
    moments = pd.to_datetime(
        dates,
        format="mixed",
        dayfirst=order == "day",
        yearfirst=order == "year",
        errors="coerce",
        utc=True,
    )
    days = moments.tz_convert(None).to_numpy().astype("datetime64[D]")
    return (days - np.datetime64(0, "D")) / np.timedelta64(1, "s")
