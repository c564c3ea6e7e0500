"""How large a subspace each method can search, at n = 2000.

The peers need `pip install python-picard`. The figure is redrawn when every method is run.
"""

import time
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

import harness
import numpy as np

import planted
from planted._subspace import l1, sos
from planted.models import PlantedSubspace, planted_subspace

FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "sparse-frontier.svg"
N = 2000
TARGETS = {
    ("gaussian", 0.1): 900,
    ("gaussian", 0.2): 480,
    ("gaussian", 0.3): 300,
    ("signs", 0.05): 580,
    ("signs", 0.1): 340,
    ("signs", 0.2): 85,
}
GRID = sorted({round(4 * 1.1**step) for step in range(64)} | {sos.MAX_DIMENSION})


def is_close(model: PlantedSubspace, estimates: np.ndarray) -> bool:
    """A peer succeeds if any column of its output has a squared correlation of 0.9."""
    estimates = estimates.reshape(N, -1)
    return bool((np.square(model.vector @ estimates) / np.square(estimates).sum(0)).max() >= 0.9)


def default(model: PlantedSubspace) -> bool:
    result = planted.sparsest_vector(model.basis, prove=False)
    return result.exact and np.array_equal(result.support, model.support)


def published(method: str) -> Callable[[PlantedSubspace], bool]:
    return lambda model: is_close(
        model, planted.sparsest_vector(model.basis, method=method, prove=False).vector
    )


def best_program(model: PlantedSubspace) -> bool:
    """All 2000 programs would take hours, so use the row most aligned with the truth."""
    q = model.basis
    row = (np.square(model.vector) / np.square(q).sum(axis=1)).argmax()
    return is_close(model, q @ l1.least_l1(q, q[row]))


def fastica(model: PlantedSubspace) -> bool:
    from sklearn.decomposition import FastICA

    white = (model.basis * N**0.5).astype(np.float32)
    return is_close(model, FastICA(whiten=False, random_state=0).fit_transform(white))


def picard(model: PlantedSubspace) -> bool:
    from picard import picard

    white = model.basis.T * N**0.5
    return is_close(model, picard(white, whiten=False, centering=False, random_state=0)[2].T)


# Each method, and for each of the targets' models a dimension near its frontier, to start from.
METHODS = {
    "planted": (default, (1007, 568, 353, 687, 388, 124)),
    "adm": (published("adm"), (687, 470, 292, 470, 292, 77)),
    "FastICA": (fastica, (517, 292, 181, 321, 200, 52)),
    "Picard": (picard, (470, 292, 181, 321, 200, 52)),
    "degree4": (published("degree4"), (124, 102, 63, 165, 84, 32)),
    "partial-trace": (published("partial-trace"), (150, 77, 52, 150, 58, 14)),
    "lp": (best_program, (388, 150, 63, 181, 48, 12)),
    "sos": (published("sos"), (32, 32, 32, 32, 32, 27)),
}


ONE_SEED = ("FastICA", "Picard", "lp")


def trial(method: str, cell: tuple[str, float], d: int, seed: int) -> tuple[bool, float]:
    """Whether the method succeeded, and its processor seconds."""
    model = planted_subspace(N, d, cell[1], nonzeros=cell[0], rng=seed)
    start = time.process_time()
    return METHODS[method][0](model), time.process_time() - start


@cache
def passes(method: str, cell: tuple[str, float], d: int) -> bool:
    """Four of five seeds. For the slowest methods, one seed decides."""
    if method in ONE_SEED:
        return trial(method, cell, d, 500)[0]
    outcomes: list[bool] = []
    while outcomes.count(True) < 4 and outcomes.count(False) < 2:
        outcomes.append(trial(method, cell, d, 500 + len(outcomes))[0])
    return outcomes.count(True) == 4


def reach(method: str, cell: tuple[str, float]) -> int:
    """A grid point that passes while the next fails, found by walking from a guess."""
    grid = [d for d in GRID if method != "sos" or d <= sos.MAX_DIMENSION]
    guess = METHODS[method][1][list(TARGETS).index(cell)]
    at = int(np.abs(np.log(np.array(grid) / guess)).argmin())
    while not passes(method, cell, grid[at]):
        if not at:
            return 0
        at -= 1
    while at + 1 < len(grid) and passes(method, cell, grid[at + 1]):
        at += 1
    return grid[at]


def draw(frontiers: dict[str, list[int]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, part, title in zip(panels, (slice(3), slice(3, 6)), ("Gaussian", "±1"), strict=True):
        densities = [density for _, density in list(TARGETS)[part]]
        for (method, reached), marker in zip(frontiers.items(), "osD^vP*x", strict=False):
            label = f"sos (size limit {sos.MAX_DIMENSION})" if method == "sos" else method
            colour = "black" if method == "planted" else None
            panel.plot(densities, reached[part], marker=marker, label=label, color=colour)
        panel.set(title=f"{title} nonzeros", xlabel="density", xticks=densities, yscale="log")
        panel.grid(alpha=0.3)
    ticks = [10, 20, 50, 100, 200, 500, 1000]
    panels[0].set_yticks(ticks, map(str, ticks))
    panels[0].set_ylabel(f"largest dimension d recovered at n = {N}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "planted"}):
        figure.savefig(path, metadata={"Date": None})


def label(cell: tuple[str, float]) -> str:
    return f"{'±1' if cell[0] == 'signs' else 'Gaussian'}, {cell[1]}"


def targets(options) -> None:
    harness.header("Nonzeros, density", "d", "Exact support", "Processor time")
    cells = {str(d): cell for cell, d in TARGETS.items()}
    for d in harness.chosen(options, cells):
        trials = [trial("planted", cells[d], int(d), seed) for seed in range(200, 220)]
        successes, seconds = zip(*trials, strict=True)
        harness.row(
            label(cells[d]), d, f"{sum(successes)} of 20", harness.duration(np.median(seconds))
        )


def frontier(options) -> None:
    warnings.filterwarnings("ignore", message=".*converge")
    harness.header("Method", *map(label, TARGETS))
    frontiers = {}
    for method in harness.chosen(options, METHODS):
        frontiers[method] = [reach(method, cell) for cell in TARGETS]
        harness.row(method + "†" * (method in ONE_SEED), *frontiers[method])
    if len(frontiers) == len(METHODS):
        gains = np.divide(frontiers["planted"], frontiers["adm"])
        harness.row("planted over adm", *(f"{gain:.2f}" for gain in gains))
        draw(frontiers, FIGURE)


if __name__ == "__main__":
    harness.main(__doc__, [targets, frontier])
