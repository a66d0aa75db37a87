"""`DQNDPolicy` with Stable-Baselines3's own DQN."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import QNetwork

from agents import DQND, DQNDPolicy
from auv_envs.evaluation import Tracker, score_agent

INPUTS = torch.linspace(-2, 2, 9 * 50).reshape(50, 9)


@pytest.fixture(scope="module")
def model():
    env = gym.make("XRudderQuiz-v0")
    settings = {"learning_rate": 0.003, "gamma": 0, "seed": 0, "policy_kwargs": {"dropout": 0.3}}
    return DQN(DQNDPolicy, env, **settings).learn(6000)


def test_stock_dqn_learns_the_quiz_without_wrappers(model):
    assert score_agent(lambda o: model.predict(o, deterministic=True)[0]).accuracy > 0.6


def test_the_network_is_the_papers(model):
    layers = list(model.q_net.q_net)
    assert [(layer.in_features, layer.out_features) for layer in layers[::3]] == [
        (9, 128),
        (128, 128),
        (128, 9),
    ]
    assert all(isinstance(layer, torch.nn.ReLU) for layer in layers[1::3])
    kept = layers[2].train()(torch.ones(100_000))
    assert kept.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert kept.mean() == pytest.approx(1, abs=0.01)


def test_only_training_passes_of_the_online_network_drop_units(model):
    model.policy.train()
    assert not torch.equal(model.q_net(INPUTS), model.q_net(INPUTS))
    assert torch.equal(model.q_net_target(INPUTS), model.q_net_target(INPUTS))
    np.testing.assert_array_equal(
        *(model.predict(INPUTS.numpy(), deterministic=True)[0] for _ in "12")
    )


def test_a_reload_in_a_new_process_keeps_q_values_and_rate(model, tmp_path):
    model.save(tmp_path / "model.zip")
    model.policy.save(tmp_path / "policy.pt")
    code = """
import torch, agents, stable_baselines3 as sb3
inputs = torch.linspace(-2, 2, 9 * 50).reshape(50, 9)
policies = sb3.DQN.load("model.zip").policy, agents.DQNDPolicy.load("policy.pt")
torch.save([(p.q_net.q_net[2].p, p.q_net(inputs).detach()) for p in policies], "out.pt")
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    model.policy.set_training_mode(False)
    for rate, values in torch.load(tmp_path / "out.pt"):
        assert rate == 0.3
        torch.testing.assert_close(values, model.q_net(INPUTS))


def test_the_q_network_alone_reloads_as_a_stock_one(model, tmp_path):
    model.policy.set_training_mode(False)
    model.q_net.save(tmp_path / "q_net.pt")
    torch.testing.assert_close(QNetwork.load(tmp_path / "q_net.pt")(INPUTS), model.q_net(INPUTS))


def test_weights_that_version_0_1_saved_still_load(model):
    model.policy.set_training_mode(False)
    weights = {
        name.replace(".4.", ".6.").replace(".2.", ".3."): values
        for name, values in model.policy.state_dict().items()
    }
    policy = DQNDPolicy(model.observation_space, model.action_space, lambda _: 0.1)
    policy.load_state_dict(weights)
    torch.testing.assert_close(policy.q_net(INPUTS), model.q_net(INPUTS))


def test_epsilon_falls_per_episode_not_per_step():
    agent = DQND(steps=1000, n_envs=1, batch_size=8, epsilon_decay=0.5, epsilon_min=0.1)
    agent.fit(np.eye(2)[:, :, None], [0, 1], tracker := Tracker())
    epsilon = dict(tracker.history["rollout/exploration_rate"])
    assert [epsilon[step] for step in (20, 90, 120, 190, 250, 350, 900)] == [
        1,
        1,
        0.5,
        0.5,
        0.25,
        0.125,
        0.1,
    ]
