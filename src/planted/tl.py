"""Tools for AnnData objects, in scanpy's conventions: results are written into the object."""

import json
from operator import getitem
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ._blocks.api import find_blocks
from ._blocks.results import Blocks
from ._core.inputs import Seed, from_cluster
from ._core.result import Interrupted
from ._core.verify import verify as verify_certificate
from ._data.chunks import ParallelChunks
from ._data.sources import chunks_of, validated
from .check import Certificate, Chunks, InputError, Verdict
from .io.memory import allowance, fits

if TYPE_CHECKING:
    from anndata import AnnData

__all__ = ["blocks", "verify"]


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
      Background blocks are passed over;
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
    mask = _gene_mask(adata, mask_var)
    matrix = _matrix(adata, layer, use_raw, mask, memory)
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


def verify(adata: "AnnData", key: str = "blocks", *, memory: float | str = "auto") -> Verdict:
    """Recheck the certificate that `blocks` stored against the values that it used."""
    stored = adata.uns.get(key, {})
    if "certificate" not in stored:
        raise InputError(f"adata.uns[{key!r}] has no certificate; run tl.blocks with proofs")
    arrays = {name.replace(":", "/"): part for name, part in stored["certificate"].items()}
    certificate = Certificate(**json.loads(arrays.pop("header")), arrays=arrays)
    if len(mask := stored["genes_used"]) != adata.n_vars:
        return Verdict(ok=False, reason="the certificate is for other data")
    params = stored["params"]
    matrix = _matrix(adata, params.get("layer"), params["use_raw"], mask, memory)
    return verify_certificate(matrix, certificate)


def _gene_mask(adata: "AnnData", mask_var: str | np.ndarray | None) -> np.ndarray:
    if isinstance(mask_var, str):
        if mask_var not in adata.var:
            raise InputError(f"adata.var has no column {mask_var!r}")
        mask_var = adata.var[mask_var].to_numpy()
    mask = np.ones(adata.n_vars, bool) if mask_var is None else np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise InputError(f"mask_var must give True or False for each of the {adata.n_vars} genes")
    return mask


def _matrix(
    adata: "AnnData", layer: str | None, use_raw: bool, mask: np.ndarray, memory: float | str
) -> Any:
    if use_raw and (layer is not None or adata.raw is None):
        raise InputError("use_raw=True needs adata.raw, and cannot go with a layer")
    if layer is not None and layer not in adata.layers:
        raise InputError(f"adata has no layer {layer!r}; it has {list(adata.layers)}")
    if adata.isbacked and adata.is_view:
        raise InputError("adata is a view of a backed file; save it with copy(FILE), and use that")
    matrix = adata.raw.X if use_raw else adata.X if layer is None else adata.layers[layer]
    if matrix is None:
        raise InputError(f"adata has no X; give one of its layers, {list(adata.layers)}")
    genes = _places_in_raw(adata)[mask] if use_raw else np.flatnonzero(mask)
    every_gene = np.array_equal(genes, np.arange(matrix.shape[1]))
    chunks, allowed = from_cluster(matrix), allowance(memory)
    if hasattr(matrix, "group") or hasattr(matrix, "chunks") or isinstance(matrix, np.memmap):
        if chunks is matrix and not fits(matrix, allowed):
            chunks = chunks_of(matrix, memory=allowed)
        if isinstance(chunks, ParallelChunks):
            return chunks if every_gene else _columns(chunks, genes)
        matrix = matrix.to_memory() if hasattr(matrix, "group") else np.asarray(matrix[:])
    return matrix if every_gene else matrix[:, genes]


def _places_in_raw(adata: "AnnData") -> np.ndarray:
    names = adata.raw.var_names
    if names.equals(adata.var_names):
        return np.arange(adata.n_vars)
    if not names.is_unique or (places := names.get_indexer(adata.var_names)).min() < 0:
        raise InputError("use_raw=True needs each gene of adata exactly once in adata.raw")
    return places


def _columns(chunks: ParallelChunks, genes: np.ndarray) -> Chunks:
    """Chosen before validation, so that the genes left out may hold anything."""
    workers, place = chunks.workers, chunks.workers.shared((slice(None), genes))
    parts = [workers.later(getitem, part, place) for part in chunks.parts]
    lengths = [run.stop - run.start for run in chunks.runs]
    return validated(parts, lengths, genes.size, workers, "the matrix")


def _store(adata: "AnnData", key: str, found: Blocks, mask: np.ndarray, params: dict) -> None:
    labels = [str(number + 1) for number in range(len(found))]
    scores = np.abs(found.W) * [not block.background for block in found]
    strongest = np.column_stack([np.zeros(adata.n_obs), scores]).argmax(axis=1) - 1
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
    stored = {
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
    adata.obs[key] = pd.Categorical.from_codes(strongest, pd.Index(labels, dtype=object))
    adata.obsm[f"X_{key}"], adata.varm[key], adata.uns[key] = found.W, loadings, stored
