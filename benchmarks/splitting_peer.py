"""The peer for blocks: textbook Douglas-Rachford splitting with a full SVD in every step."""

import numpy as np

TOLERANCE = 1e-6
STEP_SIZES = (2.0, 1.0, 4.0, 0.5, 8.0)
RELAXATIONS = (1.6, 1.9)


def shrink_by_svd(matrix, step):
    u, values, vt = np.linalg.svd(matrix, full_matrices=False)
    rank = np.count_nonzero(values > step)
    return (u[:, :rank] * (values[:rank] - step)) @ vt[:rank], (values[:rank] - step).sum()


def shrink_by_gram(matrix, step):
    """The same map for a tall matrix, at less cost. Used only to tune."""
    squares, v = np.linalg.eigh(matrix.T @ matrix)
    v, values = v[:, squares > step**2], np.sqrt(squares[squares > step**2])
    return (matrix @ (v * (1 - step / values))) @ v.T, (values - step).sum()


def solve(A, theta, step_size, relaxation, shrink=shrink_by_svd, max_steps=2000):
    """The objective and the steps taken to close the duality gap to TOLERANCE; None if too many."""
    state = A / np.vdot(A, A)
    step, multiplier, squares = step_size * np.linalg.norm(state), 0.0, A * A
    for taken in range(1, max_steps + 1):
        low_rank, nuclear_norm = shrink(state, step)
        reflected = 2 * low_rank - state
        for _ in range(50):  # Newton's method for the constraint's multiplier
            sparse = reflected + multiplier * A
            sparse -= np.clip(sparse, -theta * step, theta * step)
            error = np.vdot(A, sparse) - 1
            if abs(error) < 1e-10:
                break
            multiplier -= error / (np.vdot(squares, sparse != 0) or squares.sum())
        state += relaxation * (sparse - low_rank)
        if taken % 5 == 0 and nuclear_norm and multiplier > 0:
            objective = (nuclear_norm + theta * np.abs(low_rank).sum()) / np.vdot(A, low_rank)
            bound = multiplier / step
            if objective - bound < TOLERANCE * objective:  # only now is the dual's norm needed
                dual = (sparse - reflected) / step
                bound /= max(1, np.linalg.eigvalsh(dual.T @ dual)[-1] ** 0.5)
                if objective - bound < TOLERANCE * objective:
                    return objective, taken
    return None


def tune(A, theta):
    """The step size and relaxation that need the fewest steps on this very matrix."""
    best, fewest = None, 200
    for relaxation in RELAXATIONS:
        for step_size in STEP_SIZES:
            if outcome := solve(A, theta, step_size, relaxation, shrink_by_gram, fewest):
                best, fewest = (step_size, relaxation), outcome[1] - 1
    return best
