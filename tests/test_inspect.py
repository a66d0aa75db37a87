"""`inspect` tells what a log holds, its starter file works, and `plot` draws any log."""

import numpy as np
import pandas as pd
import pytest
from bags import EPOCH, Bag
from scipy.spatial.transform import Rotation

from auv_envs.data import infer_schema, read_log, write_log
from auv_envs.data.readers.recording import Recording, Signal
from auv_envs.data.readers.sensors_file import read_sensors, write_sensors
from auv_envs.evaluation.reports.dive_figure import plot_recordings
from auv_envs.vehicle.columns import COLUMNS, SERVOS


def by_channel(records):
    return {record["channel"]: record for record in records}


@pytest.fixture
def troubled(tmp_path):
    """A dive of two streams, in which each channel has a trouble of its own."""
    generator = np.random.default_rng(0)
    times = np.arange(1000) / 10
    fast = pd.DataFrame(generator.normal(size=(1000, 3)), columns=["sound", "frozen", "spike"])
    fast.loc[300:399, "frozen"] = 0
    fast.loc[500, "spike"] = 1234.5
    fast["held"] = np.repeat(generator.normal(size=100), 10)
    fast["heading [rad]"] = 9 * times % 360
    fast["fin_cmd"] = fast["frozen"]
    slow = pd.DataFrame({"time": times[::5], "vx": generator.normal(size=200)})
    folder = tmp_path / "dive"
    folder.mkdir()
    fast.assign(time=times).to_csv(folder / "ins.csv", index=False)
    slow.drop([*range(40, 50), *range(150, 200)]).to_csv(folder / "dvl.csv", index=False)
    return folder


def test_rates_gaps_and_suspects(troubled, cli):
    channels = by_channel(cli("inspect", troubled, "--json"))
    assert {name: channel["suspect"] for name, channel in channels.items()} == {
        "dvl.vx": ["ends early"],
        "ins.sound": [],
        "ins.frozen": ["stands at 0 from 30.0 to 39.9 s"],
        "ins.spike": ["jumps to 1234.5 at 50.0 s"],
        "ins.held": ["has a new value only at 1 Hz"],
        "ins.heading [rad]": ["looks like degrees"],
        "ins.fin_cmd": [],
    }
    dvl = channels["dvl.vx"]
    assert (dvl["rate"], dvl["samples"], dvl["gaps"], dvl["longest_gap"]) == (2, 140, 1, 5.5)
    assert channels["ins.spike"]["rate"] == 10
    assert "suspect: ends early: dvl.vx" in cli("inspect", troubled)


def test_a_sensors_file_is_applied_or_refused(torpedo, cli, tmp_path):
    dive = torpedo / "healthy/dive01"
    channels = by_channel(cli("inspect", dive, "--sensors", torpedo / "sensors.toml", "--json"))
    pitch = pd.read_csv(dive / "ahrs.csv")["pitch_deg"]
    assert channels["pitch"]["maximum"] == pytest.approx(np.radians(pitch.max()))
    assert [channels[role]["rate"] for role in ("p", "depth", "u", "rpm")] == [10, 5, 4, 2]
    assert channels["u"]["minimum"] > 0
    write_sensors(tmp_path / "s.toml", {"channels": {"u": {"from": "dvl.vel", "unit": "m/s"}}})
    cli("inspect", dive, "--sensors", "s.toml", status=2)
    assert "dvl.vel" in cli.messages


