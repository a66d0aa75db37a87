"""Sensors with clocks of their own: in one table, in a folder, and live."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auv_envs import InputError
from auv_envs.data import (
    Channel,
    Schema,
    infer_schema,
    load_dataset,
    load_healthy,
    read_dive,
    read_log,
    read_recording,
    write_log,
)
from auv_envs.data.readers.folders import logs_under
from auv_envs.data.readers.live import LiveLog
from auv_envs.data.readers.streams import follow_text
from auv_envs.evaluation import Monitor

START = 1.7e9
SCHEMA = Schema(
    ("gyro", "u", "fin"), 20.0, details={"u": Channel("u"), "fin": Channel(command=True)}
)


def wave(times, phase=0.0):
    return np.sin(0.5 * times + phase)


def streams(rates=(20, 5, 2), jitter=0.004, seed=0, seconds=20):
    generator, frames = np.random.default_rng(seed), []
    for phase, (name, rate) in enumerate(zip(SCHEMA.channels, rates, strict=True)):
        times = np.arange(seconds * rate) / rate + generator.uniform(0, jitter, seconds * rate)
        frames.append(pd.DataFrame({"time": START + times, name: wave(times, phase + seed)}))
    return frames


def interleaved(frames):
    return pd.concat(frames).sort_values("time", kind="stable")


def write_streams(folder, frames, names=("imu", "dvl", "tail"), prefix=""):
    folder.mkdir(parents=True)
    for name, frame in zip(names, frames, strict=True):
        frame.to_csv(folder / f"{prefix}{name}.csv", index=False)
    return folder


def live(frame, schema, rows_at_once):
    log, parts = LiveLog(schema), []
    times, values = frame["time"].to_numpy(), frame[list(schema.channels)].to_numpy().T
    for first in range(0, len(times), rows_at_once):
        part = slice(first, first + rows_at_once)
        parts += log.add(times[part], values[:, part], is_last=part.stop >= len(times))
    return np.hstack([rows for _, rows in parts])


@settings(max_examples=25)
@given(
    rates=st.tuples(
        st.sampled_from([10, 20, 50]), st.sampled_from([1, 4, 5, 15]), st.integers(1, 9)
    ),
    jitter=st.sampled_from([0, 0.001, 0.004]),
    seed=st.integers(0, 1000),
    rows_at_once=st.integers(30, 400),
)
def test_any_rates_give_the_same_true_rows_from_a_folder_a_table_and_live(
    tmp_path_factory, rates, jitter, seed, rows_at_once
):
    frames = streams(rates, jitter, seed)
    dive = read_dive(write_streams(tmp_path_factory.mktemp("dive") / "dive", frames), SCHEMA)
    times = dive.start - START + np.arange(dive.values.shape[1]) / 20
    inside = times < 18.9
    for phase in (0, 1):
        error = 0.015 + (0.5 / rates[phase]) ** 2 / 8  # the nearest row, and a chord's sag
        truth = wave(times[inside], phase + seed)
        np.testing.assert_allclose(dive.values[phase, inside], truth, atol=error)
    sent = np.searchsorted(frames[2]["time"] - START, times + 0.0125, "right") - 1
    assert np.isclose(dive.values[2], frames[2]["fin"].to_numpy()[sent]).mean() > 0.97
    table = interleaved(frames)
    np.testing.assert_allclose(read_log(table, SCHEMA), dive.values, atol=1e-6)
    np.testing.assert_allclose(live(table, SCHEMA, rows_at_once), dive.values, atol=1e-6)


def test_a_slow_sensor_beside_jittering_rows_loses_no_value():
    generator, rows = np.random.default_rng(0), np.arange(1200)
    u = np.where(rows % 4 == 0, generator.normal(size=1200), np.nan)
    times = rows / 20 + generator.uniform(-0.004, 0.004, 1200)
    frame = pd.DataFrame({"time": times, "gyro": wave(times), "u": u, "fin": 0})
    np.testing.assert_array_equal(read_log(frame, SCHEMA)[1, ::4], u[::4])


def test_a_long_silence_is_a_gap_for_a_sensor_and_not_for_a_command():
    frames = streams(jitter=0)
    frames[1:] = [frame[~(frame["time"] - START).between(8.1, 11.9)] for frame in frames[1:]]
    log = read_log(interleaved(frames), SCHEMA)
    assert np.isnan(log[1, 161:240]).all()
    assert np.isfinite(log[1, [160, 240]]).all()
    np.testing.assert_allclose(log[2, 160:240], wave(8, 2))


def test_a_held_sensor_gets_its_own_rate_and_a_freeze_still_shows():
    times = np.arange(1200) / 20
    read_at = np.where((times >= 30) & (times < 36), 30, times // 1)
    frame = pd.DataFrame({"time": times, "gyro": wave(times), "u": wave(read_at), "fin": 0})
    schema = infer_schema(frame)
    assert (schema.rate, schema.channel("u").rate, schema.channel("gyro").rate) == (20, 1, None)
    u = read_log(frame, SCHEMA)[1]
    np.testing.assert_allclose(u[:600], wave(times[:600]), atol=0.035)
    assert (u[600:720] == wave(30)).all()
    np.testing.assert_allclose(live(frame, SCHEMA, 7)[1], u)


def test_text_that_trickles_in_gives_the_rows_of_the_file(tmp_path):
    frame = interleaved(streams(jitter=0, seconds=30)).reset_index(drop=True)
    frame.loc[[300, 301], "time"] = 0
    frame.loc[frame["u"].dropna().index[40], "u"] = -999
    frame = frame.iloc[np.r_[:500, 501, 500, 502 : len(frame)]]
    text = "Dive 7\n" * 60 + frame.to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "log.csv").write_text(text, "utf-16")

    class Trickle(io.BytesIO):
        def read1(self, size):
            return self.read(2001)

    log, parts = LiveLog(SCHEMA), []
    for times, values in follow_text(Trickle(text.encode("utf-16")), SCHEMA, log.notes):
        parts += log.add(times, values)
    parts += log.add(np.empty(0), np.empty((3, 0)), is_last=True)
    dive = read_dive(tmp_path / "log.csv", SCHEMA)
    np.testing.assert_allclose(np.hstack([rows for _, rows in parts]), dive.values)
    assert len(log.notes) == len(dive.notes) >= 2


def test_a_dive_is_the_same_as_a_table_and_as_a_folder(auto, dives, tmp_path):
    log = dives.X[list(dives.y).index("loss-2")]
    write_log(tmp_path / "dive.csv", log, auto.schema)
    frame = pd.read_csv(tmp_path / "dive.csv").assign(rpm=1500)
    parts = [
        frame.iloc[:, [0, *columns]] for columns in ([1, 2, 3, 4], range(5, 11), range(11, 16))
    ]
    dive = write_streams(tmp_path / "dive", parts)
    assert auto.diagnose(dive).label == auto.diagnose(tmp_path / "dive.csv").label == "loss-2"
    assert list(Monitor(auto).follow(dive)) == list(Monitor(auto).follow(tmp_path / "dive.csv"))
    assert "tail.rpm is not used" in read_dive(dive, auto.schema).notes[0]


@pytest.fixture
def fleet(tmp_path):
    """Three dives whose files repeat the dive's name, with a motor that is steady in each."""
    for index in range(3):
        imu, dvl, _ = streams(seed=index)
        imu = imu.assign(seq=imu.index, ticks=imu.index % 256, covariance0=imu["gyro"], mode=4)
        motor = pd.DataFrame({"time": START + np.arange(20), "rpm_cmd": 1000 + 100 * (index > 1)})
        name = f"dive{index}"
        write_streams(tmp_path / "fleet" / name, [imu, dvl, motor], prefix=f"{name}-")
    return tmp_path / "fleet"


