"""A sensors file gives SI units and FRD axes, or is refused with the name of what is wrong."""

import codecs
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from auv_envs import InputError
from auv_envs.data.readers.sensors_file import parse_sensors, read_sensors, write_sensors


def converted(role, logged, file=None, **entry):
    tables = {**(file or {}), "channels": {role: {"from": "a.b", **entry}}}
    channel = parse_sensors(tables).channels[role]
    return channel.scale * logged + channel.offset


def test_the_torpedos_file(torpedo):
    channels = read_sensors(torpedo / "sensors.toml").channels
    assert len(channels) == 15
    assert (channels["u"].over, channels["u"].source) == ("ground", "dvl.vx")
    fin = channels["delta2"]
    assert (fin.command, fin.mounting_deg, fin.scale) == (True, 90, math.radians(1))


def test_ros_axes_describe_the_same_motion():
    ned_from_enu = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
    frd_from_flu = Rotation.from_matrix(np.diag([1, -1, -1]))
    flu = {"axes": "FLU"}
    for attitude in Rotation.random(10, 1):
        logged = attitude.as_euler("ZYX")
        roles = zip(["yaw", "pitch", "roll"], logged, strict=True)
        ours = Rotation.from_euler("ZYX", [converted(*pair, flu, unit="rad") for pair in roles])
        assert ours.approx_equal(ned_from_enu * attitude * frd_from_flu.inv())
    for roles, unit in [("uvw", "m/s"), ("pqr", "rad/s")]:
        ours = [converted(role, 1, flu, unit=unit) for role in roles]
        assert ours == pytest.approx(frd_from_flu.apply([1, 1, 1]))
    assert converted("v", 1, flu, unit="m/s", axes="frd") == 1


@pytest.mark.parametrize(
    ("role", "logged", "entry", "expected"),
    [
        ("u", 3, {"unit": "knots"}, 1.5433),
        ("rpm", 2 * math.pi, {"unit": "rad/s"}, 60),
        ("r", 180, {"unit": "°/s", "sign": -1}, -math.pi),
        ("delta1", 1900, {"unit": "deg", "zero": 1500, "scale": 0.075}, math.radians(30)),
        ("depth", 100, {"unit": "dbar"}, 99.48),
        ("depth", 2013.25, {"unit": "hPa", "zero": 1013.25, "file": {"density": 1000}}, 10.197),
        ("depth", 5, {"unit": "m", "file": {"axes": "FLU"}}, 5),
        ("depth", -5, {"unit": "m", "from": "odom.position.z", "file": {"axes": "FLU"}}, 5),
        ("depth", -5, {"unit": "m", "from": "z", "sign": -1, "file": {"axes": "FLU"}}, 5),
    ],
)
def test_units_signs_and_zeros(role, logged, entry, expected):
    assert converted(role, logged, **entry) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('axis = "FRD"', "unknown key axis; did you mean axes"),
        ('axes = "NED"', 'axes must be "FRD" or "FLU"'),
        ("", "names no channel"),
        ('channels.rol = { from = "a", unit = "deg" }', "unknown role rol; did you mean roll"),
        ('channels.roll = "a"', "roll: must be a table"),
        ('channels.roll = { from = "a" }', "roll: needs a unit"),
        ('channels.roll = { unit = "deg" }', "roll: needs from"),
        ('channels.roll = { from = "a", unit = "m/s" }', "unknown unit m/s; roll takes rad, deg"),
        ('channels.p = { from = "a", unit = "dps", over = "water" }', "p: unknown key over"),
        ('channels.u = { from = "a", unit = "m/s", over = "land" }', "not 'land'"),
        ('channels.u = { from = "a", unit = "m/s", sign = true }', "sign must be 1 or -1"),
        ('channels.u = { from = "a", unit = "m/s", delay = "0,2" }', "delay must be a finite"),
        ('other.u = { from = "a" }', "u is a role"),
        ('other.a = { from = "x" }\nother.b = { from = "x" }', "a and b are both read from x"),
        ("axes = “FRD”", "line 1"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (tmp_path / "s.toml").write_text(text, "utf-8")
    with pytest.raises(InputError, match=f"s.toml: .*{message}"):
        read_sensors(tmp_path / "s.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_written_file_loads_however_it_is_saved(encoding, tmp_path):
    rudder = {"from": "fins.rudder", "unit": "°", "command": True}
    tables = {
        "channels": {"delta1": {**rudder, "fill": [-9.5]}, "delta2": {**rudder, "sign": -1}},
        "other": {'sea "température"': {"from": "ctd.t[0]", "unit": "°C", "delay": 0.2}},
        "time": "ctd.stamp",
    }
    path = tmp_path / "sensors.toml"
    write_sensors(path, tables, "Two fins\non one command")
    path.write_bytes(codecs.encode(path.read_text("utf-8").replace("\n", "\r\n"), encoding))
    assert read_sensors(path) == parse_sensors(tables)
