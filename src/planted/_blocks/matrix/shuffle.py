"""Randomised copies of a matrix that keep each column's values, and each row's fill and scale.

A column's entries move to distinct rows, drawn in proportion to the rows' counts of nonzeros, and
are rescaled from their old row's typical size to their new one's. No distribution is assumed, so
heavy tails carry over.
"""

from collections.abc import Callable

import numpy as np

from ..._data.threads import over_rows
from ..._linalg.jit import inlined, kernel
from .kernels import Lines

_LEEWAY = 1.03
_LEAST_SIZE = 1e-37
_URN_SIZE = 8
_WEIGHTED_TRIES = 64


class RowTraits:
    """What a copy keeps of the rows: if not their scales, then only which of them are all zero.

    Attributes:
        weights: Each row's chance of a nonzero, and of a zero, in proportion.
    """

    def __init__(self, counts: np.ndarray, filled_columns: int, keep_scales: bool) -> None:
        self.counts, self.scales = counts, np.ones(counts.size)
        self.weights = (self.scales, self.scales)
        if keep_scales:
            self.weights = np.maximum(counts, 1), filled_columns - counts + 1e-9
        self._energies: np.ndarray | None = None

    def fit_scales(self, log_sums: np.ndarray, log_squares: float, energies: np.ndarray) -> None:
        """Geometric mean sizes, which one outlier hardly moves, less what chance would spread them.

        The logarithms are of the nonzeros' sizes, less their column's mean.
        """
        divisors, total = np.maximum(self.counts, 1), self.counts.sum()
        means = log_sums / divisors
        used, explained = int(np.count_nonzero(self.counts)), float(self.counts @ means**2)
        within = max(log_squares - explained, 0) / max(total - used, 1)
        between = max(explained - used * within, 0) / total
        self.scales = np.exp(means * np.sqrt(between / (between + within / divisors + 1e-300)))
        self._energies = np.sort(energies)

    def damping(self, measure: Callable[[], np.ndarray]) -> np.ndarray | None:
        """Factors for a copy's rows, given a way to measure their energies, if it needs any.

        Rescaling can blow a large entry up. No row may outweigh the data's of the same rank.
        """
        if self._energies is None:
            return None
        energies, allowed = measure(), np.empty(self.counts.size)
        allowed[np.argsort(energies)] = _LEEWAY**2 * self._energies
        if (energies <= allowed).all():
            return None
        return np.sqrt(allowed / np.maximum(energies, allowed + 1e-300))


class Shuffle:
    """For compressed columns with no stored zeros."""

    def __init__(self, columns: Lines, rows: int, keep_scales: bool) -> None:
        self.pointers, self.indices, self.values = columns
        counts, log_sums, energies = np.zeros((3, rows))
        logs = _logs(self.values)
        log_squares = _measure_rows(*columns, logs, counts, log_sums, energies)
        self.traits = RowTraits(counts, int(np.count_nonzero(np.diff(self.pointers))), keep_scales)
        if keep_scales and self.values.size:
            self.traits.fit_scales(log_sums, log_squares, energies)
        self.rows = np.flatnonzero(counts).astype(np.uint32)
        self.urns = np.stack([self.rows[_urn(side[self.rows])] for side in self.traits.weights])

    def draw(self, rng: np.random.Generator) -> Lines:
        indices, values = np.empty(self.values.size, np.uint32), np.empty(self.values.size)
        scales = self.traits.scales
        energies = np.zeros(scales.size)
        _shuffle(
            self.pointers, self.indices, self.values, scales, self.rows, self.urns,
            np.uint64(rng.integers(2**63)), np.full(scales.size, -1, np.int32),
            indices, values, energies,
        )  # fmt: skip
        if (damping := self.traits.damping(lambda: energies)) is not None:
            _rescale(indices, values, damping)
        return self.pointers, indices, values


class FullShuffle:
    """For columns with no zeros, as the rows of a float32 array. Each is simply permuted."""

    def __init__(self, columns: np.ndarray, keep_scales: bool) -> None:
        count, rows = columns.shape
        self.columns, self.traits = columns, RowTraits(np.full(rows, count), count, keep_scales)
        if keep_scales:
            logs = _logs(columns)
            logs -= logs.mean(axis=1, keepdims=True)
            log_sums = (np.ones(count, np.float32) @ logs).astype(np.float64)
            log_squares = float(np.einsum("ij,ij->i", logs, logs).sum(dtype=np.float64))
            self.traits.fit_scales(log_sums, log_squares, _energies(columns))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        result, scales = np.empty_like(self.columns), self.traits.scales.astype(np.float32)
        seeds = rng.integers(2**63, size=len(result), dtype=np.uint64)
        over_rows(
            len(result),
            result.size,
            lambda start, stop: _permute(self.columns, scales, seeds, start, stop, result),
        )
        if (damping := self.traits.damping(lambda: _energies(result))) is not None:
            result *= damping.astype(np.float32)
        return result


def _logs(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values, dtype=np.float32)
    return np.log(np.maximum(sizes, _LEAST_SIZE, out=sizes), out=sizes)


def _energies(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns).astype(np.float64)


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
def _measure_rows(
    pointers: np.ndarray, indices: np.ndarray, values: np.ndarray, logs: np.ndarray,
    counts: np.ndarray, log_sums: np.ndarray, energies: np.ndarray,
) -> float:  # fmt: skip
    """Add up what `RowTraits` needs. Returns the sum of the squares of the logarithms."""
    squares = 0.0
    for col in range(pointers.size - 1):
        mean = 0.0
        for entry in range(pointers[col], pointers[col + 1]):
            mean += logs[entry]
        mean /= max(pointers[col + 1] - pointers[col], 1)
        for entry in range(pointers[col], pointers[col + 1]):
            row, offset = indices[entry], logs[entry] - mean
            counts[row] += 1
            log_sums[row] += offset
            energies[row] += values[entry] ** 2
            squares += offset * offset
    return squares


@kernel
def _rescale(indices: np.ndarray, values: np.ndarray, factors: np.ndarray) -> None:
    for entry in range(values.size):
        values[entry] *= factors[indices[entry]]


@kernel
def _permute(
    columns: np.ndarray, scales: np.ndarray, seeds: np.ndarray, start: int, stop: int,
    out: np.ndarray,
) -> None:  # fmt: skip
    for col in range(start, stop):
        state, line = seeds[col], out[col]
        for row in range(line.size):
            state = _advance(state)
            other = _below(state, row + 1)
            line[row] = line[other]
            line[other] = columns[col, row] / scales[row]
        for row in range(line.size):
            line[row] *= scales[row]


@kernel
def _shuffle(
    pointers: np.ndarray, indices: np.ndarray, values: np.ndarray, scales: np.ndarray,
    rows: np.ndarray, urns: np.ndarray, state: np.uint64, taken: np.ndarray,
    out_indices: np.ndarray, out_values: np.ndarray, energies: np.ndarray,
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
            out_values[other] = values[first + at] / scales[indices[first + at]]
        for entry in range(first, first + count):
            out_values[entry] *= scales[out_indices[entry]]
            energies[out_indices[entry]] += out_values[entry] ** 2
