"""Control policies: training, saving and comparing them."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agents import PolicyRun, SB3VecEnv, train_policy
from agents.algorithms import ALGORITHMS
from agents.features import Features
from agents.presentation import HeldActions
from auv_envs import Autopilot, InputError
from auv_envs.evaluation import score_policy
from auv_envs.training.perceptron import forward

SHORT = {"max_episode_steps": 20}  # for the tracking tasks, so that validation is quick


@pytest.fixture(autouse=True)
def two_checkpoints(monkeypatch):
    monkeypatch.setattr("agents.progress.CHECKPOINTS", 2)


@pytest.mark.parametrize("name", ["dqn-d", "dqn", "qrdqn", "ppo", "a2c", "sac"])
def test_exported_arrays_act_as_the_algorithm_does(name):
    from torch import nn

    env = gym.make_vec("XRudder-v0" if name in ("sac", "a2c") else "XRudderQuiz-v0", 32)
    learner, observations = ALGORITHMS[name](), env.reset(seed=0)[0]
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
    held, correction = HeldActions(held, 5, Autopilot()), np.full((2, 4), 0.1, np.float32)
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


def test_a_running_mean_has_its_time_constant_and_begins_anew_with_an_episode():
    features = Features(0.01, memory=[1.0], flag_unchanged=True, gate=[0])
    features.begin(np.zeros((2, 1)))
    for _ in range(100):
        extended = features.update(np.ones((2, 1)))
    np.testing.assert_allclose(extended, [[1, 0.632, 1, 0.8, 0.505]] * 2, atol=0.01)
    restarted = features.begin(np.full((2, 1), -0.5), np.array([True, False]))
    np.testing.assert_array_equal(restarted, [[-0.5, -0.5, 0, -0.25, -0.25], extended[1]])


def trained(algorithm, out, env_id="XRudder-v0", resume=False, on_progress=None, **parameters):
    options = SHORT if env_id == "XRudder-v0" else {}
    return train_policy(
        algorithm,
        env_id,
        out,
        parameters=parameters,
        env_options=options,
        resume=resume,
        on_progress=on_progress,
    )


@pytest.mark.parametrize("change", [{"hold": 2}, {"heading_cost": 3.0}, {"depth_cost": 0.3}])
def test_each_setting_acts_without_the_autopilot_too(change, tmp_path):
    plain = {"correct_autopilot": False, "hold": 1, "heading_cost": 0.0, "depth_cost": 0.0}
    small = {"steps": 320, "n_envs": 8}
    before = trained("es", tmp_path / "before", **small, **plain)
    after = trained("es", tmp_path / "after", **small, **plain | change)
    assert not np.array_equal(before.arrays["weight0"], after.arrays["weight0"])


@pytest.mark.parametrize(
    ("algorithm", "env_id", "setting"),
    [
        ("ppo", "XRudderProbe-v0", {"hold": 2}),
        ("ppo", "XRudderQuiz-v0", {"heading_cost": 1}),
        ("ppo", "XRudderQuiz-v0", {"memory": [1]}),
        ("ppo", "XRudder-v0", {"answer_bonus": 1}),
        ("es", "XRudder-v0", {"reward_scale": 2}),
        ("probe-classifier", "XRudderProbe-v0", {"answer_bonus": 1}),
    ],
)
def test_a_setting_that_cannot_act_is_refused(algorithm, env_id, setting, tmp_path):
    with pytest.raises(InputError, match=f"{next(iter(setting))} cannot act"):
        trained(algorithm, tmp_path, env_id, **setting)


def test_evolution_learns_to_spare_the_blades_where_only_effort_counts(tmp_path):
    options = {
        "costs": {"effort": 1, "heading_scale": 1e6, "depth_scale": 1e6},
        "max_episode_steps": 40,
    }
    parameters = {"steps": 100_000, "n_envs": 64, "heading_cost": 0, "depth_cost": 0}
    parameters |= {"learning_rate": 0.03, "noise": 0.05}
    run = train_policy("es", "XRudder-v0", tmp_path, parameters=parameters, env_options=options)
    alone = score_policy(run.autopilot, batched=True, **options).means()["return"]
    assert 40 - run.score().means()["return"] < 0.7 * (40 - alone)


def interrupt(share):
    if share > 0.7:
        raise KeyboardInterrupt


def test_evolution_resumes_to_the_very_same_policy(tmp_path):
    small = {"steps": 1600, "n_envs": 8}
    whole = trained("es", tmp_path / "whole", **small)
    with pytest.raises(KeyboardInterrupt):
        trained("es", tmp_path / "cut", on_progress=interrupt, **small)
    with pytest.raises(InputError, match="unfinished training"):
        trained("es", tmp_path / "cut", **small)
    with pytest.raises(InputError, match="8 as its n_envs"):
        trained("es", tmp_path / "cut", resume=True, steps=1600, n_envs=4)
    shares = []
    trained("es", tmp_path / "cut", resume=True, on_progress=shares.append, **small)
    assert min(shares) > 0.5
    np.testing.assert_equal(PolicyRun.load(tmp_path / "cut").arrays, whole.arrays)
    assert {path.suffix for path in (tmp_path / "cut/checkpoint").iterdir()} == {
        ".json",
        ".safetensors",
    }


@pytest.mark.parametrize(
    ("algorithm", "env_id"),
    [
        ("ppo", "XRudderQuiz-v0"),
        ("dqn-d", "XRudderQuiz-v0"),
        ("probe-classifier", "XRudderProbe-v0"),
    ],
)
def test_a_finished_training_goes_on_from_its_weights(algorithm, env_id, tmp_path):
    small = {"n_envs": 32, "batch_size": 64, "width": 16}
    first = trained(algorithm, tmp_path, env_id, steps=2048, **small)
    with pytest.raises(InputError, match="ask for more"):
        trained(algorithm, tmp_path, env_id, resume=True, steps=2048, **small)
    shares = []
    more = trained(algorithm, tmp_path, env_id, True, shares.append, steps=4096, **small)
    assert min(shares) > 0.5
    before, after = first.arrays["weight1"], more.arrays["weight1"]
    assert 0 < np.abs(after - before).mean() < 0.3 * np.abs(before).mean()
    assert len(list(tmp_path.glob("events.*"))) == 2


def test_the_command_varies_the_task_and_the_run_remembers_how(cli):
    command = "policy train es --steps 160 --set n_envs=8 --out run --json"
    varied = ["max_episode_steps=20", "costs.depth=0", "faults.kinds=jam,loss", "sea.noise=2"]
    (row,) = cli(*command.split(), *(f"--env-option={option}" for option in varied))
    run = PolicyRun.load("run")
    assert run.env_options == {
        "max_episode_steps": 20,
        "costs": {"depth": 0},
        "faults": {"kinds": ["jam", "loss"]},
        "sea": {"noise": 2},
    }
    assert row["return"] == score_policy(run, batched=True, **run.env_options).means()["return"]
    cli(*command.split(), "--overwrite", "--env-option", "sea.waves=1", status=2)
    assert "sea has no 'waves'" in cli.messages


def test_the_fixed_probe_and_its_classifier_beat_the_filter_alone(tmp_path):
    run = trained("probe-classifier", tmp_path, "XRudderProbe-v0", steps=60_000, n_envs=1024)
    seconds = 0.25 * sum(count for _, count in run.parameters["probe"])
    assert run.metrics["time (s)"] == seconds
    assert run.metrics["accuracy"] > 0.96
    alone = score_policy(PolicyRun.load(tmp_path), "XRudderProbe-v0", episode_set=1)
    assert alone.means()["accuracy"] == run.metrics["accuracy"]


def test_a_policy_is_trained_saved_and_compared(cli, remus):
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
    assert "use ppo, a2c, sac, es" in cli.messages


def test_algorithms_get_the_same_budget_and_learn(cli):
    command = "policy compare dqn-d a2c --env XRudderQuiz-v0 --steps 12800 --repeats 2 --out out"
    rows = cli(*command.split(), "--workers", 1, "--set", "n_envs=32", "--json")
    assert all(len(set(row["return_per_seed"])) == 2 and row["return"] > 50 for row in rows)
    assert {PolicyRun.load(run).parameters["steps"] for run in Path("out").glob("*/seed-?")} == {
        12800
    }
    assert Path("out/learning.png").exists()


@pytest.mark.parametrize(
    ("algorithm", "env_id"), [("dqn", "XRudderQuiz-v0"), ("ppo", "XRudderHard-v0")]
)
def test_rl_zoo_trains_and_replays_from_the_shipped_settings(algorithm, env_id, tmp_path):
    configuration = Path(__file__).parents[1] / "zoo" / f"{algorithm}.yml"
    common = f"--algo {algorithm} --env {env_id} --gym-packages auv_envs -n 300".split()
    commands = [["rl_zoo3.train", "--eval-freq", "-1", "--conf-file", configuration]]
    if algorithm == "dqn":  # once is enough to show that the zoo extra has all that it imports
        commands.append(["rl_zoo3.enjoy", "--folder", "logs", "--no-render"])
    for command in commands:
        subprocess.run([sys.executable, "-m", *command, *common], cwd=tmp_path, check=True)
    assert (tmp_path / "logs" / algorithm / f"{env_id}_1" / f"{env_id}.zip").exists()
