import json
import pickle
from pathlib import Path

import pytest
import tomli_w

from auv_envs import InputError, Vehicle
from auv_envs.diagnosis.runs import Run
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
        ("Nrr = -94.0", "Nrr = 0", "Nrr is a drag"),
        ("Nr = 0.0", "Nr = 1.0", "Nr is a drag"),
        ("Xun = 0.0", "Xun = 1.0", "Xun must not be positive"),
        ("max_throttle = 1.0", "max_throttle = 0.5", "at least min_throttle"),
        ("gain = [1.0, 1.0, 1.0, 1.0]", "gain = [1, 0, 1, 0]", "cannot steer"),
        ("depth_hz = 20.0", "depth_hz = 50", "depth_hz must be 0.01 to 20"),
        ("rates_delay = 0.0", "rates_delay = -1", "rates_delay must be 0 to 0.5"),
        ("logs_commands = false", "logs_commands = 1", "must be true or false"),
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


def test_a_file_and_a_run_of_format_1_get_the_later_keys(tmp_path, remus):
    folder = Path(__file__).parent / "format-1"
    runs = {path.parent: json.loads(path.read_text("utf-8")) for path in folder.rglob("run.json")}
    run = next(run for run in sorted(runs) if runs[run].get("schema", {}).get("vehicle"))
    tables = runs[run]["schema"]["vehicle"]
    assert "sensors" not in tables
    assert "Nr" not in tables["drag"]
    (tmp_path / "old.toml").write_text(tomli_w.dumps(tables), "utf-8")
    assert Vehicle.load(tmp_path / "old.toml") == Run.load(run).schema.vehicle == remus