@pytest.mark.parametrize(
    ("log", "channel", "rate", "roles"),
    [
        ("ardusub/small.BIN", "ATT.Roll", 10, "roll pitch yaw p q r"),
        ("px4/sample_log_small.ulg", "vehicle_local_position.z", 100, "depth roll pitch yaw p q r"),
        ("seaglider-netcdf/p0050002_20080606.nc", "depth", 0.049, "depth"),
        ("seaglider-parquet/p2720002_sg_data_point.parquet", "depth", 0.2, ""),
    ],
)
def test_the_starter_file_reads_its_log(log, channel, rate, roles, formats, cli):
    channels = by_channel(cli("inspect", formats / log, "--write-sensors", "s.toml", "--json"))
    assert channels[channel]["rate"] == pytest.approx(rate, rel=0.03)
    described = read_sensors("s.toml").channels
    assert [each.role for each in described.values() if each.role] == roles.split()
    values = read_log(formats / log, infer_schema(formats / log, sensors="s.toml"))
    assert len(values) == len(described)
    assert np.isnan(values).mean() < 0.2


def test_the_starter_file_keeps_angles_and_commands_and_replaces_nothing(cli, tmp_path):
    times = np.arange(600) / 10
    frame = pd.DataFrame({"t_s": times, "depth": np.sin(times), "compass": 20 * times % 360})
    frame.assign(rudder_cmd=np.cos(times)).to_csv("dive.csv", index=False)
    cli("inspect", "dive.csv", "--time", "t_s", "--write-sensors", "s.toml")
    schema = infer_schema("dive.csv", sensors="s.toml")
    assert (schema.rate, schema.angles) == (10, ("compass",))
    assert schema.channel("rudder_cmd").command
    assert read_log("dive.csv", schema)[1] == pytest.approx(np.radians(frame["compass"]))
    (tmp_path / "s.toml").write_text("# edited")
    cli("inspect", "dive.csv", "--write-sensors", "s.toml", status=2)
    assert (tmp_path / "s.toml").read_text() == "# edited"


def write_bag(folder, kind, log, is_flu):
    """The dive as an IMU, a DVL and so on, whose messages arrive in bursts. Gives its sensors."""
    turn = np.array([1, -1, -1]) if is_flu else np.ones(3)
    attitudes = Rotation.from_euler("ZYX", log[["yaw", "pitch", "roll"]])
    if is_flu:
        enu_from_ned = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
        attitudes = enu_from_ned * attitudes * Rotation.from_matrix(np.diag(turn))
    types = {"acme/msg/Fins": "std_msgs/Header header\nfloat64[4] degrees\n"}
    with Bag(folder, kind, types) as bag:
        for row, quaternion in zip(log.itertuples(), attitudes.as_quat(), strict=True):
            stamp, arrival = EPOCH + row.time, EPOCH + row.time // 0.5 * 0.5 + 0.5
            header = bag.header(stamp)
            velocity = bag.vector(turn * (row.u, row.v, row.w))
            position = bag.vector(turn * (0, 0, row.depth))
            fins = np.degrees([getattr(row, name) for name in SERVOS])
            bag.write("/imu", arrival, bag.imu(stamp, quaternion, turn * (row.p, row.q, row.r)))
            bag.write("/dvl", arrival, bag.new("geometry_msgs/Vector3Stamped", header, velocity))
            bag.write("/nav", arrival, bag.new("geometry_msgs/Vector3Stamped", header, position))
            bag.write("/fins", arrival, bag.new("acme/Fins", header, fins))
    channels = {"depth": {"from": "nav.vector.z", "unit": "m"}}
    for angle, rate, speed, axis in zip(COLUMNS[1:4], "pqr", "uvw", "xyz", strict=True):
        channels[angle] = {"from": f"imu.orientation.{angle}", "unit": "rad"}
        channels[rate] = {"from": f"imu.angular_velocity.{axis}", "unit": "rad/s"}
        channels[speed] = {"from": f"dvl.vector.{axis}", "unit": "m/s", "over": "water"}
    for index, name in enumerate(SERVOS):
        channels[name] = {"from": f"fins.degrees[{index}]", "unit": "deg"}
    write_sensors(
        folder / f"{kind}.toml", {"axes": "FLU" if is_flu else "FRD", "channels": channels}
    )
    return bag.path, "--sensors", folder / f"{kind}.toml"


