"""The search for a biclique with many edges: greedy chains from single nodes, then a polish."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from .._core.progress import Progress, ProgressCallback
from .._linalg.jit import kernel
from .completion import Block

# Work is counted in entries touched. A chunk takes a few hundredths of a second.
_CHUNK_WORK = 2**24
_CHUNKS = 16
_PREFIX_ENTRIES = 2**22
_POWER_STEPS = 12


def area(block: Block) -> int:
    return block[0].size * block[1].size


@dataclass(frozen=True)
class Sides:
    """A graph's edges by row and by column, so that each step is written for one side only."""

    by_row: sp.csr_array
    by_col: sp.csr_array

    @classmethod
    def of(cls, edges: sp.csr_array) -> "Sides":
        return cls(edges, edges.T.tocsr())

    @property
    def swapped(self) -> "Sides":
        return Sides(self.by_col, self.by_row)

    def links(self, cols: np.ndarray) -> np.ndarray:
        """How many of these columns each row is joined to."""
        return np.bincount(self.by_col[cols].indices, minlength=self.by_row.shape[0])

    def closure(self, cols: np.ndarray) -> Block:
        """The maximal biclique with all the rows that are joined to these columns."""
        rows = np.flatnonzero(self.links(cols) == cols.size)
        return rows, np.flatnonzero(self.swapped.links(rows) == rows.size)

    def best_prefix(self, scores: np.ndarray) -> Block:
        """The best biclique whose columns are those of highest score, however many."""
        order = np.flatnonzero(np.diff(self.by_col.indptr))
        order = order[np.argsort(-scores[order], kind="stable")]
        rows = self.by_col[order[:1]].indices
        order = order[
            : min(np.diff(self.by_row.indptr)[rows].max(), _PREFIX_ENTRIES // rows.size) + 1
        ]
        joined = np.logical_and.accumulate(self.by_row[rows][:, order].toarray() != 0, axis=1)
        areas = joined.sum(axis=0) * np.arange(1, order.size + 1)
        return self.closure(order[: areas.argmax() + 1])

    def polished(self, block: Block) -> Block:
        """Trade a few members of one side for more of the other, while that gains edges."""
        while True:
            by_cols = self.best_prefix(self.swapped.links(block[0]))
            cols, rows = self.swapped.best_prefix(self.links(block[1]))
            better = max(by_cols, (rows, cols), key=area)
            if area(better) <= area(block):
                return block
            block = better

    def suggested(self, scores: np.ndarray) -> Block:
        """The biclique that a right singular vector points at."""
        return self.polished(self.best_prefix(scores * np.sign(scores[np.abs(scores).argmax()])))


def growing_bicliques(
    sides: Sides, rng: np.random.Generator, progress: ProgressCallback
) -> Iterator[Block]:
    """Maximal bicliques, each larger than the last."""
    best = sides.suggested(_leading_vector(sides))
    yield best
    found = best
    for turn, side in enumerate((sides, sides.swapped)):
        degrees = np.diff(side.by_row.indptr)
        seeds = np.lexsort((rng.random(degrees.size), -degrees))[: np.count_nonzero(degrees)]
        height, width = side.by_row.shape
        counts, touched = np.zeros((2, height), np.int32)
        cols, current, marks = np.zeros((3, width), np.int32)
        graph = side.by_row.indptr, side.by_row.indices, side.by_col.indptr, side.by_col.indices
        for chunk in range(_CHUNKS):
            progress(Progress("greedy chains", turn * _CHUNKS + chunk, 2 * _CHUNKS))
            done, count = _chains(*graph, seeds, cols, current, marks, counts, touched)
            block = side.polished(side.closure(cols[:count]))
            found = max(found, (block[1], block[0]) if turn else block, key=area)
            if not (seeds := seeds[done:]).size:
                break
    if found is not best:
        yield found


def _leading_vector(sides: Sides) -> np.ndarray:
    """Roughly the top right singular vector of the edges less their mean."""
    edges = sides.by_row
    density = edges.nnz / edges.shape[0] / edges.shape[1]
    vector = np.diff(sides.by_col.indptr).astype(np.float64)
    for _ in range(_POWER_STEPS):
        image = edges @ vector - density * vector.sum()
        vector = sides.by_col @ image - density * image.sum()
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
) -> tuple[int, int]:
    """From each seed row, keep adding the row that loses the fewest columns.

    Stops after a chunk of work. Returns the seeds done and the size of the `best` set of columns.
    """
    work = done = best_area = best_width = 0
    while done < seeds.size and work < _CHUNK_WORK:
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
        while width * reached > best_area and (work < 8 * _CHUNK_WORK or not best_area):
            height = most = following = 0
            work += reached + width
            for row in touched[:reached]:
                height += counts[row] == width
                if most < counts[row] < width:
                    most, following = counts[row], row
            if height * width > best_area:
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
