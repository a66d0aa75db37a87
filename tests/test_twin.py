"""Fitting a twin to the logs of a simulated vehicle, whose truth is known."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

from auv_envs import Autopilot, Fault, InputError, Vehicle
from auv_envs.data import load_dataset, load_healthy
from auv_envs.data.datasets.simulated_logs import simulate_logs
from auv_envs.data.datasets.twins import layout_of
from auv_envs.estimation.identification import twin as fitting
from auv_envs.estimation.identification.layout import LogLayout
from auv_envs.estimation.identification.stretches import stretches_under_way
from auv_envs.vehicle.columns import DELTA, DEPTH, LOGGED, PITCH, RPM, SERVOS, R, U
from auv_envs.vehicle.dive_logs import fly_dive
from auv_envs.vehicle.random_vehicles import random_vehicle

SECONDS = 100


@pytest.fixture(scope="module")
def truth():
    return random_vehicle(0).replace(attitude_hz=10, rates_hz=10, command_hz=10)


@pytest.fixture(scope="module")
def flights(truth):
    return [fly_dive(truth, SECONDS, seed=seed) for seed in range(5)]


@pytest.fixture(scope="module")
def logs(flights):
    return [flight.values[:, ::2] for flight in flights]


@pytest.fixture(scope="module")
def layout(truth):
    mounting = dict(zip(SERVOS, truth.values["mounting_deg"], strict=True))
    return LogLayout(LOGGED, 10.0, mounting, commands=(*SERVOS, "rpm"))


@pytest.fixture(scope="module")
def twin(truth, logs, layout):
    """From logs with rest, a hole, wild readings, a blind DVL's zeros and a jammed blade."""
    troubled = [log.copy() for log in logs]
    troubled[0][RPM, :100] = 0
    troubled[1][:, 400:500] = np.nan
    troubled[3][R, 100::150] = 3.0
    troubled[4][U : U + 3, 300:340] = 0
    jam = Fault("jam", 1, beta=0.15, onset=10)
    troubled.append(fly_dive(truth, 60, jam, seed=9).values[:, ::2])
    return fitting.fit_twin(troubled, layout, mass=truth.record.mass)


def without(names, logs, layout):
    kept = [row for row, name in enumerate(layout.channels) if name not in names.split()]
    channels = tuple(layout.channels[row] for row in kept)
    return [log[kept] for log in logs], dataclasses.replace(layout, channels=channels)


def test_the_twin_finds_what_the_logs_hold(truth, twin, flights):
    found, true = twin.vehicle.record, truth.record
    assert set(np.sign(true.gain)) == {-1, 1}
    np.testing.assert_array_equal(np.sign(found.gain), np.sign(true.gain))
    assert twin.vehicle.cruise_speed == pytest.approx(
        truth.cruise_speed * found.rpm / true.rpm, rel=0.03
    )
    assert found.servo_lag == pytest.approx(true.servo_lag, abs=0.05)
    assert found.motor_lag == pytest.approx(true.motor_lag, rel=0.25)
    np.testing.assert_allclose(found.noise, true.noise, rtol=0.2)
    np.testing.assert_allclose(found.rates_bias, true.rates_bias, atol=np.radians(0.03))
    tilts = [c.velocity_misalignment[1] - c.attitude_misalignment[1] for c in (found, true)]
    assert tilts[0] == pytest.approx(tilts[1], abs=np.radians(0.2))
    np.testing.assert_allclose(twin.currents[:5], [each.current for each in flights], atol=0.04)


def test_the_twin_forecasts_a_new_dive(truth, twin):
    forecasts = twin.forecast([fly_dive(truth, 200, seed=20).values[:, ::2]])
    assert np.nanstd(forecasts.measured[:, -1, PITCH]) > np.radians(3)
    assert forecasts.error("pitch") < np.radians(0.5)
    assert forecasts.error("yaw") < np.radians(2.5)
    assert forecasts.error("depth") < 0.12


def test_it_says_what_it_set_aside_and_what_it_assumes(twin):
    assert list(twin.set_aside) == [5]
    assert set(twin.unseen.dives) == {2}
    np.testing.assert_allclose(np.diff(twin.unseen.times[:, 0]), 2)
    assert "s at rest" in twin.notes[0]
    assert "the blades' signs and lift" in twin.coverage.pinned
    assert "each blade's roll moment" in twin.coverage.assumed
    assert any(advice.startswith("Roll the vehicle") for advice in twin.coverage.advice)


def test_the_twin_is_an_environment_and_a_data_set(twin, tmp_path):
    path = tmp_path / "mine.toml"
    twin.vehicle.save(path, "two\nlines")
    assert Vehicle.load(path) == twin.vehicle
    env, autopilot = gym.make("XRudder-v0", vehicle=path, faults=[]), Autopilot(path)
    observation, _ = env.reset(seed=0)
    for _ in range(399):  # up to the next set-point
        observation, _, terminated, _, info = env.step(autopilot(observation))
        assert not terminated
    assert abs(info["heading_error"]) < np.radians(5)
    assert abs(info["depth_error"]) < 0.5
    speeds = load_dataset("xrudder-sea", vehicle=path, dives=18).train.X[:, U, 0]
    assert speeds.mean() == pytest.approx(twin.vehicle.cruise_speed, rel=0.03)
    questions = [gym.make("XRudderQuiz-v0", vehicle=one).reset(seed=0)[0] for one in (path, None)]
    assert 0 < np.abs(questions[0] - questions[1]).max() < np.inf


