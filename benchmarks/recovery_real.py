"""Completion of scikit-learn's digits beside soft-impute."""

import numpy as np
from harness import header, main, row
from sklearn.datasets import load_digits

import planted


def soft_impute_errors(values, hidden, centre):
    """Mazumder, Hastie and Tibshirani's iteration, along a path, scored on the hidden entries."""
    means = np.nanmean(np.where(hidden, np.nan, values), axis=0) * centre
    target, model, errors = values - means, np.zeros(values.shape), []
    for penalty in np.geomspace(100, 2, 18):
        for _ in range(1000):
            filled = np.where(hidden, model, target)
            squares, v = np.linalg.eigh(filled.T @ filled)
            kept = 1 - penalty / np.sqrt(np.maximum(squares, penalty**2))
            last, model = model, filled @ ((v * kept) @ v.T)
            if np.linalg.norm(model - last) < 1e-5 * np.linalg.norm(model):
                break
        errors.append(np.sqrt(np.mean((model - target)[hidden] ** 2)))
    return errors


def digits(options):
    header("Seed", "`complete_matrix`", "Soft-impute", "Soft-impute on centred columns")
    values = load_digits().data
    for seed in map(int, options.only or range(3)):
        hidden = np.random.default_rng(seed).random(values.shape) < 0.3
        result = planted.complete_matrix(np.where(hidden, np.nan, values))
        ours = np.sqrt(np.mean((result.to_dense() - values)[hidden] ** 2))
        theirs = (min(soft_impute_errors(values, hidden, centre)) for centre in (0, 1))
        row(seed, *(f"{error:.4f}" for error in (ours, *theirs)))


if __name__ == "__main__":
    main(__doc__, [digits])
