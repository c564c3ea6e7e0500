"""Randomised copies of a matrix that keep each column's values, and each row's fill and scale.

A column's entries move to distinct rows, drawn in proportion to the rows' counts of nonzeros, and
are rescaled from their old row's typical size to their new one's. No distribution is assumed, so
heavy tails carry over.
"""

import numpy as np

from .jit import inlined, kernel
from .kernels import Lines

_LEEWAY = 1.03
_URN_SIZE = 8
_WEIGHTED_TRIES = 64


class Shuffle:
    def __init__(self, columns: Lines, rows: int, keep_scales: bool) -> None:
        self.pointers, indices, values = columns
        counts = np.bincount(indices, minlength=rows)
        # Rows that are all zero stay so.
        self.rows = np.flatnonzero(counts).astype(np.uint32)
        self.scales, self.energies = np.ones(rows), None
        gaps = np.count_nonzero(np.diff(self.pointers)) - counts[self.rows] + 1e-9
        weights = [counts[self.rows], gaps] if keep_scales else [np.ones(self.rows.size)] * 2
        if keep_scales and values.size:
            self.scales = _row_scales(columns, counts)
            self.energies = np.sort(np.bincount(indices, values * values, rows))
            values = values / self.scales[indices]
        self.values = values
        self.urns = np.stack([self.rows[_urn(side)] for side in weights])

    def draw(self, rng: np.random.Generator) -> Lines:
        indices, values = np.empty(self.values.size, np.uint32), np.empty(self.values.size)
        _shuffle(
            self.pointers, self.values, self.scales, self.rows, self.urns,
            np.uint64(rng.integers(2**63)), np.full(self.scales.size, -1), indices, values,
        )  # fmt: skip
        if self.energies is not None:
            # Rescaling can blow a large entry up. No row may outweigh the data's of the same rank.
            energies = np.bincount(indices, values * values, len(self.energies))
            allowed = np.empty(len(energies))
            allowed[np.argsort(energies)] = _LEEWAY**2 * self.energies
            if (energies > allowed).any():
                values *= np.sqrt(allowed / np.maximum(energies, allowed + 1e-300))[indices]
        return self.pointers, indices, values


def _row_scales(columns: Lines, counts: np.ndarray) -> np.ndarray:
    """Geometric mean sizes, which one outlier hardly moves, less what chance would spread them."""
    pointers, rows, values = columns
    logs, lengths = np.log(np.abs(values)), np.diff(pointers)
    filled = lengths > 0
    logs -= np.repeat(
        np.add.reduceat(logs, pointers[:-1][filled]) / lengths[filled], lengths[filled]
    )
    divisors = np.maximum(counts, 1)
    means = np.bincount(rows, logs, len(counts)) / divisors
    used, explained = int(np.count_nonzero(counts)), float(counts @ means**2)
    within = max(float(logs @ logs) - explained, 0) / max(logs.size - used, 1)
    between = max(explained - used * within, 0) / logs.size
    return np.exp(means * np.sqrt(between / (between + within / divisors + 1e-300)))


def _urn(weights: np.ndarray) -> np.ndarray:
    """Row numbers, each repeated in proportion to its weight."""
    totals = np.cumsum(weights)
    size = _URN_SIZE * len(weights)
    return np.searchsorted(totals, (np.arange(size) + 0.5) * totals[-1:] / max(size, 1))


@inlined
def _advance(state: np.uint64) -> np.uint64:
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inlined
def _below(state: np.uint64, limit: int) -> np.uint64:
    return ((state >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)


@kernel
def _shuffle(
    pointers: np.ndarray, values: np.ndarray, scales: np.ndarray, rows: np.ndarray,
    urns: np.ndarray, state: np.uint64, taken: np.ndarray,
    out_indices: np.ndarray, out_values: np.ndarray,
) -> None:  # fmt: skip
    for col in range(pointers.size - 1):
        first, count = pointers[col], pointers[col + 1] - pointers[col]
        # In a column that is mostly full, it is quicker to draw the rows that stay empty.
        full = 2 * count > rows.size
        for at in range(rows.size - count if full else count):
            tries = 0
            while True:
                state, tries = _advance(state), tries + 1
                row = urns[int(full), _below(state, urns.shape[1])]
                if tries > _WEIGHTED_TRIES:
                    row = rows[_below(state, rows.size)]
                if taken[row] != col:
                    break
            taken[row], out_indices[first + at] = col, row
        if full:
            at = 0
            for free_row in rows:
                if taken[free_row] != col:
                    out_indices[first + at], at = free_row, at + 1
        for at in range(count):
            state = _advance(state)
            other = first + np.int64(_below(state, at + 1))
            out_values[first + at] = out_values[other]
            out_values[other] = values[first + at]
        for entry in range(first, first + count):
            out_values[entry] *= scales[out_indices[entry]]
