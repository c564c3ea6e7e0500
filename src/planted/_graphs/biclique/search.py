"""The search for a biclique with many edges: greedy chains from single nodes."""

from collections.abc import Iterator

import numpy as np

from ..._core.progress import Progress, ProgressCallback
from ..._linalg.jit import kernel
from ...check.graphs import peeled
from ..completion import Sides
from .polish import Edges, area

# Work is counted in entries touched. A batch takes a few hundredths of a second.
_BATCH_WORK = 2**24
_BATCHES = 16
_POWER_STEPS = 12


def growing_bicliques(
    edges: Edges, rng: np.random.Generator, progress: ProgressCallback
) -> Iterator[Sides]:
    """Maximal bicliques, each larger than the last."""
    best = edges.suggested(_leading_vector(edges))
    if area(best):
        yield best
    if not peeled(edges.by_row, area(best), edges.least).nnz:
        return
    found, turns = best, [edges] if edges.is_symmetric else [edges, edges.swapped]
    for turn, side in enumerate(turns):
        degrees = np.diff(side.by_row.indptr)
        seeds = np.lexsort((rng.random(degrees.size), -degrees))[: np.count_nonzero(degrees)]
        height, width = side.by_row.shape
        counts, touched = np.zeros((2, height), np.int32)
        cols, current, marks = np.zeros((3, width), np.int32)
        graph = side.by_row.indptr, side.by_row.indices, side.by_col.indptr, side.by_col.indices
        for batch in range(_BATCHES):
            progress(Progress("greedy chains", turn * _BATCHES + batch, len(turns) * _BATCHES))
            done, count = _chains(*graph, seeds, cols, current, marks, counts, touched, *side.least)
            biclique = side.polished(side.closure(cols[:count].astype(np.int64)))
            found = max(found, (biclique[1], biclique[0]) if turn else biclique, key=area)
            if not (seeds := seeds[done:]).size:
                break
    if found is not best:
        yield found


def _leading_vector(edges: Edges) -> np.ndarray:
    """Roughly the top right singular vector of the edges less their mean."""
    height, width = edges.by_row.shape
    density = edges.by_row.nnz / height / width
    vector = np.diff(edges.by_col.indptr).astype(np.float64)
    for _ in range(_POWER_STEPS):
        image = edges.by_row @ vector - density * vector.sum()
        vector = edges.by_col @ image - density * image.sum()
        vector /= np.abs(vector).max() or 1
    return vector


@kernel
def _chains(
    row_pointers: np.ndarray,
    cols_of: np.ndarray,
    col_pointers: np.ndarray,
    rows_of: np.ndarray,
    seeds: np.ndarray,
    best: np.ndarray,
    current: np.ndarray,
    marks: np.ndarray,
    counts: np.ndarray,
    touched: np.ndarray,
    min_rows: int,
    min_cols: int,
) -> tuple[int, int]:
    """From each seed row, keep adding the row that loses the fewest columns.

    Stops after a batch of work. Returns the seeds done and the size of the `best` set of columns.
    """
    work = done = best_area = best_width = 0
    while done < seeds.size and work < _BATCH_WORK:
        seed, width, reached = seeds[done], 0, 0
        done += 1
        for col in cols_of[row_pointers[seed] : row_pointers[seed + 1]]:
            current[width] = col
            width += 1
            work += 2 * (col_pointers[col + 1] - col_pointers[col])
            for row in rows_of[col_pointers[col] : col_pointers[col + 1]]:
                if not counts[row]:
                    touched[reached] = row
                    reached += 1
                counts[row] += 1
        while width * reached > best_area and (work < 8 * _BATCH_WORK or not best_area):
            if width < min_cols:
                break
            height = most = following = 0
            work += reached + width
            for row in touched[:reached]:
                height += counts[row] == width
                if most < counts[row] < width:
                    most, following = counts[row], row
            if height * width > best_area and height >= min_rows:
                best_area, best_width = height * width, width
                for i in range(width):
                    best[i] = current[i]
            if not most:
                break
            for col in cols_of[row_pointers[following] : row_pointers[following + 1]]:
                marks[col] = following + 1
            before, width = width, 0
            for col in current[:before]:
                if marks[col] == following + 1:
                    current[width] = col
                    width += 1
                else:
                    for row in rows_of[col_pointers[col] : col_pointers[col + 1]]:
                        counts[row] -= 1
        for row in touched[:reached]:
            counts[row] = 0
    return done, best_width
