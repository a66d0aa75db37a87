"""Diagnosers and imputers keep scikit-learn's contract."""

import numpy as np
import pandas as pd
import pytest
from conftest import tones
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from auv_envs import InputError
from auv_envs.data.schema import HAIZHE
from classifiers import Auto, AutoregressiveImputer, FirstRow, LinearImputer, SklearnRows


def haizhe_frames():
    """Logs with Haizhe's header, in which `pwm1` and `voltage` give the label away."""
    X, y = tones(4)
    X = np.tile(X, (1, 4, 1))[:, :11] + np.random.default_rng(0).normal(0, 0.1, (12, 11, 40))
    frames = [
        pd.DataFrame(dive.T, columns=HAIZHE.channels).assign(
            time=np.arange(40) / 20, pwm1=1100 + 100 * (index // 4), voltage=12 - index // 4
        )
        for index, dive in enumerate(X)
    ]
    return frames, y


@pytest.mark.parametrize("imputer", [LinearImputer, AutoregressiveImputer])
def test_a_pipeline_reads_dataframes_as_its_diagnoser_would_alone(imputer):
    frames, y = haizhe_frames()
    pipeline, alone = make_pipeline(imputer(), Auto()).fit(frames, y), Auto().fit(frames, y)
    reordered = [frame.iloc[:, ::-1] for frame in frames]
    np.testing.assert_allclose(pipeline.predict_proba(reordered), alone.predict_proba(frames))


def test_fitting_on_dataframes_changes_no_parameter():
    frames, y = haizhe_frames()
    model = FirstRow(n_estimators=5).fit(frames, y)
    assert model.get_params()["schema"] is None
    assert model.schema_.channels == HAIZHE.channels
    others = [frame[["time", "depth", "press"]] for frame in frames]
    assert model.fit(others, y).schema_.channels == ("depth", "press")


def test_score_takes_a_column_of_labels_and_weights():
    X, y = tones()
    model = FirstRow(n_estimators=5).fit(X, y)
    assert model.score(X, y[:, None]) == 1
    wrong, weights = np.roll(y, 3), np.arange(len(y))
    expected = accuracy_score(wrong, y, sample_weight=weights)
    assert model.score(X, wrong, sample_weight=weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b", np.nan], "case 2 has no label"),
        ([0, None, 1], "case 1 has no label"),
        ([np.nan, 0.0, 1.0], "case 0 has no label"),
        ([0.5, 0.25, 1.0], "continuous"),
    ],
)
def test_what_is_no_class_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        FirstRow().fit(tones(1)[0], labels)


def test_a_nested_estimators_parameters_can_be_searched():
    model = SklearnRows(estimator=LogisticRegression())
    search = GridSearchCV(model, {"estimator__C": [1e-9, 0.5]}, cv=2, scoring="neg_log_loss")
    assert search.fit(*tones()).best_estimator_.estimator_.C == 0.5
    assert clone(model).get_params()["estimator__C"] == 1
