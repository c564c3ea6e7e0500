"""Branch and bound for cliques, with sets as bits. It makes the checker's choices, far faster.

Greedy colourings give the bounds, as in Tomita and Seki (2003).
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..._core.progress import Progress, ProgressCallback
from ..._linalg.jit import inlined, kernel
from ...check.graphs import MOST_NEIGHBOURS

# A step colours one node, or reads this many edges.
_EDGES_PER_STEP = 32
_BATCH_STEPS = 2**21
_MOST_SPARSITY = 4
_ONE = np.uint64(1)


class Exhaustion:
    """Rules out each node in turn, from the innermost, as the outermost of a larger clique."""

    def __init__(self, pointers: np.ndarray, inner: np.ndarray) -> None:
        self._graph, self._count = (pointers, inner), pointers.size - 1
        self._width = int(np.diff(pointers).max(initial=0))
        self._done = self._steps = 0

    @property
    def finished(self) -> bool:
        return self._done == self._count

    def run(self, size: int, allowed: int, progress: ProgressCallback) -> np.ndarray:
        """Go on, to `allowed` steps in all and a few for each edge. Returns any larger clique."""
        if self._width > MOST_NEIGHBOURS:
            return np.empty(0, np.int32)
        allowed += 4 * self._graph[1].size
        # In a dense graph, longer rows of bits cost less than making short ones for each seed.
        whole = self._count <= min(MOST_NEIGHBOURS, _MOST_SPARSITY * self._width)
        side, found = self._count if whole else self._width, size
        best, path = np.empty((2, self._width + 2), np.int32)
        members, places = np.arange(side, dtype=np.int32), np.zeros(self._count, np.int32)
        joined, seen, rest = np.empty((3, side + 2, side // 64 + 1), np.uint64)
        if whole:
            _join(*self._graph, members, places, path, joined)
        space = places, path, members, joined, seen, rest
        while not self.finished and self._steps < allowed:
            progress(Progress("exhaustive search", self._done, self._count))
            self._done, found, steps = _branch(
                *self._graph, whole, self._done, allowed - self._steps, best, found, *space
            )
            self._steps += steps
        return best[: found if found > size else 0]


def _count_trailing_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(word), generate


_lowest_bit: Any = intrinsic(_count_trailing_zeros)


@inlined
def _bit(node: Any) -> np.uint64:
    return _ONE << np.uint64(node & 63)


@kernel
def _join(
    pointers: np.ndarray,
    inner: np.ndarray,
    members: np.ndarray,
    places: np.ndarray,
    common: np.ndarray,
    joined: np.ndarray,
) -> int:
    """Write the graph on these increasing members as rows of bits. Returns the edges read."""
    read = 0
    for i in range(members.size):
        neighbours, count = inner[pointers[members[i]] : pointers[members[i] + 1]], 0
        places[members[i]], read = i + 1, read + neighbours.size
        for w in range((members.size + 63) >> 6):
            joined[i, w] = 0
        # Listing the common neighbours first saves a branch that cannot be predicted.
        for other in neighbours:
            common[np.uint32(count)] = place = places[np.uint32(other)]
            count += place > 0
        for place in common[:count]:
            j = np.uint32(place - 1)
            joined[i, j >> 6] |= _bit(j)
            joined[j, i >> 6] |= _bit(i)
    for member in members:
        places[member] = 0
    return read


@kernel
def _branch(
    pointers: np.ndarray,
    inner: np.ndarray,
    whole: bool,
    seed: int,
    allowed: int,
    best: np.ndarray,
    size: int,
    places: np.ndarray,
    path: np.ndarray,
    members: np.ndarray,
    joined: np.ndarray,
    seen: np.ndarray,
    rest: np.ndarray,
) -> tuple[int, int, int]:
    """One batch, from `seed` on. Returns the next seed, the size of `best`, and the steps taken.

    At each level, the nodes of `rest` are still to be added to the `path`, each with those of
    `seen` as its candidates. `joined` holds the `whole` graph, or is refilled for each seed.
    """
    steps, free = 0, joined[-1]
    while seed < places.size and steps < _BATCH_STEPS:
        count = pointers[seed + 1] - pointers[seed]
        if count < size:
            seed += 1
            continue
        if whole:
            words = (seed + 63) >> 6
            for w in range(words):
                rest[0, w] = 0
            for node in inner[pointers[seed] : pointers[seed + 1]]:
                rest[0, node >> 6] |= _bit(node)
        else:
            words = (count + 63) >> 6
            for w in range(words):
                rest[0, w] = 0
            for i in range(count):
                members[i] = inner[pointers[seed] + i]
                rest[0, i >> 6] |= _bit(i)
            read = _join(pointers, inner, members[:count], places, path, joined)
            steps += read // _EDGES_PER_STEP
        steps += 1

        level = 0
        while level >= 0:
            if steps > allowed:
                return seed, size, steps
            if level >= size:
                size, best[level] = level + 1, seed
                for i in range(level):
                    best[i] = members[path[i]]
            # Colour the candidates, which come in `rest`. Those of the first colours become `seen`.
            for w in range(words):
                seen[level, w] = 0
            for _ in range(size - level - 1):
                before = steps
                for w in range(words):
                    free[w] = rest[level, w]
                for w in range(words):
                    word = free[w]
                    while word:
                        low = _lowest_bit(word)
                        node = 64 * w + low
                        seen[level, w] |= _bit(low)
                        word &= ~(joined[node, w] | _bit(low))
                        for v in range(w + 1, words):
                            free[v] &= ~joined[node, v]
                        steps += 1
                    rest[level, w] &= ~seen[level, w]
                if steps == before:
                    break
            while level >= 0:
                w = 0
                while w < words and not rest[level, w]:
                    w += 1
                if w < words:
                    path[level] = node = 64 * w + _lowest_bit(rest[level, w])
                    rest[level, w] ^= _bit(node)
                    seen[level, w] |= _bit(node)
                    for v in range(words):
                        rest[level + 1, v] = seen[level, v] & joined[node, v]
                    level, steps = level + 1, steps + 1
                    break
                level -= 1
        seed += 1
    return seed, size, steps
