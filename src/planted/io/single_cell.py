"""Single-cell data: AnnData files, and the folders and HDF5 files of 10x's Cell Ranger."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.inputs import Table
from ..check import InputError
from ..check.data import Stored, check_pointers
from .coordinates import parse_market
from .files import choose, listed, read_lines, read_utf8
from .limits import check_expansion, check_sparse_shape
from .options import ReadOptions


def read_h5ad(path: Path, options: ReadOptions) -> Table:
    import anndata

    _open_hdf5(path).close()
    with warnings.catch_warnings(action="ignore"):  # Duplicate names get a note of our own.
        data = anndata.read_h5ad(path)
    layers = {name: layer for name, layer in data.layers.items() if name is not None}
    layers |= {"X": data.X} if data.X is not None else {}
    layers |= {"raw": data.raw.X} if data.raw is not None and "raw" not in layers else {}
    name = choose("layer", options.layer, list(layers), ["X"] if "X" in layers else list(layers))
    genes = data.var_names if name in (*data.layers, "X") else data.raw.var_names
    notes = [f"Read {name!r}, with cells in rows and genes in columns."]
    if others := [other for other in layers if other != name]:
        notes.append(f"--layer can also read {listed(others)}.")
    return Table(layers[name], list(map(str, data.obs_names)), list(map(str, genes)), notes)


def read_tenx_folder(folder: Path, options: ReadOptions) -> Table:
    raw = read_utf8(_only_file(folder, "matrix.mtx"), options.encoding)
    gene_lines = read_lines(_only_file(folder, "features.tsv", "genes.tsv"), options.encoding)
    barcodes = read_lines(_only_file(folder, "barcodes.tsv"), options.encoding)
    # A line is an id, a symbol and a feature type; older or hand-made files have fewer.
    features = [line.split("\t") for line in gene_lines]
    genes = [fields[:2][-1] for fields in features]
    types = [fields[2] if len(fields) > 2 else "" for fields in features]
    cells = [line.split("\t")[0] for line in barcodes]
    return _tenx_table(parse_market(raw).values, genes, types, cells, options.layer)


def read_tenx_h5(path: Path, options: ReadOptions) -> Table:
    with _open_hdf5(path) as file:
        # Version 3 has one group, "matrix". Version 2 has one for each genome.
        groups = [name for name, node in file.items() if _is_tenx_group(node)]
        if not groups:
            raise InputError("it is HDF5, but not from Cell Ranger; name an AnnData file .h5ad")
        layer = options.layer
        if "matrix" in groups:
            group = file["matrix"]
            genes, types = (_strings(group["features"][key]) for key in ("name", "feature_type"))
        else:
            group, layer = file[choose("layer", layer, groups, groups)], None
            genes = _strings(group["gene_names"])
            types = [""] * len(genes)
        shape = tuple(int(side) for side in group["shape"][:])
        check_sparse_shape(shape, len(group["data"]))
        matrix = sp.csc_array(tuple(group[key][:] for key in ("data", "indices", "indptr")), shape)
        check_pointers(matrix)
        return _tenx_table(matrix.tocsr(), genes, types, _strings(group["barcodes"]), layer)


def _tenx_table(
    matrix: Stored, genes: list[str], types: list[str], cells: list[str], wanted: str | None
) -> Table:
    if len(genes) != matrix.shape[0]:
        raise InputError(f"it has {len(genes):,} gene names for {matrix.shape[0]:,} rows")
    if len(cells) != matrix.shape[1]:
        raise InputError(f"it has {len(cells):,} barcodes for {matrix.shape[1]:,} columns")
    notes = ["10x data has genes in rows and cells in columns; --transpose swaps them."]
    counts = Counter(filter(None, types))
    if wanted is not None:
        kept = np.flatnonzero(np.array(types) == choose("layer", wanted, list(counts), []))
        matrix, genes = matrix[kept], [genes[index] for index in kept]
        notes.append(f"Read only the features of type {wanted!r}.")
    elif len(counts) > 1:
        mixture = ", ".join(f"{count:,} of {name!r}" for name, count in counts.items())
        notes.append(f"The rows mix feature types ({mixture}); --layer TYPE reads one.")
    return Table(matrix, genes, cells, notes)


def _only_file(folder: Path, *endings: str) -> Path:
    """The file with one of these names. GEO puts an accession in front of them."""
    found = [
        path
        for path in sorted(folder.iterdir())
        if path.name.lower().removesuffix(".gz").endswith(endings) and path.name[0] != "."
    ]
    if not found:
        raise InputError(
            f"the folder has no {' or '.join(endings)}, as a 10x folder must; give a file, or use "
            "`planted topics` for a folder of texts"
        )
    if len({path.name.removesuffix(".gz") for path in found}) > 1:
        names = listed([path.name for path in found])
        raise InputError(f"the folder has several samples ({names}); put each in its own folder")
    return found[0]


def _open_hdf5(path: Path) -> Any:
    import h5py

    sizes: list[int] = []
    file = h5py.File(path)
    try:
        file.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
        check_expansion(sum(sizes), path.stat().st_size)
    except BaseException:
        file.close()
        raise
    return file


def _is_tenx_group(node: Any) -> bool:
    return hasattr(node, "keys") and {"barcodes", "indptr"} <= set(node.keys())


def _strings(dataset: Any) -> list[str]:
    return dataset.asstr("utf-8")[:].tolist()
