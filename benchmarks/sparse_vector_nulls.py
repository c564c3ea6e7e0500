"""False findings and the calibration of p-values, on random subspaces with awkward rows."""

import harness
import numpy as np

import planted

SHAPES = ((40, 4), (100, 10), (200, 3), (200, 24), (400, 12))


def null(seed):
    """By the seed's bits: repeated rows, scaled rows, zero rows, and float32 values."""
    rng = np.random.default_rng([seed, 1])
    n, d = SHAPES[rng.integers(len(SHAPES))]
    rows = rng.standard_normal((n, d))[np.r_[:n, rng.integers(n, size=n // 4 * (seed & 1))]]
    spread = rng.choice([0.1, 0.5, 3]) * bool(seed & 2)
    rows *= rng.lognormal(0, spread, (len(rows), 1))
    rows[: n // 5 * bool(seed & 4)] = 0
    basis = rows @ rng.standard_normal((d, d))
    return basis.astype(np.float32) if seed & 8 else basis


def nulls(options):
    harness.header("Call", "Subspaces", "Found, or rejected at 5%", "Rejected at 1%")
    for name in harness.chosen(options, ["search", "auto", "degree4", "partial-trace"]):
        if name == "search":
            found = [planted.sparsest_vector(null(seed)).status != "nothing" for seed in range(200)]
            harness.row("`sparsest_vector`", len(found), f"{np.mean(found):.1%}", "")
            continue
        results = (
            planted.detect_sparse_vector(null(seed), method=name, prove=False)
            for seed in range(1000)
        )
        p = np.array([result.p_value for result in results])
        shares = (f"{np.mean(p <= level):.1%}" for level in (0.05, 0.01))
        harness.row(f"`detect_sparse_vector`, `{name}`", p.size, *shares)


if __name__ == "__main__":
    harness.main(__doc__, [nulls])
