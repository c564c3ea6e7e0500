"""The estimators and the pictures."""

import numpy as np
import pytest
import scipy.sparse as sp
from matplotlib import pyplot
from sklearn.utils.estimator_checks import check_estimator

import planted
from planted import models, plot
from planted.estimators import CompletionImputer, RobustPCA


@pytest.mark.parametrize("estimator", [CompletionImputer, RobustPCA])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_conventions(estimator):
    outcomes = check_estimator(estimator(noise=0.1, prove=False), on_fail=None)
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []


def with_gaps(noise):
    rng = np.random.default_rng(0)
    truth = 3 + rng.normal(size=(90, 2)) @ rng.normal(size=(2, 40)) + rng.normal(size=40)
    values = truth + noise * rng.normal(size=truth.shape)
    return np.where(rng.random(truth.shape) < 0.7, values, np.nan), truth


def test_the_imputer_fills_new_rows_exactly():
    values, truth = with_gaps(0)
    imputer = CompletionImputer().fit(values[:60])
    assert (imputer.rank_, imputer.result_.status) == (3, "proved")
    np.testing.assert_allclose(imputer.transform(values[60:]), truth[60:], atol=1e-9)


@pytest.mark.parametrize("offsets", [False, True])
def test_the_imputer_agrees_with_the_noisy_fit_and_keeps_what_was_observed(offsets):
    values, _ = with_gaps(0.3)
    imputer = CompletionImputer(penalty=4.0, offsets=offsets)
    filled, missing = imputer.fit_transform(values), np.isnan(values)
    np.testing.assert_array_equal(filled[~missing], values[~missing])
    np.testing.assert_allclose(filled[missing], imputer.result_.to_dense()[missing], atol=1e-3)


def test_the_imputer_falls_back_on_offsets():
    values, truth = with_gaps(0)
    values[0] = values[:, 0] = np.nan
    filled = CompletionImputer().fit_transform(values)
    np.testing.assert_allclose(filled[1:, 1:], truth[1:, 1:], atol=1e-9)
    assert np.abs(filled[0, 1:] - np.nanmean(values[:, 1:], axis=0)).max() < 0.3
    assert np.abs(filled[:, 0] - np.nanmean(values)).max() < 1


@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_imputer_solves_each_rows_own_ridge_problem_dense_or_sparse(noise):
    values, _ = with_gaps(noise)
    imputer = CompletionImputer(offsets=False, penalty=3 * noise).fit(values)
    values[0, 2:] = np.nan  # fewer observations than the rank
    model, known = imputer.result_, ~np.isnan(values)
    factor, expected = model.Vt.T * model.s**0.5, values.copy()
    for row, mask in zip(expected, known, strict=True):
        design = np.vstack([factor[mask], model.penalty**0.5 * np.eye(model.rank)])
        codes = np.linalg.lstsq(design, np.append(row[mask], np.zeros(model.rank)))[0]
        row[~mask] = factor[~mask] @ codes
    for data in (values, sp.coo_array((values[known], np.nonzero(known)), values.shape)):
        np.testing.assert_allclose(imputer.transform(data), expected, atol=1e-9)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_robust_pca_places_its_own_samples_as_the_fit_did(noise):
    matrix = models.planted_corruption((120, 80), 3, 0.05, missing=0.05, noise=noise).matrix
    model = RobustPCA(penalty=20 * noise)
    np.testing.assert_allclose(model.fit_transform(matrix), model.transform(matrix), atol=1e-4)


def test_robust_pca_cleans_new_rows():
    matrix, low_rank, _ = models.planted_corruption((120, 80), 3, 0.08, missing=0.05)
    model = RobustPCA().fit(matrix[:90])
    np.testing.assert_allclose(model.low_rank_, low_rank[:90], atol=1e-10)
    cleaned = model.inverse_transform(model.transform(matrix[90:]))
    np.testing.assert_allclose(cleaned, low_rank[90:], atol=1e-8)


def test_pictures_show_the_results_values():
    solution = planted.basis_pursuit(*models.planted_signal((30, 70), 4)[:2])
    drawn = plot.pursuit(solution).axes[0].lines[-1]
    np.testing.assert_array_equal(drawn.get_xdata(), solution.support)
    split = planted.robust_pca(models.planted_corruption((30, 36), 1, 0.05).matrix)
    np.testing.assert_array_equal(
        plot.robust_pca(split).axes[1].images[0].get_array(), split.sparse
    )
    np.testing.assert_array_equal(plot.low_rank(split).axes[1].lines[0].get_ydata(), split.s)
    assert plot.frames(split, (5, 6)).images[0].get_array().shape == (15, 30)
    pyplot.close("all")
