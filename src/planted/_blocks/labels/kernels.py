"""The compiled loops of the neighbour graph and of its communities."""

# mypy: disable-error-code="call-arg, arg-type"
import numpy as np

from ..._linalg.jit import kernel
from ..._linalg.lanes import LANES, load, outside

_MOST_SWEEPS = 30


@kernel
def largest_in_rows(values: np.ndarray, places: np.ndarray, largest: np.ndarray) -> None:
    """Write each row's largest values and their columns, in order. The first of equals leads."""
    last, width = places.shape[1] - 1, values.shape[1]
    for row in range(len(values)):
        best = largest[row]
        for at in range(last + 1):
            best[at] = -np.inf
        for first in range(0, width, LANES):
            stop = min(first + LANES, width)
            is_whole = stop - first == LANES
            if is_whole and not outside(load(values, row * width + first), -np.inf, best[last]):
                continue
            for col in range(first, stop):
                value = values[row, col]
                if value > best[last]:
                    at = last
                    while at > 0 and value > best[at - 1]:
                        best[at], places[row, at] = best[at - 1], places[row, at - 1]
                        at -= 1
                    best[at], places[row, at] = value, col


@kernel
def move_nodes(
    starts: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    price: float,
    order: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Move each node to the neighbouring community that raises modularity most, until none does.

    `totals` holds each community's degree, and `price` is the resolution over the graph's.
    """
    links, met = np.zeros(len(labels)), np.empty(len(labels) + 1, np.int64)
    for _ in range(_MOST_SWEEPS):
        moved = False
        for node in order:
            count, own = 0, labels[node]
            for edge in range(starts[node], starts[node + 1]):
                # Without branches, which would be taken at random.
                label = np.uint64(labels[others[edge]])
                weight = weights[edge] * (others[edge] != node)
                met[np.uint64(count)] = label
                count += (links[label] == 0) & (weight != 0)
                links[label] += weight
            totals[own] -= degrees[node]
            best, most = own, links[own] - price * degrees[node] * totals[own] + 1e-12
            for at in range(count):
                label = met[at]
                gain = links[label] - price * degrees[node] * totals[label]
                if gain > most:
                    best, most = label, gain
                links[label] = 0
            totals[best] += degrees[node]
            labels[node], moved = best, moved or best != own
        if not moved:
            return
