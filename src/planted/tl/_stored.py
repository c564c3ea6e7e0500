"""What `tl.blocks` wrote into an AnnData, as the result that it came from."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._blocks.labels.model import Model
from .._blocks.labels.stored import from_arrays
from .._blocks.results import Block, Blocks, StopReason
from .._core.inputs import Table
from .._core.result import Status
from ..check import InputError
from ._matrix import chosen_matrix

if TYPE_CHECKING:
    from anndata import AnnData


def stored_table(adata: "AnnData", key: str) -> Table:
    """The values and genes that were used."""
    params, mask = _stored(adata, key)["params"], _stored(adata, key)["genes_used"]
    matrix = chosen_matrix(adata, params.get("layer"), bool(params.get("use_raw")), mask, "auto")
    return Table(matrix, list(map(str, adata.obs_names)), list(map(str, adata.var_names[mask])))


def stored_blocks(adata: "AnnData", key: str) -> Blocks:
    """Enough for pictures: u and v are the factors' directions, and there is no certificate."""
    stored = _stored(adata, key)
    W, H = np.asarray(adata.obsm[f"X_{key}"]), np.asarray(adata.varm[key])[stored["genes_used"]].T
    blocks = tuple(
        Block(
            status=Status(line.status),
            gap=line.gap,
            certificate=None,
            rows=np.flatnonzero(w),
            cols=np.flatnonzero(h),
            row_names=None,
            col_names=None,
            u=w / (np.linalg.norm(w) or 1),
            v=h,
            theta=line.theta,
            objective=line.objective,
            lower_bound=line.lower_bound,
            background=line.background,
            missing=stored.get("missing", 0),
        )
        for line, w, h in zip(stored["summary"].itertuples(), W.T, H, strict=True)
    )
    return Blocks(
        status=Status(stored["status"]),
        gap=max((block.gap for block in blocks), default=np.inf),
        certificate=None,
        blocks=blocks,
        W=W,
        H=H,
        stop_reason=StopReason.REQUESTED,
        _model=_model(stored, W),
    )


def _stored(adata: "AnnData", key: str) -> dict[str, Any]:
    if "genes_used" not in (stored := adata.uns.get(key, {})):
        raise InputError(f"adata.uns[{key!r}] has no blocks; run tl.blocks, or give its key_added")
    if len(stored["genes_used"]) != adata.n_vars:
        raise InputError("adata has lost or gained genes since tl.blocks ran; run it again")
    return stored


def _model(stored: dict[str, Any], W: np.ndarray) -> Model | str:
    """Or why there is none."""
    if "model" not in stored:
        return "adata is from release 0.1 or from an interrupted run. Run tl.blocks again"
    model, fitted, _ = from_arrays(stored["model"])
    if not np.array_equal(fitted, W):
        return "the cells were chosen or reordered after tl.blocks ran. Use the whole adata"
    return model
