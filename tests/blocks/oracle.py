"""Small seeded matrices of every kind, and their optimum according to Clarabel."""

import warnings

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

import planted

KINDS = ("noise", "planted", "tied", "signed", "sparse", "binary", "scaled")
PAPER_EXAMPLE = np.array(
    [[0.8, 0.9, 0.1, 0.2], [0.8, 1.1, 0, 0], [0, 0, 0.8, 0.9], [0, 0, 1.1, 0.8]]
)


def instance(seed):
    """A matrix of ordinary size, a θ, and a factor to scale the matrix by."""
    rng = np.random.default_rng(seed)
    m, n = rng.integers(1, 15, 2)
    kind, A = KINDS[seed % len(KINDS)], rng.random((m, n))
    if kind == "planted":
        A[: m // 2 + 1, : n // 2 + 1] += rng.uniform(0.2, 2)
    elif kind == "tied":
        A = np.kron(np.eye(2), rng.integers(1, 4, (m // 2 + 1, n // 2 + 1))) + rng.integers(2)
    elif kind == "signed":
        A = rng.standard_normal((m, n))
    elif kind in ("sparse", "binary"):
        A = A * (rng.random((m, n)) < 0.3) if kind == "sparse" else (A < 0.5) * 1.0
        A[0, 0] = 1
    scale = 10 ** rng.uniform(-150, 150) if kind == "scaled" else 1.0
    return A, 10 ** rng.uniform(-2, 0.5), scale


def optimum(A, theta, sign=0):
    X = cp.Variable(A.shape)
    objective = cp.normNuc(X) + theta * cp.sum(cp.abs(X))
    signed = [sign * X >= 0] if sign else []
    problem = cp.Problem(cp.Minimize(objective), [cp.sum(cp.multiply(A, X)) >= 1, *signed])
    with warnings.catch_warnings():
        # Near ties it stops just short of these tolerances, which are far tighter than we need.
        warnings.simplefilter("ignore", UserWarning)
        problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    return problem.value, X.value


def compare(seed):
    """Assert all that the oracle can confirm. Returns the block, and its bound's shortfall."""
    A, theta, scale = instance(seed)
    value, X = optimum(A, theta)
    data = sp.csr_array(A * scale) if seed % 3 == 0 else A * scale
    block = planted.find_block(data, theta=theta)
    assert planted.verify(data, block.certificate).ok
    assert block.lower_bound * scale <= value * (1 + 1e-6)
    assert value <= block.objective * scale * (1 + 1e-6)
    assert value <= block.lower_bound * scale * 1.01
    if block.status == "proved":
        ours = np.abs(np.outer(block.u, block.v))
        assert np.array_equal(ours > 1e-5 * ours.max(), np.abs(X) > 1e-5 * np.abs(X).max())

    convex = planted.solve_laros(data, theta)
    assert planted.verify(data, convex.certificate).ok
    assert convex.gap <= 1e-6
    assert abs(convex.objective * scale / value - 1) <= 2e-6
    return block, 1 - block.lower_bound * scale / value
