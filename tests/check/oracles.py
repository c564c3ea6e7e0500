"""Whether a certificate's claim is true, by brute force, HiGHS or CVXPY.

Nothing here uses the checker or a witness: only the data, the stated answer and its figures.
"""

import math
import warnings
from functools import wraps
from itertools import combinations

import cvxpy as cp
import numpy as np
import scipy.linalg
import scipy.sparse as sp
from blocks.oracle import optimum as block_optimum
from check.block_residuals import Deflated, Refitted
from graphs.oracles import clique_number
from recovery.oracle import least_l1

TOLERANCE = 1e-5
"""The accuracy of the convex solvers."""


def assert_true(data, certificate, verdict):
    """Raise AssertionError if what `verdict` says of this certificate is false."""
    arrays = {
        name: values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
        for name, values in certificate.arrays.items()
    }
    _ORACLES[certificate.problem](data, certificate.claim, arrays, verdict.gap)


def _remembered(solve):
    """Most damage leaves the problem as it was, so each is solved once."""
    answers = {}

    @wraps(solve)
    def remembering(*arguments):
        key = tuple(np.asarray(argument, np.float64).tobytes() for argument in arguments)
        if key not in answers:
            answers[key] = solve(*arguments)
        return answers[key]

    return remembering


def _dense(matrix):
    return np.array(matrix.toarray() if sp.issparse(matrix) else matrix, np.float64)


def _assert_gap(objective, optimum, gap, tolerance=1e-12):
    assert abs(objective - optimum) <= (gap + tolerance) * max(abs(objective), abs(optimum))


_block_optimum = _remembered(block_optimum)


def _blocks(data, claim, arrays, gap):
    residual = (Refitted if "background" in claim else Deflated)(_dense(data), claim, arrays)
    for index, block in enumerate(claim["blocks"]):
        rows, cols, u, v = (arrays[f"block{index}/{name}"] for name in ("rows", "cols", "u", "v"))
        u, v = (residual.rows[:, None] == rows) @ u, (residual.cols[:, None] == cols) @ v
        assert (u.any(axis=1).sum(), v.any(axis=1).sum()) == (rows.size, cols.size)
        solution = u @ v.T / np.vdot(u @ v.T, residual.matrix)
        sign = {None: 0, "high": 1, "low": -1}[block.get("sign")]
        assert (sign * solution >= 0).all()
        objective = np.linalg.norm(solution, "nuc") + block["theta"] * np.abs(solution).sum()
        # Rounded, so that the problem is remembered when only the last digits of a fit are damaged.
        least, best = _block_optimum(residual.matrix.round(7), block["theta"], sign)
        _assert_gap(objective, block["objective"], 0, TOLERANCE)
        _assert_gap(objective, least, gap, TOLERANCE)
        assert block["lower_bound"] <= least * (1 + TOLERANCE)
        if block["status"] == "proved":
            assert np.array_equal(solution != 0, np.abs(best) > TOLERANCE * np.abs(best).max())
        residual.take_out(block, u[:, 0] / np.linalg.norm(u), v[:, 0] / np.linalg.norm(v))


@_remembered
def _sparsest_supports(basis):
    """A sparsest vector is zero on d - 1 independent rows, so try every such set."""
    rows = basis / np.linalg.norm(basis, axis=1, keepdims=True)
    zeros = np.array(list(combinations(range(len(rows)), rows.shape[1] - 1)))
    supports = np.abs(np.linalg.svd(rows[zeros])[2][:, -1] @ rows.T) > 1e-9
    sizes = supports.sum(axis=1)
    return {tuple(np.flatnonzero(support)) for support in supports[sizes == sizes.min()]}


