"""False findings and the calibration of p-values, on random subspaces with awkward rows.

python benchmarks/sparse_vector_nulls.py [search auto partial-trace degree4] [--seeds FIRST STOP]
"""

import argparse
from collections import Counter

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["search", "auto", "partial-trace", "degree4"])
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 1000))
    options = parser.parse_args()
    for name in options.names:
        nulls = map(null, range(*options.seeds))
        if name == "search":
            results = map(planted.sparsest_vector, nulls)
            print(name, dict(Counter(f"{one.status}, exact={one.exact}" for one in results)))
            continue
        p = np.array(
            [planted.detect_sparse_vector(b, method=name, prove=False).p_value for b in nulls]
        )
        counts = (f"{np.count_nonzero(p <= level)} at {level}" for level in (0.01, 0.05, 0.2))
        print(f"{name}: of {p.size}, rejected", ", ".join(counts), flush=True)


if __name__ == "__main__":
    main()
