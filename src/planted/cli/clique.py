"""`planted clique`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .options import EFFORT, OUTPUT, READING, SEARCH, Effort, Output, Reading


def clique(
    file: Path,
    /,
    *,
    bipartite: Annotated[bool, Parameter(negative=(), group=SEARCH)] = False,
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    reading: Reading = READING,
) -> int:
    """Find the largest clique, or biclique, in a graph.

    Args:
        file: An edge list, a DIMACS graph or an adjacency matrix.
        bipartite: Find the biclique with the most edges, between rows and columns.
    """
    from ..jobs.sources import Source
    from .run import run

    kind = "biclique" if bipartite else "clique"
    return run(kind, [Source(file, reading)], effort.settings(), output)
