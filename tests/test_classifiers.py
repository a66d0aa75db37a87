"""Our networks, machines and trees against independent references."""

import numpy as np
import pytest
import torch
from conftest import tones
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import SVC
from torch.nn import functional

from auv_envs.data import remove_at_random
from auv_envs.data.schema import HAIZHE
from classifiers import MCFCNN, RFMICE
from classifiers.baselines.svm import class_scores, export_machine
from classifiers.baselines.trees import export_trees, tree_probabilities


@pytest.fixture(scope="module")
def mc_fcnn():
    return MCFCNN(epochs=5).fit(*tones(steps=196))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_mc_fcnn_equals_separate_branches_as_in_the_paper(mc_fcnn):
    X, _ = tones(steps=196)
    mean, scale = (mc_fcnn.arrays_[name][:, None] for name in ("mean", "scale"))
    scores = torch.tensor((X - mean) / scale)
    network, features = mc_fcnn.network_, []
    for channel in range(3):
        series = scores[:, channel : channel + 1].float()
        for block, (filters, kernel) in zip(
            network[:6:2], [(16, 8), (32, 5), (16, 3)], strict=True
        ):
            own, (_, convolution, norm) = slice(channel * filters, (channel + 1) * filters), block
            weight = convolution.weight[own, :, 0]
            assert weight.shape == (filters, series.shape[1], kernel)
            series = functional.conv1d(series, weight, convolution.bias[own], padding="same")
            statistics = (norm.running_mean, norm.running_var, norm.weight, norm.bias)
            series = functional.batch_norm(series, *(values[own] for values in statistics)).relu()
        features.append(series.mean(dim=2))
    sharpness = mc_fcnn.arrays_["calibration"][0]
    expected = (sharpness * network[-1](torch.cat(features, dim=1))).softmax(dim=1).detach()
    np.testing.assert_allclose(mc_fcnn.predict_proba(X), expected, atol=1e-5)


def test_mc_fcnn_pads_with_the_last_row_and_cuts_at_196(mc_fcnn):
    dive = tones(steps=250)[0][0]
    short, padded = dive[:, :150], np.pad(dive[:, :150], [(0, 0), (0, 46)], "edge")
    a, b, c, d = mc_fcnn.predict_proba([short, padded, dive, dive[:, :196]])
    np.testing.assert_allclose([a, c], [b, d], atol=1e-7)
    assert "first 196 of the 250 rows" in mc_fcnn.diagnose([dive])[0].notes[0]


def test_mc_fcnn_fills_gaps_by_rf_mice(mc_fcnn):
    gappy = remove_at_random(tones(1, steps=196)[0], 0.4)
    filled = RFMICE().fit_transform(gappy)
    np.testing.assert_array_equal(mc_fcnn.predict_proba(gappy), mc_fcnn.predict_proba(filled))


def test_mc_fcnn_takes_the_papers_eight_of_haizhes_channels():
    X = np.random.default_rng(0).normal(size=(4, 11, 196))
    model = MCFCNN(schema=HAIZHE, epochs=1).fit(X, [0, 0, 1, 1])
    without_accelerometer = X.copy()
    without_accelerometer[:, 5:8] = np.nan
    np.testing.assert_array_equal(
        model.predict_proba(without_accelerometer), model.predict_proba(X)
    )
    assert model.network_[-1].in_features == 8 * 16


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_svm_arrays_decide_as_scikit_learn_does(kernel, classes):
    rows, labels = make_classification(300, 6, n_informative=4, n_classes=classes, random_state=0)
    machine = SVC(kernel=kernel, gamma=0.2, coef0=1, break_ties=True).fit(rows[:150], labels[:150])
    scores = class_scores(export_machine(machine), kernel, rows, classes)
    np.testing.assert_array_equal(scores.argmax(axis=1), machine.predict(rows))
    if classes > 2:
        np.testing.assert_allclose(scores, machine.decision_function(rows), atol=1e-8)


def test_tree_arrays_give_scikit_learns_probabilities():
    rows, labels = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
    forest = ExtraTreesClassifier(20, min_samples_leaf=2, random_state=0).fit(
        rows[:150], labels[:150]
    )
    np.testing.assert_allclose(
        tree_probabilities(export_trees(forest), rows), forest.predict_proba(rows), atol=1e-6
    )
