"""Loom files: a dense matrix of genes × cells in HDF5, with layers."""

from pathlib import Path
from typing import Any

from .._core.inputs import Table
from ..check import InputError
from .annotated import chosen_layer, matrix_in, strings
from .hdf5 import open_hdf5
from .on_disk import Address
from .options import ReadOptions

# The format leaves these names to each writer: loompy, velocyto, scanpy, Seurat and the HCA.
_GENES = ("Gene", "gene_names", "gene_name", "var_names", "Accession", "ensembl_ids")
_CELLS = ("CellID", "obs_names", "cell_names", "cell_id", "Barcode")


def is_loom(file: Any) -> bool:
    return all(key in file for key in ("matrix", "row_attrs", "col_attrs"))


def read_loom(path: Path, file: Any, options: ReadOptions) -> Table:
    name, key, others = chosen_layer(file, {"matrix": "matrix"}, options)
    matrix = matrix_in(file[key], Address(path.absolute(), open_hdf5, key))
    genes, cells = (
        next((strings(file[side][key]) for key in keys if key in file[side]), None)
        for side, keys in (("row_attrs", _GENES), ("col_attrs", _CELLS))
    )
    for names, length in zip((genes, cells), matrix.shape, strict=True):
        if names is not None and len(names) != length:
            raise InputError(f"it has {len(names):,} names for a side of {length:,}")
    note = f"Read {name!r} of a Loom file, which has genes in rows and cells in columns."
    return Table(matrix, genes, cells, [note, *others])
