import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.linalg import solve_discrete_lyapunov
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from auv_envs.data import load_dataset, remove_at_random
from classifiers import RFMICE, AutoregressiveImputer, KNNImputer, LinearImputer, MeanImputer
from classifiers.imputation.forest import forest_predict

IMPUTERS = [
    RFMICE(n_estimators=3),
    MeanImputer(),
    KNNImputer(),
    LinearImputer(),
    AutoregressiveImputer(),
]


def related_channels(seed):
    generator = np.random.default_rng(seed)
    a, b = generator.normal(size=(2, 196))
    return np.stack([a, b, a + b, np.abs(a), np.tanh(2 * b)]) + generator.normal(0, 0.1, (5, 196))


def r2_on_gaps(true, gappy, filled):
    return r2_score(true[np.isnan(gappy)], filled[np.isnan(gappy)])


@pytest.mark.parametrize("decimals", [0, 1, 8])  # few decimals make tied values
def test_the_forest_predicts_as_scikit_learns_does(decimals):
    rows, target = make_friedman1(400, 6, noise=1, random_state=0)
    rows = (3 * rows).round(decimals)
    reference = (
        RandomForestRegressor(300, random_state=0).fit(rows[:150], target[:150]).predict(rows[150:])
    )
    ours = forest_predict(rows[:150].T, target[:150], rows[150:].T, 300, np.uint64(0))
    assert r2_score(reference, ours) > 0.99
    assert r2_score(target[150:], ours) == pytest.approx(
        r2_score(target[150:], reference), abs=0.015
    )


def test_rf_mice_fills_as_well_as_the_iterative_imputer():
    ours, theirs = [], []
    for seed in range(4):
        true = related_channels(seed)
        (gappy,) = remove_at_random([true], 0.4, [2, 3, 4], seed)
        reference = IterativeImputer(RandomForestRegressor(20, random_state=0), max_iter=3, tol=1e9)
        theirs.append(r2_on_gaps(true, gappy, reference.fit_transform(gappy.T).T))
        ours.append(r2_on_gaps(true, gappy, RFMICE().fit_transform([gappy])[0]))
    assert np.mean(ours) > max(0.85, np.mean(theirs) - 0.02)


@pytest.mark.parametrize("imputer", IMPUTERS, ids=lambda imputer: type(imputer).__name__)
@given(
    arrays(
        st.sampled_from([np.float32, np.float64]),
        array_shapes(min_dims=3, max_dims=3, max_side=6),
        elements=st.sampled_from([np.nan, np.nan, 0.0, 1.0, -2.5, 2.0**20]),
    )
)
def test_any_gaps_are_filled_and_observed_cells_stay(imputer, X):
    before, filled = X.copy(), imputer.fit_transform(X)
    assert (filled.shape, filled.dtype) == (X.shape, X.dtype)
    assert np.isfinite(filled).all()
    np.testing.assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    np.testing.assert_array_equal(X, before)


def test_the_result_is_the_mean_of_different_chains_and_nothing_is_kept():
    gappy, imputer = (
        remove_at_random([related_channels(0), related_channels(1)[:, :90]], 0.3),
        RFMICE(),
    )
    chains, filled = imputer.chains(gappy), imputer.fit_transform(gappy)
    assert len({chain[1].tobytes() for chain in chains}) == 4
    np.testing.assert_allclose(np.mean([chain[1] for chain in chains], axis=0), filled[1])
    np.testing.assert_array_equal(imputer.transform(gappy[1:])[0], filled[1])
    assert vars(imputer) == RFMICE().get_params() | {"schema_": None}


def test_any_regressor_can_replace_the_forest():
    a, b = related_channels(0)[:2]
    true = np.stack([a, b, 2 * a - b])
    filled = RFMICE(estimator=LinearRegression()).fit_transform(remove_at_random([true], 0.5, [2]))
    np.testing.assert_allclose(filled[0], true, atol=1e-9)


def test_gaps_are_made_at_the_stated_rate_in_the_stated_channels():
    gaps = np.isnan(remove_at_random(np.zeros((20, 8, 196)), 0.4, [5, 6, 7]))
    assert not gaps[:, :5].any()
    assert set(gaps.sum(axis=(1, 2))) <= {235, 236}


def test_rf_mice_recovers_the_yaw_rate_of_real_dives(haizhe):
    true = [dive[[0, 1, 2, 3, 4, 8, 9, 10], :196] for dive in load_dataset(haizhe).train.X[::7]]
    gappy = remove_at_random(true, 0.4, [5, 6, 7])
    dives = zip(true, gappy, RFMICE().fit_transform(gappy), strict=True)
    assert np.median([r2_on_gaps(*(dive[7] for dive in versions)) for versions in dives]) > 0.85


def test_the_autoregression_gives_the_gaussians_conditional_mean():
    generator, transition = np.random.default_rng(0), np.array([[0.8, 0.3], [-0.2, 0.7]])
    series = generator.normal(size=(20_000, 2))
    for step in range(1, len(series)):
        series[step] += transition @ series[step - 1]
    stationary = solve_discrete_lyapunov(transition, np.eye(2))
    lagged = [np.linalg.matrix_power(transition, lag) @ stationary for lag in range(30)]
    covariance = np.block(
        [[lagged[i - j] if i >= j else lagged[j - i].T for j in range(30)] for i in range(30)]
    )
    (gappy,) = remove_at_random([series[100:130].T], 0.5)
    cells = gappy.T.ravel()
    gaps = np.isnan(cells)
    weights = np.linalg.solve(covariance[np.ix_(~gaps, ~gaps)], cells[~gaps])
    (filled,) = AutoregressiveImputer().fit([series.T]).transform([gappy])
    expected = covariance[np.ix_(gaps, ~gaps)] @ weights
    np.testing.assert_allclose(filled.T.ravel()[gaps], expected, atol=0.15)


@pytest.mark.parametrize("pattern", ["cells", "bursts", "rows"])
def test_the_autoregression_beats_both_rivals_on_real_dives(haizhe, pattern):
    cases = load_dataset(haizhe).train
    true = [dive[:, :190] for dive in cases.X[::8]]
    gappy = remove_at_random(true, 0.4, pattern=pattern)

    def score(imputer):
        filled = imputer.set_params(schema=cases.schema).fit_transform(gappy)
        trios = list(zip(true, gappy, filled, strict=True))
        r2 = [[r2_on_gaps(*(dive[rate] for dive in trio)) for trio in trios] for rate in (8, 9, 10)]
        return np.median(r2, axis=1).mean()

    rivals = RFMICE(n_estimators=20), LinearImputer()
    assert score(AutoregressiveImputer()) > max(map(score, rivals))
