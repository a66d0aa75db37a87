"""Varying a task without editing its source, and scoring under those variations."""

import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from auv_envs import Autopilot, Fault, InputError, RandomFaults
from auv_envs.evaluation import score_policy

WAIT = 9


def test_a_cost_that_one_process_changed_does_not_reach_the_next(tmp_path):
    """Both share a cache, which the first fills after it has changed every cost that it finds."""
    change = """
from auv_envs.envs.tracking import env, kernels
kernels.EFFORT_COST = 1.0
task = getattr(env, "TrackingTask", None)
if task:
    task.default_costs = type(task.default_costs)(effort=1.0)
"""
    play = """
import gymnasium as gym
env = gym.make("auv_envs:XRudder-v0")
env.reset(seed=0)
print([env.step([1, 1, 1, 1])[1] for _ in range(50)][-1])
"""
    rewards = [
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        )
        for code in (change + play, play)
    ]
    changed, later = map(float, rewards)
    assert changed == pytest.approx(0, abs=1e-9)
    assert later > 0.2


def test_probing_costs_are_arguments():
    costs = {"wrong": 3, "time": 2, "probe": 0, "heading": 0, "depth": 0}
    env = gym.make_vec("XRudderProbe-v0", 2, faults=[], costs=costs)
    env.reset(seed=0)
    assert env.step([WAIT + 1, 4])[1].tolist() == [-0.5, -3]


def test_tracking_costs_are_arguments():
    env = gym.make("XRudder-v0", costs={"depth": 0, "effort": 0, "heading_scale": 2.0})
    env.reset(seed=0)
    _, reward, _, _, info = env.step(np.ones(4))
    assert reward == pytest.approx(2 / (2 + abs(info["heading_error"])))


@pytest.mark.parametrize(
    "faults",
    [
        RandomFaults(["jam"], healthy_share=0.5, pair_share=0.5, latest_onset=0, longest_ramp=0),
        {"kinds": ["jam"], "healthy_share": 0.5, "pair_share": 0.5, "latest_onset": 0},
    ],
)
def test_the_distribution_of_faults_is_an_argument(faults):
    env = gym.make_vec("XRudder-v0", 400, faults=faults)
    env.reset(seed=0)
    kinds = env.step(np.zeros((400, 4)))[4]["fault"]
    assert set(kinds.ravel()) == {0, 3}
    counts = np.count_nonzero(kinds, axis=1)
    assert set(counts) == {0, 2}
    assert (counts == 0).mean() == pytest.approx(0.5, abs=0.08)


def test_a_function_draws_each_episodes_faults_from_its_seed():
    def draw(generator):
        return [Fault("loss", 2, alpha=generator.uniform())]

    played = []
    for mode in ("vector_entry_point", "sync"):
        env = gym.make_vec("XRudder-v0", 3, mode, faults=draw, max_episode_steps=1)
        env.reset(seed=4)
        played.append([env.step(np.zeros((3, 4)))[4]["alpha"][:, 1] for _ in range(3)])
    np.testing.assert_array_equal(*played)
    assert len(np.unique(played)) == 6


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        ("XRudder-v0", {"costs": {"wrong": 1}}, "costs has no 'wrong'"),
        ("XRudder-v0", {"costs": {"depth": "high"}}, "depth must be a number"),
        ("XRudder-v0", {"costs": {"depth": 0, "heading": 0}}, "above 0"),
        ("XRudder-v0", {"faults": {"kinds": ["bent"]}}, "unknown fault kind"),
        ("XRudder-v0", {"faults": {"healthy_share": 1}}, "more than 1"),
        ("XRudderProbe-v0", {"faults": {"pair_share": 0.5}}, "one loss or offset"),
        ("XRudderProbe-v0", {"setpoints": {}}, "unknown option 'setpoints'"),
    ],
)
def test_a_variation_that_cannot_act_is_refused(env_id, options, message):
    with pytest.raises(InputError, match=message):
        gym.make(env_id, **options)


def score(**options):
    return score_policy(Autopilot(), "auv_envs:XRudder-v0", batched=True, **options)


def test_scoring_uses_the_given_faults():
    healthy = score(faults=[], max_episode_steps=100)
    usual = score(max_episode_steps=100)
    jammed = score(faults=[Fault("jam", 1, beta=0.4)], max_episode_steps=100)
    np.testing.assert_array_equal(healthy.measures["return"][:100], usual.measures["return"][:100])
    assert jammed.means()["return"] < usual.means()["return"] < healthy.means()["return"]
    assert set(jammed.groups) == {"given faults"}


@pytest.mark.parametrize("steps", [50, 1300])
def test_errors_are_means_over_the_steps_that_were_asked_for(steps):
    env = gym.make("XRudder-v0", faults=[], max_episode_steps=steps)
    observation, _ = env.reset(seed=2**40)
    errors = []
    for _ in range(steps):
        observation, _, _, _, info = env.step(Autopilot()(observation))
        errors.append(abs(info["heading_error"]))
    measured = score(max_episode_steps=steps).measures["heading error (°)"]
    assert measured[0] == pytest.approx(np.degrees(np.mean(errors)))