def test_one_dive_gets_one_verdict_in_every_format(auto, dives, cli, tmp_path):
    auto.save(tmp_path / "run")
    write_log("dive.csv", dives.X[list(dives.y).index("loss-2")], dives.schema)
    log = pd.read_csv("dive.csv")
    log.to_parquet("dive.parquet")
    (tmp_path / "streams").mkdir()
    for stream, names in {"ins": COLUMNS[:4], "dvl": COLUMNS[4:10], "fins": SERVOS}.items():
        log[["time", *names]].to_csv(f"streams/{stream}.csv", index=False)
    (expected,) = cli("diagnose", "run", "dive.csv", "--json")
    assert expected["label"] == "loss-2"
    for arguments in [
        ["dive.parquet"],
        ["streams"],
        write_bag(tmp_path, "ros1", log, is_flu=False),
        write_bag(tmp_path, "mcap", log, is_flu=True),
    ]:
        (verdict,) = cli("diagnose", "run", *arguments, "--json")
        assert verdict["label"] == expected["label"]
        alpha = expected["faults"][0]["alpha"]
        assert verdict["faults"][0]["alpha"] == pytest.approx(alpha, abs=1e-3)


def test_a_long_channel_keeps_its_spike_and_its_gap():
    times = np.arange(1_000_000) / 20
    values = np.sin(times / 500)
    values[123_457] = 9
    values[600_000:650_000] = np.nan
    figure = plot_recordings({"$dive": Recording({"a": Signal(times, values)})}, ["a"])
    hours, drawn = figure.axes[0].lines[0].get_data()
    assert len(drawn) < 2000
    assert hours[np.nanargmax(drawn)] == pytest.approx(times[123_457] / 3600, abs=0.03)
    assert np.nanmax(drawn) == 9
    assert 8.3 < hours[np.isnan(drawn)].min() <= hours[np.isnan(drawn)].max() < 9.1


def test_plot_chooses_channels_and_says_what_it_left(troubled, cli, tmp_path, monkeypatch):
    cli("plot", troubled, "--channels", "DVL,*s*ke", "--out", "a.svg")
    picture = (tmp_path / "a.svg").read_text()
    assert ("dvl.vx" in picture, "ins.spike" in picture, "held" in picture) == (True, True, False)
    cli("plot", troubled, "--channels", "sonar", "--out", "a.svg", status=2)
    monkeypatch.setattr("auvdiag_cli.plot.PANELS_IN_PICTURE", 3)
    cli("plot", troubled, "--out", "a.png")
    assert "Drew 3 of 7 channels" in cli.messages
    monkeypatch.setattr("auvdiag_cli.plot.PANELS_ON_PAGE", 4)
    cli("plot", troubled, "--out", "a.pdf")
    assert b"/Count 2" in (tmp_path / "a.pdf").read_bytes()


def test_two_fins_on_one_command_with_a_named_clock_and_a_delay(tmp_path):
    times = np.arange(200) / 10
    frame = pd.DataFrame({"tick": times, "rudder": np.sin(times), "vx": times})
    frame.loc[50, "vx"] = -7
    frame.to_csv(tmp_path / "dive.csv", index=False)
    rudder = {"from": "rudder", "unit": "rad", "command": True}
    speed = {"from": "vx", "unit": "m/s", "delay": 0.5, "fill": -7}
    channels = {"delta1": rudder, "delta2": {**rudder, "sign": -1}, "u": speed}
    write_sensors(tmp_path / "s.toml", {"time": "tick", "channels": channels})
    schema = infer_schema(tmp_path / "dive.csv", sensors=tmp_path / "s.toml")
    first, second, u = read_log(tmp_path / "dive.csv", schema)
    assert first == pytest.approx(np.sin(times))
    assert second == pytest.approx(-np.sin(times))
    expected = np.where(np.arange(190) == 45, np.nan, times[:190] + 0.5)
    np.testing.assert_allclose(u[:190], expected, atol=1e-6)
