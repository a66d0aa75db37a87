"""`SB3VecEnv` beside `DummyVecEnv`: options, attributes and wrappers."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward
from stable_baselines3.common.vec_env import DummyVecEnv

from agents import SB3VecEnv
from auv_envs import Fault, InputError

ID = "XRudder-v0"


@pytest.fixture(params=["vector_entry_point", "sync"])
def pair(request):
    ours = SB3VecEnv(gym.make_vec(ID, 2, vectorization_mode=request.param))
    return ours, DummyVecEnv([lambda: gym.make(ID)] * 2)


def test_each_environment_gets_its_own_options(pair):
    results = []
    for env in pair:
        env.seed(1)
        env.set_options([{"faults": []}, {"faults": [Fault("detachment", 3)]}])
        results.append((env.reset(), env.reset_infos))
    np.testing.assert_equal(*results)
    assert [info["fault"].tolist() for info in results[0][1]] == [[0, 0, 0, 0], [0, 0, 4, 0]]


def test_an_attribute_is_set_on_the_chosen_environments_alone(pair):
    for env in pair:
        env.set_attr("level", 0)
        env.set_attr("level", 7, indices=[1])
        assert env.get_attr("level") == [0, 7]


def test_what_native_environments_share_cannot_be_set_on_some():
    env = SB3VecEnv(gym.make_vec(ID, 2))
    with pytest.raises(InputError, match="share one max_episode_steps"):
        env.set_attr("max_episode_steps", 1, indices=[0])
    env.set_attr("max_episode_steps", 1)
    env.reset()
    assert env.step(np.zeros((2, 4)))[2].all()


@pytest.mark.parametrize("outer", [lambda env: env, NormalizeReward])
def test_normalised_observations_stay_normalised_across_episode_ends(outer):
    normalised = NormalizeObservation(gym.make_vec("XRudderProbe-v0", 4))
    ours, plain = SB3VecEnv(outer(normalised)), SB3VecEnv(gym.make_vec("XRudderProbe-v0", 4))
    for env in (ours, plain):
        env.seed(0)
        env.reset()
        env.step(np.full(4, 10))
    normalised.update_running_mean = False
    answers_once = np.array([0, 10, 10, 10])
    (observations, _, done, infos), (raw, _, _, raw_infos) = (
        env.step(answers_once) for env in (ours, plain)
    )
    assert done.tolist() == [True, False, False, False]
    np.testing.assert_array_equal(observations, normalised.observations(raw))
    np.testing.assert_array_equal(
        infos[0]["terminal_observation"],
        normalised.observations(raw_infos[0]["terminal_observation"]),
    )
