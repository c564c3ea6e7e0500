"""The matrix interface on a dense array on a GPU, through the Array API.

The matrix stays on the device. Only vectors cross, and they are far smaller than a pass.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ..._data.device import DeviceArray, namespace, set_rows, to_device, to_host
from ..._linalg.arrays import clipped
from ..._linalg.operators import LowRank, Operator
from .box import Box
from .dense import DenseMatrix
from .kernels import FLAT_SLOPES, ROOT_STEPS, root_tolerance
from .shuffle import RowTraits

# Elementwise work makes temporaries, so it goes by tiles: large ones, since each costs launches.
_TILE_ENTRIES = 2**26
_GATHER_SHARE = 1 / 16


class DeviceMatrix:
    # As on the host, since it decides which climbs go on.
    batch_width = DenseMatrix.batch_width

    def __init__(self, values: DeviceArray) -> None:
        """`values` are float32 or float64."""
        self.values, self.xp = values, namespace(values)
        self.shape: tuple[int, int] = values.shape
        self.stored_entries = self.shape[0] * self.shape[1]
        self._is_copy = False

    @cached_property
    def _single(self) -> DeviceArray:
        return self.xp.astype(self.values, self.xp.float32, copy=False)

    def _like(self, x: np.ndarray) -> DeviceArray:
        return self._single if x.dtype == np.float32 else self.values

    def _up(self, values: np.ndarray) -> DeviceArray:
        return to_device(values, self.values)

    def _down(self, values: DeviceArray) -> np.ndarray:
        return np.array(to_host(values), order="C")

    def _tiles(self, values: DeviceArray) -> Iterator[tuple[slice, DeviceArray]]:
        rows, cols = values.shape
        step = max(1, _TILE_ENTRIES // max(cols, 1))
        for start in range(0, rows, step):
            run = slice(start, min(start + step, rows))
            yield run, values[run, :]

    @cached_property
    def T(self) -> "DeviceMatrix":
        return DeviceMatrix(self.values.T)

    def times(self, x: np.ndarray) -> np.ndarray:
        values, weights = self._used(x, axis=1)
        if values.dtype == weights.dtype:
            return self._down(values @ weights)
        # Promoting the whole matrix at once would take twice its memory.
        return self._down(self.xp.concat([tile @ weights for _, tile in self._tiles(values)]))

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        values, weights = self._used(x, axis=0)
        if values.dtype == weights.dtype:
            return self._down(values.T @ weights)
        return self._down(sum(tile.T @ weights[run, :] for run, tile in self._tiles(values)))

    def _used(self, x: np.ndarray, axis: int) -> tuple[DeviceArray, DeviceArray]:
        """The matrix and `x`, less the lines where `x` is zero if that is nearly all."""
        support = np.flatnonzero(x.any(axis=1))
        if not 0 < support.size <= _GATHER_SHARE * len(x):
            return self._like(x), self._up(x)
        return self.xp.take(self._like(x), self._up(support), axis=axis), self._up(x[support])

    def restrict(self, rows: np.ndarray, cols: np.ndarray) -> "DeviceMatrix":
        values = self.values
        by_share = (rows.size / self.shape[0], 0, rows), (cols.size / self.shape[1], 1, cols)
        for share, axis, indices in sorted(by_share):
            if share < 1:
                values = self.xp.take(values, self._up(indices), axis=axis)
        return DeviceMatrix(values)

    def window(self, rows: np.ndarray, cols: np.ndarray) -> Operator:
        return self.restrict(rows, cols)

    def to_dense(self) -> np.ndarray:
        return self._down(self.values).astype(np.float64, copy=False)

    def largest(self) -> float:
        return max(float(self.xp.max(self.values)), -float(self.xp.min(self.values)))

    def _sums(
        self, of_tile: Callable[[DeviceArray], DeviceArray], values: DeviceArray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The row and column sums of a function of the entries. Products are the fastest sums."""
        of_rows, of_cols = [], 0
        for _, tile in self._tiles(values):
            terms = of_tile(tile)
            of_rows.append(terms @ self.xp.ones_like(terms[0, :]))
            of_cols = of_cols + self.xp.ones_like(terms[:, 0]) @ terms
        return self._down(self.xp.concat(of_rows)), self._down(of_cols)

    def energies(self, tau: float) -> tuple[np.ndarray, np.ndarray]:
        xp, tau = self.xp, float(tau)
        if not tau:
            return self._sums(xp.square, self._single)
        return self._sums(lambda tile: xp.square(xp.maximum(xp.abs(tile) - tau, 0.0)), self._single)

    def deflated(self, w: np.ndarray, h: np.ndarray, nonnegative: bool) -> "DeviceMatrix":
        xp, fresh = self.xp, not self._is_copy
        result = DeviceMatrix(xp.astype(self.values, xp.float64, copy=fresh))
        result._single = xp.astype(self._single, xp.float32, copy=fresh)
        result._is_copy = True
        rows, right = np.flatnonzero(w), self._up(h)
        for part in np.array_split(rows, 1 + rows.size * h.size // _TILE_ENTRIES):
            lines = xp.take(result.values, self._up(part), axis=0)
            lines -= self._up(w[part, None]) * right
            lines = xp.maximum(lines, 0.0) if nonnegative else lines
            set_rows(result.values, part, lines)
            set_rows(result._single, part, xp.astype(lines, xp.float32))
        return result

    def less_on_pattern(self, w: np.ndarray, h: np.ndarray, floor: float) -> "DeviceMatrix":
        return self.deflated(w, h, not floor)

    def overflow(
        self, guess: LowRank, box: Box, skip_rows: np.ndarray, skip_cols: np.ndarray
    ) -> Operator:
        left, right = self._up(guess.left), self._up(guess.right)
        skips, result = self._up(skip_cols), self.xp.empty_like(self._single)
        for run, data in self._tiles(self._single):
            offsets = left[run, :] @ right.T - data
            offsets -= clipped(offsets, *box.limits)
            result[run, :] = self.xp.where(self._up(skip_rows[run, None]) & skips, 0.0, offsets)
        return DeviceMatrix(result)

    def balance(
        self, guess: LowRank, box: Box, v: np.ndarray, targets: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        """`kernels.clip_root` for all the rows of a tile at once."""
        xp, dtype, roots = self.xp, guess.left.dtype, start.astype(np.float64)
        tolerance, direction = root_tolerance(dtype, box.tau, v), self._up(v.astype(dtype))
        left, right, flat = (
            self._up(guess.left),
            self._up(guess.right),
            FLAT_SLOPES[dtype == np.float64],
        )
        for run, data in self._tiles(self._like(guess.left)):
            base = left[run, :] @ right.T - data
            constant = self._down(data @ direction) - targets[run]
            root = roots[run]
            low, high = np.full(root.size, -np.inf), np.full(root.size, np.inf)
            for _ in range(ROOT_STEPS):
                offsets = base + self._up(root[:, None].astype(dtype)) * direction
                inside = clipped(offsets, *box.limits)
                free = xp.astype(inside == offsets, direction.dtype)
                value, slope = self._down(xp.stack([inside @ direction, free @ direction**2]))
                error = constant + value
                high, low = np.where(error > 0, root, high), np.where(error > 0, low, root)
                moving, step = np.abs(error) > tolerance, error / np.maximum(slope, flat)
                if (moving & (slope <= flat)).any():
                    beyond = self._past_flat((offsets - inside) * direction, direction, error, flat)
                    step = np.where(slope <= flat, beyond, step)
                proposal = root - step
                moving &= proposal.astype(dtype) != root.astype(dtype)
                if not moving.any():
                    break
                bracketed = (low < proposal) & (proposal < high)
                root[moving] = np.where(bracketed, proposal, (low + high) / 2)[moving]
        return roots

    def _past_flat(
        self, excess: DeviceArray, direction: DeviceArray, error: np.ndarray, flat: float
    ) -> np.ndarray:
        """The step of `kernels.clip_root` on a flat stretch, or zero if the stretch has no end."""
        xp, squares = self.xp, direction**2
        errors = xp.astype(self._up(error[:, None]), excess.dtype)
        enters = (excess * xp.sign(errors) > 0) & (squares > flat)
        distances = xp.abs(excess + errors) / xp.where(squares > flat, squares, 1.0)
        nearest = self._down(xp.min(xp.where(enters, distances, np.inf), axis=1))
        return np.sign(error) * np.where(nearest < np.inf, nearest, 0)

    def shuffler(self, keep_scales: bool) -> Callable[[np.random.Generator], "DeviceMatrix"]:
        """Sorting by random keys stands in for the host's draws from an urn."""
        xp, columns = self.xp, self._single.T
        lengths, counts = self._sums(lambda tile: xp.astype(tile != 0, xp.float64), columns)
        traits = RowTraits(counts, int(np.count_nonzero(lengths)), keep_scales)
        if keep_scales and lengths.any():

            def logs(tile: DeviceArray) -> DeviceArray:
                filled = xp.astype(tile != 0, xp.float64)
                sizes = xp.log(xp.abs(tile) + (1 - filled))
                length = xp.maximum(xp.sum(filled, axis=1, keepdims=True), 1.0)
                return (sizes - xp.sum(sizes, axis=1, keepdims=True) / length) * filled

            squares = self._sums(lambda tile: logs(tile) ** 2, columns)[1].sum()
            traits.fit_scales(self._sums(logs, columns)[1], squares, self.energies(0.0)[0])
        scales, fill, gaps = (
            self._up(x.astype(np.float32)) for x in (traits.scales, *traits.weights)
        )
        full, empty = 2 * lengths[:, None] > np.count_nonzero(counts), self._up(counts == 0)

        def draw(rng: np.random.Generator) -> DeviceMatrix:
            result = xp.empty(columns.shape, dtype=xp.float32, device=columns.device)
            for run, tile in self._tiles(columns):
                nonzeros_first = xp.where(tile != 0, self._uniform(tile.shape, rng), 2.0)
                values = xp.take_along_axis(tile / scales, xp.argsort(nonzeros_first), axis=1)
                if lengths[run].min() < self.shape[0]:
                    waits = -xp.log(self._uniform(tile.shape, rng))
                    keys = xp.where(self._up(full[run]), -waits / gaps, waits / fill)
                    ranks = xp.argsort(xp.argsort(xp.where(empty, np.inf, keys)))
                    values = xp.take_along_axis(values, ranks, axis=1)
                result[run, :] = values * scales
            if (damping := traits.damping(lambda: self._sums(xp.square, result)[1])) is not None:
                result *= self._up(damping.astype(np.float32))
            return DeviceMatrix(result)

        return draw

    def _uniform(self, shape: tuple[int, int], rng: np.random.Generator) -> DeviceArray:
        """Numbers in (0, 1), hashed from one per row and one per column: the API has no others."""
        first, second, *factors = (
            self._up(rng.integers(2**32, size=size, dtype=np.uint32) | odd)
            for size, odd in (((shape[0], 1), 0), (shape[1], 0), (1, 1), (1, 1))
        )
        bits = first + second
        for factor in factors:
            bits = (bits ^ (bits >> 16)) * factor
        return (self.xp.astype(bits >> 9, self.xp.float32) + 0.5) * 2.0**-23
