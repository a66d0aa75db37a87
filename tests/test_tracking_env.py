"""`XRudder-v0`: faults, sea, envelope and pictures."""

import gymnasium as gym
import numpy as np
import pytest

from auv_envs import Autopilot, Fault, InputError, Sea
from auv_envs.data import residuals_of
from auv_envs.data.schema import xrudder_schema
from auv_envs.envs.readings import EASY_OBSERVATIONS, SCALES
from auv_envs.evaluation import score_policy
from auv_envs.vehicle.sea import CALM


def physical(observations):
    """In SI units, without the flags; `u` is relative to cruise."""
    scales = np.array([SCALES[name] for name in EASY_OBSERVATIONS[:-4]])
    squashed = observations[..., :-4].astype(float)
    return scales * squashed / (1 - np.abs(squashed))


def fly(env, steps, act=None, seed=0, **options):
    """Observations and stacked infos after each step, under the autopilot by default."""
    act = act or Autopilot()
    observation, info = env.reset(seed=seed, options=options)
    observations, infos = [observation], [info]
    for _ in range(steps):
        observation, _, _, _, info = env.step(act(observation))
        observations.append(observation)
        infos.append(info)
    return np.array(observations), {key: np.array([i[key] for i in infos]) for key in info}


@pytest.fixture
def env():
    return gym.make("XRudder-v0")


def test_each_kind_of_fault_acts_on_its_blade_from_its_onset(env):
    faults = [
        Fault("loss", 1, alpha=0.25),
        {"kind": "offset", "blade": 2, "beta": 0.1, "onset": 1},
        Fault("jam", 3, beta=-0.2, onset=1, ramp=2),
        Fault("detachment", 4),
    ]
    observations, info = fly(env, 80, lambda o: np.full(4, 0.2), faults=faults)
    servo, time = physical(observations)[:, 14], np.arange(81) / 20
    grown = np.clip((time - 1) / 2, 0, 1)
    expected = [
        0.25 * servo,
        servo + 0.1 * (time >= 1),
        (1 - grown) * servo - 0.2 * grown,
        0 * servo,
    ]
    np.testing.assert_allclose(info["effective"].T, expected, atol=1e-6)
    assert servo[-1] == pytest.approx(np.radians(5))
    assert info["fault"][[0, -1]].tolist() == [[1, 0, 0, 4], [1, 2, 3, 4]]


def test_a_detached_blade_differs_from_one_that_only_stopped_steering(env):
    lost, detached = (
        fly(env, 100, faults=[fault])[1]["state"][-1]
        for fault in (Fault("loss", 1, alpha=0), Fault("detachment", 1))
    )
    assert np.abs(lost - detached).max() > 0.01


def test_a_fault_that_has_not_begun_leaves_no_trace_in_the_observation(env):
    healthy, _ = fly(env, 60, faults=[])
    faulty, _ = fly(env, 60, faults=[Fault("jam", 1, beta=0.3, onset=2)])
    assert np.flatnonzero((healthy != faulty).any(axis=1))[0] == 40


def test_set_points_change_as_often_and_as_much_as_asked(env):
    changes = {"seconds": 1, "depth_step": 0, "heading_step": 0.1}
    setpoints = fly(env, 200, setpoints=changes)[1]["setpoint"]
    assert set(setpoints[:, 0]) == {10}
    turns = np.diff(np.unwrap(setpoints[:, 1]))
    assert (np.flatnonzero(turns) + 1).tolist() == list(range(20, 201, 20))
    assert 0.05 < np.abs(turns).max() <= 0.1


def test_given_legs_are_flown_in_order_at_the_given_speed(env, remus):
    legs = {"legs": [(12, 0.5), (9, -0.5)], "seconds": 15, "min_throttle": 1.2, "max_throttle": 1.2}
    info = fly(env, 700, setpoints=legs, faults=[], sea=CALM)[1]
    assert info["setpoint"][[0, 299, 300, 700]].tolist() == [[12, 0.5]] * 2 + [[9, -0.5]] * 2
    assert info["state"][-1, 5] == pytest.approx(-0.5, abs=0.03)
    assert info["state"][0, 6] == pytest.approx(1.2 * remus.cruise_speed)


def test_options_last_one_episode():
    env = gym.make("XRudder-v0", faults=[Fault("detachment", 2)])
    assert not env.reset(seed=0, options={"faults": []})[1]["fault"].any()
    assert env.reset()[1]["fault"].tolist() == [0, 4, 0, 0]


