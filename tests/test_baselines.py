"""The tracking baselines: reallocation, the oracle, `fault-aware`, and their tuning."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import lsq_linear

from agents import baselines
from agents.reallocation import Reallocator
from auv_envs import Autopilot, Fault
from auv_envs.evaluation import score_policy

EASY, HARD = "XRudder-v0", "XRudderHard-v0"


def flown(entry, env_id, steps, **options):
    """The last info of 16 episodes."""
    env = gym.make_vec(env_id, 16, **options)
    if entry.wrapper:
        env = entry.wrapper(env)
    (policy,) = entry.policies
    observations, _ = env.reset(seed=0)
    for _ in range(steps):
        actions = policy(observations)
        assert np.abs(actions).max() <= 1
        observations, *_, info = env.step(actions)
    return info


def test_reallocation_gives_the_moments_of_bounded_least_squares(remus):
    c = remus.record
    observations = gym.make_vec(EASY, 20).reset(seed=0)[0] * np.float32(0.1)
    wanted = Autopilot()(observations) * c.limit
    alpha, beta = np.tile([1, 0, 1, 1.0], (20, 1)), np.tile([0, 0.1, 0, 0], (20, 1))
    reallocator = Reallocator(remus, heading_priority=1, make_up=1)
    angles = reallocator.actions(observations, alpha, beta) * c.limit
    moments = np.stack([c.sin_mounting, c.cos_mounting])
    for own, asked in zip(angles, wanted, strict=True):
        best = lsq_linear(moments * alpha[0], moments @ (asked - beta[0]), (-c.limit, c.limit)).x
        np.testing.assert_allclose(
            moments @ (alpha[0] * own), moments @ (alpha[0] * best), atol=2e-3
        )
    sound = reallocator.actions(observations, np.ones((20, 4)), np.zeros((20, 4)))
    np.testing.assert_allclose(sound * c.limit, wanted, atol=1e-6)


@pytest.mark.parametrize("env_id", [EASY, HARD])
def test_fault_aware_finds_a_late_jam_from_the_observations_alone(env_id):
    entry = baselines.scripted_entry("fault-aware", env_id, {})
    assert entry.wrapper is None
    flown(entry, env_id, 700, faults=[Fault("jam", 3, beta=0.25, onset=15)])
    (policy,) = entry.policies
    np.testing.assert_allclose(np.median(policy.alpha, axis=0), [1, 1, 0, 1], atol=0.15)
    np.testing.assert_allclose(np.median(policy.beta, axis=0), [0, 0, 0.25, 0], atol=0.05)


def test_the_oracle_holds_its_heading_on_a_frozen_compass_and_the_pid_does_not():
    options = {"faults": [Fault("frozen", channel="yaw")], "setpoints": {"legs": [(10, 0.5)]}}
    errors = {}
    for name in ("oracle", "tuned-pid"):
        info = flown(baselines.scripted_entry(name, HARD, {}), HARD, 300, **options)
        errors[name] = np.abs(info["heading_error"])
    assert errors["oracle"].max() < 0.05
    assert errors["tuned-pid"].min() > 0.5


def test_a_baseline_is_tuned_again_for_a_varied_task(monkeypatch):
    monkeypatch.setattr(baselines, "RETUNING_EVALUATIONS", 20)
    varied = {"costs": {"effort": 1}, "max_episode_steps": 30, "faults": []}
    standard, retuned = (baselines.scripted_entry("tuned-pid", EASY, o) for o in ({}, varied))
    before, after = (
        score_policy(entry.policies[0], batched=True, **varied).means()["return"]
        for entry in (standard, retuned)
    )
    assert after > 1.02 * before
    assert retuned.budget == "20 evaluations on this variation"