def test_the_channels_are_decided_over_all_dives_and_the_rest_is_listed(fleet, caplog):
    cases = load_healthy(fleet)
    assert cases.schema.channels == ("dvl.u", "imu.gyro", "tail.rpm_cmd")
    assert (len(cases), cases.schema.rate, cases.schema.channel("dvl.u").rate) == (3, 20, 5)
    assert cases.schema.channel("tail.rpm_cmd").command
    for listed in ("imu.seq", "imu.ticks", "imu.covariance0", "imu.mode (constant)"):
        assert listed in caplog.text
    assert len(load_healthy(fleet / "dive1")) == 1


def test_dives_streams_and_classes_are_told_apart(fleet, tmp_path):
    assert logs_under(fleet) == sorted(fleet.iterdir())
    with pytest.raises(InputError, match="--healthy"):
        load_dataset(fleet)
    for label, dive in (("normal", "dive0"), ("normal", "dive1"), ("leak", "dive2")):
        (tmp_path / "classes" / label).mkdir(parents=True, exist_ok=True)
        (fleet / dive).rename(tmp_path / "classes" / label / dive)
    assert load_dataset(tmp_path / "classes").train.y.tolist() == ["leak", "normal", "normal"]
    assert len(load_healthy(tmp_path / "classes")) == 2
    names = ["a.dat", "b.txt", "c.csv.gz"]
    for seed, name in enumerate(names):
        interleaved(streams(seed=seed)).to_csv(fleet / name, index=False)
    (fleet / "README.txt").write_text("Dives of 3 May\nSea state 2, wind 10 knots\n")
    assert [log.name for log in logs_under(fleet)] == names


