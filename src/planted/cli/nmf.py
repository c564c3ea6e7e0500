"""`planted nmf`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from .options import OUTPUT, READING, SEARCH, Output, Reading


def nmf(
    file: Path,
    /,
    *,
    k: Annotated[int, Parameter(name=("--components", "-k"), group=SEARCH)],
    weighting: Annotated[Literal["none", "tfidf", "counts"], Parameter(group=SEARCH)] = "none",
    seed: Annotated[int, Parameter(group=SEARCH)] = 0,
    output: Output = OUTPUT,
    reading: Reading = READING,
) -> int:
    """Factorise a nonnegative matrix as W H, starting from its blocks. There is no proof.

    Args:
        file: A matrix, as for `planted blocks`.
        k: The number of factors.
        weighting: tfidf for documents x words, and counts for cells x genes.
        seed: The seed of the random starts. The default is 0.
    """
    from .._core.inputs import as_count
    from ..jobs.weighted_source import WeightedSource
    from .run import run

    name = None if weighting == "none" else weighting
    settings = {"n_components": as_count("-k", k), "weighting": name}
    settings["rng"] = as_count("--seed", seed, least=0)
    return run("factors", [WeightedSource.of(file, reading, name)], settings, output)
