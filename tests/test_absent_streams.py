"""One sensors file serves a vehicle that dives without one of its sensors."""

import numpy as np
import pandas as pd
import pytest

from auv_envs.data import load_healthy
from auv_envs.errors import InputError


def load(folder, speed_source):
    dive = folder / "dives" / "first"
    dive.mkdir(parents=True)
    time = np.arange(200) / 10
    streams = {"ahrs": {"roll": np.sin(time) / 9, "pitch": np.cos(time) / 9}, "ctd": {"z": time}}
    for stream, columns in streams.items():
        pd.DataFrame({"time": time, **columns}).to_csv(dive / f"{stream}.csv", index=False)
    sensors = folder / "sensors.toml"
    sensors.write_text(
        "[channels]\n"
        'roll = { from = "ahrs.roll", unit = "rad" }\n'
        'pitch = { from = "ahrs.pitch", unit = "rad" }\n'
        'depth = { from = "ctd.z", unit = "m" }\n'
        f'u = {{ from = "{speed_source}", unit = "m/s" }}\n'
    )
    return load_healthy(dive.parent, sensors=sensors)


def test_a_stream_that_no_dive_has_is_left_out(tmp_path):
    assert load(tmp_path, "dvl.vx").schema.channels == ("roll", "pitch", "depth")


@pytest.mark.parametrize("misspelt", ["ctd.vx", "cdt.z"])
def test_a_misspelt_source_is_refused(tmp_path, misspelt):
    with pytest.raises(InputError, match=f"has no column {misspelt}"):
        load(tmp_path, misspelt)