@pytest.mark.parametrize(
    ("headers", "is_one_dive"),
    [
        (["time,a,b,c", "time,a,b,c", "time,battery"], False),
        (["time,a,b,c", "time,a"], False),
        (["time,a,b,c", "dive,length"], False),
        (["time,a,b,c", "time,c,b,a,d", "time,a,b,c,e"], False),
        (["time,value", "time,value"], True),
        (["time,a,b,c", *4 * ["time,rpm,current"]], True),
        (["time,a,b,c", "time,a,b,c", "time,d", "time,e"], True),
    ],
)
def test_a_folder_is_one_dive_if_its_tables_differ(headers, is_one_dive, tmp_path):
    for index, header in enumerate(headers):
        row = ",".join("1" for _ in header.split(","))
        (tmp_path / f"{index}.csv").write_text(f"{header}\n{row}\n{row}\n")
    assert (logs_under(tmp_path) == [tmp_path]) == is_one_dive


def test_the_healthy_parts_of_timed_labels(fleet):
    (fleet / "labels.csv").write_text("file,label,start,end\ndive0,leak,5,10\ndive1,normal,,\n")
    assert load_dataset(fleet).logs.y.tolist() == ["leak", "normal"]
    assert [part.shape[1] for part in load_healthy(fleet).X] == [100, 200, 400]


def test_an_absent_stream_is_a_note_and_one_on_another_clock_is_an_error(fleet):
    schema = infer_schema(logs_under(fleet))
    (fleet / "dive0/dive0-dvl.csv").unlink()
    dive = read_dive(fleet / "dive0", schema)
    assert np.isnan(dive.values).all(axis=1).tolist() == [True, False, False]
    assert dive.notes == ["The stream dvl is absent, so its channels are empty."]
    path = fleet / "dive1/dive1-dvl.csv"
    pd.read_csv(path).eval(f"time = time - {START}").to_csv(path, index=False)
    with pytest.raises(InputError, match="not on one clock"):
        read_dive(fleet / "dive1", schema)


def test_a_sensors_file_names_and_converts_the_channels_and_is_stored(fleet, tmp_path):
    path = tmp_path / "sensors.toml"
    text = 'axes = "FLU"\n[channels]\nr = { from = "imu.gyro", unit = "deg/s" }\n'
    rpm = 'rpm = { from = "tail.rpm_cmd", unit = "rpm", command = true }\n'
    path.write_text(text + 'u = { from = "dvl.u", unit = "mm/s", over = "ground" }\n' + rpm)
    cases, plain = load_healthy(fleet, sensors=path), load_healthy(fleet)
    u, gyro, motor = plain.X[0]
    np.testing.assert_allclose(cases.X[0], [-np.radians(gyro), u / 1000, motor])
    stored = Schema.from_dict(cases.schema.to_dict())
    assert (stored.channel("u").over, stored.channel("u").rate) == ("ground", 5)
    np.testing.assert_array_equal(read_log(fleet / "dive0", stored), cases.X[0])
    path.write_text(text.replace("imu.gyro", "imu.gyra"))
    with pytest.raises(InputError, match=r"no column imu\.gyra.*nearest is imu\.gyro"):
        load_healthy(fleet, sensors=path)


def test_angles_are_known_by_their_wraps_and_from_a_quaternion():
    times = np.arange(200) / 10
    yaw = (0.6 * times + np.pi) % (2 * np.pi) - np.pi
    frame = pd.DataFrame({"time": times, "kurs": yaw, "swell": 3 * np.sin(7 * times)})
    frame = frame.assign(qw=np.cos(yaw / 2), qx=0, qy=0, qz=np.sin(yaw / 2))
    schema = infer_schema(frame)
    assert (schema.angles, schema.degrees) == (("kurs", "q_yaw"), False)
    np.testing.assert_allclose(read_recording(frame).signals["q_yaw"].values, yaw, atol=1e-9)
    turned = np.unwrap(read_log(frame, replace(schema, rate=30.0))[0])
    np.testing.assert_allclose(np.diff(turned), 0.02)


def test_real_flights_read_as_pandas_reads_them(alfa):
    dive = logs_under(alfa)[0]
    frame = pd.read_csv(next(dive.glob("*imu-data_raw.csv")))
    signal = read_recording(dive).signals["mavros-imu-data_raw.field.angular_velocity.x"]
    np.testing.assert_allclose(signal.values, frame["field.angular_velocity.x"], rtol=1e-14)
    np.testing.assert_allclose(signal.times, frame["field.header.stamp"] / 1e9, rtol=0, atol=1e-6)


def test_each_known_misreading_gets_the_clean_verdict(known_faults, auto):
    names = "sensor-per-row stamps-in-bursts boot-microseconds stamps-1970 rows-swapped fill-value"
    for name in [*names.split(), "bars-in-a-cell"]:
        assert auto.diagnose(known_faults / f"{name}.csv").label == "loss-2", name
    assert auto.diagnose(known_faults / "clock-named-otherwise.csv").label == "normal"
