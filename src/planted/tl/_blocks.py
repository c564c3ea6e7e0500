"""`tl.blocks`, and what it writes into an AnnData."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._blocks.api import find_blocks
from .._blocks.results import Blocks
from .._core.inputs import Seed
from .._core.result import Interrupted
from ..check import Chunks, InputError
from ._matrix import chosen_matrix, gene_mask

if TYPE_CHECKING:
    from anndata import AnnData


def blocks(
    adata: "AnnData",
    n_blocks: int | None = None,
    *,
    layer: str | None = None,
    use_raw: bool = False,
    mask_var: str | np.ndarray | None = None,
    key_added: str = "blocks",
    random_state: Seed = 0,
    copy: bool = False,
    memory: float | str = "auto",
    **options: Any,
) -> "AnnData | None":
    """Find blocks of cells and genes, and store them in `adata`.

    With the default `key_added`, and blocks numbered from "1", it sets:

    - `obs["blocks"]`: each cell's strongest block, or missing for a cell that is in none.
      Background blocks are passed over. Every label has at least two cells, as scanpy's tests
      need, so a cell that would be alone has none;
    - `obsm["X_blocks"]` and `varm["blocks"]`: the factors W and Hᵀ, nonzero only on each block's
      cells and genes;
    - `uns["blocks"]`: `params`, a `summary` table, the `status`, and the `certificate` that
      `planted.tl.verify` rechecks.

    Args:
        n_blocks: The most blocks to find. By default, all that are stronger than chance.
        layer: The layer to use instead of `X`.
        use_raw: Use `adata.raw`'s values for the genes of `adata`.
        mask_var: The genes to use: a boolean array, or the name of a column of `var`.
        copy: Return a changed copy, and leave `adata` as it is.
        memory: The allowance, as for `read_matrix`. A backed matrix that is too large for it is
            read in chunks. A Dask array always is, on its own scheduler.
        options: Those of `planted.find_blocks`, such as `weighting="counts"` for raw counts.
    """
    mask = gene_mask(adata, mask_var)
    matrix = chosen_matrix(adata, layer, use_raw, mask, memory)
    if copy:
        if adata.isbacked and isinstance(matrix, Chunks):
            raise InputError("copy=True would load a file that is too large for `memory`; omit it")
        adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    params = {"n_blocks": n_blocks, "layer": layer, "use_raw": use_raw, **options}
    params |= {"mask_var": mask_var if isinstance(mask_var, str) else None}
    options.setdefault("rng", random_state)
    params["random_state"] = options["rng"]
    try:
        found = find_blocks(matrix, n_blocks, **options)
    except Interrupted as interrupt:
        if isinstance(interrupt.result, Blocks) and interrupt.result:
            _store(adata, key_added, interrupt.result, mask, params)
        raise
    _store(adata, key_added, found, mask, params)
    return adata if copy else None


def _store(adata: "AnnData", key: str, found: Blocks, mask: np.ndarray, params: dict) -> None:
    labels = [str(number + 1) for number in range(len(found))]
    loadings = np.zeros((adata.n_vars, len(found)))
    loadings[mask] = found.H.T
    columns = ("strength", "p_value", "gap", "theta", "objective", "lower_bound")
    summary = {
        "n_cells": np.array([block.rows.size for block in found], int),
        "n_genes": np.array([block.cols.size for block in found], int),
        "status": pd.Categorical([str(block.status) for block in found]),
        "background": np.array([block.background for block in found], bool),
        **{name: np.array([getattr(block, name) for block in found], float) for name in columns},
    }
    # An .h5ad file stores plain values only, and a "/" in a name would make a group.
    stored: dict[str, Any] = {
        "params": {k: v for k, v in params.items() if isinstance(v, str | int | float | np.number)},
        "status": str(found.status),
        "stop_reason": str(found.stop_reason),
        "summary": pd.DataFrame(summary, index=pd.Index(labels, dtype=object)),
        "genes_used": mask,
    }
    if certificate := found.certificate:
        header = {name: getattr(certificate, name) for name in ("problem", "digest", "claim")}
        arrays = {name.replace("/", ":"): part for name, part in certificate.arrays.items()}
        stored["certificate"] = {"header": json.dumps(header), **arrays}
    adata.obs[key] = without_lone_cells(strongest_blocks(found.W, stored["summary"]))
    adata.obsm[f"X_{key}"], adata.varm[key], adata.uns[key] = found.W, loadings, stored


def strongest_blocks(W: np.ndarray, summary: pd.DataFrame) -> pd.Categorical:
    """For each cell, the block in which it weighs most, background aside."""
    scores = np.abs(W) * ~summary["background"].to_numpy(bool)
    codes = np.column_stack([np.zeros(len(W)), scores]).argmax(axis=1) - 1
    return pd.Categorical.from_codes(codes, pd.Index(summary.index, dtype=object))


def without_lone_cells(labels: pd.Categorical) -> pd.Categorical:
    """scanpy's tests refuse a category with fewer than two cells."""
    return labels.set_categories(labels.categories[labels.value_counts().to_numpy() > 1])
