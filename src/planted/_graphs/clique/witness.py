"""Lovász's matrix on the core, as a witness for one clique.

The bound is the ϑ function (Lovász, 1979), as Feige and Krauthgamer (2000) apply it to planted
cliques.
"""

from functools import partial

import numpy as np

from ...check.graphs import among
from ..completion import Completions
from ..spectrum import MOST_STORED
from ..witness import MatrixWitness, located
from .referee import CliqueClaims
from .search import CliqueSearch

_LEAST_DENSITY = 0.25


def matrix_witness(search: CliqueSearch, claims: CliqueClaims) -> MatrixWitness | None:
    """None if the core is too large for one."""
    kept, clique = np.sort(search.core), search.best
    if kept.size**2 > MOST_STORED:
        return None
    free = among(search.edges, kept).toarray() == 0
    np.fill_diagonal(free, False)
    completions = Completions(free, True, located([(clique, clique)], kept, kept))
    return MatrixWitness(completions, clique.size, partial(claims.matrix, free))


def stands_out(search: CliqueSearch) -> bool:
    """Whether the core is dense, and the clique near the top eigenvalue of a random one like it.

    The first matrix is then likely to be a proof, and cheaper than any search.
    """
    count = search.core.size
    density = 2 * int(search.peeling.degrees[:count].sum()) / count**2
    return density > _LEAST_DENSITY and search.best.size**2 * (1 - density) > 3 * count * density
