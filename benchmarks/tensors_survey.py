"""Both tensor functions, on inputs that nothing was tuned on, beside TensorLy."""

import warnings

import numpy as np
import tensorly
from harness import chosen, duration, header, main, ratio, row, timed
from tensorly.decomposition import parafac, symmetric_parafac_power_iteration

import planted
from planted import models

SEED = 2718

warnings.filterwarnings("ignore", module="tensorly")


def spike(d, strength):
    return models.planted_spike(d, strength * d**0.75, rng=SEED).tensor


def terms(d, rank, noise=0.0):
    return models.planted_components(d, rank, noise=noise, rng=SEED).tensor, rank


SPIKES = {
    "d = 8": lambda: spike(8, 2),
    "d = 80": lambda: spike(80, 0.8),
    "d = 80, float32": lambda: spike(80, 0.8).astype(np.float32),
    "d = 175": lambda: spike(175, 0.8),
    "Noise, d = 80": lambda: spike(80, 0),
}
SUMS = {
    "3 terms, d = 7": lambda: terms(7, 3),
    "12 terms, d = 35": lambda: terms(35, 12),
    "70 terms, d = 35": lambda: terms(35, 70),
    "70 terms, d = 35, float32": lambda: (terms(35, 70)[0].astype(np.float32), 70),
    "150 terms, d = 75": lambda: terms(75, 150),
    "6 terms, d = 160": lambda: terms(160, 6),
    "12 terms in noise, d = 35": lambda: terms(35, 12, 0.005),
    "70 terms in noise, d = 35": lambda: terms(35, 70, 0.002),
    "Noise, 12 terms, d = 35": lambda: (spike(35, 0), 12),
}


def settled(function, *arguments, **options):
    run = timed(function, *arguments, **options)
    return run if run[0] > 0.5 else timed(function, *arguments, repeats=3, **options)


def pca(options):
    header("`tensor_pca`", "Search", "With bound", "TensorLy", "Ratios", "Objective, ours / its")
    for case in chosen(options, SPIKES):
        T = SPIKES[case]()
        search = settled(planted.tensor_pca, T, prove=False)[0]
        whole, found = settled(planted.tensor_pca, T)
        peer, (weights, _) = settled(symmetric_parafac_power_iteration, T, 1)
        ratios = f"{ratio(peer, search)}, {ratio(peer, whole)}"
        objectives = f"{found.objective:.1f} / {abs(weights[0]):.1f}"
        row(case, duration(search), duration(whole), duration(peer), ratios, objectives)


def decomposition(options):
    header("`decompose_tensor`", "Time", "TensorLy", "Ratio", "Residual, ours / its")
    for case in chosen(options, SUMS):
        T, rank = SUMS[case]()
        ours, found = settled(planted.decompose_tensor, T, rank)
        peer, fit = settled(parafac, T, rank, random_state=0)
        rest = np.linalg.norm(tensorly.cp_to_tensor(fit) - T) / np.linalg.norm(T)
        residuals = f"{found.residual:.2g} / {rest:.2g}"
        row(case, duration(ours), duration(peer), ratio(peer, ours), residuals)


if __name__ == "__main__":
    main(__doc__, [pca, decomposition])
