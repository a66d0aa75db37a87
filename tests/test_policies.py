"""Control policies: training, saving and comparing them."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agents import PolicyRun, SB3VecEnv
from agents.autopilot_correction import Corrections
from agents.learners import LEARNERS
from auv_envs import Autopilot
from auv_envs.evaluation import rollouts, score_policy
from auv_envs.training.perceptron import forward


@pytest.mark.parametrize("name", LEARNERS)
def test_exported_arrays_act_as_the_algorithm_does(name):
    from torch import nn

    env = gym.make_vec("XRudder-v0" if name in ("sac", "a2c") else "XRudderQuiz-v0", 32)
    learner, observations = LEARNERS[name](), env.reset(seed=0)[0]
    algorithm = learner._algorithm(
        SB3VecEnv(env), {"activation_fn": nn.ReLU, "net_arch": [8, 8]}, seed=0
    )
    outputs = forward(learner._layers(algorithm.policy), observations)
    ours = (
        np.tanh(outputs) if name == "sac" else outputs if name == "a2c" else outputs.argmax(axis=1)
    )
    np.testing.assert_allclose(
        ours, algorithm.predict(observations, deterministic=True)[0], atol=1e-6
    )


def test_a_held_correction_equals_single_steps_of_the_corrected_autopilot():
    held, plain = (gym.make_vec("XRudder-v0", 2) for _ in "12")
    held, correction = Corrections(held, Autopilot(), 5), np.full((2, 4), 0.1, np.float32)
    held.reset(seed=0)
    observations, total = plain.reset(seed=0)[0], 0
    for _ in range(5):
        observations, rewards, *_ = plain.step(Autopilot()(observations) + correction)
        total += rewards
    for ours, expected in zip(held.step(correction), (observations, total), strict=False):
        np.testing.assert_allclose(ours, expected)


def test_the_autopilot_suffers_most_from_a_jam():
    result = score_policy(Autopilot(), batched=True)
    errors = {group: result.means(group)["heading error (°)"] for group in set(result.groups)}
    assert errors["healthy"] < errors["loss"] < errors["detachment"] < errors["jam"]
    assert 25 < errors["jam"] < 35


def test_a_function_of_one_observation_meets_the_same_episodes(monkeypatch):
    fixed_episodes = rollouts.episode_set_of("XRudder-v0")
    del fixed_episodes.episodes[1:-2]
    monkeypatch.setattr(rollouts, "episode_set_of", lambda env_id: fixed_episodes)
    single, batch = score_policy(Autopilot()), score_policy(Autopilot(), batched=True)
    np.testing.assert_array_equal(single.measures["return"], batch.measures["return"])
    assert score_policy(Autopilot(), batched=True, episode_set=1).means() != batch.means()


def test_a_policy_is_trained_saved_and_compared(cli, remus, monkeypatch):
    monkeypatch.setattr("agents.sb3_callback.CHECKPOINTS", 1)
    Path("cross.toml").write_text(
        cli("vehicle").replace("45.0, 135.0, 225.0, 315.0", "0, 90, 180, 270"), "utf-8"
    )
    arguments = "policy train sac --steps 4000 --out run --vehicle cross.toml --json".split()
    (trained,) = cli(*arguments)
    assert PolicyRun.load("run").vehicle == remus.replace(mounting_deg=[0, 90, 180, 270])
    autopilot, saved = cli("policy", "compare", "autopilot", "run", "--json")
    assert saved["return"] == trained["return"]
    gain, low, high = autopilot["return_over"]["run"]
    assert low < gain < high
    assert gain == pytest.approx(autopilot["return"] - saved["return"])
    cli("policy", "train", "dqn", "--out", "other", status=2)
    assert "use ppo, a2c, sac" in cli.messages


def test_algorithms_get_the_same_budget_and_learn(cli):
    command = "policy compare dqn-d a2c --env XRudderQuiz-v0 --steps 12800 --repeats 2 --out out"
    rows = cli(*command.split(), "--workers", 1, "--set", "n_envs=32", "--json")
    assert all(len(set(row["return_per_seed"])) == 2 and row["return"] > 50 for row in rows)
    assert {PolicyRun.load(run).parameters["steps"] for run in Path("out").glob("*/seed-?")} == {
        12800
    }
    assert Path("out/learning.png").exists()


@pytest.mark.parametrize(
    ("algorithm", "env_id"), [("dqn", "XRudderQuiz-v0"), ("ppo", "XRudder-v0")]
)
def test_rl_zoo_trains_from_the_shipped_configuration(algorithm, env_id, tmp_path):
    configuration = Path(__file__).parents[1] / "zoo" / f"{algorithm}.yml"
    command = f"-m rl_zoo3.train --algo {algorithm} --env {env_id} --gym-packages auv_envs"
    command += " -n 300 --eval-freq -1"
    subprocess.run(
        [sys.executable, *command.split(), "--conf-file", configuration],
        cwd=tmp_path,
        check=True,
    )
    assert (tmp_path / "logs" / algorithm / f"{env_id}_1" / f"{env_id}.zip").exists()
