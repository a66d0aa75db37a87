"""One dive, laid out in other ways, gives the same rows."""

import numpy as np
import pandas as pd
import pytest

from auv_envs import InputError
from auv_envs.data import (
    Schema,
    infer_schema,
    load_dataset,
    load_healthy,
    read_dive,
    read_log,
    write_log,
)
from auv_envs.evaluation import Monitor

TIMES = np.arange(1200) / 10
DATES = pd.Timestamp("2024-03-31 23:59:10") + pd.to_timedelta(TIMES, unit="s")
IMU = pd.DataFrame({"time": TIMES, "p": np.sin(TIMES), "q": np.cos(TIMES)})
DVL = pd.DataFrame({"time": TIMES, "u": TIMES**2})[::2].reset_index(drop=True)
SCHEMA = Schema(("p", "q", "u"), 10.0)


def write(folder, files):
    for name, frame in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(folder / name, index=False)
    return folder


def assert_true_rows(log):
    np.testing.assert_allclose(log[:2], IMU[["p", "q"]].T, atol=1e-5)
    np.testing.assert_allclose(log[2, ::2], DVL["u"], atol=1e-3)


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([IMU.melt("time"), DVL.melt("time")]),
        pd.concat([IMU.melt("time"), DVL.melt("time")]).sort_values("time", kind="stable"),
        pd.concat([IMU, DVL], axis=1),
        pd.concat([IMU, DVL.rename(columns={"time": "dvl_time"})], axis=1),
    ],
    ids=["by name", "by time", "side by side", "side by side under two names"],
)
def test_a_table_may_hold_several_streams(table, tmp_path):
    path = write(tmp_path, {"log.csv": table}) / "log.csv"
    schema = infer_schema(path)
    assert (schema.channels, schema.rate) == (SCHEMA.channels, SCHEMA.rate)
    assert_true_rows(read_log(path, schema))


def test_the_monitor_reads_a_file_with_a_row_for_each_value(auto, dives, tmp_path):
    write_log(tmp_path / "wide.csv", dives.X[list(dives.y).index("loss-2")], auto.schema)
    write(tmp_path, {"long.csv": pd.read_csv(tmp_path / "wide.csv").melt("time")})
    wide, long = (list(Monitor(auto).follow(tmp_path / name)) for name in ("wide.csv", "long.csv"))
    assert wide
    assert [(alarm.time, alarm.label) for alarm in long] == [(a.time, a.label) for a in wide]


@pytest.mark.parametrize(
    ("imu_clock", "dvl_clock"),
    [
        (TIMES * 1000, TIMES),
        (TIMES, TIMES * 1000),
        (DATES, DATES.strftime("%H:%M:%S.%f")),
        (DATES, DATES.strftime("%M:%S.%f")),
        (DATES.strftime("%M:%S.%f"), DATES),
        (DATES.tz_localize("+02:00"), DATES.strftime("%H:%M:%S.%f")),
    ],
)
def test_streams_may_write_one_clock_in_different_ways(imu_clock, dvl_clock, tmp_path):
    files = {"imu.csv": IMU.assign(time=imu_clock), "dvl.csv": DVL.assign(time=dvl_clock[::2])}
    assert_true_rows(read_log(write(tmp_path, files), SCHEMA))


@pytest.mark.parametrize(
    ("imu", "dvl", "channels"),
    [
        ("imu_2024030{}.csv", "dvl_2024030{}.csv", {"imu.p", "dvl.u"}),
        ("2024030{}_120001_imu.csv", "2024030{}_120003_dvl.csv", {"imu.p", "dvl.u"}),
        ("imu_run{}.csv", "dvl_run{}.csv", {"imu.p", "dvl.u"}),
        ("imu/data.csv", "dvl/data.csv", {"imu/data.p", "dvl/data.u"}),
        ("imu.csv", "sonar/dvl.csv", {"imu.p", "sonar/dvl.u"}),
    ],
)
def test_streams_have_the_same_names_in_every_dive(imu, dvl, channels, tmp_path):
    for dive in (1, 2, 3):
        files = {
            imu.format(dive): IMU[["time", "p"]] * [1, dive],
            dvl.format(dive): DVL * [1, dive],
        }
        write(tmp_path / f"d{dive}", files)
    cases = load_healthy(tmp_path)
    assert (len(cases), set(cases.schema.channels)) == (3, channels)


def test_a_dive_that_has_lost_all_streams_but_one_is_still_a_dive(tmp_path):
    for dive in (1, 2, 3):
        write(tmp_path / f"d{dive}", {"imu.csv": IMU * [1, dive, 1], "dvl.csv": DVL * [1, dive]})
    (tmp_path / "d3/dvl.csv").unlink()
    assert np.isnan(load_healthy(tmp_path).X[2]).all(axis=1).tolist() == [True, False, False]


def test_the_streams_of_several_dives_in_one_folder_are_not_one_dive(tmp_path):
    for dive in (1, 2):
        write(tmp_path, {f"dive{dive}_imu.csv": IMU, f"dive{dive}_dvl.csv": DVL})
    with pytest.raises(InputError, match="give each dive a folder"):
        load_healthy(tmp_path)


@pytest.mark.parametrize("other", ["sonar.bin", "raw/sonar.bin", "config/waypoints.csv"])
def test_other_files_do_not_split_a_dive(other, tmp_path):
    write(tmp_path / "dive", {"imu.csv": IMU, "dvl.csv": DVL, other: IMU[["p", "q"]]})
    assert_true_rows(load_healthy(tmp_path, schema=SCHEMA).X[0])


def test_an_empty_stream_is_absent_also_where_channels_have_no_stream_in_their_names(tmp_path):
    dive = read_dive(write(tmp_path, {"imu.csv": IMU, "dvl.csv": DVL[:0]}), SCHEMA)
    assert np.isnan(dive.values).all(axis=1).tolist() == [False, False, True]
    assert "dvl is absent" in dive.notes[0]


@pytest.mark.parametrize(("title", "start"), [("start (min)", 1), ("start_ms", 60_000)])
def test_a_labels_table_may_state_the_unit_of_its_times(title, start, tmp_path):
    write(tmp_path, {"dive.csv": IMU})
    (tmp_path / "labels.csv").write_text(f"file,label,{title}\nDIVE,leak,{start}\n")
    assert load_dataset(tmp_path).logs.spans == [[(0, 600, "normal"), (600, 1200, "leak")]]


def test_healthy_logs_with_the_x_rudders_columns_assume_no_vehicle(dives, tmp_path):
    write_log(tmp_path / "dive.csv", dives.X[0], dives.schema)
    frame = pd.read_csv(tmp_path / "dive.csv")
    write(tmp_path, {"dive.csv": frame.assign(rpm=1500 + np.sin(frame["time"]))})
    schema = load_healthy(tmp_path).schema
    assert schema.vehicle is None
    assert "rpm" in schema.channels


def test_typographic_minus_signs_are_not_taken_for_another_encoding(tmp_path):
    text = IMU.assign(u=0).round(4).to_csv(index=False).replace("-", "\N{MINUS SIGN}")
    (tmp_path / "log.csv").write_text(text, "utf-8")
    np.testing.assert_allclose(read_log(tmp_path / "log.csv", SCHEMA)[0], IMU["p"], atol=1e-4)
