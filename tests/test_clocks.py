"""Every way of writing a clock gives the true times, or a message."""

import gzip

import numpy as np
import pandas as pd
import pytest

from auv_envs import InputError
from auv_envs.data import Schema, infer_schema, load_dataset, read_dive, read_recording

RANDOM = np.random.default_rng(0)
DEPTH = RANDOM.normal(10, 1, 400).round(3)


def table(clock, name="time", **others):
    return pd.DataFrame({name: clock, **others, "depth": DEPTH[: len(clock)]})


def moments(start, step, count=400):
    return pd.date_range(start, periods=count, freq=pd.Timedelta(seconds=step))


def saved(frame, tmp_path):
    frame.to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


ROWS = np.arange(400)
HOURLY = moments("2024-03-05 10:57:00", 1)
FAST = moments("2024-03-05 10:59:50", 0.05)
SPRING = moments("2024-03-31 00:58:00+00:00", 1).tz_convert("Europe/Berlin")
CUT = FAST.strftime("%M:%S.%f").str[:7]
CLOCKS = {
    "named otherwise": (10, table(moments("2024-03-05", 0.1).astype(str), "log_time")),
    "dates under any name": (1, table(HOURLY.astype(str), "Zeitpunkt")),
    "epoch under any name": (20, table(1.7e9 + ROWS / 20, "zeit")),
    "microseconds from boot": (20, table(112_000_000 + 50_000 * ROWS, "timestamp")),
    "microseconds of an epoch's size": (20, table(1_500_000_000 + 50_000 * ROWS, "timestamp")),
    "milliseconds from boot": (20, table(50 * ROWS)),
    "TimeUS": (20, table(9_000 + 50_000 * ROWS, "TimeUS")),
    "HHMMSS at 1 Hz across an hour": (1, table(HOURLY.strftime("%H%M%S"))),
    "HHMMSS across midnight": (1, table(moments("2024-03-05 23:58", 1).strftime("%H%M%S"))),
    "HHMMSS.ss": (20, table(FAST.strftime("%H%M%S.%f"))),
    "YYYYMMDDHHMMSS": (1, table(moments("2024-02-29 23:58", 1).strftime("%Y%m%d%H%M%S"))),
    "compact ISO": (1, table(HOURLY.strftime("%Y%m%dT%H%M%S"))),
    "Excel's serial dates": (10, table(45_356.5 + ROWS / 864_000)),
    "summer time begins": (1, table(SPRING.strftime("%d/%m/%Y %H:%M:%S%z"))),
    "summer time begins in ISO": (1, table(SPRING.astype(str))),
    "month names": (1, table(HOURLY.strftime("%a %b %d %H:%M:%S UTC %Y"))),
    "date and time apart": (1, table(HOURLY.strftime("%d.%m.%y"), "Date", Time=HOURLY.time)),
    "cut beside a whole clock": (20, table(CUT, "Time", utc=1.7e9 + ROWS / 20)),
    "cut and alone": (20, table(CUT, "Time")),
    "seconds and nanoseconds": (
        20,
        table(ROWS // 20, "stamp.sec", **{"stamp.nanosec": ROWS % 20 * 5e7}),
    ),
    "seconds of the day": (20, table((86_390 + ROWS / 20) % 86_400)),
    "32 bits of microseconds": (20, table((2**32 - 10**7 + 50_000 * ROWS) % 2**32, "time_us")),
    "Julian dates": (1, table(2_460_400.5 + ROWS / 86_400)),
    "days of the year": (10, table(91.5 + ROWS / 864_000, "yearday")),
    ".NET ticks": (10, table(638_475_263_500_000_000 + 1_000_000 * ROWS)),
    "Windows file times": (10, table(133_564_031_500_000_000 + 1_000_000 * ROWS)),
    "milliseconds of an epoch's size": (10, table(345_600_000 + 100 * ROWS, "iTOW")),
    "YYMMDDHHMMSS": (1, table(HOURLY.strftime("%y%m%d%H%M%S"))),
    "a file name's date": (20, table(FAST.strftime("%Y-%m-%d_%H-%M-%S.%f"))),
    "a colon after the year": (20, table(FAST.strftime("%d/%b/%Y:%H:%M:%S.%f +0000"))),
    "a hundred hours": (1, table((HOURLY.hour + 89).astype(str) + HOURLY.strftime(":%M:%S"))),
    "a column for each part": (
        1,
        table(HOURLY.second, "second", hour=HOURLY.hour, minute=HOURLY.minute),
    ),
    "a name that only hints": (10, table(ROWS / 10, "Zeit [s]")),
    "beside a rising temperature": (10, table(4 + ROWS / 1000, "T", log_time=ROWS / 10)),
    "beside a rising duration": (10, table(ROWS / 1e5, "travel_time", sys_time=ROWS / 10)),
    "a stall": (20, table(np.where((ROWS >= 50) & (ROWS < 58), 57, ROWS) / 20)),
    "bursts": (20, table(1.7e9 + ROWS // 4 * 0.2 + ROWS % 4 * 1e-4)),
    "own stamp beside arrival": (
        20,
        table(1.7e9 + ROWS / 20 + RANDOM.uniform(0, 0.04, 400), **{"header.stamp": 5 + ROWS / 20}),
    ),
}


@pytest.mark.parametrize("form", CLOCKS)
def test_each_clock_gives_its_rate_and_every_row(form, tmp_path):
    rate, frame = CLOCKS[form]
    path = saved(frame, tmp_path)
    schema = infer_schema(path)
    assert (schema.channels, schema.rate) == (("depth",), rate)
    np.testing.assert_array_equal(read_dive(path, schema).values[0], DEPTH)


@pytest.mark.parametrize(
    ("name", "values"),
    [("T", (4 + np.sin(ROWS / 30)).round(1)), ("u [m/s]", ROWS**0.5), ("speed_ms", ROWS**0.5)],
)
def test_a_measurement_whose_name_is_like_a_time_is_no_clock(name, values):
    schema = infer_schema(table(values, name))
    assert (schema.channels, schema.rate) == ((name, "depth"), None)


@pytest.mark.parametrize("hours", [13, 24])
@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"])
def test_a_hole_of_many_hours_stays_whatever_the_order_of_the_date(hours, spelling, tmp_path):
    elapsed = ROWS + np.where(ROWS >= 200, 3600 * hours, 0)
    dates = pd.Timestamp("2024-02-01 12:00") + pd.to_timedelta(elapsed, "s")
    recording = read_recording(saved(table(dates.strftime(spelling)), tmp_path))
    times = recording.signals["depth"].times
    np.testing.assert_array_equal(times - times[0], elapsed)
    assert "were read with the" in recording.notes[0]


@pytest.mark.parametrize(
    ("rows", "stamp"),
    [
        ([100, 101, 102], 0),
        ([0], 0),
        (range(40), 3),
        ([399], 4e9),
        ([50], np.nan),
        ([9], 1.7e9 + 900),
    ],
)
def test_stray_stamps_cost_only_their_own_rows(rows, stamp):
    times = 1.7e9 + ROWS / 20
    times[rows] = stamp
    recording = read_recording(table(times))
    np.testing.assert_array_equal(recording.signals["depth"].values, np.delete(DEPTH, rows))
    assert "set aside" in recording.notes[0]


@pytest.mark.parametrize(
    "order", [np.r_[:50, 51, 50, 52:400], np.r_[:100, 200:300, 100:200, 300:400], ROWS[::-1]]
)
def test_rows_out_of_order_are_sorted_with_a_note(order):
    dive = read_dive(table(ROWS / 20).iloc[order], Schema(("depth",), 20.0))
    np.testing.assert_array_equal(dive.values[0], DEPTH)
    assert len(dive.notes) == 1


def test_bursts_of_any_size_keep_a_hole_where_rows_were_lost():
    measured = ROWS / 20 + np.where(ROWS >= 200, 3, 0)
    ends = np.union1d(np.cumsum(np.random.default_rng(1).integers(2, 7, 200)), [199, 399])
    arrived = measured[ends[np.searchsorted(ends, ROWS)]] + ROWS * 1e-6
    times = read_recording(table(arrived)).signals["depth"].times
    np.testing.assert_allclose(times, measured, atol=0.01)


def test_an_assumed_rate_or_unit_is_told():
    schema = Schema(("depth",), 20.0)
    assert "taken to be at 20 Hz" in read_dive(pd.DataFrame({"depth": DEPTH}), schema).notes[0]
    assert "read as milliseconds" in read_dive(table(50 * ROWS), schema).notes[0]
    assert read_dive(table(50 * ROWS, "time_ms"), schema).notes == []


@pytest.mark.parametrize("fill", [-999, -32768, -32.768, 9999, 9.96921e36])
def test_a_fill_value_is_a_gap_before_anything_is_interpolated(fill):
    frame = table(ROWS / 10)
    frame.loc[30, "depth"] = fill
    dive = read_dive(frame, Schema(("depth",), 20.0))
    assert np.isnan(dive.values[0, 60])
    assert np.nanmax(np.abs(dive.values - 10)) < 5
    assert dive.notes == [f"depth: the fill value {fill:g} was taken as a gap (1 value at 3.0 s)."]


def test_a_reading_that_equals_a_fill_value_stays():
    frame = pd.DataFrame({"time": ROWS, "pressure": 600.0 + ROWS})
    assert read_dive(frame, Schema(("pressure",), 1.0)).values[0, -1] == 999


def test_a_status_with_bars_and_a_gzipped_file_that_was_cut_off(tmp_path):
    text = table(ROWS / 20, valid="X|Y|Z").to_csv(index=False)
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(text.encode())[:-200])
    values = read_dive(tmp_path / "log.csv.gz", Schema(("depth",), 20.0)).values[0]
    assert len(values) > 300
    np.testing.assert_array_equal(values, DEPTH[: len(values)])


def test_limits_are_named(tmp_path):
    schema, path = Schema(("depth",), 20.0), tmp_path / "log.csv"
    text = table(ROWS / 20).to_csv(index=False)
    path.write_text("remark\n" * 199 + text)
    assert read_dive(path, schema).values.shape == (1, 400)
    for lines in (200, 5000):
        path.write_text("remark\n" * lines + text)
        with pytest.raises(InputError, match="limit of 200 lines"):
            read_dive(path, schema)
    with pytest.raises(InputError, match="limit of 10,000,000 rows"):
        read_dive(table(ROWS / 20 + np.where(ROWS > 200, 500_001, 0)), schema)
    wide = pd.DataFrame(RANDOM.normal(size=(20, 2000))).add_prefix("c").assign(time=ROWS[:20])
    assert len(infer_schema(wide.iloc[:, -201:]).channels) == 200
    with pytest.raises(InputError, match="2000 channels are past the limit of 300"):
        infer_schema(wide)


def spans_of(frame, rows, tmp_path):
    saved(frame, tmp_path)
    (tmp_path / "labels.csv").write_text(f"file,label,start,end\n{rows}\n", "utf-8")
    return [span for span in load_dataset(tmp_path).logs.spans[0] if span[2] != "normal"]


TWO_DAYS = table(moments("2024-02-01 06:00", 300).strftime("%d.%m.%Y %H:%M:%S"))


@pytest.mark.parametrize(
    ("frame", "times", "rows"),
    [
        (TWO_DAYS, "02.02.2024 08:00:00,", (26 * 12, 400)),
        (TWO_DAYS, "2024-02-02T08:00:00,2024-02-02 09:00", (26 * 12, 27 * 12)),
        (table(HOURLY.astype(str)), "45356.45694444,45356.45902778", (60, 240)),
        (table(100 + ROWS), "60,200", (60, 200)),
        (table(100 + ROWS), "160,480", (60, 380)),
        (table(17 * 10**17 + ROWS * 10**9), f"{17 * 10**17 + 60 * 10**9},1700000200", (60, 200)),
        (table(HOURLY.strftime("%H%M%S")), "105800,110100", (60, 240)),
        (table(HOURLY.astype(str)), "10:58:00,11:01:00", (60, 240)),
        (table(HOURLY.astype(str)), "0:01:00,0:04:00", (60, 240)),
        (table(SPRING.astype(str)), "2024-03-31 01:59:00,2024-03-31 03:02:00+02:00", (60, 240)),
    ],
)
def test_label_times_are_read_on_the_clock_or_from_the_first_row(frame, times, rows, tmp_path):
    assert spans_of(frame, f"log.csv,leak,{times}", tmp_path) == [(*rows, "leak")]


@pytest.mark.parametrize(
    ("clock", "times", "message"),
    [
        (1000 + ROWS, "60,1200", "the whole table must hold"),
        (ROWS, "inf,", "'inf' is no time"),
        (17 * 10**17 + ROWS * 10**9, "1.7E+18,", "lost its last digits"),
    ],
)
def test_a_label_time_that_fits_no_reading_is_named(clock, times, message, tmp_path):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        spans_of(table(clock), f"log.csv,leak,{times}", tmp_path)


def test_a_remark_may_span_lines_but_not_swallow_them(tmp_path):
    saved(table(ROWS), tmp_path)
    text = 'file,label,start,end,remark\nlog,a,10,20,"one\ntwo"\nlog,b,30,40,\n'
    (tmp_path / "labels.csv").write_text(text)
    assert load_dataset(tmp_path).classes == ("a", "b", "normal")
    (tmp_path / "labels.csv").write_text(text.replace('two"', "two"))
    with pytest.raises(InputError, match="check its quotes"):
        load_dataset(tmp_path)


def test_an_accent_makes_one_class_however_it_is_composed(tmp_path):
    spans = spans_of(table(ROWS), "log,h\u00e9lice,10,20\nlog,he\u0301lice,30,40", tmp_path)
    assert [label for _, _, label in spans] == ["hélice", "hélice"]
