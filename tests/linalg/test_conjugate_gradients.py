"""The one solver for positive semidefinite systems, against LAPACK."""

import numpy as np
import pytest

from planted._linalg.conjugate_gradients import conjugate_gradients


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_preconditioned_matrix_equation_is_solved_in_its_own_type(kind):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(60, 20)) * np.logspace(0, 2, 20)
    gram, target = (factor.T @ factor).astype(kind), rng.normal(size=(20, 3)).astype(kind)
    scales = 1 / gram.diagonal()[:, None]
    found = conjugate_gradients(gram.__matmul__, target, 1e-6, 50, scales.__mul__)
    assert found.dtype == kind
    np.testing.assert_allclose(found, np.linalg.solve(gram, target), atol=1e-6)


def test_a_singular_system_with_no_solution_does_not_diverge():
    values, target = np.array([0, *np.linspace(1, 3, 30)]), np.array([1e-6, *np.ones(30)])
    found = conjugate_gradients(values.__mul__, target, 0, 500)
    np.testing.assert_allclose(found[1:], 1 / values[1:], rtol=1e-4)
    assert abs(found[0]) < 1
