"""The filters and the Bayes factors, against plain, dense NumPy versions of their equations."""

import numpy as np
import pytest
from conftest import flown
from scipy import stats

from auv_envs import Fault
from auv_envs.data.schema import xrudder_schema
from auv_envs.estimation import bayes_factors, signature_filter
from auv_envs.estimation.balance_model import FAULTS, make_model
from auv_envs.estimation.linearisation import Linearisation
from auv_envs.estimation.log_physics import LogPhysics
from auv_envs.estimation.noise_model import decays, fit_noise, whitened, whitening_gains
from auv_envs.estimation.parameters import INDEX, PARAMETERS, vector_of
from auv_envs.estimation.stretch_regression import Prior, StretchRegression
from auv_envs.vehicle.faults import LOSS, OFFSET
from auv_envs.vehicle.sea import CALM
from classifiers.model_based.part_model import contents_of

SECONDS = 0.25
LOST = Fault("loss", 2, alpha=0.4)


def logged_rows(log):
    return np.column_stack([log.T.astype(float), np.full(log.shape[1], np.nan)])


def dense_information(signatures, nuisance, covariance, y):
    """[G, y]ᵀ (covariance + H Hᵀ)⁻¹ [G, y]."""
    both = np.column_stack([signatures, y])
    return both.T @ np.linalg.solve(covariance + nuisance @ nuisance.T, both)


def dense_noise(noise, variance_scale, activity, seconds):
    """The covariance of one balance's noise, written out from its definition."""
    edge, white, fast, slow, active = noise
    blocks = len(activity)
    differences = (np.eye(blocks, blocks + 1, 1) - np.eye(blocks, blocks + 1)) / seconds
    covariance = edge * differences @ differences.T + np.diag(white / seconds * variance_scale)
    lags = np.subtract.outer(np.arange(blocks), np.arange(blocks))
    for decay, steady in zip(decays(seconds)[1:], (fast, slow), strict=True):
        drives = (steady + active * activity) * np.r_[1, np.full(blocks - 1, 1 - decay**2)]
        response = np.tril(decay ** np.abs(lags))
        covariance += response @ np.diag(drives) @ response.T
    return covariance


def test_the_kalman_filter_reaches_the_dense_information(remus):
    model = make_model(remus)
    state = signature_filter.blank_filter(model)
    prior = np.sqrt(state.covariance.diagonal())
    onsets = np.zeros(1, signature_filter.ONSET).view(np.recarray)
    axes = range(signature_filter.FILTERED_AXES)
    rows, variances = [], []
    for step, row in enumerate(flown(remus, [LOST], seconds=4)[0].T.astype(float)):
        changes = state.changes.copy()  # the noise that the filter assumes for the next block
        if signature_filter.take_row(state, onsets, model, row, step / 20):
            rows += [np.r_[state.regressors[axis], state.balances[axis]] for axis in axes]
            near, far = changes
            variances += list(state.variance_scale * np.maximum(far, 3 * far - 2 * near))

    rows = np.array(rows)
    nuisance = rows[:, FAULTS:-1] * prior
    expected = dense_information(rows[:, :FAULTS], nuisance, np.diag(variances), rows[:, -1])
    np.testing.assert_allclose(onsets[0].information, expected, rtol=1e-6, atol=1e-6)


@pytest.fixture(scope="module")
def regression():
    """Signatures and balances with unit noise, and their information."""
    generator = np.random.default_rng(0)
    signatures = generator.normal(size=(30, FAULTS)) * np.resize([2, 12, 2], FAULTS)
    y = 0.5 * signatures[:, 3] + 0.05 * signatures[:, 7] + generator.normal(size=30)
    both = np.column_stack([signatures, y])
    return signatures, y, both.T @ both


def dense_bayes_factor(signatures, y, components):
    """The density of y under those components of the prior, over its density without a fault."""
    mean, covariance, weight = np.zeros(len(y)), np.eye(len(y)), 1.0
    for i in components:
        own = signatures[:, 3 * bayes_factors.BLADE[i] :][:, :3]
        mean += own @ bayes_factors.MEAN[i]
        covariance += np.outer(own @ bayes_factors.DIRECTION[i], own @ bayes_factors.DIRECTION[i])
        weight *= bayes_factors.WEIGHT[i]
    healthy = stats.norm.logpdf(y).sum()
    return np.log(weight) + stats.multivariate_normal.logpdf(y, mean, covariance) - healthy


def test_bayes_factors_of_single_faults_and_pairs_are_gaussian_densities(regression):
    signatures, y, information = regression
    members = [[i] for i in range(bayes_factors.COMPONENTS)] + bayes_factors.PAIRS.tolist()
    found = np.zeros(len(members))
    bayes_factors.weigh_all(information, found, np.zeros((len(members), 2)))
    for index in range(0, len(members), 13):
        assert found[index] == pytest.approx(dense_bayes_factor(signatures, y, members[index]))


