"""The matrix, reordered so that its blocks lie along the diagonal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Rectangle

from .._blocks.results import Block
from .._core.inputs import MatrixLike, as_table
from .._core.weighting import weigh
from .._text import printable
from ..check import InputError
from ._canvas import ACCENT, axes, first_blocks

MOST_BLOCKS = 20
_MOST_LINES = 480
_MOST_NAMES = 60
_REST_SHARE = 0.15


@dataclass(frozen=True)
class _Bands:
    """The rows or columns to draw: a band for each block, and then one for the rest."""

    indices: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, weights: list[np.ndarray]) -> "_Bands":
        members = [np.flatnonzero(w)[np.argsort(-w[w != 0], kind="stable")] for w in weights]
        rest = np.flatnonzero(~np.any(weights, axis=0))
        sizes = np.array([len(band) for band in members])
        # Large blocks are thinned until the smallest is wide enough to see.
        most = min(_MOST_LINES // len(members), max(4 * int(sizes.min()), 30))
        if sizes.sum() + len(rest) <= _MOST_NAMES:
            most = _MOST_NAMES
        bands = [_spread(band, most) for band in members]
        drawn = sum(map(len, bands))
        bands.append(_spread(rest, max(int(_REST_SHARE * drawn), most // 2, _MOST_NAMES - drawn)))
        return cls(np.concatenate(bands), np.cumsum([0, *map(len, bands)]))


def _spread(band: np.ndarray, most: int) -> np.ndarray:
    return band[np.linspace(0, len(band) - 1, min(most, len(band))).round().astype(int)]


def heatmap(
    A: MatrixLike,
    result: Block | Sequence[Block],
    *,
    weighting: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first 20 blocks along the diagonal, each with its heaviest rows and columns first.

    A row or column that is in several blocks is drawn once for each. Large blocks, and what is in
    no block, are sampled evenly.

    Args:
        A: The matrix in which the blocks were found.
        result: What `find_block` or `find_blocks` returned.
        weighting: The weighting that they were given.
    """
    table, blocks = as_table(A), first_blocks(result, MOST_BLOCKS)
    if table.values.shape != (blocks[0].u.size, blocks[0].v.size):
        raise InputError(f"the blocks were not found in a matrix of shape {table.values.shape}")
    rows, cols = _Bands.of([b.u for b in blocks]), _Bands.of([b.v for b in blocks])
    weighted, _ = weigh(table.values, weighting)
    shown = weighted.values[np.ix_(rows.indices, cols.indices)]
    shown = shown.toarray() if sp.issparse(shown) else shown
    if weighted.centres is not None:
        shown = shown - weighted.centres[cols.indices]

    ax = axes(ax, 8, 6)
    top = float(np.quantile(np.abs(shown[shown != 0]), 0.98)) if shown.any() else 1.0
    signed = shown.min() < 0
    low = -top if signed else float(np.quantile(shown, 0.01))
    image = ax.imshow(
        shown,
        cmap="RdBu_r" if signed else "Blues",
        vmin=low if low < top else 0,
        vmax=top,
        aspect="auto",
        interpolation="none",
        extent=(0, shown.shape[1], shown.shape[0], 0),
    )
    label = f"value after {weighting} weighting" if weighting else "value"
    ax.figure.colorbar(image, ax=ax, shrink=0.6, pad=0.02, label=label, extend="max")
    for index in range(len(blocks)):
        (left, right), (upper, lower) = (side.edges[index : index + 2] for side in (cols, rows))
        colour = "black" if signed else ACCENT
        ax.add_patch(
            Rectangle((left, upper), right - left, lower - upper, fill=False, ec=colour, lw=1.3)
        )
    _label(ax.yaxis, rows, table.row_names, "rows")
    _label(ax.xaxis, cols, table.col_names, "columns")
    return ax


def _label(axis: Axis, bands: _Bands, names: list[str] | None, side: str) -> None:
    """Tick each line with its name if there is room, and otherwise each band with its number."""
    axis.set_label_text(f"{side}, by block")
    axis.set_tick_params(length=0)
    if names is not None and len(bands.indices) <= _MOST_NAMES:
        labels = [printable(names[index], 24) for index in bands.indices]
        turn = 90 if side == "columns" else 0
        places = np.arange(len(labels)) + 0.5
        axis.set_ticks(places, labels, size=8, rotation=turn, parse_math=False, usetex=False)
        return
    labels = [*map(str, range(1, len(bands.edges) - 1)), "rest"]
    filled = np.flatnonzero(np.diff(bands.edges))
    middles = (bands.edges[:-1] + bands.edges[1:]) / 2
    axis.set_ticks(middles[filled], [labels[band] for band in filled], size=9)
