import numpy as np
import pytest

from auv_envs.diagnosis.alarms import AlarmLimit, AlarmState, Episode
from auv_envs.errors import InputError

HOUR = 3600  # steps at 1 Hz
# Each draws independent scores, and gives the exact chance that one exceeds a level.
TAILS = {
    "exponential": (lambda rng, n: rng.exponential(size=n), lambda x: np.exp(-x)),
    "rayleigh": (lambda rng, n: rng.rayleigh(size=n), lambda x: np.exp(-(x**2) / 2)),
    "pareto": (lambda rng, n: rng.pareto(10, size=n), lambda x: (1 + x) ** -10.0),
}


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("budget", [0.1, 3])
def test_an_hour_keeps_the_budget_on_average(tail, budget):
    draw, chance = TAILS[tail]
    rng = np.random.default_rng(0)
    limits = [AlarmLimit.fit([draw(rng, HOUR)], 1, budget).limit for _ in range(15)]
    assert np.mean(chance(np.array(limits))) * HOUR < 1.5 * budget
    assert chance(np.median(limits) / 1.5) * HOUR > budget  # and is not needlessly high


def test_bad_stretches_in_training_barely_move_the_limit():
    scores = np.random.default_rng(0).rayleigh(size=HOUR)
    clean = AlarmLimit.fit([scores], 1, 0.1)
    for start in (300, 1500, 2900):
        scores[start : start + 60] += 30
    spoiled = AlarmLimit.fit([scores], 1, 0.1)
    assert spoiled.limit < 1.25 * clean.limit
    assert spoiled.backing().endswith("would raise an alarm: 3")


def test_the_backing_says_when_the_budget_is_extrapolated():
    scores = np.random.default_rng(0).rayleigh(size=2 * HOUR)
    assert "extrapolated, and 30 h would back it" in AlarmLimit.fit([scores], 1, 0.1).backing()
    assert "extrapolated" not in AlarmLimit.fit([scores], 1, 3).backing()


def test_scores_that_never_stir_give_the_least_limit_and_none_are_refused():
    limit = AlarmLimit.fit([np.zeros(100)], 1, 0.1, least=5)
    assert limit.limit == 5
    assert AlarmLimit.from_array(limit.to_array()) == limit
    with pytest.raises(InputError, match="no healthy rows"):
        AlarmLimit.fit([np.full(9, np.nan)], 1, 0.1)
    with pytest.raises(InputError, match="above 0"):
        AlarmLimit.fit([np.zeros(100)], 1, 0)


def test_an_episode_raises_one_alarm_and_a_gap_does_not_end_it():
    scores = np.zeros(400)
    scores[10:20] = np.arange(2, 12)
    scores[20:120] = np.nan
    scores[130] = scores[300] = 20
    state = AlarmState(AlarmLimit(9.5, 1, 1, 0.1, 1, 0))
    assert state.take(scores) == [Episode(10, 18, 131), Episode(300, 300, 301)]


@pytest.mark.parametrize("seed", range(5))
def test_chunks_do_not_change_the_episodes(seed):
    rng = np.random.default_rng(seed)
    scores = np.convolve(rng.exponential(size=3000) ** 2, np.ones(5) / 5)
    scores[rng.random(len(scores)) < 0.2] = np.nan
    limit = AlarmLimit(11, 2, 0.5, 0.1, 1, 0)
    state = AlarmState(limit)
    chunks = np.split(scores, np.sort(rng.integers(0, 3000, 900)))
    episodes = [episode for chunk in chunks for episode in state.take(chunk)]
    assert len(episodes) > 2
    assert episodes == AlarmState(limit).take(scores)
