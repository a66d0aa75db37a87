import gymnasium as gym
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from auv_envs import InputError
from auv_envs.data import Dataset, load_dataset
from auv_envs.evaluation import score_agent


def questions(env_id="XRudderQuiz-v0", **options):
    return gym.make(env_id, **options).unwrapped.questions


def test_the_right_answer_earns_one_and_the_time_limit_truncates():
    env, bank = gym.make("XRudderQuiz-v0"), questions()
    observation, _ = env.reset(seed=0)
    for step in range(1, 101):
        answer = bank.answers[np.abs(bank.observations - observation).sum(axis=1).argmin()]
        observation, reward, terminated, truncated, _ = env.step((answer + step % 2) % 9)
        assert (reward, terminated, truncated) == (1 - step % 2, False, step == 100)


def test_the_test_part_is_scaled_by_the_training_part():
    data = load_dataset("xrudder-paper")
    expected = StandardScaler().fit(data.train.X[:, :, 0]).transform(data.test.X[:, :, 0])
    np.testing.assert_allclose(
        questions(split="test").observations, expected.clip(-10, 10), atol=1e-4
    )


def test_the_sea_quiz_deals_windows_of_the_dives_of_its_part():
    bank = questions("XRudderSeaQuiz-v0", split="test", dives=45)
    assert bank.observations.shape == (9 * 118, 130)
    servo = load_dataset("xrudder-sea", dives=45).test.X[:, 10, 20:].ravel()
    assert np.corrcoef(bank.observations.reshape(-1, 13)[:, 9], servo)[0, 1] > 0.9999


def test_it_deals_other_labelled_data(tone_folder):
    rows = questions(data=([[0, 5], [1, 5], [2, 5]], ["b", "a", "b"]))
    assert (rows.classes, rows.answers.tolist()) == (("a", "b"), [1, 0, 1])
    sizes = [len(questions(data=tone_folder, split=split).answers) for split in ("train", "test")]
    assert sizes == [15 * 40, 3 * 40]
    halves = Dataset.from_arrays([[[0.0]], [[2.0]]], ["a", "b"], [[[5.0]]], ["b"])
    assert questions(data=halves, split="test").observations.tolist() == [[4.0]]
    with pytest.raises(InputError, match="no test part"):
        questions(data=(np.eye(2), [0, 1]), split="test")


def test_an_agent_is_asked_each_test_question_once():
    train, test, asked = questions(), questions(split="test"), []
    neighbour = KNeighborsClassifier(1).fit(train.observations, train.answers)
    score_agent(lambda observation: asked.append(observation.tolist()) or 0)
    assert sorted(asked) == sorted(test.observations.tolist())
    scores = score_agent(neighbour.predict, batched=True)
    assert scores.accuracy == pytest.approx(neighbour.score(test.observations, test.answers))


@pytest.mark.parametrize("act", [lambda o: 9, lambda o: (np.array(1), None), lambda o: o])
def test_an_agent_that_gives_no_action_is_told_so(act):
    with pytest.raises(InputError, match="one action"):
        score_agent(act)
