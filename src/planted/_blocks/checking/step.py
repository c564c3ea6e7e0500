"""A Lanczos step that reads each matrix once, with a row's eight probes as one vector."""

from typing import Any

import numpy as np

from ..._linalg.jit import inlined, strict_kernel
from ...check.blocks import LanczosStep, Sums
from ...check.exports import Stored
from .vectors import (
    DOUBLES,
    TILE,
    add,
    line_zeros,
    load,
    multiply_add,
    pattern,
    readable,
    repeated,
    store,
    tile_starts,
    tile_times,
    total,
    zeros,
)

# These rows all go there before any comes back: the probes and the sums take turns in the cache.
_BAND = 32 * TILE


class CompiledStep(LanczosStep):
    @staticmethod
    def there_and_back(chunk: Stored, x: np.ndarray, left: np.ndarray, inner: np.ndarray) -> Sums:
        if x.shape[1] != DOUBLES:
            return LanczosStep.there_and_back(chunk, x, left, inner)
        of_stored, of_left = line_zeros(x.shape), line_zeros(inner.shape)
        x, left, inner = map(readable, (x, left, inner))
        if isinstance(chunk, np.ndarray):
            squares = _dense_there_and_back(readable(chunk), x, left, inner, of_stored, of_left)
        else:
            squares = _there_and_back(*pattern(chunk), x, left, inner, of_stored, of_left)
        return Sums(of_stored, of_left, squares)

    @staticmethod
    def following(
        sums: Sums, right: np.ndarray, current: np.ndarray, coupling: float, previous: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        if current.shape[1] != DOUBLES:
            return LanczosStep.following(sums, right, current, coupling, previous)
        result, inner = line_zeros(current.shape), line_zeros(sums.of_left.shape)
        squares = _following(
            readable(right), readable(sums.of_left), readable(sums.of_stored),
            np.array([-sums.of_squares, -coupling]), readable(current), readable(previous),
            result, inner,
        )  # fmt: skip
        return result, inner, squares


@inlined
def _add_inner_products(factor: np.ndarray, first: int, tile: np.ndarray, sums: np.ndarray) -> None:
    """sums += (a tile of the factor's rows)ᵀ tile."""
    for row in range(len(factor) - first, TILE):
        store(tile, row * DOUBLES, zeros(tile))
    rows = tile_starts(factor, first)
    a, b, c, d = load(tile, 0), load(tile, 8), load(tile, 16), load(tile, 24)
    e, f, g, h = load(tile, 32), load(tile, 40), load(tile, 48), load(tile, 56)
    for k in range(factor.shape[1]):
        value = multiply_add(repeated(factor, rows[0] + k), a, load(sums, k * DOUBLES))
        value = multiply_add(repeated(factor, rows[1] + k), b, value)
        value = multiply_add(repeated(factor, rows[2] + k), c, value)
        value = multiply_add(repeated(factor, rows[3] + k), d, value)
        value = multiply_add(repeated(factor, rows[4] + k), e, value)
        value = multiply_add(repeated(factor, rows[5] + k), f, value)
        value = multiply_add(repeated(factor, rows[6] + k), g, value)
        value = multiply_add(repeated(factor, rows[7] + k), h, value)
        store(sums, k * DOUBLES, value)


@inlined
def _column(cols: np.ndarray, entry: int) -> int:
    """The offset of an entry's column in the probes. Unsigned, so Numba tests no sign."""
    return int(cols[np.uint64(entry)]) * DOUBLES


@inlined
def _row_times(cols: np.ndarray, values: np.ndarray, start: int, stop: int, x: np.ndarray) -> Any:
    a = b = c = d = zeros(x)
    rest = stop - (stop - start) % 4
    for at in range(start, rest, 4):
        a = multiply_add(repeated(values, at), load(x, _column(cols, at)), a)
        b = multiply_add(repeated(values, at + 1), load(x, _column(cols, at + 1)), b)
        c = multiply_add(repeated(values, at + 2), load(x, _column(cols, at + 2)), c)
        d = multiply_add(repeated(values, at + 3), load(x, _column(cols, at + 3)), d)
    for at in range(rest, stop):
        a = multiply_add(repeated(values, at), load(x, _column(cols, at)), a)
    return add(add(a, b), add(c, d))


@inlined
def _add_row(
    cols: np.ndarray, values: np.ndarray, start: int, stop: int, image: Any, sums: np.ndarray
) -> None:
    """A row's columns are distinct, so four sums may be read before any is written."""
    rest = stop - (stop - start) % 4
    for at in range(start, rest, 4):
        i, j = _column(cols, at), _column(cols, at + 1)
        k, m = _column(cols, at + 2), _column(cols, at + 3)
        a = multiply_add(repeated(values, at), image, load(sums, i))
        b = multiply_add(repeated(values, at + 1), image, load(sums, j))
        c = multiply_add(repeated(values, at + 2), image, load(sums, k))
        d = multiply_add(repeated(values, at + 3), image, load(sums, m))
        store(sums, i, a)
        store(sums, j, b)
        store(sums, k, c)
        store(sums, m, d)
    for at in range(rest, stop):
        i = _column(cols, at)
        store(sums, i, multiply_add(repeated(values, at), image, load(sums, i)))


@strict_kernel
def _there_and_back(
    pointers: np.ndarray,
    cols: np.ndarray,
    values: np.ndarray,
    x: np.ndarray,
    left: np.ndarray,
    inner: np.ndarray,
    of_stored: np.ndarray,
    of_left: np.ndarray,
) -> float:
    tile, images, squares = np.empty((TILE, DOUBLES)), np.empty((_BAND, DOUBLES)), zeros(x)
    for start in range(0, len(left), _BAND):
        stop = min(start + _BAND, len(left))
        for first in range(start, stop, TILE):
            tile_times(left, first, inner, 0, tile)
            for row in range(first, min(first + TILE, stop)):
                image = _row_times(cols, values, pointers[row], pointers[row + 1], x)
                image = add(image, load(tile, (row - first) * DOUBLES))
                store(tile, (row - first) * DOUBLES, image)
                store(images, (row - start) * DOUBLES, image)
                squares = multiply_add(image, image, squares)
            _add_inner_products(left, first, tile, of_left)
        for row in range(start, stop):
            image = load(images, (row - start) * DOUBLES)
            _add_row(cols, values, pointers[row], pointers[row + 1], image, of_stored)
    return total(squares)


@strict_kernel
def _dense_there_and_back(
    chunk: np.ndarray,
    x: np.ndarray,
    left: np.ndarray,
    inner: np.ndarray,
    of_stored: np.ndarray,
    of_left: np.ndarray,
) -> float:
    tile, of_factors, squares = np.empty((TILE, DOUBLES)), np.empty((TILE, DOUBLES)), zeros(x)
    for first in range(0, len(left), TILE):
        tile_times(chunk, first, x, 0, tile)
        tile_times(left, first, inner, 0, of_factors)
        for own in range(0, min(TILE, len(left) - first) * DOUBLES, DOUBLES):
            image = add(load(tile, own), load(of_factors, own))
            store(tile, own, image)
            squares = multiply_add(image, image, squares)
        _add_inner_products(chunk, first, tile, of_stored)
        _add_inner_products(left, first, tile, of_left)
    return total(squares)


@strict_kernel
def _following(
    right: np.ndarray,
    of_left: np.ndarray,
    of_stored: np.ndarray,
    weights: np.ndarray,
    current: np.ndarray,
    previous: np.ndarray,
    result: np.ndarray,
    inner: np.ndarray,
) -> float:
    tile, squares = np.empty((TILE, DOUBLES)), zeros(current)
    for first in range(0, len(right), TILE):
        tile_times(right, first, of_left, 0, tile)
        for row in range(first, min(first + TILE, len(right))):
            at, own = row * DOUBLES, (row - first) * DOUBLES
            value = add(load(tile, own), load(of_stored, at))
            value = multiply_add(repeated(weights, 0), load(current, at), value)
            value = multiply_add(repeated(weights, 1), load(previous, at), value)
            store(tile, own, value)
            store(result, at, value)
            squares = multiply_add(value, value, squares)
        _add_inner_products(right, first, tile, inner)
    return total(squares)
