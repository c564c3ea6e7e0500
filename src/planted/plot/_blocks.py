"""Blocks' strengths, and the one figure that shows a whole run."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .._blocks.results import Block
from .._core.inputs import MatrixLike
from ._canvas import ACCENT, MUTED, axes, first_blocks
from ._features import features
from ._heatmap import heatmap

_MOST_BLOCKS = 200
_MOST_NULLS = 25


def strengths(result: Block | Sequence[Block], *, ax: Axes | None = None) -> Axes:
    """Draw each block's strength, beside those of randomised data where they were measured."""
    found, ax = first_blocks(result, _MOST_BLOCKS), axes(ax, 8, 3)
    numbers, nulls = [], []
    for number, block in enumerate(found, 1):
        if block.null_strengths is not None and (count := len(block.null_strengths)):
            spread = np.quantile(block.null_strengths, np.linspace(0, 1, min(count, _MOST_NULLS)))
            numbers += [number] * len(spread)
            nulls += spread.tolist()
    if nulls:
        ax.plot(numbers, nulls, "_", c=MUTED, ms=12, label="randomised data")
    for background, label, face in ((False, "block", ACCENT), (True, "background", "white")):
        points = [(n, b.strength) for n, b in enumerate(found, 1) if b.background == background]
        if points:
            ax.plot(*zip(*points, strict=True), "o", c=ACCENT, mfc=face, label=label)
    ax.set(xlabel="block", ylabel="strength", xlim=(0.4, len(found) + 0.6))
    ax.set_ylim(0, 1.08 * max([*nulls, *(block.strength for block in found)]))
    ax.xaxis.set_major_locator(MaxNLocator(20, integer=True, min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    return ax


def blocks(
    A: MatrixLike,
    result: Block | Sequence[Block],
    *,
    weighting: str | None = None,
    image_shape: tuple[int, int] | None = None,
) -> Figure:
    """Draw `heatmap` beside `strengths` and, given an image shape, `features`."""
    from matplotlib import pyplot

    right = ["features", "features", "strengths"] if image_shape else [".", "strengths", "."]
    figure, parts = pyplot.subplot_mosaic(
        [["heatmap", part] for part in right], figsize=(12, 5.2), layout="constrained"
    )
    heatmap(A, result, weighting=weighting, ax=parts["heatmap"])
    strengths(result, ax=parts["strengths"])
    if image_shape:
        features(A, result, image_shape, ax=parts["features"])
    return figure
