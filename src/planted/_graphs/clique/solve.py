"""The steps for a clique: search, with a cheap witness after each stage, and then the matrix."""

import numpy as np
import scipy.sparse as sp

from ..._core.effort import Effort
from ..._core.progress import ProgressCallback
from ..witness import SUGGESTIONS
from .polish import suggested
from .referee import CliqueReferee
from .search import CliqueSearch
from .witness import matrix_witness, stands_out


def solve_clique(
    edges: sp.csr_array,
    referee: CliqueReferee | None,
    effort: Effort,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> np.ndarray:
    search, judged = CliqueSearch(edges, rng, progress), None
    for _ in search.stages():
        if referee and search.best is not judged:
            judged = search.best
            if _proved_cheaply(search, referee):
                break
    if referee:
        _prove_or_bound(search, referee, effort, progress)
    return search.best


def _proved_cheaply(search: CliqueSearch, referee: CliqueReferee) -> bool:
    referee.begin(search.best, search.peeling.depths, search.core)
    if search.colours.max(initial=0) <= search.best.size:
        referee.colouring(search.colours)
    elif stands_out(search) and (witness := matrix_witness(search, referee)):
        witness.try_start()
    return referee.proved


def _prove_or_bound(
    search: CliqueSearch, referee: CliqueReferee, effort: Effort, progress: ProgressCallback
) -> None:
    if referee.proved or (search.exhausted and not effort.spent and referee.exhaustion()):
        return
    while True:
        referee.colouring(search.colours)
        witness = matrix_witness(search, referee)
        if not (witness and (obstacle := witness.run(effort, progress))):
            return
        kept, vectors = np.sort(search.core), obstacle.vectors.T[-SUGGESTIONS:]
        rival = max((suggested(search.edges, kept, vector) for vector in vectors), key=len)
        if rival.size <= search.best.size:
            return
        search.best = rival
        if _proved_cheaply(search, referee):
            return
