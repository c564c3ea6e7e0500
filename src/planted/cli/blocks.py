"""`planted blocks`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from .options import (
    EFFORT,
    OUTPUT,
    READING,
    SCALE,
    SEARCH,
    Device,
    Effort,
    Output,
    Reading,
    Resume,
    Scale,
    Switch,
)


@dataclass(frozen=True, kw_only=True)
class BlockOptions:
    """How to search for blocks.

    Attributes:
        near: Names of columns or words, to find the one block around them.
        size: Above 1 for larger blocks, below 1 for smaller.
        theta: The penalty on size, instead of --size: about 1 / sqrt(rows x columns) of a block.
        p_values: Test each block against randomised data even though their number is given.
        method: The other methods are the original paper's, and far slower.
    """

    near: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None
    size: float = 1
    theta: float | None = None
    p_values: Switch = False
    method: Literal["auto", "proximal-point", "sdp"] = "auto"

    def settings(self, n_blocks: int | None, groups: int | None, weighting: str) -> dict[str, Any]:
        return {
            "n_blocks": n_blocks,
            "groups": groups,
            "size": self.size,
            "theta": self.theta,
            "weighting": None if weighting == "none" else weighting,
            "p_values": self.p_values,
            "method": self.method,
        } | ({"near": self.near} if self.near is not None else {})


Search = Annotated[BlockOptions, Parameter(name="*", group=SEARCH)]
Weighting = Annotated[
    Literal["none", "tfidf", "counts", "logged", "zscore"], Parameter(group=SEARCH)
]
Count = Annotated[int | None, Parameter(group=SEARCH)]
DEFAULT_SEARCH = BlockOptions()


def blocks(
    file: Path,
    /,
    *,
    k: Annotated[int | None, Parameter(name=("-k", "--n-blocks"), group=SEARCH)] = None,
    groups: Count = None,
    batch: Annotated[str | None, Parameter(group=SEARCH)] = None,
    search: Search = DEFAULT_SEARCH,
    weighting: Weighting = "none",
    image_shape: Annotated[str | None, Parameter(group=SEARCH)] = None,
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    resume: Resume = False,
    scale: Scale = SCALE,
    device: Device = "cpu",
    reading: Reading = READING,
) -> int:
    """Find the blocks of a matrix: rows and columns that share a pattern.

    Args:
        file: A table (CSV, TSV, Excel, Parquet, GCT, GEO), an array (.npy, .npz, .mat, .mtx,
            Zarr), single-cell data (.h5ad, 10x) or a graph.
        k: The most blocks to find. By default, all that are stronger than chance.
        groups: The number of groups of rows. By default, as many as the blocks tell apart.
        batch: A text file with each row's batch on a line, or a column of an .h5ad file's obs.
            Differences between batches are then background.
        weighting: tfidf for documents x words, counts for cells x genes, logged for expression on
            a log scale, and zscore for columns in different units.
        image_shape: HEIGHTxWIDTH, if the rows or the columns are images. Writes features.png.
    """
    from ..jobs.placement import Placement
    from ..jobs.weighted_source import WeightedSource
    from .run import run

    settings = search.settings(k, groups, weighting) | effort.settings()
    if image_shape is not None:
        settings["image_shape"] = parse_shape(image_shape)
        output = output if resume else output.with_folder("planted-blocks")
    placement = Placement(scale.memory, scale.scheduler, device)
    source = WeightedSource.of(file, reading, settings["weighting"], batch)
    if batch is not None:
        settings["batch"] = Path(batch).name
    return run("blocks", [source], settings, output, placement, resume=resume)


def parse_shape(text: str) -> tuple[int, int]:
    from ..check import InputError

    if not (match := re.fullmatch(r"(\d+)\s*[xX×,]\s*(\d+)", text)):
        raise InputError(f"--image-shape must be HEIGHTxWIDTH, such as 28x20, not {text!r}")
    return int(match[1]), int(match[2])
