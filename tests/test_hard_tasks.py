"""`XRudderHard-v0` and `XRudderProbeHard-v0`: their vehicles, their faults and their episodes."""

import gymnasium as gym
import numpy as np
import pytest

from auv_envs import Autopilot, Fault, InputError
from auv_envs.evaluation import score_policy
from auv_envs.vehicle.sea import CALM

TRACKING, PROBING = "XRudderHard-v0", "XRudderProbeHard-v0"
ONE_FAULT = {"healthy_share": 0, "pair_share": 0}


def played(env, act, steps):
    """The observations by name, and the infos, each stacked over the steps."""
    observation, info = env.reset(seed=0)
    observations, infos = [observation], [info]
    for _ in range(steps):
        observation, *_, info = env.step(act(observations[-1]))
        observations.append(observation)
        infos.append(info)
    columns = dict(zip(env.observation_names, np.moveaxis(observations, -1, 0), strict=True))
    return columns, {key: np.array([info[key] for info in infos]) for key in infos[0]}


def moving(env, name):
    return lambda observations: np.full(env.num_envs, env.action_names.index(name))


def test_vehicles_differ_and_their_servos_lag_behind_the_observed_commands():
    env = gym.make_vec(TRACKING, 200, faults=[], sea=CALM)
    seen, info = played(env, lambda observations: np.tile([0.02, 0, 0, 0], (200, 1)), 40)
    command = np.radians(0.5)
    np.testing.assert_allclose(seen["command1"][1:], command / (0.25 + command), rtol=1e-5)
    time_constants = -0.1 / np.log(1 - info["effective"][2, :, 0] / command + 1e-12)
    assert time_constants.min() < 0.03
    assert 0.28 < time_constants.max() < 0.301
    assert len(np.unique(info["state"][-1, :, 11])) == 200


def test_the_dvl_is_slow_and_reads_over_the_ground_and_the_noise_is_up_to_double():
    env = gym.make_vec(TRACKING, 200, faults=[], setpoints={"depth_step": 0, "heading_step": 0})
    seen, info = played(env, Autopilot(), 280)
    pings_a_second = (np.diff(seen["v"], axis=0) != 0).mean(axis=0) * 20
    assert (pings_a_second.min(), pings_a_second.max()) == pytest.approx((1, 4), abs=0.15)
    sideways = 0.05 * seen["v"] / (1 - np.abs(seen["v"]))
    assert np.abs(info["state"][..., 7].mean(axis=0)).max() < 0.03
    assert np.abs(sideways.mean(axis=0)).max() > 0.25
    depths = 10 * seen["depth"] / (1 - seen["depth"])
    noise = (depths - info["state"][..., 2]).std(axis=0) / 0.02
    assert (noise.min(), noise.max()) == pytest.approx((1, 2), rel=0.15)


def test_every_kind_of_fault_comes_at_any_time_grows_or_comes_in_pairs():
    seen, info = played(gym.make_vec(TRACKING, 300), Autopilot(), 1199)
    blades = (info["fault"] > 0).sum(axis=2)
    sensors = np.add.reduceat(info["faulty_channels"], [0, 1, 4, 7], axis=2) > 0
    counts = blades + sensors.sum(axis=2) + (info["thrust"] < 1)
    np.testing.assert_allclose(np.bincount(counts.max(axis=0)) / 300, [0.2, 0.6, 0.2], atol=0.07)
    assert set(info["fault"].ravel()) == {0, 1, 2, 3, 4}
    assert sensors.any(axis=(0, 1)).all()
    onsets = counts.astype(bool).argmax(axis=0)[counts.any(axis=0)] / 20
    assert (onsets.min(), onsets.max()) == pytest.approx((0, 45), abs=1.5)
    changes = (np.diff(info["thrust"], axis=0) < 0).sum(axis=0)
    assert 1 in changes
    assert changes.max() > 100
    assert len(np.unique(seen["throttle"][:, 0])) == 4


