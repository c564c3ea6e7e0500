"""The operations on large arrays, which may be NumPy's or a device's.

Matrices stay where the data is. Vectors, with an entry for each row or column, are NumPy's, and
every decision is taken on them. A device has only the Array API, with no pivoting or triangular
solve, and its factorisations may fail without an exception.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from .._data import device
from .._data.threads import over_rows

Array: TypeAlias = Any

_HOST_TYPES = (np.ndarray, np.generic, sp.sparray)
_INDEPENDENT = 1e-4


def on_host(array: Array) -> bool:
    return isinstance(array, _HOST_TYPES)


def library(array: Array) -> Any:
    return np if on_host(array) else device.namespace(array)


def fetch(array: Array) -> np.ndarray:
    """The array as NumPy's. On a device, this waits for it."""
    return array if on_host(array) else device.to_host(array).copy()


def beside(values: Array, like: Array) -> Array:
    """The values, where they can be combined with `like`."""
    if on_host(like) or not on_host(values):
        return values
    return device.to_device(np.ascontiguousarray(values), like)


def times(left: Array, right: Array, reuse: Array | None = None) -> Array:
    """The product, on the device if either is. The host writes it over `reuse`."""
    if on_host(left) and on_host(right):
        return np.matmul(left, right, out=reuse)
    return beside(left, right) @ beside(right, left)


def product(left: Array, right: Array) -> np.ndarray:
    """A product that is small enough to `fetch`."""
    return fetch(times(left, right))


def cast(array: Array, dtype: str) -> Array:
    if on_host(array):
        return array.astype(dtype, copy=False)
    xp = library(array)
    return xp.astype(array, getattr(xp, dtype), copy=False)


def take(array: Array, indices: np.ndarray, axis: int = 0) -> Array:
    if on_host(array):
        return array.take(indices, axis)
    return library(array).take(array, beside(indices, array), axis=axis)


def stack(*parts: Array, axis: int = 0) -> Array:
    if len(parts) == 1:
        return parts[0]
    return library(parts[0]).concat([beside(part, parts[0]) for part in parts], axis=axis)


def identity(size: int, like: Array) -> Array:
    return library(like).eye(size, dtype=like.dtype, device=like.device)


def diagonal(square: Array) -> np.ndarray:
    return fetch(library(square).reshape(square, (-1,))[:: square.shape[0] + 1])


def scale_rows(rows: Array, factors: np.ndarray) -> Array:
    return rows * beside(factors, rows)[:, None]


def clipped(values: Array, low: float, high: float, reuse: Array | None = None) -> Array:
    if on_host(values):
        return values.clip(low, high, out=reuse)
    # The standard's `clip`, as it is provided for CuPy, indexes by masks and so waits for the GPU.
    xp = library(values)
    return xp.minimum(xp.maximum(values, low), high)


def peaks(array: Array, axis: int | None = None) -> np.ndarray:
    """The largest sizes along an axis."""
    xp = library(array)
    return fetch(xp.maximum(xp.max(array, axis=axis), -xp.min(array, axis=axis)))


def exponents(array: Array) -> Array:
    """The powers of two just above the entries' sizes, in float64. Zero has the power 0."""
    if on_host(array):
        return np.frexp(array)[1].astype(np.float64)
    xp = library(array)
    return xp.floor(xp.log2(xp.where(array == 0, 0.5, xp.abs(array)))) + 1


def row_counts(mask: Array) -> np.ndarray:
    if on_host(mask):
        # Several times faster than `count_nonzero` along an axis.
        return np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=np.int64)
    return fetch(library(mask).count_nonzero(mask, axis=1))


def row_dots(left: Array, right: Array) -> Array:
    if not on_host(left):
        return library(left).sum(left * right, axis=-1)
    # `vecdot` calls BLAS for each row, which repays itself only on few or long ones.
    is_tall = left.ndim == 2 and left.shape[0] > 16 * left.shape[1]
    return np.einsum("ij,ij->i", left, right) if is_tall else np.vecdot(left, right)


def squared_lengths(rows: Array) -> Array:
    return row_dots(rows, rows)


def unit_rows(rows: Array) -> Array:
    """Rows of length 1. A zero row stays zero."""
    xp = library(rows)
    least = 1e-37 if rows.dtype == xp.float32 else 1e-307
    return rows / xp.sqrt(row_dots(rows, rows) + least)[..., None]


def orthogonal_to(rows: Array, units: Array) -> Array:
    """Each row, less its part along the same row of `units`."""
    return rows - row_dots(rows, units)[:, None] * units


def frobenius(matrix: Array) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(fetch(squared_lengths(matrix)).sum()))


def triangle(rows: Array) -> Array:
    """The R of a QR factorisation."""
    return np.linalg.qr(rows, mode="r") if on_host(rows) else library(rows).linalg.qr(rows)[1]


