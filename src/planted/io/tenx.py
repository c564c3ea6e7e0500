"""The folders and HDF5 files of 10x's Cell Ranger."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from .._core.inputs import Table
from ..check import InputError
from .annotated import strings
from .coordinates import parse_market
from .files import choose, listed, read_lines, read_utf8
from .hdf5 import check_hdf5, open_hdf5
from .names import taken
from .on_disk import Address, SparseOnDisk
from .options import ReadOptions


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
    with open_hdf5(path) as file:
        check_hdf5(file, path)
        # Version 3 has one group, "matrix". Version 2 has one for each genome.
        groups = [name for name, node in file.items() if _is_tenx_group(node)]
        if not groups:
            raise InputError("it is HDF5, but not from Cell Ranger; name an AnnData file .h5ad")
        layer = options.layer
        if "matrix" in groups:
            group = file["matrix"]
            genes, types = (strings(group["features"][key]) for key in ("name", "feature_type"))
        else:
            group, layer = file[choose("layer", layer, groups, groups)], None
            genes = strings(group["gene_names"])
            types = [""] * len(genes)
        address = Address(path.absolute(), open_hdf5, group.name)
        matrix = SparseOnDisk.of(address, group, group["shape"][...], by_columns=True)
        return _tenx_table(matrix, genes, types, strings(group["barcodes"]), layer)


def _tenx_table(
    matrix: Any, genes: list[str], types: list[str], cells: list[str], wanted: str | None
) -> Table:
    if not len(genes) == len(types) == matrix.shape[0]:
        raise InputError(f"it has {len(genes):,} gene names for {matrix.shape[0]:,} rows")
    if len(cells) != matrix.shape[1]:
        raise InputError(f"it has {len(cells):,} barcodes for {matrix.shape[1]:,} columns")
    notes = ["10x data has genes in rows and cells in columns; --transpose swaps them."]
    counts = Counter(filter(None, types))
    if wanted is not None:
        kept = np.flatnonzero(np.array(types) == choose("layer", wanted, list(counts), []))
        matrix, genes = taken(matrix, kept, 0), [genes[index] for index in kept]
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


def _is_tenx_group(node: Any) -> bool:
    return hasattr(node, "keys") and {"barcodes", "indptr"} <= set(node.keys())
