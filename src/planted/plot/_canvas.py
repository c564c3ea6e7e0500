"""What the pictures share: axes, colours, and the blocks to draw."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from .._blocks.missing import Filled
from .._blocks.results import Block
from .._core.inputs import MatrixLike, Table, as_chunked_table
from ..check import InputError

ACCENT = "#c2410c"
INK = "#1f2937"
MUTED = "#9ca3af"


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def first_blocks(result: Block | Sequence[Block], most: int) -> list[Block]:
    blocks = [result] if isinstance(result, Block) else list(result)
    if not blocks or not blocks[0].rows.size:
        raise InputError("there is no block to draw")
    return blocks[:most]


def drawn_table(A: MatrixLike, result: Block | Sequence[Block]) -> Table:
    """The matrix as the search saw it, with any gaps filled."""
    has_gaps = any(block.missing for block in first_blocks(result, 1))
    return as_chunked_table(Filled.of(A).table if has_gaps else A)
