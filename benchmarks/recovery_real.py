"""Completion of scikit-learn's digits beside soft-impute, and robust PCA of a video.

python benchmarks/recovery_real.py digits
python benchmarks/recovery_real.py escalator --data FOLDER --picture frames.png
"""

import argparse
import time
from pathlib import Path

import numpy as np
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


def digits(arguments):
    values = load_digits().data
    for seed in range(arguments.seeds):
        hidden = np.random.default_rng(seed).random(values.shape) < 0.3
        began = time.perf_counter()
        result = planted.complete_matrix(np.where(hidden, np.nan, values))
        seconds = time.perf_counter() - began
        ours = np.sqrt(np.mean((result.to_dense() - values)[hidden] ** 2))
        plain, centred = (min(soft_impute_errors(values, hidden, centre)) for centre in (0, 1))
        print(
            f"seed {seed}: error {ours:.4f}; soft-impute at its best {plain:.4f}, or {centred:.4f} "
            f"with centred columns; {seconds:.1f} s, penalty {result.penalty:.3g}, {result}"
        )


def escalator(arguments):
    video = np.load(arguments.data / "escalator" / "matrix.npy")
    began = time.perf_counter()
    result = planted.robust_pca(video)
    print(f"{time.perf_counter() - began:.1f} s, {result}")
    planted.plot.frames(result, (130, 160)).figure.savefig(arguments.picture)


if __name__ == "__main__":
    cases = {"digits": digits, "escalator": escalator}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", choices=cases)
    parser.add_argument("--data", type=Path, help="the folder that holds escalator/matrix.npy")
    parser.add_argument("--picture", type=Path, default=Path("frames.png"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    cases[arguments.case](arguments)
