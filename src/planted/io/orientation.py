"""Which side of a file holds the samples, where its format says so."""

import gzip
import re
from pathlib import Path

from .count_folders import TENX, pipeline_of
from .files import read_lines, reading, suffix
from .hdf5_formats import has_samples_in_columns
from .read import COUNT_FOLDER, HDF5, TEXT, format_of

_START_BYTES = 2**12
_GENES_IN_ROWS = re.compile(
    rb"""\#1\.[23]\s  # GCT
    |"?!(Series|Sample|series)_  # GEO
    |\#\ Program:featureCounts
    |(\#\ Constructed\ from\ biom\ file\s+)?\#OTU\ ID\t
    |\s*\{.*Biological\ Observation\ Matrix""",
    re.VERBOSE | re.DOTALL,
)
_MARKET_SIZES = re.compile(rb"(?m)^\s*(\d+)\s+(\d+)")


def samples_in_columns(path: Path) -> bool:
    """False if the format has them in rows, or leaves it open."""
    form = format_of(path)
    with reading(path, form.name):
        if form is COUNT_FOLDER:
            return not pipeline_of(path).cells_in_rows
        if form is HDF5:
            return has_samples_in_columns(path)
        if suffix(path) == ".mtx":
            return _has_barcodes_for_columns(path)
        return form is TEXT and bool(_GENES_IN_ROWS.match(_start(path)))


def _has_barcodes_for_columns(path: Path) -> bool:
    """Whether it is the matrix of a 10x folder, given by itself."""
    sizes = _MARKET_SIZES.search(_start(path))
    prefix = path.name.partition("matrix.mtx")[0] if "matrix.mtx" in path.name else ""
    files = (path.with_name(f"{prefix}{TENX.cells[0]}{ending}") for ending in ("", ".gz"))
    return bool(sizes) and any(
        len(read_lines(file, "utf-8")) == int(sizes[2])
        for file in files
        if sizes and file.is_file()
    )


def _start(path: Path) -> bytes:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        return file.read(_START_BYTES).removeprefix(b"\xef\xbb\xbf")
