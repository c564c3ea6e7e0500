"""The HDF5 files of 10x's Cell Ranger, and what they share with its folders."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from .._core.inputs import Table
from ..check import InputError
from .annotated import strings
from .files import choose
from .hdf5 import open_hdf5
from .names import taken
from .on_disk import Address, SparseOnDisk
from .options import ReadOptions


def tenx_groups(file: Any) -> list[str]:
    """Version 3 has one group, "matrix". Version 2 has one for each genome."""
    return [
        name
        for name, node in file.items()
        if hasattr(node, "keys") and {"barcodes", "indptr"} <= set(node.keys())
    ]


def read_tenx_h5(path: Path, file: Any, options: ReadOptions) -> Table:
    groups, layer = tenx_groups(file), options.layer
    if "matrix" in groups:
        group = file["matrix"]
        genes, types = (strings(group["features"][key]) for key in ("name", "feature_type"))
    else:
        group, layer = file[choose("layer", layer, groups, groups)], None
        genes = strings(group["gene_names"])
        types = [""] * len(genes)
    address = Address(path.absolute(), open_hdf5, group.name)
    matrix = SparseOnDisk.of(address, group, group["shape"][...], by_columns=True)
    return tenx_table(matrix, genes, types, strings(group["barcodes"]), layer)


def tenx_table(
    matrix: Any, genes: list[str], types: list[str], cells: list[str], wanted: str | None
) -> Table:
    if not len(genes) == len(types) == matrix.shape[0]:
        raise InputError(f"it has {len(genes):,} gene names for {matrix.shape[0]:,} rows")
    if len(cells) != matrix.shape[1]:
        raise InputError(f"it has {len(cells):,} barcodes for {matrix.shape[1]:,} columns")
    notes = ["10x data has genes in rows and cells in columns."]
    counts = Counter(filter(None, types))
    if wanted is not None:
        kept = np.flatnonzero(np.array(types) == choose("layer", wanted, list(counts), []))
        matrix, genes = taken(matrix, kept, 0), [genes[index] for index in kept]
        notes.append(f"Read only the features of type {wanted!r}.")
    elif len(counts) > 1:
        mixture = ", ".join(f"{count:,} of {name!r}" for name, count in counts.items())
        notes.append(f"The rows mix feature types ({mixture}); --layer TYPE reads one.")
    return Table(matrix, genes, cells, notes)
