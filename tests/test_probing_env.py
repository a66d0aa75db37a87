"""The rules of XRudderProbe-v0, and its scripts."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from auv_envs import Fault, InputError, Listening, Schedule
from auv_envs.envs.probing.kernels import ACTIONS, OBSERVATIONS
from auv_envs.evaluation import score_policy
from auv_envs.vehicle.faults import CLASSES
from auv_envs.vehicle.sea import CALM

ID = "XRudderProbe-v0"
WAIT, PATTERN, ONE_BLADE = map(ACTIONS.index, ("wait", "pattern+", "blade-1+"))


def played(actions, faults=(), **options):
    env = gym.make(ID, faults=list(faults), **options)
    env.reset(seed=1)
    return [env.step(action) for action in actions]


@pytest.mark.parametrize("mounting", [[45, 135, 225, 315], [0, 90, 180, 270]])
def test_the_pattern_steers_no_healthy_vehicle_and_one_blade_does(remus, mounting):
    options = {"sea": CALM, "vehicle": remus.replace(mounting_deg=mounting)}
    wait, pattern, single = (
        played([action] * 6, **options)[-1][4]["state"][3:6]
        for action in (WAIT, PATTERN, ONE_BLADE)
    )
    assert np.abs(pattern - wait).max() < 0.03 * np.abs(single - wait).max()


def test_a_probe_shows_a_loss_that_listening_does_not():
    loss, answer = [Fault("loss", 3, alpha=0.5)], CLASSES.index("loss-3")
    listened, probed = (played([action] * 4, loss)[-1][0] for action in (WAIT, PATTERN))
    assert listened[answer] < 0.7
    assert probed[answer] > 0.95
    assert probed[:9].sum() == pytest.approx(1)


def test_the_costs_are_the_documented_ones():
    for action, effort in ((WAIT, 0), (ONE_BLADE, 1.25), (PATTERN, 5)):
        _, reward, terminated, _, info = played([action] * 3)[-1]
        track = 0.01 * np.degrees(abs(info["heading_error"])) + 0.1 * abs(info["depth_error"])
        assert (info["effort"], terminated) == (pytest.approx(effort), False)
        assert reward == pytest.approx(-(0.05 + track) / 4 - 0.01 * effort)
    assert [played([answer])[0][1:3] for answer in (0, 5)] == [(0, True), (-20, True)]


def test_never_answering_costs_more_than_a_wrong_answer_and_the_transit_stays_straight():
    steps = played([WAIT] * 241)
    assert [step[2] for step in steps] == [False] * 240 + [True]
    assert steps[-1][1] == -20
    assert max(abs(step[4]["state"][2] - 10) for step in steps) < 0.1
    assert played([WAIT] * 240 + [0])[-1][1] == 0


def test_classes_are_even_and_the_first_observation_does_not_tell_them():
    observations, info = gym.make_vec(ID, 900).reset(seed=0)
    assert stats.chisquare(np.bincount(info["answer"].astype(int))).pvalue > 0.01
    healthy, _ = gym.make_vec(ID, 900, faults=[]).reset(seed=0)
    np.testing.assert_array_equal(observations, healthy)
    assert observations.shape[1] == len(OBSERVATIONS)


@pytest.mark.parametrize(
    "faults",
    [
        [Fault("jam", 1, beta=0.1)],
        [Fault("loss", 1, alpha=0.1, onset=3)],
        [Fault("loss", 1, alpha=0.1), Fault("loss", 2, alpha=0.1)],
    ],
)
def test_a_fault_outside_the_nine_classes_is_refused(faults):
    with pytest.raises(InputError, match="one loss or offset"):
        gym.make(ID).reset(options={"faults": faults})


def test_neither_script_dominates():
    listening, schedule = (
        score_policy(script, ID, batched=True, episode_set=1).means()
        for script in (Listening(), Schedule())
    )
    assert min(listening["accuracy"], schedule["accuracy"]) > 0.96
    assert listening["time (s)"] > 4 * schedule["time (s)"]
    assert listening["probing (°·s)"] == 0 < schedule["probing (°·s)"]
    assert listening["return"] == pytest.approx(schedule["return"], abs=0.3)


def test_an_agent_learns_it_through_the_command(cli, monkeypatch):
    monkeypatch.setattr("agents.progress.CHECKPOINTS", 1)
    small = "--steps 60000 --set n_envs=64 --set batch_size=256 --set epsilon_decay=0.9999"
    (row,) = cli(*f"policy train dqn-d --env {ID} {small} --out run --json".split())
    assert row["accuracy"] > 0.4


def test_frames_follow_the_episode():
    env = gym.make(ID, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    env.step(PATTERN)
    assert not np.array_equal(env.render(), first)
    env.reset(seed=0)
    np.testing.assert_array_equal(env.render(), first)
