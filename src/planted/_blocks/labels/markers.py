"""Tables of the leading columns of blocks and of groups."""

from typing import TYPE_CHECKING

import numpy as np

from ..._core.inputs import MatrixLike
from ...check import InputError
from .contrasts import FIGURES, Contrasts, pairs_of
from .graph import indicator
from .model import Model

if TYPE_CHECKING:
    from pandas import DataFrame


def of_blocks(model: Model, cols: list[np.ndarray], H: np.ndarray, count: int) -> "DataFrame":
    blocks, cols_in_turn = pairs_of(cols)
    weights = H[blocks, cols_in_turn]
    return _leading("block", blocks, cols_in_turn, weights, model.figures, model, count)


def of_groups(model: Model, data: MatrixLike, labels: np.ndarray, count: int) -> "DataFrame":
    """A column's weight is its mean in the group less that in the other rows, once weighted."""
    projection = model.projection
    chunks, match = projection.matched(data)
    if chunks.shape[0] != labels.size or match.note:
        raise InputError("markers needs the data that the blocks were found in")
    members, chunks = indicator(labels + 1)[:, 1:], chunks.then(match.aligned)
    weighting = projection.weighting
    weighted = chunks.then(weighting.rescaled, match.present)
    gains = np.subtract(*Contrasts.of(weighted, members, weighting.none(match.places.size)).means)
    orders = [np.argsort(-gain, kind="stable")[:count] for gain in gains]
    groups, cols = pairs_of([at[gain[at] > 0] for at, gain in zip(orders, gains, strict=True)])
    figures = Contrasts.of(chunks, members, weighting).at(groups, cols)
    return _leading("group", groups, cols, gains[groups, cols], figures, model, count)


def _leading(
    noun: str,
    sets: np.ndarray,
    cols: np.ndarray,
    weights: np.ndarray,
    figures: np.ndarray,
    model: Model,
    count: int,
) -> "DataFrame":
    """`sets` must not decrease."""
    import pandas as pd

    ranks = np.arange(sets.size) - np.searchsorted(sets, sets) + 1
    kept = np.lexsort((-np.abs(weights), sets))[ranks <= count]
    names, at = model.projection.col_names, cols[kept]
    return pd.DataFrame(
        {
            noun: sets[kept],
            "rank": ranks[ranks <= count],
            "column": at,
            "name": [names[col] if names else str(col) for col in at],
            "weight": weights[kept],
            **dict(zip(FIGURES, figures[kept].T, strict=True)),
        }
    )
