"""Builds the default rule for some data and options."""

from ...convex.methods import Method
from ...prepare import Prepared
from . import tuning
from .climb import Starts
from .grid import grid_thetas
from .model import trends_of
from .rule import AutomaticTheta

# What rounding leaves of a matrix that is all background, over its largest entry.
_ROUNDING = 1e-11


def automatic_rule(
    data: Prepared,
    weighting: str | None,
    size: float,
    method: Method | None,
    p_values: bool,
    stop: bool,
) -> AutomaticTheta:
    assert data.excess
    residual, searched = data.excess.residual, data.excess.checked.searched
    contrast = tuning.TEXT_CONTRAST if weighting == "tfidf" else tuning.CONTRAST
    if weighting in ("tfidf", "counts") or (residual.nonnegative and searched.chunks.sparse):
        signs: tuple[int, ...] = (1,)  # Where most counts are zero, an absence says little.
    else:
        signs = (1, -1) if weighting or residual.nonnegative else (1, -1, 0)
    energies = residual.column_energies()
    return AutomaticTheta(
        thetas=grid_thetas(residual.matrix.shape),
        contrast=contrast / (contrast + (1 - contrast) * size),
        signs=signs,
        starts=Starts.of(residual.base),
        variances=energies / residual.matrix.shape[0],
        trends=[*map(trends_of, data.excess.totals)] if data.excess.totals else None,
        floor=_ROUNDING * searched.largest * sum(residual.matrix.shape) ** 0.5,
        constant=data.is_constant(),
        is_text=weighting == "tfidf",
        method=method,
        p_values=p_values,
        stop=stop,
    )