def _subspace(data, claim, arrays, gap):
    basis = scipy.linalg.null_space(data) if claim["null_space"] else data
    sparsest = _sparsest_supports(basis)
    least = len(min(sparsest))
    assert claim["lower_bound"] <= least
    if not claim["has_vector"]:
        return
    support, scales = arrays["support"], arrays["col_scales"]
    if claim["null_space"]:
        vector = arrays["coefficients"] * scales[support]
        assert np.linalg.norm(data[:, support] @ vector) <= 1e-9 * np.linalg.norm(vector)
    else:
        vector = np.abs((data * scales)[:, arrays["kept"]] @ arrays["coefficients"])
        assert np.array_equal(np.flatnonzero(vector > 1e-9 * vector.max()), support)
    _assert_gap(support.size, least, gap)
    assert claim["status"] != "proved" or sparsest == {tuple(support)}


@_remembered
def _recovery_optimum(A, b, shape, penalty, lam):
    """The least objective and its solution: a vector if the shape has one side."""
    if len(shape) == 1 and not penalty:
        return least_l1(A, b)[::-1]
    x, sparse = cp.Variable(shape), cp.Variable(len(b))
    norm = cp.norm1(x) if len(shape) == 1 else cp.normNuc(x)
    residual = sp.csr_array(A) @ cp.vec(x, order="C") - b
    if lam:
        norm, residual = norm + lam * cp.norm1(sparse), residual + sparse
    if penalty:
        problem = cp.Problem(cp.Minimize(norm + cp.sum_squares(residual) / (2 * penalty)))
    else:
        problem = cp.Problem(cp.Minimize(norm), [residual == 0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return problem.solve(solver=cp.SCS, eps=1e-8, max_iters=5000), x.value


def _recovery(A, b, shape, claim, arrays, gap):
    """In the certificate's units. The maps here are of ordinary size, so only b is scaled."""
    if "outliers" in arrays:
        least = np.abs(b[arrays["outliers"]]).min()
        assert np.count_nonzero(np.abs(b) >= least) == arrays["outliers"].size
        A, b = (np.delete(part, arrays["outliers"], axis=0) for part in (A, b))
    b = np.ldexp(b, -math.frexp(np.abs(b).max())[1])
    b = b - b.mean() if "intercept" in arrays else b
    penalty, lam = claim["penalty"], claim.get("lam", 0)
    if "row_offsets" in arrays:
        b = b - A @ np.add.outer(arrays["row_offsets"], arrays["col_offsets"]).ravel()
    if len(shape) == 1:
        x = np.zeros(shape)
        x[arrays["support"]] = arrays["x"]
        objective = np.abs(x).sum()
    else:
        x = (arrays["u"] * arrays["s"]) @ arrays["v"].T
        objective = np.linalg.norm(x, "nuc")
    residual = b - A @ x.ravel()
    if lam:
        sparse = residual - np.clip(residual, -lam * penalty, lam * penalty)
        objective, residual = objective + lam * np.abs(sparse).sum(), residual - sparse
    if penalty:
        objective += residual @ residual / (2 * penalty)
    else:
        assert np.linalg.norm(residual) <= 1e-11 * np.linalg.norm(b)
    assert claim["status"] != "nothing" or not x.any()
    least, best = _recovery_optimum(A, b, shape, penalty, lam)
    _assert_gap(objective, least, gap, TOLERANCE)
    if claim["status"] == "proved":
        assert np.linalg.norm(x - best) <= TOLERANCE * np.linalg.norm(best)
    if claim["status"] == "proved" and lam:
        assert np.array_equal(np.abs(arrays["y"]) == lam, np.abs(b - A @ best.ravel()) > TOLERANCE)


def _pursuit(data, claim, arrays, gap):
    """As the plain problem for centred and rescaled columns, whose optimum is the same."""
    (A, b), centred = data, "intercept" in arrays
    A = A - centred * A.mean(axis=0)
    if claim.get("standardised"):
        lengths = np.linalg.norm(np.delete(A, arrays.get("outliers", []), axis=0), axis=0)
        weights = lengths / np.sqrt(np.mean(lengths**2))
        A, arrays = A / weights, arrays | {"x": arrays["x"] * weights[arrays["support"]]}
    _recovery(A, b, A.shape[1:], claim, arrays, gap)


def _low_rank(data, *stated):
    sensors, b = data
    _recovery(sensors.reshape(len(b), -1), b, sensors.shape[1:], *stated)


def _completion(data, *stated):
    known = data.tocoo()
    A = np.eye(math.prod(data.shape))[np.ravel_multi_index(known.coords, data.shape)]
    _recovery(A, known.data, data.shape, *stated)


def _robust_pca(data, *stated):
    _recovery(np.eye(data.size), data.ravel(), data.shape, *stated)


def _assert_size(size, most, claim, gap):
    assert most <= claim["upper_bound"]
    _assert_gap(size, most, 0 if claim["status"] == "proved" else gap)


def _clique(data, claim, arrays, gap):
    edges, nodes = _dense(data), arrays["nodes"]
    assert all(edges[pair] for pair in combinations(nodes, 2))
    assert not edges[nodes].all(axis=0).any()
    _assert_size(nodes.size, clique_number(edges), claim, gap)


@_remembered
def _most_biclique_edges(edges):
    """For every set of rows, their common columns as bits."""
    common = np.array([2 ** edges.shape[1] - 1])
    for row in (edges != 0) @ 2 ** np.arange(edges.shape[1]):
        common = np.concatenate([common, common & row])
    heights = np.bitwise_count(np.arange(common.size)).astype(int)
    return (heights * np.bitwise_count(common)).max()


def _biclique(data, claim, arrays, gap):
    edges, rows, cols = _dense(data), arrays["rows"], arrays["cols"]
    assert np.array_equal(np.flatnonzero(edges[rows].all(axis=0)), cols)
    assert np.array_equal(np.flatnonzero(edges[:, cols].all(axis=1)), rows)
    _assert_size(rows.size * cols.size, _most_biclique_edges(edges), claim, gap)


def _densities(weights, members):
    sides = members, 1 - members
    return sum(((side @ weights) * side).sum(axis=-1) / side.sum(axis=-1) for side in sides)


@_remembered
def _best_two_cuts(weights):
    places = np.arange(len(weights))
    members = (np.arange(1, 2 ** places[-1])[:, None] >> places) & 1
    return np.sort(_densities(weights, members.astype(np.float64)))[-2:]


def _clusters(data, claim, arrays, gap):
    weights, labels = _dense(data), arrays["labels"]
    assert (claim["k"], set(labels)) == (2, {0, 1})
    (second, best), objective = _best_two_cuts(weights), _densities(weights, labels)
    assert claim["objective"] <= objective
    assert best <= claim["upper_bound"]
    _assert_gap(objective, best, gap)
    assert claim["status"] != "proved" or second < objective


def _cubic_form(tensor, x):
    return np.einsum("ijk,...i,...j,...k", tensor, x, x, x) / np.linalg.norm(x, axis=-1) ** 3


@_remembered
def _largest_cubic_form(tensor):
    """By shifted power steps from many starts, which in a few dimensions miss no maximum."""
    x = np.random.default_rng(0).normal(size=(200, len(tensor)))
    for _ in range(200):
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        x = np.einsum("ijk,sj,sk->si", tensor, x, x) + np.linalg.norm(tensor) * x
    return _cubic_form(tensor, x).max()


def _tensor_pca(data, claim, arrays, gap):
    objective, most = _cubic_form(data, arrays["vector"]), _largest_cubic_form(data)
    assert claim["objective"] <= objective
    assert most <= claim["upper_bound"]
    _assert_gap(objective, most, gap)


_ORACLES = {
    "blocks": _blocks,
    "subspace": _subspace,
    "pursuit": _pursuit,
    "completion": _completion,
    "low-rank": _low_rank,
    "robust-pca": _robust_pca,
    "clique": _clique,
    "biclique": _biclique,
    "clusters": _clusters,
    "tensor-pca": _tensor_pca,
}
