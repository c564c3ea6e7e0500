"""`planted clique`."""

from dataclasses import replace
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
        file: An edge list, a DIMACS or METIS graph, or an adjacency matrix.
        bipartite: Find the biclique with the most edges, between rows and columns. In a list of
            pairs, those are the first and the second of each pair.
    """
    from ..io.read import format_of
    from ..jobs.sources import Source
    from .run import run

    if bipartite and not (reading.layout or reading.legacy) and format_of(file).accepts("layout"):
        reading = replace(reading, layout="bipartite")
    kind = "biclique" if bipartite else "clique"
    return run(kind, [Source(file, reading)], effort.settings(), output)
