import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.base import clone

from auv_envs.data.schema import Schema
from classifiers import RelationDetector

RATE, ROWS, ONSET, PAIRS = 5.0, 1500, 750, 12
COMMANDS = tuple(f"setting{pair}" for pair in range(PAIRS))
ANSWERS = tuple(f"answer{pair}" for pair in range(PAIRS))
SCHEMA = Schema(COMMANDS + ANSWERS, RATE)
NOISE = 0.2
SHIFT = 0.25
STRAY_ROWS = 100


def log(seed, shifted=0):
    """Channels that follow a command each, and stray from it by `SHIFT` one at a time.

    The first `shifted` of them also stray together, at `ONSET`.
    """
    rng = np.random.default_rng(seed)
    commands = np.repeat(rng.uniform(-1, 1, (PAIRS, ROWS // 50)), 50, axis=1)
    answers = lfilter([0.3], [1, -0.7], commands) + rng.normal(0, NOISE, commands.shape)
    for turn, pair in enumerate(rng.permutation(PAIRS)):
        answers[pair, turn * STRAY_ROWS : (turn + 1) * STRAY_ROWS] += rng.choice([-SHIFT, SHIFT])
    answers[:shifted, ONSET : ONSET + STRAY_ROWS] += SHIFT
    return np.vstack([commands, answers])


@pytest.fixture(scope="module")
def model():
    return RelationDetector(schema=SCHEMA, check_sensors=False).fit([log(s) for s in range(8)])


@pytest.mark.parametrize("seed", range(20, 23))
def test_a_shift_that_is_ordinary_in_one_channel_is_found_when_many_share_it(model, seed):
    sound, one, many = model.diagnose([log(seed), log(seed, 1), log(seed, PAIRS)])
    assert (sound.label, one.label, many.label) == ("normal", "normal", "abnormal")
    assert 0 < many.alarms[0].time - ONSET / RATE < 20
    assert many.evidence[0].channel in ANSWERS
    assert many.evidence[0].deviation > 0


def test_a_stored_model_still_pools_its_relations(model):
    restored = clone(model).restore(model.classes_, model.arrays_)
    assert restored.predict([log(20, PAIRS)]).tolist() == ["abnormal"]
