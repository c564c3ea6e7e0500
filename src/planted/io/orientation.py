"""Which side of a file holds the samples, where its format or its names say so."""

import gzip
import re
from pathlib import Path

from .._core.inputs import Table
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
_GENE = re.compile(
    r"ENS[A-Z]*[GT]\d{11}.*|FBgn\d{7}|WBGene\d{8}|AT[1-5]G\d{5}|Y[A-P][LR]\d{3}[WC]|\d+_(?:\w_)?at"
    r"|(?i:M?RP[LS]\d+[ab]?|MT-\w+|(?:SLC\d+A|ZNF|ZFP|TMEM|CCDC|NDUF[ABSV]|EIF\d[A-H])\d+"
    r"|ACTB|GAPDH|B2M|MALAT1|(?:OTU|ASV|gene)[ _-]?\d+)"
)
_CELL = re.compile(
    r"(?:.*[^ACGT])?[ACGT]{12,18}(?:[^ACGT].*)?|(?:GSM|SRR|ERR)\d{5}.*|TCGA[-.].*"
    r"|(?i:cell|sample)[ _-]?\d+"
)
_TELLING_NAMES, _MOST_NAMES = 5, 100_000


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


def looks_transposed(table: Table) -> list[str]:
    """Names of genes in the rows, or of cells in the columns, if nothing says the opposite."""
    rows, cols = table.row_names or [], table.col_names or []

    def telling(genes: list[str], cells: list[str]) -> list[str]:
        found = [*filter(_GENE.fullmatch, genes[:_MOST_NAMES])]
        return [*found, *filter(_CELL.fullmatch, cells[:_MOST_NAMES])]

    names = telling(rows, cols)
    return names if len(names) >= _TELLING_NAMES * (1 + len(telling(cols, rows))) else []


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
