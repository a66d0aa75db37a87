import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from auv_envs.data import Dataset
from auv_envs.evaluation import Run, Scores, compare
from auv_envs.evaluation.statistics import (
    calibration_error,
    mean_interval,
    paired_p_values,
    wilson_interval,
)

labels = st.sampled_from(["Normal", "bent", "lost", "stuck"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(labels, labels), min_size=1, max_size=40))
def test_scores_match_scikit_learn(pairs):
    truth, predicted = np.array(pairs).T
    scores = Scores.of(truth, predicted)
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(truth, predicted))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert scores.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )

    def reference(truth, predicted, average, labels=None):
        return metrics.precision_recall_fscore_support(
            truth, predicted, average=average, labels=labels, zero_division=0
        )[:3]

    np.testing.assert_allclose(
        [scores.precision, scores.recall, scores.f1], reference(truth, predicted, None)
    )
    padded = Scores.of(truth, predicted, ["unused", "Normal"])
    assert list(padded.macro.values()) == pytest.approx(
        reference(truth, predicted, "macro", np.unique(truth))
    )
    binary = reference(truth != "Normal", predicted != "Normal", "binary")
    assert list(padded.detection.values())[1:] == pytest.approx(binary)


def test_there_is_no_fault_score_without_a_normal_class():
    assert Scores.of(["a", "b"], ["a", "a"]).detection is None


@pytest.mark.parametrize(("right", "count"), [(0, 9), (9, 9), (82, 100), (890, 900)])
def test_the_accuracy_interval_is_wilsons(right, count):
    expected = stats.binomtest(right, count).proportion_ci(method="wilson")
    assert wilson_interval(right / count, count) == pytest.approx(tuple(expected), abs=1e-6)


def test_the_seed_interval_is_students():
    values = np.array([1.0, 4, 2, 8])
    assert mean_interval(values)[1:] == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (7, 3), (9, 1), (30, 15)])
def test_the_paired_test_is_mcnemars_for_single_answers(wins, losses):
    scores = np.array(
        [[1] * wins + [0] * losses + [1] * 20, [0] * wins + [1] * losses + [1] * 20], float
    )
    exact = stats.binomtest(wins, wins + losses).pvalue if wins else 1
    assert paired_p_values(scores)[0, 1] == pytest.approx(exact, abs=0.01)


def test_the_calibration_error_weighs_the_bins_of_scikit_learns_curve():
    generator = np.random.default_rng(0)
    confidence = generator.uniform(0.2, 1, 500)
    right = generator.random(500) < confidence**2
    accuracy, mean_confidence = calibration_curve(right, confidence, n_bins=10)
    counts = np.histogram(confidence, np.linspace(0.2, 1, 9))[0]
    expected = np.average(np.abs(accuracy - mean_confidence), weights=counts)
    assert calibration_error(confidence, right) == pytest.approx(expected)
    assert expected > 0.1


def test_a_comparison_reports_the_calibration_error_of_its_test_cases(tmp_path):
    X = np.random.default_rng(0).normal(size=(48, 1, 8))
    data = Dataset.from_arrays(X[:40], ["a"] * 30 + ["b"] * 10, X[40:], ["a"] * 2 + ["b"] * 6)
    result = compare(["majority"], data, tmp_path, repeats=1, baselines=False)
    confidence = Run.load(result.fits["majority"][0].folder).model.predict_proba(X[40:])[0, 0]
    assert confidence > 0.6
    assert result.rows[0]["calibration_error"] == pytest.approx(confidence - 2 / 8)
