"""`planted topics`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .blocks import DEFAULT_SEARCH, Count, Search, Weighting
from .options import (
    EFFORT,
    OUTPUT,
    SEARCH,
    TEXT_READING,
    Device,
    Effort,
    Excerpts,
    Output,
    Resume,
    TextReading,
)


def topics(
    texts: Path,
    /,
    *,
    k: Annotated[int | None, Parameter(name=("-k", "--groups"), group=SEARCH)] = None,
    n_blocks: Count = None,
    search: Search = DEFAULT_SEARCH,
    weighting: Weighting = "tfidf",
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    excerpts: Excerpts = True,
    resume: Resume = False,
    device: Device = "cpu",
    reading: TextReading = TEXT_READING,
) -> int:
    """Find the topics of a set of texts, with their words and documents.

    Args:
        texts: A folder of .txt or .md files, a CSV, TSV, Excel, Parquet or JSON Lines file with a
            column of texts, or a .txt file with a text on each line.
        k: The number of groups, which cover the texts and have the finer topics inside them. By
            default, as many as the topics tell apart.
        n_blocks: The most topics. By default, all that are stronger than chance; or with --theta,
            as many as -k.
        weighting: How to weigh the word counts. The default is tfidf.
        excerpts: Whether the result keeps the start of each topic's leading texts, which is the
            default.
    """
    from ..jobs.placement import Placement
    from ..jobs.sources import Source
    from .run import run

    if n_blocks is None and search.theta is not None and not search.near:
        n_blocks = k
    settings = search.settings(n_blocks, k, weighting) | effort.settings()
    settings["excerpts"] = excerpts
    placement = Placement(device=device)
    return run("topics", [Source(texts, reading)], settings, output, placement, resume=resume)