def test_two_commands_and_an_attitude_sensor_are_enough(truth, logs, layout):
    twin = fitting.fit_twin(*without("u v w p q r rpm delta3 delta4", logs, layout))
    signs = np.sign(truth.record.gain[:2])
    np.testing.assert_array_equal(np.sign(twin.vehicle.record.gain), [*signs, *-signs])
    assert twin.unseen.error("pitch") < np.radians(2)
    assert "Log the velocity." in twin.coverage.advice
    assert np.isnan(twin.currents).all()


def scaled(row, factor):
    return lambda log: log * np.where(np.arange(len(log)) == row, factor, 1)[:, None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log[:, :250], "at least 180 s"),
        (scaled(RPM, 0), "rpm is always zero"),
        (scaled(DEPTH, 0.01), "below the surface"),
        (scaled(DELTA, 0), "delta1 hardly moves"),
        (scaled(DELTA, 57.3), "delta1 goes past 90°"),
        (scaled(PITCH, 0), "pitch has no changing readings"),
        (scaled(R, -1), r"yaw changes -\S+ times as fast as r"),
        (scaled(R, 57.3), r"yaw changes 0.01\d times as fast as r"),
        (scaled(DEPTH, -1), "depth must grow downwards"),
        (scaled(U, -1), "the usual u is -"),
    ],
)
def test_logs_that_cannot_support_a_model_are_refused(logs, layout, change, message):
    with pytest.raises(InputError, match=message):
        fitting.fit_twin([change(log) for log in logs], layout)


def test_blades_from_other_dives_are_refused(logs, layout):
    mixed = [np.vstack([log[:DELTA], logs[i - 1][DELTA:]]) for i, log in enumerate(logs[:3])]
    with pytest.raises(InputError, match="the blades do not explain"):
        fitting.fit_twin(mixed, layout)


@pytest.mark.parametrize(
    ("absent", "message"),
    [
        ("delta1 delta2 delta3 delta4", "no channel is a blade"),
        ("delta2 delta4", "lie on one line"),
        ("pitch", "role pitch"),
        ("yaw r", "role yaw or r"),
    ],
)
def test_missing_roles_are_named(logs, layout, absent, message):
    assert message in without(absent, logs, layout)[1].obstacle()


@pytest.mark.parametrize("rate", [2.0, 8.0, 25.0])
def test_any_rate_keeps_readings_and_commands_at_their_times(layout, rate):
    times = np.arange(60 * rate) / rate
    log = np.tile(1 + times / 100, (len(LOGGED), 1))
    (stretch,) = stretches_under_way([log], dataclasses.replace(layout, rate=rate))
    assert 0.06 < stretch.dt < 0.15
    steps = stretch.start + np.arange(len(stretch.values)) * stretch.dt
    is_new = stretch.is_new[:, U]
    np.testing.assert_allclose(stretch.values[is_new, U], 1 + steps[is_new] / 100)
    # On average, a held command is half a row old.
    age = steps - stretch.dt / 2 - 100 * (stretch.drives[:, :, 0].mean(axis=1) - 1)
    assert age[5:].mean() == pytest.approx(0.5 / rate, rel=0.02)


def test_simulated_logs_read_back_under_their_sensors_file(truth, tmp_path):
    labels = ["normal", "jam-2", "sensor-depth"]
    written = simulate_logs(tmp_path, truth, healthy=1, trials=3, seconds=40, labels=labels)
    assert list(written.values()) == ["normal", *labels]
    healthy = load_healthy(tmp_path / "healthy", sensors=tmp_path / "sensors.toml")
    layout = layout_of(healthy.schema)
    assert (layout.channels, layout.commands) == (LOGGED, (*SERVOS, "rpm"))
    assert (layout.over_ground, layout.obstacle()) == (True, None)
    assert layout.hz("u") == pytest.approx(truth.record.velocity_hz)
    trials = load_dataset(tmp_path / "trials", schema=healthy.schema).logs
    assert list(trials.y) == labels
    assert 0.3 * 400 <= trials.spans[1][-1][0] <= 0.6 * 400
    assert Vehicle.load(tmp_path / "vehicle.toml") == truth
    with pytest.raises(InputError, match="not empty"):
        simulate_logs(tmp_path, truth)


def test_identify_replaces_no_file_unasked(cli, twin, monkeypatch, tmp_path):
    monkeypatch.setattr(fitting, "fit_twin", lambda *arguments: twin)
    cli("simulate", "--out", "logs", "--healthy", 6, "--seconds", 5, "--random-vehicle")
    command = "identify", "--healthy", "logs/healthy", "--sensors", "logs/sensors.toml", "--out"
    for name in ("mine.toml", "mine-fit.png"):
        (tmp_path / name).write_text("mine")
        cli(*command, "mine.toml", status=2)
        assert f"{name} already exists" in cli.messages
        assert (tmp_path / name).read_text() == "mine"
        (tmp_path / name).unlink()
    cli(*command, "logs/sensors.toml", "--overwrite", status=2)

    assert "dive05" in cli(*command, "mine.toml")
    (record,) = cli(*command, "mine.toml", "--overwrite", "--json")
    assert record["errors"]["pitch"] == twin.unseen.error("pitch")
    assert Vehicle.load(record["vehicle"]) == twin.vehicle
    assert (tmp_path / record["figure"]).read_bytes().startswith(b"\x89PNG")
