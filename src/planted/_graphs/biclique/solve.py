"""The steps for a biclique: search, drop the edges that no larger one uses, and bound the rest."""

from collections.abc import Callable

import numpy as np

from ..._core.effort import Effort
from ..._core.progress import ProgressCallback
from ..completion import Sides
from .polish import NONE, Edges, area
from .referee import BicliqueClaims
from .search import growing_bicliques
from .witness import Witnesses


def solve_biclique(
    edges: Edges,
    oriented: Callable[[Sides], Sides],
    claims: BicliqueClaims | None,
    effort: Effort,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> Sides:
    best: Sides = NONE
    candidates = map(oriented, growing_bicliques(edges, rng, progress))
    if not claims:
        return max(candidates, key=area, default=best)
    for best in candidates:
        witnesses = Witnesses(best, claims)
        if claims.proved:
            return best
    if not area(best):
        return best
    while not claims.proved:
        rival = max(
            map(edges.suggested, witnesses.lower_norm(effort, progress)), key=area, default=best
        )
        if area(rival) <= area(best):
            break
        witnesses = Witnesses(best := oriented(rival), claims)
    if not claims.proved:
        witnesses.bound_by_peeling()
    return best
