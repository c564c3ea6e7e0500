"""Tensor PCA and decomposition on the planted models: recovery, and speed beside TensorLy."""

import statistics
import warnings

import numpy as np
import tensorly
from harness import chosen, duration, header, main, ratio, row, timed
from tensorly.decomposition import parafac, symmetric_parafac_power_iteration

import planted
from planted import models

SEEDS, TIMED_SEEDS = 40, 3
SIDE = 30

warnings.filterwarnings("ignore", module="tensorly")


def spike(d, strength, seed):
    return models.planted_spike(d, strength * d**0.75, rng=seed)


def pca(options):
    header("Method", "λ / d^(3/4)", f"Recovered, of {SEEDS}", "Time", "TensorLy", "Faster by")
    for method, strength in (("auto", 0.6), ("auto", 0.5), ("partial-trace", 1.4)):
        hits, ours, peer = 0, [], []
        for seed in range(SEEDS):
            T, truth = spike(100, strength, seed)
            seconds, found = timed(planted.tensor_pca, T, method=method)
            hits += found.vector @ truth >= 0.9
            ours.append(seconds)
            if seed < TIMED_SEEDS:
                peer.append(timed(symmetric_parafac_power_iteration, T, 1)[0])
        ours, peer = statistics.median(ours), statistics.median(peer)
        row(f"`{method}`", strength, hits, duration(ours), duration(peer), ratio(peer, ours))


def als(tensors, rank, **settings):
    """The median seconds, and how many fits are within 1e-5."""
    runs = [timed(parafac, T, rank, random_state=0, **settings) for T in tensors]
    close = sum(
        np.linalg.norm(tensorly.cp_to_tensor(fit) - T) < 1e-5 * np.linalg.norm(T)
        for (_, fit), T in zip(runs, tensors, strict=True)
    )
    return statistics.median(seconds for seconds, _ in runs), close


def decomposition(options):
    peers = "ALS at its defaults", "Faster by", "ALS to convergence", "Faster by"
    header("Rank", f"Exact, of {SEEDS}", "Time", *peers)
    for rank in map(int, chosen(options, ["20", "40", "60", "80", "100"])):
        cases = [models.planted_components(SIDE, rank, rng=100 + seed) for seed in range(SEEDS)]
        hits, times, cells = 0, [], []
        for T, _, truth in cases:
            seconds, found = timed(planted.decompose_tensor, T, rank)
            same = found.components.shape == truth.shape
            hits += found.exact and same and np.abs(found.components - truth).max() < 1e-8
            times.append(seconds)
        ours = statistics.median(times)
        for settings in ({}, {"n_iter_max": 1000, "tol": 1e-12}):
            peer, close = als([case.tensor for case in cases[:TIMED_SEEDS]], rank, **settings)
            cells += [f"{duration(peer)} ({close})", ratio(peer, ours)]
        row(rank, hits, duration(ours), *cells)


if __name__ == "__main__":
    main(__doc__, [pca, decomposition])
