"""What every environment must do."""

import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common import env_checker
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import auv_envs
from agents import SB3VecEnv

OPTIONS = {
    "XRudderQuiz-v0": {},
    "XRudderSeaQuiz-v0": {"dives": 45},
    "XRudder-v0": {},
    "XRudderProbe-v0": {},
    "XRudderHard-v0": {},
    "XRudderProbeHard-v0": {},
}
every_environment = pytest.mark.parametrize("env_id", OPTIONS)


def make(env_id, **options):
    return gym.make(env_id, **OPTIONS[env_id], **options)


def make_vec(env_id, count, **options):
    return gym.make_vec(env_id, count, **OPTIONS[env_id], **options)


def rollout(env, seed, steps):
    env.action_space.seed(0)
    first, _ = env.reset(seed=seed)
    return [(first,), *(env.step(env.action_space.sample()) for _ in range(steps))]


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@every_environment
def test_both_checkers_pass_without_a_warning(env_id):
    with warnings.catch_warnings(action="error"):
        check_env(make(env_id).unwrapped)
        env_checker.check_env(make(env_id))
        make_vec_env(env_id, env_kwargs=OPTIONS[env_id]).reset()


@every_environment
def test_a_seed_repeats_a_rollout_in_fresh_arrays(env_id):
    env = make(env_id)
    first, again, other = ([step[0] for step in rollout(env, seed, 20)] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not any(np.shares_memory(a, b) for a in first for b in again)


def assert_same_info(ours, theirs):
    for key in [key for key in theirs if not key.startswith("_")]:
        mask = theirs[f"_{key}"]
        np.testing.assert_array_equal(ours[f"_{key}"], mask)
        if key == "final_info":
            assert_same_info(ours[key], theirs[key])
        else:
            np.testing.assert_array_equal(list(ours[key][mask]), list(theirs[key][mask]))


@every_environment
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_vector_and_single_agree_across_episode_ends(env_id, mode):
    native = make_vec(env_id, 6, autoreset_mode=mode, max_episode_steps=90)
    singles = gym.vector.SyncVectorEnv(
        [lambda: make(env_id, max_episode_steps=90)] * 6, autoreset_mode=mode
    )
    assert type(native).__module__.startswith("auv_envs")
    assert native.metadata["autoreset_mode"] == mode
    ours, theirs = rollout(native, 3, 200), rollout(singles, 3, 200)
    assert sum((step[2] | step[3]).sum() for step in ours[1:]) >= 12
    for a, b in zip(ours, theirs, strict=True):
        for own, reference in zip(a[:4], b[:4], strict=True):
            np.testing.assert_array_equal(own, reference)
    for a, b in zip(ours[10::10], theirs[10::10], strict=True):
        assert_same_info(a[4], b[4])


@every_environment
def test_without_autoreset_a_finished_environment_waits_for_its_reset(env_id):
    env = make_vec(env_id, 2, autoreset_mode="Disabled", max_episode_steps=1)
    rollout(env, 0, 1)
    env.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset(options={"reset_mask": np.array([False, True])})
    assert env.step(env.action_space.sample())[3].all()


@every_environment
def test_no_option_is_ignored(env_id):
    for env in (make(env_id), make_vec(env_id, 2)):
        with pytest.raises(auv_envs.InputError, match="unknown option 'wind'"):
            env.reset(options={"wind": 3})
    with pytest.raises((auv_envs.InputError, TypeError), match="wind"):
        make(env_id, wind=3)


@every_environment
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_adapter_acts_as_sb3s_own_vector_environment(env_id, mode):
    ours = SB3VecEnv(make_vec(env_id, 3, max_episode_steps=10, autoreset_mode=mode))
    theirs = DummyVecEnv([lambda: Monitor(make(env_id, max_episode_steps=10))] * 3)
    for env in (ours, theirs):
        env.seed(5)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    ours.env.action_space.seed(0)
    for _ in range(25):
        actions = ours.env.action_space.sample()
        a, b = ours.step(actions), theirs.step(actions)
        for own, reference in zip(a[3], b[3], strict=True):
            episode = reference.pop("episode", {})
            episode.pop("t", None)
            assert own.pop("episode", {}) == pytest.approx(episode, abs=1e-5)
        np.testing.assert_equal(a, b)
    assert ours.episodes >= 6


@every_environment
def test_bad_actions_are_refused(env_id):
    single, vector = make(env_id).unwrapped, make_vec(env_id, 2)
    single.reset(seed=0)
    with pytest.raises(gym.error.ResetNeeded):
        vector.step(vector.action_space.sample())
    vector.reset(seed=0)
    bad = np.full(4, np.nan) if single.action_space.shape else 99
    for env, action in ((single, bad), (vector, [bad, bad]), (vector, [])):
        with pytest.raises(auv_envs.InputError):
            env.step(action)


def summary_of_rollout(env_id):
    """Actions come from arithmetic, so that no library's sampler is part of the record."""
    env = gym.make_vec(env_id, 8)
    observations, _ = env.reset(seed=0)
    record = [observations[0, :9].tolist()]
    rewards = np.zeros(8)
    for step in range(1, 1301):
        phase = step * np.arange(1, 9)
        if env_id in ("XRudder-v0", "XRudderHard-v0"):
            actions = auv_envs.Autopilot()(observations) + 0.1 * np.sin(0.01 * phase)[:, None]
        elif env_id == "XRudderProbe-v0":
            actions = np.where(phase % 23, 9 + phase // 8 % 11, step % 9)
        elif env_id == "XRudderProbeHard-v0":
            actions = np.where(phase % 97, 10 + phase // 8 % 13, step % 10)
        else:
            actions = phase // 8 % env.single_action_space.n
        observations, reward, *_ = env.step(actions)
        rewards += reward
        if step % 260 == 0:
            record += [observations.mean(axis=0).tolist(), rewards.tolist()]
    return [round(value, 5) for part in record for value in part]


@every_environment
def test_behaviour_is_that_of_the_stored_rollout(env_id):
    """If this fails on purpose, raise the ID's version: people publish on these."""
    stored = json.loads((Path(__file__).parent / "rollouts" / f"{env_id}.json").read_text())
    np.testing.assert_allclose(summary_of_rollout(env_id), stored, rtol=1e-4, atol=2e-4)


def test_results_do_not_depend_on_the_thread_count():
    code = """
import gymnasium as gym, hashlib, auv_envs.data
env = gym.make_vec("auv_envs:XRudder-v0", 1024, max_episode_steps=20)
observations, _ = env.reset(seed=0)
for _ in range(50):
    observations, *_ = env.step(observations[:, :4])
dives = auv_envs.data.load_dataset("xrudder-sea", dives=18).train.dives
print(hashlib.sha256(observations).hexdigest(), *dives)
"""
    assert len({python(code, env=os.environ | {"NUMBA_NUM_THREADS": n}) for n in "13"}) == 1


@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_build_environments_after_the_parent_ran_threads():
    def build():
        auv_envs.data.load_dataset("xrudder-sea", dives=18).train.take([0])  # threads, in the child
        return gym.make("auv_envs:XRudder-v0")

    expected = rollout(gym.make_vec("XRudder-v0", 1024), 0, 1)[0][0][:2]
    workers = gym.vector.AsyncVectorEnv([build] * 2, context="fork")
    np.testing.assert_array_equal(workers.reset(seed=0)[0], expected)
    workers.close()
    workers = SubprocVecEnv([lambda: gym.make("auv_envs:XRudder-v0")] * 2)
    workers.seed(0)
    np.testing.assert_array_equal(workers.reset(), expected)
    workers.close()


def test_importing_loads_nothing_heavy():
    code = "import sys, auv_envs; print({'numba', 'torch', 'sklearn', 'pandas'} & set(sys.modules))"
    assert python(code) == "set()"


def test_the_cache_follows_edits_and_is_optional(tmp_path):
    copy = shutil.copytree(Path(auv_envs.__file__).parent, tmp_path / "auv_envs")
    code = """
import numpy as np
from auv_envs.envs.quiz.env import _deal
print(_deal(np.ones(1, np.uint64), 1000), sum(_deal.stats.cache_hits.values()))
"""

    def run(cache):
        return python(code, cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}).split()

    dealt, hits = run(tmp_path / "cache")
    assert (hits, run(tmp_path / "cache")) == ("0", [dealt, "1"])
    assert run(copy / "errors.py" / "unwritable") == [dealt, "0"]
    assert not list(copy.rglob("*.nbi"))
    callee = copy / "compiled" / "randomness.py"
    callee.write_text(callee.read_text("utf-8").replace("* count)", "* 0)"), "utf-8")
    assert run(tmp_path / "cache") == ["0", "0"]
