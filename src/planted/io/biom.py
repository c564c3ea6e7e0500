"""BIOM tables of taxa × samples: version 1 in JSON, and version 2 in HDF5."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.inputs import Table
from ..check import InputError
from .annotated import strings
from .hdf5 import open_hdf5
from .on_disk import Address, SparseOnDisk
from .options import ReadOptions

_NOTE = "A BIOM table, which has observations in rows and samples in columns."


def is_biom(file: Any) -> bool:
    return "observation/matrix" in file and "sample/matrix" in file


def read_biom_hdf5(path: Path, file: Any, options: ReadOptions) -> Table:
    if options.layer is not None:
        raise InputError("--layer does not apply to a BIOM table")
    taxa, samples = (strings(file[side]["ids"]) for side in ("observation", "sample"))
    # The matrix is stored both ways, so either side can be read in chunks.
    key = "sample/matrix" if options.transpose else "observation/matrix"
    address, shape = Address(path.absolute(), open_hdf5, key), (len(taxa), len(samples))
    matrix = SparseOnDisk.of(address, file[key], shape, by_columns=bool(options.transpose))
    return Table(matrix, taxa, samples, [_NOTE])


def is_biom_json(raw: bytes) -> bool:
    return raw[:100].lstrip().startswith(b"{") and b"Biological Observation Matrix" in raw


def parse_biom_json(raw: bytes) -> Table:
    table = json.loads(raw)
    taxa, samples = ([str(entry["id"]) for entry in table[side]] for side in ("rows", "columns"))
    shape, values = (len(taxa), len(samples)), np.array(table["data"], np.float64)
    if table["matrix_type"] == "sparse":
        rows, cols, entries = values.reshape(len(values), 3).T
        values = sp.csr_array((entries, (rows.astype(int), cols.astype(int))), shape=shape)
    if not values.shape == shape == tuple(table["shape"]):
        raise InputError(f"it declares the shape {table['shape']}, but its names or values differ")
    return Table(values, taxa, samples, [_NOTE])