@pytest.mark.parametrize(("blade", "kind"), [(1, LOSS), (2, OFFSET)])
def test_the_usual_sizes_of_a_fault_add_up(regression, blade, kind):
    signatures, y, information = regression
    is_own = (blade == bayes_factors.BLADE) & (kind == bayes_factors.KIND)
    is_usual = bayes_factors.WEIGHT[is_own].min() < bayes_factors.WEIGHT
    each = [dense_bayes_factor(signatures, y, [i]) for i in np.flatnonzero(is_own & is_usual)]
    found = bayes_factors.weigh_simple(information, blade, kind)
    assert found == pytest.approx(np.logaddexp.reduce(each))


def test_whitening_inverts_the_noise_covariance_across_gaps():
    generator = np.random.default_rng(1)
    noise = np.array([[0.02, 0.3, 0.5, 0.8, 40.0]])
    scale, activity = generator.uniform(1, 3, (25, 1)), generator.uniform(0, 0.05, 25)
    covariance = dense_noise(noise[0], scale[:, 0], activity, SECONDS)
    scale[[0, 7, 8, 24]] = np.nan
    kept = ~np.isnan(scale[:, 0])
    columns = generator.normal(size=(25, 1, 4))
    white = whitened(columns, *whitening_gains(noise, scale, activity, SECONDS), SECONDS)[:, 0]
    expected = columns[kept, 0].T @ np.linalg.solve(covariance[kept][:, kept], columns[kept, 0])
    np.testing.assert_allclose(white.T @ white, expected, rtol=1e-8)


def test_the_fitted_noise_whitens_what_it_was_fitted_to():
    generator = np.random.default_rng(2)
    noise = np.array([[0.05, 0.2, 0.3, 0.5, 0.0]])
    activity = np.full(400, 0.01)
    factor = np.linalg.cholesky(dense_noise(noise[0], np.ones(400), activity, SECONDS))
    logs = factor @ generator.normal(size=(400, 20))
    joined = np.vstack([logs, np.full(20, np.nan)]).T.reshape(-1, 1)
    fitted = fit_noise(joined, np.full(len(joined), 0.01), SECONDS, np.ones((1, 5)))
    gains = whitening_gains(fitted, np.ones((400, 1)), activity, SECONDS)
    white = whitened(logs[:, None], *gains, SECONDS)[:, 0]
    assert white.var() == pytest.approx(1, abs=0.1)
    assert white.reshape(20, 20, 20).sum(axis=1).var() == pytest.approx(20, rel=0.25)


def test_a_stretch_has_the_dense_information_at_every_onset(remus):
    physics = LogPhysics(remus, contents_of(xrudder_schema(remus)), is_flow_measured=True)
    rows = logged_rows(flown(remus, [LOST], seconds=6)[0])
    nothing = np.zeros(PARAMETERS)
    linear = Linearisation(physics, rows, 1, nothing, nothing, 0)
    spread, noise = physics.default_spreads(), physics.default_noise()
    fit = StretchRegression(linear, Prior(nothing, spread, spread, noise), linear.variance_scale)

    blocks, balances = linear.balances.shape
    covariance = np.zeros((blocks, balances, blocks, balances))
    for axis in range(balances):
        scale = np.nan_to_num(linear.variance_scale[:, axis])
        covariance[:, axis, :, axis] = dense_noise(noise[axis], scale, linear.activity, SECONDS)
    used = fit.is_used.ravel()
    covariance = covariance.reshape(len(used), -1)[used][:, used]
    columns = linear.columns.reshape(len(used), -1)[used]
    indices = np.array([INDEX[name] for name in ("blade 2 loss", "Xprop", "depth drift")])
    scores, informations = fit.scan(indices)
    for onset in (0, 5, blocks - 2):
        is_after = np.repeat(np.arange(blocks) >= onset, balances)[used]
        signatures = columns[:, indices] * is_after[:, None]
        y = linear.balances.ravel()[used]
        expected = dense_information(signatures, columns * spread, covariance, y)
        found = fit.information(onset, indices)[np.ix_(np.r_[indices, -1], np.r_[indices, -1])]
        np.testing.assert_allclose(found[:-1], expected[:-1], rtol=1e-5, atol=1e-5)
        np.testing.assert_allclose(scores[onset], expected[:-1, -1], rtol=1e-5)
        np.testing.assert_allclose(informations[onset], expected.diagonal()[:-1], rtol=1e-5)


@pytest.mark.parametrize("is_flow_measured", [True, False])
@pytest.mark.parametrize(
    "change", [{"blade 3 offset": 0.005}, {"Xprop": 0.02}, {"buoyancy": 0.0005}, {"r bias": 0.002}]
)
def test_a_column_predicts_how_its_parameter_moves_the_balances(remus, is_flow_measured, change):
    physics = LogPhysics(remus, contents_of(xrudder_schema(remus)), is_flow_measured)
    rows = logged_rows(flown(remus, [], seconds=40, sea=CALM)[0])
    nothing, values = np.zeros(PARAMETERS), vector_of(change)
    at_zero, moved = (Linearisation(physics, rows, 2, at, nothing, 0) for at in (nothing, values))
    # y does not depend on where it was linearised, if the columns are right. Quadratic drag has a
    # kink in straight flight, which leaves a modelled flow's columns rough.
    settled = slice(40, None)
    error = np.linalg.norm((moved.balances - at_zero.balances)[settled])
    assert error < 0.5 * np.linalg.norm((at_zero.columns @ values)[settled])
