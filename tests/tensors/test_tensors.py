"""`tensor_pca` and `decompose_tensor`: planted answers, bounds and the input rules."""

import pickle
from dataclasses import replace
from fractions import Fraction
from functools import partial

import array_api_strict as strict
import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
import zarr

from planted import Certificate, InputError, decompose_tensor, tensor_pca, verify
from planted.check.digest import digest
from planted.check.tensors.pca import cubic_form
from planted.models import planted_components, planted_spike

SMALL = planted_components(6, 3)
three_terms = partial(decompose_tensor, rank=3)
both = pytest.mark.parametrize("solve", [tensor_pca, three_terms])


def cubic(T, x):
    return np.einsum("ijk,...i,...j,...k->...", T, x, x, x)


def rebuilt(found):
    return np.einsum("r,ri,rj,rk->ijk", found.weights, *[found.components] * 3)


def vectors(found):
    return found.vector if hasattr(found, "vector") else found.components


@pytest.mark.parametrize("seed", range(4))
def test_a_spike_is_found_and_bounded(seed):
    T, truth = planted_spike(50, 0.8 * 50**0.75, rng=seed)
    found = tensor_pca(T)
    assert found.vector @ truth > 0.9
    assert found.objective == pytest.approx(cubic(T, found.vector))
    assert np.allclose(T @ found.vector @ found.vector, found.objective * found.vector)
    assert found.upper_bound == pytest.approx(np.linalg.norm(T.reshape(50, -1), 2), rel=1e-4)
    assert (found.status, verify(T, found.certificate).gap) == ("bounded", found.gap)


