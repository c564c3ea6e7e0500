"""A climb's half step from one sparse vector to the next, compiled. All values are float32.

It is `shrink` of a product, but only the entries that pass the cut are ever listed. The earlier
blocks' fits can only lower a high block's product, so they are taken off those entries alone.
"""

# mypy: disable-error-code="call-arg, arg-type, assignment, return-value, var-annotated"
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..._linalg.jit import inlined, kernel
from ..._linalg.lanes import LANES, load, multiply_add, outside, store, total, zeros
from .box import NEVER
from .kernels import Lines
from .vector_kernels import STRIP, Nonzeros

Array = np.ndarray

_NEWTON_STEPS, _LISTINGS = 40, 3
# A step's value is exact for any cut. These are how near the best a cut is, and a guess at one.
_NEAR, _ROUGH = 0.02, 0.2


class Side(NamedTuple):
    """x (B - Σ amplitude inner outerᵀ).

    Attributes:
        lines: B's compressed rows, if it has them.
        inner, outer: Panels x lines x lanes, with a term in each lane.
        outer_rows: Terms x lines: `outer` again, in whole strips.
        nonnegative: Which terms' vectors are.
    """

    lines: Lines
    inner: Array
    outer: Array
    outer_rows: Array
    amplitudes: Array
    nonnegative: Array


@inlined
def _aligned(size: int) -> Array:
    memory = np.empty(size + LANES, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + size]


@kernel
def _fill(
    side: Side, places: Array, weights: Array, given: Array, sign: int, line: Array, owed: Array
) -> bool:
    """Write the product in `line`, but for terms that work against `sign`. Those are left `owed`.

    `given` is x B, or empty if B's rows are to be read. Returns whether anything is owed.
    """
    inner, rows = side.inner, side.outer_rows
    for panel in range(len(inner)):
        even = odd = zeros(inner)
        for at in range(places.size):
            lanes = load(inner, (panel * inner.shape[1] + places[at]) * LANES)
            even, odd = odd, multiply_add(weights[at], lanes, even)
        store(owed, panel * LANES, multiply_add(1.0, even, odd))
    terms, factors = np.empty(owed.size, np.int64), np.empty(owed.size, np.float32)
    count, is_owed = 0, False
    for term in range(owed.size):
        owed[term] *= -side.amplitudes[term]
        if side.nonnegative[term] and owed[term] * sign < 0:
            is_owed = True
        elif owed[term]:
            terms[count], factors[count], owed[term] = term * line.size, owed[term], 0
            count += 1
    for strip in range(0, line.size, STRIP):
        first = second = third = fourth = zeros(line)
        if given.size:
            first, second = load(given, strip), load(given, strip + LANES)
            third, fourth = load(given, strip + 2 * LANES), load(given, strip + 3 * LANES)
        for term in range(count):
            factor, at = factors[term], terms[term] + strip
            first = multiply_add(factor, load(rows, at), first)
            second = multiply_add(factor, load(rows, at + LANES), second)
            third = multiply_add(factor, load(rows, at + 2 * LANES), third)
            fourth = multiply_add(factor, load(rows, at + 3 * LANES), fourth)
        for at, sums in enumerate((first, second, third, fourth)):
            store(line, strip + at * LANES, sums)
    if not given.size:
        pointers, indices, values = side.lines
        for at in range(places.size):
            row, weight = places[at], weights[at]
            for entry in range(np.uint64(pointers[row]), np.uint64(pointers[row + 1])):
                line[indices[entry]] += weight * values[entry]
    return is_owed


@inlined
def _list_passing(line: Array, cut: float, sign: int, places: Array, weights: Array) -> int:
    low, high, count = -NEVER if sign > 0 else -cut, NEVER if sign < 0 else cut, np.uint64(0)
    for strip in range(0, line.size, STRIP):
        passing = 0
        for group in range(0, STRIP, LANES):
            passing |= outside(load(line, strip + group), low, high) << group
        while passing:
            at = np.uint64(strip + trailing_zeros(passing))
            passing &= passing - 1
            places[count], weights[count] = at, line[at]
            count += np.uint64(1)
    return np.int64(count)


@inlined
def _pay(outer: Array, owed: Array, places: Array, weights: Array, count: int) -> None:
    for panel in range(len(outer)):
        factors = load(owed, panel * LANES)
        if outside(factors, 0.0, 0.0):
            for at in range(count):
                lanes = load(outer, (panel * outer.shape[1] + places[at]) * LANES)
                weights[at] += total(multiply_add(factors, lanes, zeros(outer)))


@inlined
def _excess(weight: float, sign: int, cut: float) -> float:
    size = weight * np.float32(sign) if sign else abs(weight)
    return size - cut if size > cut else np.float32(0)


