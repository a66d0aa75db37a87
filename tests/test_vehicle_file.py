import pickle

import pytest

from auv_envs import InputError, Vehicle
from auv_envs.vehicle.description import REMUS_100


def edited(tmp_path, old, new):
    text = REMUS_100.read_text("utf-8")
    assert old in text
    path = tmp_path / "mine.toml"
    path.write_text(text.replace(old, new), "utf-8")
    return path


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Xuu =", "Xuuu =", r"unknown key Xuuu in \[drag\]"),
        ("[observer]", "[watcher]", "unknown key watcher"),
        ("Ixx = 0.177", "", r"missing key Ixx in \[body\]"),
        ("mass = 30.48", "mass = -30.48", "mass must be positive"),
        ("mass = 30.48", "mass = 3048", "mass 3048 kg cannot have weight"),
        ("mass = 30.48", 'mass = "heavy"', "mass must be a finite number"),
        ("mass = 30.48", "mass = nan", "mass must be a finite number"),
        ("Yvdot = -35.5", "Yvdot = 35.5", "not positive definite; check Yvdot"),
        ("Nrr = -94.0", "Nrr = 94.0", "Nrr is a drag"),
        ("135.0, 225.0, 315.0", "135.0, 225.0", "mounting_deg must list 4"),
        ("135.0, 225.0, 315.0", "45.0, 225.0, 225.0", "mounting_deg cannot steer"),
        ("mass = 30.48", "mass == 30.48", "line 7"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        Vehicle.load(edited(tmp_path, old, new))


def test_a_vehicle_is_a_value(tmp_path, remus):
    faster = Vehicle.load(edited(tmp_path, "Xprop = 3.86", "Xprop = 6.48"))
    assert faster.cruise_speed == pytest.approx(2)
    assert faster != remus
    assert {faster, remus.replace(Xprop=6.48), pickle.loads(pickle.dumps(faster))} == {faster}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_file_loads_as_windows_saves_it(tmp_path, remus, encoding):
    path = tmp_path / "mine.toml"
    path.write_text(REMUS_100.read_text("utf-8"), encoding, newline="\r\n")
    assert Vehicle.load(path) == remus