def triangular_inverse(upper: Array) -> Array:
    if on_host(upper):
        return la.get_lapack_funcs("trtri", (upper,))(upper)[0]
    return inverse_by_products(upper)


def inverse_by_products(upper: Array) -> Array:
    """Of a triangular matrix. On the host, this wakes only NumPy's BLAS and not SciPy's."""
    size = upper.shape[0]
    padded = identity(1 << (size - 1).bit_length(), upper)
    padded[:size, :size] = upper
    with np.errstate(all="ignore"):
        return _inverses_by_halves(padded[None, ...])[0, :size, :size]


def _inverses_by_halves(uppers: Array) -> Array:
    """Each level is two batched products, where a general inverse would pivot on every column."""
    count, half = uppers.shape[0], uppers.shape[1] // 2
    if not half:
        return 1 / uppers
    both = _inverses_by_halves(stack(uppers[:, :half, :half], uppers[:, half:, half:]))
    first, last = both[:count, ...], both[count:, ...]
    result = library(uppers).zeros_like(uppers)
    result[:, :half, :half], result[:, half:, half:] = first, last
    result[:, :half, half:] = -(first @ uppers[:, :half, half:]) @ last
    return result


def inverse(square: Array) -> Array:
    if on_host(square):
        return la.lapack.dgesv(square, np.eye(len(square)))[2]
    return library(square).linalg.inv(square)


def inverse_factor(gram: Array) -> Array:
    """W with Wᵀ gram W = I. Raises LinAlgError unless the matrix is positive definite."""
    if on_host(gram):
        factor, failed = la.get_lapack_funcs("potrf", (gram,))(gram)
        root = None if failed else triangular_inverse(factor)
    else:
        root = triangular_inverse(library(gram).linalg.cholesky(gram).T)
        probe = library(gram).astype(beside(np.cos(np.arange(gram.shape[0])), gram), gram.dtype)
        with np.errstate(all="ignore"):
            failed = not peaks(root.T @ (gram @ (root @ probe)) - probe) < 0.5
    if failed:
        raise np.linalg.LinAlgError("the Gram matrix is not positive definite")
    return root


def eigenpairs(symmetric: Array) -> tuple[np.ndarray, Array]:
    """The rising eigenvalues, and the eigenvectors as columns."""
    if on_host(symmetric):
        return la.eigh(symmetric, driver="evd", check_finite=False)
    values, vectors = library(symmetric).linalg.eigh(symmetric)
    return fetch(values), vectors


def singular_triples(square: Array) -> tuple[Array, Array, Array]:
    if on_host(square):
        return la.svd(square, check_finite=False)
    return library(square).linalg.svd(square)


def nearest_orthogonal(square: Array) -> Array:
    """The polar factor."""
    if on_host(square):
        left, _, right = singular_triples(square)
        return left @ right
    # CuPy's SVD is cuSOLVER's QR iteration, which is slow. This is orthogonal at any rank too.
    precise = cast(square, "float64")
    right = eigenpairs(-(precise.T @ precise))[1]
    left, upper = library(square).linalg.qr(precise @ right)
    result = left @ scale_rows(right.T, np.copysign(1, diagonal(upper)))
    return library(square).astype(result, square.dtype)


def spanning_rows(rows: Array, priorities: np.ndarray) -> Array:
    """A basis among these unit rows, which favours those of high priority."""
    width = rows.shape[1]
    if on_host(rows):
        shuffled = scale_rows(rows, priorities)
        return rows[
            la.lu(shuffled, p_indices=True, overwrite_a=True, check_finite=False)[0] < width
        ]
    # Without pivoting: take the best rows, keep those that add to the rank, and project them out.
    chosen, rest = np.empty(0, np.intp), rows
    while True:
        lengths = np.sqrt(fetch(squared_lengths(rest)))
        least = _INDEPENDENT * lengths.max()
        best = np.argsort(-lengths * priorities * (lengths >= 2 * least))[: rest.shape[1]]
        fresh = best[np.abs(diagonal(triangle(take(rest, best).T))) >= least]
        chosen = np.concatenate([chosen, fresh])
        if chosen.size == width:
            return take(rows, chosen)
        axes = library(rows).linalg.qr(take(rest, fresh).T, mode="complete")[0]
        rest = rest @ axes[:, fresh.size :]


def in_threads(
    task: Callable[[Array, Array], tuple[Array, ...]], y: Array, z: Array
) -> tuple[Array, ...]:
    """The results of `task(y, z)`, which treats each row of z alone. The host shares them out."""
    # A thread repays itself from about 50 rows, on products with 2000 x 128.
    work = z.shape[0] * min(y.size // 64, 4000) if on_host(y) else 0
    parts = over_rows(z.shape[0], work, lambda start, stop: task(y, z[start:stop, :]))
    return tuple(stack(*results) for results in zip(*parts, strict=True))
