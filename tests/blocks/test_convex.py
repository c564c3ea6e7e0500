"""`solve_laros` where the relaxation is not tight."""

import numpy as np
import pytest
import scipy.sparse as sp
from blocks.oracle import optimum

import planted

# A cycle: every row has two ones, and the optimum spreads over all of them.
CORE = np.eye(6) + np.roll(np.eye(6), 1, axis=1) + np.random.default_rng(0).uniform(0, 0.02, (6, 6))
THETA = 0.6


def test_the_solution_is_feasible_and_has_the_stated_objective():
    solution = planted.solve_laros(CORE, THETA)
    assert solution.status == "bounded"
    assert solution.rank == np.linalg.matrix_rank(solution.X) > 1
    assert np.vdot(CORE, solution.X) == pytest.approx(1)
    value = np.linalg.norm(solution.X, "nuc") + THETA * np.abs(solution.X).sum()
    assert solution.objective == pytest.approx(value, rel=1e-9)
    assert solution.objective == pytest.approx(optimum(CORE, THETA)[0], rel=2e-6)
    assert solution.objective < planted.find_block(CORE, theta=THETA).objective * 0.999


@pytest.mark.parametrize(
    ("storage", "shape"), [(np.asarray, (300, 200)), (sp.csr_array, (4000, 3000))]
)
def test_a_working_set_finds_it_inside_a_large_matrix(storage, shape):
    rng = np.random.default_rng(1)
    A = 0.7 * sp.random_array(shape, density=3 / shape[0], rng=rng).tolil()
    A[:6], A[:, :6] = A[:6] / 4, A[:, :6] / 4  # too weak to join the core's solution
    A[:6, :6] = CORE
    A = storage(A.toarray())
    solution = planted.solve_laros(A, THETA)
    assert solution.gap <= 1e-6
    assert solution.objective == pytest.approx(optimum(CORE, THETA)[0], rel=2e-6)
    assert sp.issparse(solution.X) == sp.issparse(A)
    assert planted.verify(A, solution.certificate).ok


def test_a_large_matrix_that_is_not_tight_gets_a_close_bound():
    A = np.zeros((200, 150))
    A[:6, :6] = CORE
    A[6:, 6:] = np.random.default_rng(2).uniform(0, 0.55, (194, 144))
    block = planted.find_block(A, theta=THETA)
    assert block.status == "bounded"
    assert 0.99 <= block.lower_bound / optimum(CORE, THETA)[0] <= 1 + 1e-6


def test_zero_has_no_solution():
    solution = planted.solve_laros(np.zeros((3, 4)), 0.1)
    assert (solution.status, solution.rank, solution.X.any()) == ("nothing", 0, False)


def test_without_a_proof_there_is_no_certificate():
    solution = planted.solve_laros(CORE, THETA, prove=False)
    assert (solution.status, solution.certificate, solution.gap) == ("unproved", None, np.inf)
    assert solution.objective == pytest.approx(optimum(CORE, THETA)[0], rel=2e-6)
