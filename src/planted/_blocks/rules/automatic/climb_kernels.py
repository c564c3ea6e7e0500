"""The compiled bookkeeping of climbs: which go on, which have merged, and where each has come to.

Vectors come as the arrays of `Vectors`.
"""

# mypy: disable-error-code="call-arg, arg-type, var-annotated"
import numpy as np

from ...._linalg.jit import kernel
from ...matrix.vector_kernels import Nonzeros

Array = np.ndarray

# Gains shrink geometrically, so a climb that this many half steps would not save is lost.
_LOOKAHEAD = 12
# What a climb may still hope to gain when it stops, and the cosine at which two have merged.
_SETTLED, _MERGED = 1e-4, 0.95
# Taking out other blocks can raise one a little, and may have lowered it a lot.
_RISE, _FALL = 1.02, 0.7
_PARTS, _RUN = 128, 64


@kernel
def next_round(
    spans: Array, places: Array, weights: Array, groups: Array, values: Array, hopes: Array,
    steps: Array, max_steps: int, line: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """The climbs that still rise and might win, and guesses at their next values.

    Blocks that were known beforehand begin best first, so that the others may never have to.
    """
    count = groups.size
    best, best_known = np.zeros(count), np.zeros(count)
    for own in range(count):
        tops = best if steps[own] else best_known
        tops[groups[own]] = max(tops[groups[own]], values[own])
    rising, order, climbed = np.zeros(count, np.bool_), np.empty(count, np.int64), 0
    for own in range(count):
        if steps[own]:
            least = max(best[groups[own]], (1 + _SETTLED) * values[own])
            rising[own] = hopes[own] > least and steps[own] < max_steps
            at, climbed = climbed, climbed + 1
            while at and values[order[at - 1]] < values[own]:
                order[at], at = order[at - 1], at - 1
            order[at] = own
    apart = np.empty(count, np.bool_)
    for own in range(count):
        apart[own] = rising[own]
    drop_repeats(spans, places, weights, order[:climbed], groups, _MERGED, line, apart)
    active, guesses, found = np.empty(count, np.int64), np.empty(count), 0
    for own in range(count):
        if rising[own] and not apart[own]:
            hopes[own] = values[own]
        least = max(best[groups[own]], best_known[groups[own]])
        if apart[own] if steps[own] else _RISE * hopes[own] >= least:
            active[found], guesses[found] = own, values[own] * (1 if steps[own] else _FALL)
            found += 1
    return active[:found], guesses[:found]


@kernel
def record(
    spans: Array, places: Array, weights: Array, new_spans: Array, new_places: Array,
    new_weights: Array, active: Array, reached: Array, values: Array, hopes: Array, steps: Array,
) -> Nonzeros:  # fmt: skip
    """All the vectors, with new ones for the `active`. `reached` has their values by half step."""
    room = new_places.size
    for own in range(len(spans)):
        room += spans[own, 1] - spans[own, 0]
    out_places, out_weights = np.empty(room, np.uint32), np.empty(room, np.float32)
    out_spans, end, at = np.empty_like(spans), np.uint64(0), 0
    for own in range(len(spans)):
        first, last, from_places, from_weights = spans[own, 0], spans[own, 1], places, weights
        if at < active.size and active[at] == own:
            first, last = new_spans[at, 0], new_spans[at, 1]
            from_places, from_weights = new_places, new_weights
            values[own], steps[own] = reached[-1, at], steps[own] + len(reached) // 2
            hopes[own] = values[own] + _LOOKAHEAD * max(values[own] - reached[-2, at], 0)
            at += 1
        out_spans[own, 0] = end
        for entry in range(np.uint64(first), np.uint64(last)):
            out_places[end], out_weights[end] = from_places[entry], from_weights[entry]
            end += np.uint64(1)
        out_spans[own, 1] = end
    return out_spans, out_places[:end], out_weights[:end]


@kernel
def drop_repeats(
    spans: Array, places: Array, weights: Array, order: Array, groups: Array, limit: float,
    line: Array, kept: Array,
) -> None:  # fmt: skip
    """Clear `kept` for each vector whose cosine with an earlier one of its group passes `limit`.

    `line` is scratch, all zero.
    """
    # A cosine is at most that between the vectors' lengths in parts, which tells short ones apart.
    lengths = np.zeros((order.size, _PARTS), np.float32)
    for rank in range(order.size):
        own = order[rank]
        for at in range(np.uint64(spans[own, 0]), np.uint64(spans[own, 1])):
            lengths[rank, places[at] % np.uint32(_PARTS)] += weights[at] * weights[at]
        for part in range(_PARTS):
            lengths[rank, part] = np.sqrt(lengths[rank, part])
        if not kept[own]:
            continue
        for at in range(np.uint64(spans[own, 0]), np.uint64(spans[own, 1])):
            line[places[at]] = weights[at]
        for earlier in range(rank):
            other, cosine, distance = order[earlier], np.float32(0), np.float32(0)
            if groups[other] != groups[own]:
                continue
            first, last, bound = spans[other, 0], spans[other, 1], np.float32(0)
            for part in range(_PARTS):
                bound += lengths[rank, part] * lengths[earlier, part]
            # Long ones mostly show within a few runs of entries that they are too far apart.
            while bound > limit and first < last and distance < 2 - 2 * limit:
                for at in range(np.uint64(first), np.uint64(min(first + _RUN, last))):
                    cosine += weights[at] * line[places[at]]
                    distance += (abs(weights[at]) - abs(line[places[at]])) ** 2
                first += _RUN
            if abs(cosine) > limit:
                kept[own] = False
                break
        for at in range(np.uint64(spans[own, 0]), np.uint64(spans[own, 1])):
            line[places[at]] = 0


@kernel
def leave_out(
    spans: Array, places: Array, weights: Array, own_spans: Array, own_places: Array
) -> None:
    """Zero each vector at its own places, and bring it back to unit length."""
    for vector in range(len(spans)):
        square = 1e-30
        for at in range(spans[vector, 0], spans[vector, 1]):
            for own in range(own_spans[vector, 0], own_spans[vector, 1]):
                weights[at] *= places[at] != own_places[own]
            square += weights[at] ** 2
        for at in range(spans[vector, 0], spans[vector, 1]):
            weights[at] /= np.sqrt(square)
