"""One set of checks, run on every registered model."""

import functools
import pickle
import random

import numpy as np
import pytest
import torch
from conftest import TONE_SCHEMA, tones
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from auv_envs import InputError
from auv_envs.data import remove_at_random
from auv_envs.diagnosis.verdict_rules import is_weak
from auv_envs.evaluation import Run, make_model, model_names
from classifiers import RFMICE

SMALL = {"steps": 4000, "n_envs": 16, "batch_size": 32, "updates": 100, "epochs": 30, "length": 40}
X, y = tones()
X_new, y_new = tones(seed=1)
pytestmark = pytest.mark.parametrize("name", model_names())


def small(name, **parameters):
    model = make_model(name, schema=TONE_SCHEMA)
    return model.set_params(
        **{k: v for k, v in SMALL.items() if k in model.get_params()} | parameters
    )


@functools.cache
def fitted(name):
    return small(name).fit(X, y)


def test_it_learns_and_gives_probabilities(name):
    model = fitted(name)
    probabilities = model.predict_proba(X_new)
    assert model.classes_.tolist() == sorted(set(y))
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_array_equal(
        model.predict(X_new), model.classes_[probabilities.argmax(axis=1)]
    )
    assert model.score(X_new, y_new) >= (1 / 3 if name == "majority" else 0.85)
    for verdict, best in zip(model.diagnose(X_new), model.predict(X_new), strict=True):
        assert verdict.label == ("unknown" if is_weak(verdict.probabilities) else best)


def test_a_clone_repeats_the_fit_and_disturbs_nothing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twin, given = clone(fitted(name)), X.copy()
    assert is_classifier(twin)
    with pytest.raises(NotFittedError):
        twin.predict(X)

    def generators():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()

    before = generators()
    np.testing.assert_array_equal(
        twin.fit(given, y).predict_proba(X_new), fitted(name).predict_proba(X_new)
    )
    assert generators() == before
    np.testing.assert_array_equal(given, X)
    assert not list(tmp_path.iterdir())


def test_a_verdict_does_not_depend_on_the_other_cases(name):
    gappy = remove_at_random(X_new[::5], 0.2)
    alone = [fitted(name).predict_proba([dive])[0] for dive in gappy]
    np.testing.assert_allclose(alone, fitted(name).predict_proba(gappy), atol=1e-5)


def test_unequal_lengths_gaps_and_whole_number_labels(name):
    ragged = [dive[:, : 25 + index] for index, dive in enumerate(remove_at_random(X, 0.2)[::2])]
    ragged[0][1] = np.nan
    labels = 10 * np.unique(y[::2], return_inverse=True)[1]
    model = small(name).fit(ragged, labels)
    assert np.isfinite(model.predict_proba(ragged)).all()
    assert set(model.predict(ragged)) <= {0, 10, 20}


def test_it_survives_saving_and_pickling(name, tmp_path):
    Run(name, fitted(name)).save(tmp_path)
    for copy in (Run.load(tmp_path).model, pickle.loads(pickle.dumps(fitted(name)))):
        assert copy.get_params() == fitted(name).get_params()
        assert copy.diagnose(X_new) == fitted(name).diagnose(X_new)


def test_an_empty_or_tiny_log_is_unknown(name):
    empty, tiny = fitted(name).diagnose([np.full((3, 40), np.nan), X[0][:, :2]])
    assert (empty.label, tiny.label) == ("unknown", "unknown")
    assert "no values" in empty.reason
    assert "only 2 rows" in tiny.reason


def test_bad_input_is_named(name):
    for bad, message in ((X[:, :2], "2 channels"), (X[0], "pass .dive."), (X * np.inf, "infinity")):
        with pytest.raises(InputError, match=message):
            fitted(name).predict(bad)
    with pytest.raises(InputError, match="two classes"):
        small(name).fit(X[:6], y[:6])


def test_it_works_in_scikit_learns_tools(name):
    pipeline = make_pipeline(RFMICE(n_estimators=3), small(name))
    scores = cross_val_score(pipeline, remove_at_random(X, 0.1), y, cv=2, error_score="raise")
    assert scores.mean() >= (1 / 3 if name == "majority" else 0.6)