def test_random_faults_follow_the_stated_distribution():
    _, info = fly(gym.make_vec("XRudder-v0", 2000, max_episode_steps=-1), 601)
    kinds = info["fault"][-1].astype(int)
    np.testing.assert_allclose(
        np.bincount((kinds > 0).sum(axis=1)) / 2000, [0.2, 0.7, 0.1], atol=0.03
    )
    np.testing.assert_allclose(
        np.bincount(kinds[kinds > 0])[1:] / (kinds > 0).sum(), 0.25, atol=0.03
    )
    assert (info["fault"][300] > 0).sum() / (kinds > 0).sum() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fault": []}, "unknown option 'fault'"),
        ({"faults": "jam"}, "not a fault"),
        ({"setpoints": {"depth_step": 30}}, "depth_step must be"),
        ({"setpoints": {"legs": [[12, 90]]}}, "radians"),
        ({"setpoints": {"legs": [[12, 0]], "depth_step": 1}}, "one or the other"),
        ({"faults": [{"kind": "bent", "blade": 1}]}, "unknown fault kind"),
        ({"faults": [{"kind": "jam", "blade": 0, "beta": 0}]}, "blade must be 1 to 4"),
        ({"faults": [{"kind": "jam", "blade": 1, "beta": 15}]}, "radians"),
        ({"faults": [{"kind": "loss", "blade": 1}]}, "needs alpha"),
        ({"faults": [Fault("detachment", 1)] * 2}, "two faults"),
        ({"sea": {"noise": -1}}, "noise must be"),
        ({"sea": {"waves": 1}}, "waves"),
    ],
)
def test_bad_options_are_named(env, options, message):
    with pytest.raises(InputError, match=message):
        env.reset(options=options)


def test_the_observed_residuals_are_those_of_the_observed_log(env, remus):
    values = physical(fly(env, 300)[0]).T
    values[8] += remus.cruise_speed
    np.testing.assert_allclose(
        values[18:], residuals_of(values[4:18], xrudder_schema(remus)), atol=1e-5
    )


def test_a_dropout_holds_the_last_value_and_sets_its_flag():
    env = gym.make_vec("XRudder-v0", 50, sea=Sea(dropout=0.2, dropout_seconds=0.5))
    observations, _ = fly(env, 400)
    names = env.observation_names
    for sensor, column in {
        "depth": "depth",
        "attitude": "pitch",
        "velocity": "u",
        "rates": "r",
    }.items():
        flags = observations[1:, :, names.index(f"{sensor}_dropout")] == 1
        held = np.diff(observations[:, :, names.index(column)], axis=0) == 0
        assert held[flags].all()
        assert held[~flags].mean() < 0.001
        assert flags.mean() == pytest.approx(0.2, abs=0.03)
        assert flags.sum() / (np.diff(flags * 1, axis=0) == 1).sum() == pytest.approx(10, rel=0.15)


def test_a_steady_current_moves_only_the_track(env):
    calm, drifting = (
        fly(env, 200, sea=Sea(**{**vars(CALM), "current": speed}))[1]["state"] for speed in (0, 1)
    )
    np.testing.assert_array_equal(calm[:, 2:], drifting[:, 2:])
    drift = (drifting - calm)[:, :2]
    np.testing.assert_allclose(drift[200], 2 * drift[100])
    assert 0 < np.hypot(*drift[200]) < 10


def test_a_million_random_steps_stay_finite_and_in_the_space():
    env = gym.make_vec("XRudder-v0", 500, sea={"noise": 2, "dropout": 0.1})
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(2000):
        observations, rewards, *_, info = env.step(env.action_space.sample())
        assert observations in env.observation_space
        assert ((rewards >= 0) & (rewards <= 1)).all()
        assert np.isfinite(info["state"]).all()


def test_hard_over_blades_stay_finite_or_terminate():
    corners = np.array(np.meshgrid(*[[-1, 1]] * 4)).reshape(4, -1).T
    env = gym.make_vec("XRudder-v0", 16, faults=[])
    env.reset(seed=0)
    failed = np.zeros(16, bool)
    for _ in range(1200):
        observations, rewards, terminated, _, _ = env.step(corners)
        assert np.isfinite(observations).all()
        assert (rewards[terminated] == 0).all()
        failed |= terminated
    assert 0 < failed.sum() < 16


def test_leaving_the_envelope_scores_worse_than_drifting():
    surfacing = np.tile([1, -1, -1, 1], (500, 1))
    quitter, idler = (
        score_policy(lambda o, a=a: a, batched=True).means() for a in (surfacing, 0 * surfacing)
    )
    assert quitter["left envelope"] > 0.9
    assert quitter["return"] < idler["return"]
    assert quitter["depth error (m)"] > idler["depth error (m)"]


def test_the_autopilot_flies_a_cross_tail(remus):
    cross = remus.replace(mounting_deg=[0, 90, 180, 270], limit_deg=20)
    env = gym.make("XRudder-v0", vehicle=cross, faults=[])
    observations, info = fly(env, 399, Autopilot(cross))
    assert abs(np.degrees(info["heading_error"][-1])) < 2
    assert abs(info["depth_error"][-1]) < 1
    assert not np.allclose(observations, fly(gym.make("XRudder-v0", faults=[]), 399)[0])


def test_frames_show_the_dive_and_can_be_recorded(tmp_path):
    env = gym.make("XRudder-v0", render_mode="rgb_array", max_episode_steps=10)
    frames = []
    for faults in ([], [Fault("jam", 1, beta=0.3)]):
        env.reset(seed=0, options={"faults": faults})
        frames.append(env.render())
    changed = np.flatnonzero((frames[0] != frames[1]).any(axis=(0, 2)))
    assert changed.min() > frames[0].shape[1] * 2 / 3  # only the tail's panel
    vector = gym.make_vec("XRudder-v0", 2, render_mode="rgb_array", faults=[])
    vector.reset(seed=0)
    np.testing.assert_array_equal(vector.render()[0], frames[0])
    recorder = gym.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    fly(recorder, 10)
    recorder.close()
    assert next((tmp_path / "videos").glob("*.mp4")).stat().st_size > 2000
