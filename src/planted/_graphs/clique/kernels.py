"""Compiled loops for cliques. `pointers` and `inner` are as in `Peeling.inner_neighbours`."""

import numpy as np

from ..._linalg.jit import inlined, kernel

MOST_WANDERED = 4000
"""`wander` packs a node's number into 12 bits, and a count of nodes into 12 more."""


@kernel
def colour(
    pointers: np.ndarray, inner: np.ndarray, colours: np.ndarray, seen_by: np.ndarray
) -> None:
    """Give each node in turn the least colour from 1 that its inner neighbours lack."""
    for node in range(colours.size):
        for at in range(pointers[node], pointers[node + 1]):
            seen_by[colours[inner[at]]] = node + 1
        free = 1
        while seen_by[free] == node + 1:
            free += 1
        colours[node] = free


@kernel
def peel_neighbourhoods(
    pointers: np.ndarray,
    inner: np.ndarray,
    seeds: np.ndarray,
    best: np.ndarray,
    size: int,
    places: np.ndarray,
    local: np.ndarray,
    degrees: np.ndarray,
) -> int:
    """Peel each seed's inner neighbours by least degree, until they are a clique.

    Writes any clique of more than `size` nodes to `best`, and returns the greatest size.
    """
    for seed in seeds:
        members = inner[pointers[seed] : pointers[seed + 1]]
        count = members.size
        if count < size:
            continue
        for i in range(count):
            places[members[i]], degrees[i] = i + 1, 0
        for i in range(count):
            row = local[i * (count + 1) : (i + 1) * (count + 1)]
            row[:] = 0
            # Other nodes have place 0, which saves a branch that cannot be predicted.
            for at in range(pointers[members[i]], pointers[members[i] + 1]):
                row[places[inner[at]]] = 1
        for i in range(count):
            places[members[i]] = 0
            for j in range(i + 1):
                joined = local[i * (count + 1) + j + 1] | local[j * (count + 1) + i + 1]
                local[i * (count + 1) + j + 1] = local[j * (count + 1) + i + 1] = joined
                degrees[i] += joined
                degrees[j] += joined
        for alive in range(count, size - 1, -1):
            least = np.int32(count)
            for j in range(count):
                least = degrees[j] if degrees[j] < least else least
            if least == alive - 1:
                best[0], size = seed, 1
                for j in range(count):
                    if degrees[j] < count:
                        best[size] = members[j]
                        size += 1
                break
            weakest = 0
            while degrees[weakest] != least:
                weakest += 1
            row = local[weakest * (count + 1) + 1 : (weakest + 1) * (count + 1)]
            for j in range(count):
                degrees[j] -= row[j]
            degrees[weakest] = 3 * count
    return size


@inlined
def _shift(keys: np.ndarray, apart: np.ndarray, amount: int) -> None:
    for j in range(keys.size):
        keys[j] += apart[j] * amount


@kernel
def wander(
    apart: np.ndarray,
    draws: np.ndarray,
    delay: int,
    best: np.ndarray,
    size: int,
    members: np.ndarray,
    keys: np.ndarray,
    penalties: np.ndarray,
) -> int:
    """Dynamic local search (Pullan and Hoos, 2006): add a node, or swap one, or start again.

    Nodes of the cliques where it got stuck are penalised, and all penalties fall after every
    `delay` such cliques. A key holds, from its highest bits: the members that the node is apart
    from, plus two if it was used since the last start; its penalty; its number. `best` and the
    result are as in `peel_neighbourhoods`.
    """
    miss, count, swaps, rounds, node = 1 << 19, 0, 0, 0, 0
    for draw in draws:
        least = np.int32(2**31 - 1)
        for j in range(keys.size):
            key = np.int32(keys[j] ^ draw)
            least = key if key < least else least
        if least >= 2 * miss or (least >= miss and swaps >= count):
            rounds += 1
            for i in range(count):
                penalties[members[i]] += penalties[members[i]] < 127
            fall = np.int32(rounds % delay == 0)
            for j in range(keys.size):
                penalties[j] -= fall & (penalties[j] > 0)
                keys[j] = (penalties[j] << 12) + j
            count = swaps = 0
        else:
            node = (least ^ draw) & 4095
            if least >= miss:
                leaver = 0
                while not apart[node, members[leaver]]:
                    leaver += 1
                _shift(keys, apart[members[leaver]], -miss)
                count, swaps = count - 1, swaps + 1
                members[leaver] = members[count]
            else:
                swaps = 0
        members[count] = node
        count += 1
        _shift(keys, apart[node], miss)
        keys[node] += 2 * miss
        if count > size:
            size = count
            for i in range(count):
                best[i] = members[i]
    return size
