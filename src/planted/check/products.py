"""Products of tall factors, in tiles that BLAS works out on the calling thread.

Its own threads spin long after each call, and would take the cores from the tasks on chunks.
"""

import numpy as np

TILE_PRODUCTS = 2**18
_LEAST_TILE_ROWS = 64


def tall_times(tall: np.ndarray, small: np.ndarray) -> np.ndarray:
    """tall @ small, for matrices."""
    result = np.empty((len(tall), small.shape[1]))
    for tile in _tiles(len(tall), small.size):
        np.matmul(tall[tile], small, out=result[tile])
    return result


def inner_products(tall: np.ndarray, other: np.ndarray) -> np.ndarray:
    """tallᵀ @ other, for matrices."""
    result = np.zeros((tall.shape[1], other.shape[1]))
    for tile in _tiles(len(tall), result.size):
        result += tall[tile].T @ other[tile]
    return result


def sum_of_squares(values: np.ndarray) -> float:
    flat = values.ravel(order="K")
    return float(np.einsum("i,i->", flat, flat))


def _tiles(rows: int, products_per_row: int) -> list[slice]:
    step = max(_LEAST_TILE_ROWS, TILE_PRODUCTS // max(1, products_per_row))
    return [slice(start, start + step) for start in range(0, rows, step)]