def test_no_point_of_the_sphere_beats_the_answer():
    points = np.random.default_rng(0).standard_normal((4000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    for seed in range(150):
        T = planted_spike(3, 0, rng=seed).tensor
        found = tensor_pca(T)
        assert cubic(T, points).max() <= found.objective <= found.upper_bound


def test_the_partial_trace_method_is_the_published_one():
    T, truth = planted_spike(30, 4 * 30**0.75)
    expected = np.linalg.eigh(np.einsum("ijj,ikl->kl", T, T))[1][:, -1]
    found = tensor_pca(T, method="partial-trace", prove=False)
    assert abs(found.vector @ expected) == pytest.approx(1)
    assert found.vector @ truth > 0.9
    assert (found.status, found.gap, found.certificate) == ("unproved", np.inf, None)


def test_the_bound_is_tight_at_rank_one():
    T = planted_components(40, 1).tensor
    verdict = verify(T, tensor_pca(T).certificate)
    assert (verdict.ok, verdict.failure_probability) == (True, 0)
    assert verdict.gap < 1e-4


def test_any_one_asymmetric_entry_is_noticed():
    for place in np.ndindex(6, 6, 6):
        if len(set(place)) > 1:
            T = SMALL.tensor.copy()
            T[place] += 1e-4
            with pytest.raises(InputError, match="not symmetric"):
                tensor_pca(T)


def test_a_tie_has_one_answer_and_a_true_bound():
    T = np.zeros((3, 3, 3))
    T[0, 0, 0] = T[1, 1, 1] = 2
    found = tensor_pca(T)
    assert (found.status, found.vector.tolist()) == ("bounded", tensor_pca(T).vector.tolist())
    assert found.objective < 2 < found.upper_bound < 2.001


def test_false_claims_are_rejected():
    certificate = tensor_pca(SMALL.tensor).certificate
    norm, claim = np.linalg.norm(SMALL.tensor.reshape(6, -1), 2), certificate.claim
    for change in (
        {"upper_bound": norm * (1 - 1e-14)},
        {"upper_bound": np.nan},
        {"objective": claim["objective"] * (1 + 1e-9)},
        {"status": "proved"},
        {"extra": 1},
    ):
        assert not verify(SMALL.tensor, replace(certificate, claim=claim | change))
    longer = replace(certificate, arrays={"vector": 1.1 * certificate.arrays["vector"]})
    assert "unit length" in verify(SMALL.tensor, longer).reason
    assert "other data" in verify(2 * SMALL.tensor, certificate).reason


def test_the_verdict_speaks_of_the_normalised_vector():
    """At the short vector itself, T(x, x, x) is below the objective."""
    certificate = tensor_pca(SMALL.tensor).certificate
    short = (1 - 4e-7) * certificate.arrays["vector"]
    assert cubic(SMALL.tensor, short) < certificate.claim["objective"]
    verdict = verify(SMALL.tensor, replace(certificate, arrays={"vector": short}))
    assert "scaled to unit length" in verdict.claim


@pytest.mark.parametrize("d", [1, 2, 3, 7, 20])
def test_a_bound_within_rounding_of_the_optimum_is_never_too_low(d):
    """The tensor a ⊗ a ⊗ a is stored exactly, and its optimum is ‖a‖³."""
    rng = np.random.default_rng(d)
    for _ in range(10):
        a = rng.integers(1, 2**17, d) / 2**17
        T, norm = np.einsum("i,j,k->ijk", a, a, a), np.linalg.norm(a)
        matrix, square = T.reshape(d, -1), Fraction(a @ a) ** 3
        value, error = cubic_form(matrix, a / norm)
        assert Fraction(value - error) ** 2 < square
        for excess in (*range(-2, 60, 3), 2**16):
            bound = norm**3 * (1 + excess * 2.0**-52)
            claim = {"status": "bounded", "objective": value - 4 * error, "upper_bound": bound}
            offer = Certificate("tensor-pca", digest(matrix), claim, {"vector": a / norm})
            verdict = verify(T, offer)
            assert not verdict or Fraction(bound) ** 2 > square
        assert verdict


@pytest.mark.parametrize(("d", "rank"), [(1, 1), (12, 5), (12, 12), (12, 20), (20, 45)])
def test_a_decomposition_is_the_planted_one(d, rank):
    T, weights, components = planted_components(d, rank)
    found = decompose_tensor(T, rank)
    assert (found.exact, found.status, found.certificate) == (True, "unproved", None)
    assert np.allclose(found.weights, weights, atol=1e-9)
    assert np.allclose(found.components, components, atol=1e-9)


@pytest.mark.parametrize(("rank", "asked"), [(4, 9), (4, 20), (16, 19)])
def test_spare_components_are_not_invented(rank, asked):
    T, weights, _ = planted_components(12, rank)
    found = decompose_tensor(T, asked)
    assert found.weights == pytest.approx(weights)
    assert found.stop_reason == "fewer components fit exactly"


@pytest.mark.parametrize("rank", [6, 18])
def test_noise_gives_a_close_fit_that_is_not_called_exact(rank):
    T, _, components = planted_components(12, rank, noise=0.002)
    found = decompose_tensor(T, rank)
    assert not found.exact
    assert found.residual == pytest.approx(np.linalg.norm(T - rebuilt(found)) / np.linalg.norm(T))
    assert (components @ found.components.T).max(axis=1).min() > 0.99


def test_terms_that_stand_clear_of_the_noise_need_no_restart():
    T, _, components = planted_components(20, 8, noise=0.002)
    steps = []
    found = decompose_tensor(T, 8, progress=steps.append)
    assert (components @ found.components.T).max(axis=1).min() > 0.999
    assert len(steps) < 20


def test_a_wide_tensor_of_few_terms_is_decomposed():
    T, weights, _ = planted_components(70, 3)
    assert decompose_tensor(T, 10).weights == pytest.approx(weights)


def test_rounding_level_follows_the_type():
    single = SMALL.tensor.astype(np.float32)
    assert decompose_tensor(single, 5).weights == pytest.approx(SMALL.weights, rel=1e-5)
    assert not three_terms(single.astype(np.float64)).exact


@both
@pytest.mark.parametrize("scale", [1000, 1e-5, 1e150, 1e-150])
def test_the_scale_does_not_matter(solve, scale):
    plain, scaled = solve(SMALL.tensor), solve(SMALL.tensor * scale)
    assert (scaled.status, scaled.gap) == (plain.status, pytest.approx(plain.gap, abs=1e-5))
    assert np.allclose(vectors(scaled), vectors(plain))


@both
def test_storage_and_type_do_not_matter(solve, tmp_path):
    factor = np.array([[5, 1, 0, 0], [0, 4, 2, 0], [1, 0, 3, 0]])
    T = np.einsum("ri,rj,rk->ijk", factor, factor, factor)
    np.save(tmp_path / "T.npy", T * 1.0)
    forms = [T.astype(np.uint8), T.astype(np.float16), np.asfortranarray(T), T.tolist()]
    forms += [np.load(tmp_path / "T.npy", mmap_mode="r"), sp.coo_array(T), T.transpose(1, 0, 2)]
    expected = pickle.loads(pickle.dumps(solve(T * 1.0)))
    assert np.allclose(vectors(expected)[..., 3], 0)
    for form in forms:
        before = pickle.dumps(form)
        assert np.allclose(vectors(solve(form)), vectors(expected))
        assert pickle.dumps(form) == before


@both
@pytest.mark.parametrize(
    "place",
    [
        partial(strict.asarray, device=strict.Device("device1")),
        strict.asarray,
        partial(zarr.array, chunks=(2, 4, 6)),
        partial(da.from_array, chunks=4),
    ],
)
def test_arrays_on_devices_and_in_stores_are_read_into_memory(solve, place):
    single = SMALL.tensor.astype(np.float32)
    expected, found = solve(single), solve(place(single))
    assert (repr(found), vectors(found).tolist()) == (repr(expected), vectors(expected).tolist())
    assert not expected.certificate or verify(place(single), expected.certificate)


@both
def test_an_interrupt_gets_through(solve):
    def interrupt(step):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(planted_spike(6, 0).tensor, progress=interrupt)


@both
def test_zeros_give_nothing(solve):
    found = solve(np.zeros((3, 3, 3)))
    assert found.status == "nothing"
    assert not vectors(found).any()


@pytest.mark.parametrize(
    ("solve", "T", "message"),
    [
        (tensor_pca, np.arange(27).reshape(3, 3, 3), r"not symmetric: T\[2, 0, 0\] differs"),
        (three_terms, np.ones((3, 9)), "give a d x d x d array"),
        (tensor_pca, np.ones((3, 3, 4)), "give a d x d x d array"),
        (tensor_pca, [[[1]], [1, 2]], "rectangular"),
        (three_terms, np.full((2, 2, 2), np.nan), "8 NaN or infinite entries, the first at"),
        (tensor_pca, np.ones((2, 2, 2), complex), "real numbers"),
        (tensor_pca, sp.coo_array(([1.0], ([0], [0], [0])), shape=(3000,) * 3), "made dense"),
        (tensor_pca, sp.coo_array(([1.0], ([0], [0], [0])), shape=(2**22,) * 3), "unfolded"),
        (partial(tensor_pca, method="power"), SMALL.tensor, "method must be"),
        (partial(decompose_tensor, rank=0), SMALL.tensor, "rank must be"),
        (partial(decompose_tensor, rank=22), SMALL.tensor, "21 terms fit any"),
    ],
)
def test_bad_input_is_refused(solve, T, message):
    with pytest.raises(InputError, match=message):
        solve(T)


def test_a_bound_that_one_value_has_emptied_says_so():
    tensor = np.einsum("i,j,k->ijk", *[np.arange(1.0, 5)] * 3)
    tensor[0, 1, 1] = tensor[1, 0, 1] = tensor[1, 1, 0] = 1e8
    assert "says little" in verify(tensor, tensor_pca(tensor).certificate).claim


def test_a_fill_value_that_would_drown_the_rest_is_refused():
    tensor = np.ones((4, 4, 4))
    tensor[0, 0, 0] = 1e20
    with pytest.raises(InputError, match="missing data"):
        tensor_pca(tensor)
    with pytest.raises(InputError, match="missing data"):
        decompose_tensor(tensor, 2)
