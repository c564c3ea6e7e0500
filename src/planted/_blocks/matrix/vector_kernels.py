"""The compiled loops behind `Vectors` and `Vectorwise`. All values are float32.

Sparse vectors come as `spans`, `places` and `weights`, and dense ones as rows.
"""

# mypy: disable-error-code="call-arg, arg-type, assignment, return-value, var-annotated"
import numpy as np

from ..._linalg.jit import inlined, kernel
from ..._linalg.lanes import LANES, load, multiply_add, store, zeros

Array = np.ndarray
Nonzeros = tuple[Array, Array, Array]

STRIP = 4 * LANES
"""The columns of a dense matrix whose sums are held in registers."""

# So many lines of lanes stay in the cache while every vector reads them.
_BAND = 512


@inlined
def _entries(spans: Array, vector: int) -> range:
    return range(np.uint64(spans[vector, 0]), np.uint64(spans[vector, 1]))


@kernel
def repack(spans: Array) -> int:
    """Move the spans so that each follows the last. Returns where they end."""
    end = 0
    for vector in range(len(spans)):
        spans[vector, 0], end = end, end + spans[vector, 1] - spans[vector, 0]
        spans[vector, 1] = end
    return end


@kernel
def copy_entries(
    spans: Array, places: Array, weights: Array, out_places: Array, out_weights: Array, done: int
) -> int:
    for vector in range(len(spans)):
        first, count = np.uint64(spans[vector, 0]), spans[vector, 1] - spans[vector, 0]
        for at in range(np.uint64(count)):
            out_places[np.uint64(done) + at] = places[first + at]
            out_weights[np.uint64(done) + at] = weights[first + at]
        done += count
    return done


@kernel
def expand(spans: Array, places: Array, weights: Array, out: Array) -> None:
    for vector in range(len(spans)):
        for at in _entries(spans, vector):
            out[vector, places[at]] = weights[at]


@kernel
def power_sums(spans: Array, weights: Array, out: Array) -> None:
    for vector in range(len(spans)):
        first = second = fourth = np.float32(0)
        for at in _entries(spans, vector):
            square = weights[at] * weights[at]
            first, second, fourth = first + abs(weights[at]), second + square, fourth + square**2
        out[0, vector], out[1, vector], out[2, vector] = first, second, fourth


@inlined
def _spread(spans: Array, places: Array, weights: Array, vector: int, by: int, line: Array) -> None:
    for at in _entries(spans, vector):
        line[places[at]] = weights[at] * np.float32(by)


@inlined
def _cosine(spans: Array, places: Array, weights: Array, vector: int, line: Array) -> float:
    product = np.float32(0)
    for at in _entries(spans, vector):
        product += weights[at] * line[places[at]]
    return abs(product)


@kernel
def cosines(
    spans: Array, places: Array, weights: Array, other_spans: Array, other_places: Array,
    other_weights: Array, line: Array, out: Array,
) -> None:  # fmt: skip
    """`line` is scratch, all zero."""
    for vector in range(len(spans)):
        _spread(spans, places, weights, vector, 1, line)
        for other in range(len(other_spans)):
            out[vector, other] = _cosine(other_spans, other_places, other_weights, other, line)
        _spread(spans, places, weights, vector, 0, line)


@kernel
def add_dense(
    strips: Array, spans: Array, places: Array, weights: Array, start: int, stop: int, out: Array
) -> None:
    """out = x A, in some strips of columns. A strip stays in the cache for all the vectors."""
    for index in range(start, stop):
        strip = strips[index]
        for vector in range(len(out)):
            first = second = third = fourth = zeros(strip)
            for entry in _entries(spans, vector):
                weight, at = weights[entry], places[entry] * STRIP
                first = multiply_add(weight, load(strip, at), first)
                second = multiply_add(weight, load(strip, at + LANES), second)
                third = multiply_add(weight, load(strip, at + 2 * LANES), third)
                fourth = multiply_add(weight, load(strip, at + 3 * LANES), fourth)
            for at, sums in enumerate((first, second, third, fourth)):
                store(out, vector * out.shape[1] + index * STRIP + at * LANES, sums)


@kernel
def count_entries(pointers: Array, spans: Array, places: Array) -> tuple[int, int]:
    """The entries that the vectors read apart, and in groups of lanes."""
    apart = together = 0
    groups = np.zeros(pointers.size, np.int32)
    for vector in range(len(spans)):
        group = vector // LANES + 1
        for at in _entries(spans, vector):
            row = places[at]
            entries = pointers[row + 1] - pointers[row]
            apart += entries
            together += entries * (groups[row] != group)
            groups[row] = group
    return apart, together


@kernel
def in_lanes(pointers: Array, spans: Array, places: Array, weights: Array, out: Array) -> int:
    """Write each vector in a lane. Returns the entries in the rows that any of them uses."""
    used, entries = np.zeros(len(out), np.bool_), 0
    for vector in range(len(spans)):
        for at in _entries(spans, vector):
            out[places[at], vector], used[places[at]] = weights[at], True
    for row in range(len(out)):
        entries += used[row] * (pointers[row + 1] - pointers[row])
    return entries


@kernel
def unpack(sums: Array, out: Array) -> None:
    """Write each lane as a row."""
    for first in range(0, len(sums), _BAND):
        for vector in range(len(out)):
            lanes, line = sums[first : first + _BAND], out[vector, first:]
            for col in range(len(lanes)):
                line[col] = lanes[col, vector]