@kernel
def _best_cut(
    products: Array, sign: int, cost: float, least: float, near: float
) -> tuple[float, float, float]:
    """Newton's method from `least`: a cut, the norm of what passes it, and the value of that."""
    trial = cut = np.float32(least)
    norm = value = 0.0
    for _ in range(_NEWTON_STEPS):
        first = second = np.float32(0)
        for at in range(products.size):
            excess = _excess(products[at], sign, trial)
            first, second = first + excess, second + excess * excess
        if second <= 0:
            break
        cut, norm = trial, np.sqrt(np.float64(second))
        value = (second + np.float64(cut) * first) / (norm + cost * first)
        trial = np.float32(cost * value)
        if trial <= cut or (cut > least and trial - cut <= near * cost * norm):
            break
    return cut, norm, value


@kernel
def _half_step(
    side: Side, places: Array, weights: Array, given: Array, theta: float, sign: int, value: float,
    line: Array, owed: Array, out_places: Array, out_weights: Array,
) -> tuple[int, float]:  # fmt: skip
    """Returns the count of nonzeros and the value. That given is a guess, best a little low."""
    is_owed, cost = _fill(side, places, weights, given, sign, line, owed), 0.0
    for at in range(weights.size):
        cost += theta * abs(weights[at])
    if not value:  # Half of the line would be listed.
        value = _best_cut(line, sign, cost, 0.0, _ROUGH)[2] * (1 - _ROUGH)
    # A guess that proves too high gives way to the value found, which cannot be.
    for _ in range(_LISTINGS):
        least = np.float32(cost * value * (1 - _NEAR))
        count = _list_passing(line, least, sign, out_places, out_weights)
        if is_owed:
            _pay(side.outer, owed, out_places, out_weights, count)
        cut, norm, value = _best_cut(out_weights[:count], sign, cost, np.float64(least), _NEAR)
        if cost * value >= least:
            break
    kept, scale = np.uint64(0), np.float32(1 / norm if norm else 0)
    for at in range(count if norm else 0):
        excess = _excess(out_weights[at], sign, cut) * scale
        out_places[kept], out_weights[kept] = out_places[at], np.copysign(excess, out_weights[at])
        kept += np.uint64(excess > 0)
    return np.int64(kept), value


@inlined
def _room(count: int, side: Side) -> Nonzeros:
    """Only the pages that get written take up memory."""
    size = count * side.outer.shape[1]
    return np.empty((count, 2), np.int64), np.empty(size, np.uint32), np.empty(size, np.float32)


@kernel
def products(
    side: Side, spans: Array, places: Array, weights: Array, given: Array, out: Array
) -> None:
    """`given` has a row for each vector, as in `_fill`. It may be `out`."""
    owed = _aligned(side.amplitudes.size)
    for vector in range(len(spans)):
        own = slice(spans[vector, 0], spans[vector, 1])
        _fill(side, places[own], weights[own], given[vector], np.int64(0), out[vector], owed)


@kernel
def half_steps(
    side: Side, spans: Array, places: Array, weights: Array, given: Array, thetas: Array,
    signs: Array, values: Array,
) -> Nonzeros:  # fmt: skip
    """`values` holds guesses on entry, and what the results reach on return."""
    line, owed = _aligned(side.outer_rows.shape[1]), _aligned(side.amplitudes.size)
    (out_spans, out_places, out_weights), end = _room(len(spans), side), 0
    for vector in range(len(spans)):
        own = slice(spans[vector, 0], spans[vector, 1])
        count, values[vector] = _half_step(
            side, places[own], weights[own], given[vector], thetas[vector], signs[vector],
            values[vector], line, owed, out_places[end:], out_weights[end:],
        )  # fmt: skip
        out_spans[vector, 0], out_spans[vector, 1], end = end, end + count, end + count
    return out_spans, out_places[:end].copy(), out_weights[:end].copy()


@kernel
def round_trips(
    of_cols: Side, of_rows: Side, spans: Array, places: Array, weights: Array, thetas: Array,
    signs: Array, values: Array,
) -> tuple[Nonzeros, Nonzeros]:  # fmt: skip
    """From v to u and back, for each two rows of `values`. Its first holds the guesses."""
    nothing = np.empty((len(spans), 0), np.float32)
    for half in range(1, len(values), 2):
        for vector in range(len(spans)):
            values[half, vector] = values[half - 1, vector]
        u = half_steps(of_cols, spans, places, weights, nothing, thetas, signs, values[half])
        for vector in range(len(spans)):
            values[half + 1, vector] = values[half, vector]
        v = half_steps(of_rows, u[0], u[1], u[2], nothing, thetas, signs * signs, values[half + 1])
        spans, places, weights = v
    return u, v
