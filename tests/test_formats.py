"""Each format's reader agrees with that format's own library."""

import sys

import netCDF4
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pymavlink import DFReader, mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from pyulog import ULog
from scipy.spatial.transform import Rotation

from auv_envs import InputError
from auv_envs.data.readers.formats import SUFFIXES, frame_reader_for, reader_for
from auv_envs.data.readers.formats.common import CUT_OFF
from auv_envs.data.readers.quaternions import ANGLES, with_euler_angles
from auv_envs.data.readers.recording import Signal


def read(path):
    return reader_for(path)(path, lambda stream: True)


def cut(path, folder, share=0.6):
    content = path.read_bytes()
    copy = folder / f"cut{path.suffix}"
    copy.write_bytes(content[: int(share * len(content)) | 1])
    return copy


@pytest.mark.parametrize(
    ("names", "prefix"),
    [
        ([f"imu.orientation.{part}" for part in "xyzw"], "imu.orientation."),
        ([f"/imu/orientation/{part}" for part in "xyzw"], "/imu/orientation/"),
        (["qx", "qy", "qz", "qw"], "q_"),
        (["att.q[1]", "att.q[2]", "att.q[3]", "att.q[0]"], "att.q_"),
        (["XKQ.Q2", "XKQ.Q3", "XKQ.Q4", "XKQ.Q1"], "XKQ.Q_"),
    ],
)
def test_a_quaternion_gives_scipys_angles(names, prefix):
    rotations = Rotation.random(50, 0)
    parts = rotations.as_quat()
    parts[7] = 0
    signals = {name: Signal(np.arange(50.0), parts[:, at]) for at, name in enumerate(names)}
    converted = with_euler_angles(signals)
    assert list(converted) == [prefix + angle for angle in ANGLES]
    expected = rotations.as_euler("ZYX")[:, ::-1]
    expected[7] = np.nan
    np.testing.assert_allclose(np.transpose([s.values for s in converted.values()]), expected)


def test_a_position_beside_a_heave_speed_is_no_quaternion():
    signals = {name: Signal(np.arange(9.0), np.arange(9.0)) for name in "xyzw"}
    assert with_euler_angles(signals) == signals


def test_ulog(formats, tmp_path):
    path = formats / "px4/sample_log_small.ulg"
    recording, log = read(path), ULog(str(path))
    for stream, topic in [
        ("sensor_mag[1]", log.get_dataset("sensor_mag", 1).data),
        ("vehicle_local_position", log.get_dataset("vehicle_local_position").data),
    ]:
        signal = recording.signals[f"{stream}.z"]
        np.testing.assert_array_equal(signal.values, topic["z"])
        times = topic.get("timestamp_sample", topic["timestamp"]) / 1e6
        np.testing.assert_allclose(signal.times, times)
    assert CUT_OFF not in recording.notes
    assert CUT_OFF in read(cut(path, tmp_path)).notes


def test_dataflash(formats, tmp_path):
    path = formats / "ardusub/small.BIN"
    recording, expected = read(path), {}
    with DFReader.DFReader_binary(str(path)) as log:
        while message := log.recv_msg():
            instance = message.fmt.instance_field
            stream = message.get_type() + (f"[{getattr(message, instance)}]" if instance else "")
            for column, value in message.to_dict().items():
                sample = (getattr(message, "TimeUS", 0) / 1e6, value)
                expected.setdefault(f"{stream}.{column}", []).append(sample)
    assert len(recording.signals) > 250
    for name, signal in recording.signals.items():
        np.testing.assert_allclose(np.transpose([signal.times, signal.values]), expected[name])
    assert recording.signals["BARO[1].Press"].unit == "Pa"
    assert recording.notes == []
    shortened = read(cut(path, tmp_path))
    assert shortened.notes == [CUT_OFF]
    assert 0 < len(shortened.signals["ATT.Roll"].values) < len(expected["ATT.Roll"])


def test_a_real_telemetry_log(formats, tmp_path):
    path = cut(formats / "ardusub/small.tlog", tmp_path, 0.15)
    log, messages = mavutil.mavlogfile(str(path)), []
    while message := log.recv_match(type="ATTITUDE"):
        messages.append(message)
    log.close()
    yaw = read(path).signals["ATTITUDE.yaw"]
    assert yaw.values.tolist() == [message.yaw for message in messages]
    assert yaw.times == pytest.approx([message._timestamp for message in messages], abs=1)
    assert np.diff(yaw.times) == pytest.approx(
        np.diff([message.time_boot_ms for message in messages]) / 1000, abs=1e-5
    )


