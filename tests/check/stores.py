"""One matrix in every kind of storage and chunking."""

import anndata
import h5py
import numpy as np
import scipy.sparse as sp
import zarr

from planted._data.sources import chunks_of, validated
from planted._data.workers import Workers


def cut(matrix, starts, storages=(np.asarray,)):
    """A list of chunks. A repeated start makes an empty one."""
    parts = np.split(matrix, starts)
    return [storages[index % len(storages)](part) for index, part in enumerate(parts)]


def lazy(matrix, step=None, workers=None):
    """Short chunks of which nothing is kept, so that every pass does all the work again."""
    step = step or max(3, matrix.shape[0] // 5)
    parts = [matrix[start : start + step] for start in range(0, matrix.shape[0], step)]
    lengths = [part.shape[0] for part in parts]
    if workers is None:
        workers = Workers(0)
        workers.store = workers.remembered = lambda pending, *_: pending  # Nor is anything filed.
    return validated(parts, lengths, matrix.shape[1], workers, "the matrix")


def memory_map(matrix, folder):
    np.save(folder / "matrix.npy", matrix)
    return np.load(folder / "matrix.npy", mmap_mode="r")


def zarr_array(matrix, folder):
    tile = -(-len(matrix) // 2), matrix.shape[1]
    zarr.create_array(folder / "matrix.zarr", data=matrix, chunks=tile)
    return zarr.open_array(folder / "matrix.zarr", mode="r")


def hdf5_array(matrix, folder):
    with h5py.File(folder / "matrix.h5", "w") as file:
        file.create_dataset("X", data=matrix, chunks=(5, matrix.shape[1]), compression="gzip")
    return h5py.File(folder / "matrix.h5")["X"]


def backed(matrix, folder, layout=sp.csr_matrix):
    with h5py.File(folder / "cells.h5", "w") as file:
        anndata.io.write_elem(file, "X", layout(matrix))
    return anndata.io.sparse_dataset(h5py.File(folder / "cells.h5")["X"])


def backed_anndata(matrix, folder):
    anndata.AnnData(sp.csr_matrix(matrix)).write_h5ad(folder / "cells.h5ad")
    return anndata.read_h5ad(folder / "cells.h5ad", backed="r").X


STORES = [memory_map, zarr_array, hdf5_array, backed_anndata]


def chunkings(matrix):
    ragged = [0, 1, 1, 5, len(matrix) - 2, len(matrix)]
    yield cut(matrix, [])
    yield cut(matrix, ragged)
    yield cut(matrix, ragged, [sp.csr_array, sp.coo_matrix, sp.csc_array])
    yield cut(matrix, ragged, [np.asfortranarray, np.asarray, np.asarray, sp.csr_array])
    yield chunks_of(sp.csc_array(matrix), memory=2**20)
    yield lazy(matrix)
    yield lazy(sp.csr_array(matrix))
