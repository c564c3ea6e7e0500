"""`BlockNMF` is a scikit-learn transformer and biclusterer that fits as well as NMF."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.optimize import nnls
from sklearn.datasets import load_digits
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import consensus_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import planted
from planted.estimators import BlockNMF
from planted.models import planted_blocks

DIGITS = load_digits().data[:500]


@parametrize_with_checks([BlockNMF()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("rank", [1, 4, 10])
def test_the_error_is_as_low_as_nmfs(storage, rank):
    model = BlockNMF(rank)
    W = model.fit_transform(storage(DIGITS))
    error = np.linalg.norm(DIGITS - model.inverse_transform(W))
    assert model.reconstruction_err_ == pytest.approx(error)
    assert error <= 1.02 * NMF(rank, max_iter=2000, random_state=0).fit(DIGITS).reconstruction_err_
    np.testing.assert_allclose(np.linalg.norm(model.components_, axis=1), 1)


def test_new_rows_get_their_nonnegative_least_squares_loadings():
    model, rows = BlockNMF(6).fit(DIGITS[:400]), DIGITS[400:420]
    expected = [nnls(model.components_.T, row)[0] for row in rows]
    np.testing.assert_allclose(model.transform(rows), expected, atol=1e-5)


@pytest.mark.parametrize("prove", [False, True])
@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_the_biclusters_are_the_planted_blocks(prove, scale):
    A, rows, cols = planted_blocks(
        (200, 150), (30, 20), 4, strength=5, noise="poisson", noise_level=0.05
    )
    model = BlockNMF(4, prove=prove).fit(A * scale)
    assert consensus_score(model.biclusters_, (rows, cols)) == 1
    assert planted.verify(A * scale, model.blocks_.certificate) if prove else model.blocks_ is None


@pytest.mark.parametrize("A", [np.zeros((5, 4)), np.ones((5, 4)), np.diag([1.0, 2])])
def test_there_are_exactly_as_many_factors_as_asked_for(A):
    model = BlockNMF(6)
    W = model.fit_transform(A)
    assert model.components_.shape == (6, A.shape[1])
    np.testing.assert_allclose(W @ model.components_, A, atol=1e-3)


@pytest.mark.filterwarnings("error")
def test_it_warns_only_when_stopped_short():
    steps = BlockNMF(6).fit(DIGITS).n_iter_
    BlockNMF(6, max_iter=steps).fit(DIGITS)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={steps - 1}"):
        BlockNMF(6, max_iter=steps - 1).fit(DIGITS)


def test_a_pipeline_gives_named_columns():
    frame = pd.DataFrame(DIGITS).add_prefix("pixel")
    pipeline = make_pipeline(MaxAbsScaler(), BlockNMF(3)).set_output(transform="pandas")
    assert list(pipeline.fit_transform(frame)) == ["blocknmf0", "blocknmf1", "blocknmf2"]


def test_signed_data_is_refused():
    with pytest.raises(planted.InputError, match="use find_blocks"):
        BlockNMF().fit(DIGITS - 1)