def test_telemetry_keeps_senders_and_instances_apart(tmp_path):
    vehicle, station = mavlink.MAVLink(None, 1, 1), mavlink.MAVLink(None, 255, 190)
    path = tmp_path / "dive.tlog"
    with path.open("wb") as file:
        for step in range(40):
            for sender, name in [(vehicle, b"Lights"), (vehicle, b"Tilt"), (station, b"Tilt")]:
                value = len(name) + sender.srcSystem
                message = sender.named_value_float_encode(5000 + 100 * step, name, value)
                arrival = 1_700_000_000_000_000 + 500_000 * (step // 5) + 400_000
                file.write(arrival.to_bytes(8, "big") + message.pack(sender))
        file.write(arrival.to_bytes(8, "big") + message.pack(sender)[:-4])
    recording = read(path)
    assert {name: signal.values[0] for name, signal in recording.signals.items()} == {
        "NAMED_VALUE_FLOAT[Lights].value": 7,
        "NAMED_VALUE_FLOAT[Tilt].value": 5,
        "NAMED_VALUE_FLOAT[Tilt]@255:190.value": 259,
    }
    times = recording.signals["NAMED_VALUE_FLOAT[Tilt].value"].times
    assert times == pytest.approx(1.7e9 + np.arange(40) / 10, abs=1e-5)
    assert recording.notes == [CUT_OFF]


def write_netcdf(path, kind):
    with netCDF4.Dataset(path, "w", format=kind) as dataset:
        for dimension, size in {"fast": None, "slow": 3, "beam": 2}.items():
            dataset.createDimension(dimension, size)

        def add(name, dimensions, values, dtype="f8", fill=None, **attributes):
            variable = dataset.createVariable(name, dtype, dimensions, fill_value=fill)
            variable.setncatts(attributes)
            variable[:] = values

        add("dvl_time", ["slow"], [0, 1, 2], units="minutes since 2020-01-01 01:00:00 +01:00")
        add("range", ["beam", "slow"], [[1, 2, 3], [4, -9, 6]], fill=-9, units="m")
        add("time", ["fast"], np.arange(2000) * 100, units="milliseconds since 2020-1-1")
        add("z", ["fast"], np.arange(2000) / 10, "i2", scale_factor=0.1, standard_name="depth")
    return path


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_netcdf_with_a_clock_for_each_instrument(kind, tmp_path):
    signals = read(write_netcdf(tmp_path / "dive.nc", kind)).signals
    start = pd.Timestamp("2020-01-01", tz="UTC").timestamp()
    assert list(signals) == ["range[0]", "range[1]", "z"]
    assert (signals["range[1]"].times - start).tolist() == [0, 60, 120]
    np.testing.assert_array_equal(signals["range[1]"].values, [4, np.nan, 6])
    np.testing.assert_allclose(signals["z"].times - start, np.arange(2000) / 10, atol=1e-6)
    np.testing.assert_allclose(signals["z"].values, np.arange(2000) / 10)
    assert (signals["z"].role, signals["range[0]"].unit) == ("depth", "m")


def test_a_tiny_netcdf_file(tmp_path):
    with netCDF4.Dataset(tmp_path / "dive.nc", "w", format="NETCDF3_CLASSIC") as dataset:
        dataset.history = "a header that is longer than the data " * 30
        dataset.createDimension("time", 2)
        for name in ("time", "depth"):
            dataset.createVariable(name, "f4", ["time"])[:] = [1, 2]
    assert read(tmp_path / "dive.nc").signals["depth"].values.tolist() == [1, 2]


def test_the_missing_end_of_a_netcdf_file_is_not_read_as_zeros(tmp_path):
    recording = read(cut(write_netcdf(tmp_path / "dive.nc", "NETCDF3_CLASSIC"), tmp_path))
    depth = recording.signals["z"].values
    depth = depth[~np.isnan(depth)]
    assert 1000 < len(depth) < 1300
    np.testing.assert_allclose(depth, np.arange(len(depth)) / 10)
    assert recording.notes == [CUT_OFF]


def test_a_gliders_netcdf_file(formats):
    path = formats / "seaglider-netcdf/p0050002_20080606.nc"
    signals = read(path).signals
    with netCDF4.Dataset(path) as dataset:
        for name, clock in {
            "eng_head": "time",
            "speed": "ctd_time",
            "gc_depth": "gc_st_secs",
        }.items():
            np.testing.assert_array_equal(signals[name].values, dataset[name][:].filled(np.nan))
            np.testing.assert_array_equal(signals[name].times, dataset[clock][:])


def test_parquet_with_nested_columns_and_units(tmp_path):
    table = pa.table(
        {"depth": [1.5, None], "gyro": [{"x": 1}, {"x": 2}], "beams": [[1.0, 2.0], [3.0]]}
    )
    depth = table.schema.field("depth").with_metadata({"units": "m"})
    path = tmp_path / "dive.parquet"
    pq.write_table(table.cast(table.schema.set(0, depth)), path)
    frame = frame_reader_for(path)(path)
    assert list(frame) == ["depth", "gyro.x", "beams[0]", "beams[1]"]
    np.testing.assert_array_equal(frame, [[1.5, 1, 1, 2], [np.nan, 2, 3, np.nan]])
    assert frame.attrs["units"] == {"depth": "m"}


@pytest.mark.parametrize("content", [b"", b"time,depth\n1,2\n" * 9], ids=["empty", "text"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_of_another_kind_is_refused(suffix, content, tmp_path):
    path = tmp_path / f"dive{suffix}"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"empty|not|no MAVLink"):
        read(path) if reader_for(path) else frame_reader_for(path)(path)


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyulog", None)
    monkeypatch.delitem(sys.modules, "auv_envs.data.readers.formats.ulog", raising=False)
    with pytest.raises(InputError, match=r"pip install 'auvdiag\[px4]'"):
        read(tmp_path / "dive.ulg")
