"""Tensor PCA and decomposition: recovery, and speed beside TensorLy, which must be installed."""

import argparse
import statistics
import warnings

import numpy as np
import tensorly
from blocks_common import timed
from tensorly.decomposition import parafac, symmetric_parafac_power_iteration

import planted
from planted import models

warnings.filterwarnings("ignore", module="tensorly")


def spike(d, ratio, seed):
    return models.planted_spike(d, ratio * d**0.75, rng=seed)


def pca_recovery(options):
    for method, ratio in (("auto", 0.6), ("auto", 0.5), ("partial-trace", 1.4)):
        cases = (spike(100, ratio, seed) for seed in range(options.seeds))
        hits = sum(
            planted.tensor_pca(T, method=method, prove=False).vector @ v >= 0.9 for T, v in cases
        )
        print(f"{method}, strength {ratio} d^(3/4): {hits} of {options.seeds} reach 0.9")


def pca_speed(options):
    for d in (100, 60, 160):
        rows = []
        for seed in range(options.seeds):
            T, truth = spike(d, 0.6, seed)
            ours, found = timed(planted.tensor_pca, T, repeats=3)
            peer, (_, factors) = timed(symmetric_parafac_power_iteration, T, 1)
            rows.append((ours, peer, found.vector @ truth, abs(factors[:, 0] @ truth)))
        ours, peer = np.median(rows, axis=0)[:2]
        hits = (np.array(rows)[:, 2:] >= 0.9).sum(axis=0)
        print(
            f"d = {d}: {ours * 1e3:.1f} ms, {hits[0]} of {options.seeds} reach 0.9; TensorLy "
            f"{peer * 1e3:.0f} ms, {hits[1]}; {peer / ours:.1f}x faster"
        )


def decomposition_recovery(options):
    for rank in options.ranks:
        hits = 0
        for seed in range(100, 100 + options.seeds):
            T, _, truth = models.planted_components(options.side, rank, rng=seed)
            found = planted.decompose_tensor(T, rank)
            same = found.components.shape == truth.shape
            hits += found.exact and same and np.abs(found.components - truth).max() < 1e-8
        print(f"rank {rank}: {hits} of {options.seeds} exact")


def decomposition_speed(options):
    settings = {"defaults": {}, "to convergence": {"n_iter_max": 1000, "tol": 1e-12}}
    for rank in options.ranks:
        seeds = range(100, 100 + options.seeds)
        tensors = [models.planted_components(options.side, rank, rng=s).tensor for s in seeds]
        ours = statistics.median(timed(planted.decompose_tensor, T, rank)[0] for T in tensors)
        line = f"rank {rank}: {ours * 1e3:.0f} ms"
        for name, keywords in settings.items():
            runs = [timed(parafac, T, rank, random_state=0, **keywords) for T in tensors]
            peer = statistics.median(seconds for seconds, _ in runs)
            close = sum(
                np.linalg.norm(tensorly.cp_to_tensor(fit) - T) < 1e-5 * np.linalg.norm(T)
                for (_, fit), T in zip(runs, tensors, strict=True)
            )
            line += f"; ALS {name} {peer * 1e3:.0f} ms, {close} fit to 1e-5, {peer / ours:.1f}x"
        print(line)


if __name__ == "__main__":
    known = (pca_recovery, pca_speed, decomposition_recovery, decomposition_speed)
    parts = {part.__name__: part for part in known}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--side", type=int, default=30, help="d, for decompositions")
    parser.add_argument("--ranks", type=int, nargs="+", default=[20, 40, 60, 80, 100])
    arguments = parser.parse_args()
    planted.tensor_pca(spike(10, 1, 0).tensor)
    planted.decompose_tensor(spike(4, 1, 0).tensor, 1)
    for chosen in arguments.parts:
        parts[chosen](arguments)
