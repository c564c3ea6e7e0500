"""Opens HDF5 files, the container of AnnData, Loom, BIOM and 10x's .h5."""

from pathlib import Path
from typing import Any

from .limits import check_expansion


def open_hdf5(path: Path) -> Any:
    import h5py

    return h5py.File(path)


def check_hdf5(file: Any, path: Path) -> None:
    sizes: list[int] = []
    file.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
    check_expansion(sum(sizes), path.stat().st_size)
