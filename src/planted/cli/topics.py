"""`planted topics`."""

from pathlib import Path

from .blocks import DEFAULT_SEARCH, Search, Weighting
from .options import EFFORT, OUTPUT, TEXT_READING, Device, Effort, Output, Resume, TextReading


def topics(
    texts: Path,
    /,
    *,
    search: Search = DEFAULT_SEARCH,
    weighting: Weighting = "tfidf",
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    resume: Resume = False,
    device: Device = "cpu",
    reading: TextReading = TEXT_READING,
) -> int:
    """Find the topics of a set of texts, with their words and documents.

    Args:
        texts: A folder of .txt or .md files, a CSV or TSV file with a column of texts, or a .txt
            file with a text on each line.
        weighting: How to weigh the word counts. The default is tfidf.
    """
    from ..jobs.placement import Placement
    from ..jobs.sources import Source
    from .run import run

    settings = search.settings(weighting) | effort.settings()
    placement = Placement(device=device)
    return run("topics", [Source(texts, reading)], settings, output, placement, resume=resume)
