"""Anyone's policies and algorithms in a comparison, and its statistics."""

import csv
import textwrap
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation, TransformReward
from sb3_contrib import RecurrentPPO
from scipy import stats
from stable_baselines3.common.vec_env import VecFrameStack

from agents import Entry, SB3VecEnv, compare_policies
from agents.policy_report import PolicyComparison, Result
from auv_envs import Autopilot, InputError, Schedule
from auv_envs.evaluation import score_policy
from auv_envs.evaluation.rollouts import Rollouts

PROBING = "XRudderProbe-v0"


def rows_of(**scores):
    """The rows of a comparison of policies with these (seeds, episodes) returns."""
    results = {}
    for name, by_seed in scores.items():
        groups = np.full(by_seed.shape[1], "all")
        results[name] = Result([Rollouts(groups, {"return": seed}) for seed in by_seed], "")
    return PolicyComparison(PROBING, results).rows


def test_intervals_count_the_seeds():
    noise = np.random.default_rng(0).normal(0, 1, (4, 900))
    agent, _ = rows_of(agent=noise[:3] + np.c_[[-0.8, -2.5, -5.0]], script=noise[3:])
    for low, high in (agent["return_interval"], agent["return_over"]["script"][1:]):
        assert low < -4.5
        assert high > -1.2


def test_with_one_seed_the_intervals_are_scipys_and_differences_are_paired():
    returns = np.random.default_rng(0).exponential(10, (1, 400))
    first, _ = rows_of(first=returns, second=returns - 1)
    assert first["return_over"]["second"] == pytest.approx([1, 1, 1])
    assert first["return_iqm"] == pytest.approx(stats.trim_mean(returns[0], 0.25))
    for key, share in (("return_interval", 0), ("return_iqm_interval", 0.25)):
        reference = stats.bootstrap(
            returns,
            lambda values, axis, share=share: stats.trim_mean(values, share, axis),
            method="percentile",
            n_resamples=3000,
            random_state=1,
        )
        assert first[key] == pytest.approx(reference.confidence_interval, abs=0.12)


def test_wrappers_change_what_a_policy_sees_and_not_its_score():
    options = {"max_episode_steps": 5}
    plain = score_policy(Autopilot(), batched=True, **options).measures
    autopilot = Autopilot()
    stacked = score_policy(
        lambda frames: autopilot(frames[:, -31:]),
        batched=True,
        wrapper=lambda env: VecFrameStack(SB3VecEnv(env), 3),
        **options,
    )
    one_by_one = score_policy(
        lambda frames: autopilot(frames[-1]),
        wrapper=lambda env: FrameStackObservation(TransformReward(env, lambda reward: 7.0), 3),
        **options,
    )
    for wrapped in (stacked, one_by_one):
        for name, values in plain.items():
            np.testing.assert_allclose(wrapped.measures[name], values)


@pytest.mark.parametrize("batched", [False, True])
def test_a_policy_with_a_state_is_reset_when_episodes_begin(batched):
    class WaitsTwice:
        def reset(self):
            self.calls = 0

        def __call__(self, observations):
            self.calls += 1
            return np.full(observations.shape[:-1], 9 if self.calls <= 2 else 0)

    assert set(score_policy(WaitsTwice(), PROBING, batched=batched).measures["time (s)"]) == {0.5}


def test_a_recurrent_model_carries_its_state_from_step_to_step():
    options = {"max_episode_steps": 6, "faults": []}
    env = gym.make("XRudder-v0", **options)
    model = RecurrentPPO("MlpLstmPolicy", env, policy_kwargs={"lstm_hidden_size": 8}, seed=0)
    observation, _ = env.reset(seed=2**40)
    state, total = None, 0
    for _ in range(6):
        action, state = model.predict(observation, state, deterministic=True)
        observation, reward, *_ = env.step(action)
        total += reward
    scored = score_policy(model, batched=True, **options)
    assert scored.measures["return"][0] == pytest.approx(total, abs=1e-9)


def test_one_call_compares_seeds_with_the_baselines_and_writes_every_episode(tmp_path, monkeypatch):
    monkeypatch.setattr("agents.progress.CHECKPOINTS", 1)
    mine = Entry("=mine", [Schedule(patience=0.5), Schedule(patience=1)], True, budget="by hand")
    small = {"stock-ppo.n_steps": 8, "stock-ppo.batch_size": 64, "probe-classifier.n_envs": 64}
    comparison = compare_policies(
        [mine], PROBING, tmp_path, steps=128, repeats=1, settings=small, workers=1
    )
    rows = {row["policy"]: row for row in comparison.rows}
    assert list(rows) == [
        "=mine",
        "listening",
        "schedule",
        "oracle",
        "stock-ppo",
        "probe-classifier",
    ]
    assert (rows["oracle"]["return"], rows["oracle"]["accuracy"]) == (0, 1)
    assert [rows[name]["budget"] for name in ("=mine", "stock-ppo")] == ["by hand", "128 steps"]
    assert "IQM" in str(comparison).splitlines()[0]
    with (tmp_path / "episodes.csv").open(encoding="utf-8-sig") as file:
        own = [line for line in csv.DictReader(file) if line["policy"] == "'=mine"]
    assert len(own) == 2 * 900
    assert np.mean([float(line["return"]) for line in own]) == pytest.approx(
        rows["=mine"]["return"]
    )


def test_a_learner_registers_by_entry_point(cli, tmp_path, monkeypatch):
    source = """
        from dataclasses import dataclass
        from agents import PolicyLearner
        from auv_envs import Schedule

        @dataclass(kw_only=True, eq=False)
        class Hasty(PolicyLearner):
            batched = True
            patience: float = 2.0

            def fit(self, env_id, env_options, tracker):
                return Schedule(threshold=2, patience=self.patience + self.random_state)
    """
    Path("hasty_learner.py").write_text(textwrap.dedent(source))
    Path("hasty-1.dist-info").mkdir()
    Path("hasty-1.dist-info/METADATA").write_text("Name: hasty\nVersion: 1\n")
    Path("hasty-1.dist-info/entry_points.txt").write_text(
        "[auvdiag.learners]\nhasty = hasty_learner:Hasty\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    command = f"policy compare hasty --env {PROBING} --repeats 2 --workers 1 --set patience=0.5"
    (row,) = cli(*command.split(), "--json")
    assert row["time (s)"] == (0.5 + 1.5) / 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"contestants": ["autopilot"], "steps": 5}, "steps cannot act"),
        ({"contestants": ["autopilot"], "settings": {"gamma": 1}}, "parameter gamma"),
        ({"contestants": ["schedule"]}, "neither a saved run nor one of"),
        ({"contestants": [Autopilot()]}, r"Entry\(name, policies\)"),
        ({"contestants": ["es", Entry("es", [Autopilot()])]}, "two contestants"),
    ],
)
def test_what_cannot_be_compared_is_refused(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compare_policies(env_id="XRudder-v0", out=tmp_path, baselines=False, **arguments)
