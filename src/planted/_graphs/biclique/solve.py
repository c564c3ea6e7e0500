"""The steps for a biclique: search, drop the edges that no larger one uses, and bound the rest."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from ..._core.effort import Effort
from ..._core.progress import ProgressCallback
from ..completion import Sides
from .polish import Edges, area
from .referee import BicliqueReferee
from .search import growing_bicliques
from .witness import Witnesses


def solve_biclique(
    matrix: sp.csr_array,
    oriented: Callable[[Sides], Sides],
    referee: BicliqueReferee | None,
    effort: Effort,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> Sides:
    edges = Edges.of(matrix)
    candidates = map(oriented, growing_bicliques(edges, rng, progress))
    if not referee:
        return max(candidates, key=area)
    for best in candidates:
        witnesses = Witnesses(best, referee)
        if referee.proved:
            return best
    while not referee.proved:
        rival = max(
            map(edges.suggested, witnesses.lower_norm(effort, progress)), key=area, default=best
        )
        if area(rival) <= area(best):
            break
        witnesses = Witnesses(best := oriented(rival), referee)
    if not referee.proved:
        witnesses.bound_by_peeling()
    return best