def test_the_reward_counts_the_true_error_and_not_the_one_that_is_read():
    drift = Fault("drift", channel="depth", size=0.1)
    env = gym.make_vec(TRACKING, 4, faults=[drift], setpoints={"legs": [(10, 0)]})
    seen, info = played(env, Autopilot(), 800)
    assert np.abs(seen["depth_error"][-1]).max() < 0.4
    assert (info["depth_error"][-1] > 2.5).all()


@pytest.mark.parametrize("kind", ["loss", "offset", "jam", "thrust-loss", "sensor-attitude"])
def test_an_old_fault_gives_no_jolt(kind):
    faults = {"kinds": kind, "longest_ramp": 0, **ONE_FAULT}
    env = gym.make_vec(PROBING, 40, faults=faults, sea=CALM)
    states = played(env, moving(env, "wait"), 20)[1]["state"]
    np.testing.assert_allclose(states[-1, :, 3:], states[0, :, 3:], atol=1e-5)


def test_the_same_offset_jolts_the_easy_twin_and_is_trimmed_out_in_the_hard_one():
    options = {"faults": [Fault("offset", 1, beta=0.1)], "sea": CALM}
    easy, hard = (gym.make_vec(env_id, 1, **options) for env_id in ("XRudderProbe-v0", PROBING))
    assert np.abs(played(easy, moving(easy, "wait"), 4)[1]["state"][..., 9]).max() > 0.03
    seen, info = played(hard, moving(hard, "wait"), 4)
    assert np.abs(info["state"][..., 9]).max() < 1e-5
    assert (seen["command1"] < -0.2).all()


def test_either_of_two_faulty_parts_is_a_right_answer():
    faults = [Fault("jam", 2, beta=0.1), Fault("frozen", channel="q")]
    env = gym.make_vec(PROBING, 10, faults=faults)
    env.reset(seed=0)
    _, rewards, terminated, _, info = env.step(np.arange(10))
    right = [env.action_names[action] for action in np.flatnonzero(info["right"])]
    assert right == ["blade-2", "sensor-rates"]
    np.testing.assert_array_equal(rewards, 20 * (info["right"] - 1))
    assert terminated.all()


def test_a_probe_of_the_rpm_changes_the_speed_while_it_lasts_and_costs_as_one_blade():
    speeds = {}
    for move in ("wait", "throttle+", "throttle-"):
        env = gym.make_vec(PROBING, 1, faults=[], sea=CALM)
        seen, info = played(env, moving(env, move), 20)
        speeds[move] = info["state"][-1, 0, 6]
        assert info["effort"][-1, 0] == (0 if move == "wait" else 1.25)
        after = env.step(moving(env, "wait")(None))[0][0]
        assert after[env.observation_names.index("throttle")] == pytest.approx(
            seen["throttle"][0, 0]
        )
    assert speeds["throttle-"] + 0.05 < speeds["wait"] < speeds["throttle+"] - 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"faults": [Fault("detachment", 1, onset=3)]}, "older than the episode"),
        ({"faults": {"kinds": "buoyancy-loss"}}, "no answer"),
        ({"variety": {"noise": 0.5}}, "at least 1"),
    ],
)
def test_what_the_probing_task_has_no_place_for_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(PROBING, **options)


def test_shifted_episodes_are_scored_and_never_validated_on():
    def declares_normal(observations):
        return np.zeros(len(observations), int)

    scored, validated = (
        score_policy(declares_normal, PROBING, batched=True, episode_set=number)
        for number in (0, 1)
    )
    assert set(scored.groups) - set(validated.groups) == {"shifted"}
    accuracies = {group: scored.means(group)["accuracy"] for group in set(validated.groups)}
    assert accuracies == {"healthy": 1, "blade": 0, "thrust": 0, "sensor": 0, "pair": 0}
    assert scored.means("shifted")["accuracy"] == pytest.approx(0.2, abs=0.06)
