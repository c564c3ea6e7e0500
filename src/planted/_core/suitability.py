"""Signs that a matrix is not what the `counts` weighting expects: raw counts, cells in rows."""

import re
import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..check import Chunks
from .inputs import Table

LOGARITHMS = (
    "the values are small and not whole numbers, so they look like logarithms, of which the "
    "counts weighting takes logarithms again"
)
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
_SAMPLE = 10**5
# Counts that a program has estimated or scaled have fractions too, but reach far higher.
_LARGEST_LOGARITHM = 20


class WeightingWarning(UserWarning):
    """The data does not seem to suit the weighting."""


def warn_unless_counts(table: Table) -> None:
    """Values that are on disk or on a cluster are not read just for this."""
    if names := looks_transposed(table):
        message = (
            f"the counts weighting expects cells in rows, but names such as {names[0]!r} suggest "
            "that they are in columns; transpose the matrix"
        )
        warnings.warn(message, WeightingWarning, stacklevel=6)
    if table.values.in_memory and look_logged(first_values(table.values)):
        warnings.warn(f"{LOGARITHMS}; give the raw counts", WeightingWarning, stacklevel=6)


def looks_transposed(table: Table) -> list[str]:
    """Names of genes in the rows, or of cells in the columns, if nothing says the opposite."""
    rows, cols = table.row_names or [], table.col_names or []

    def telling(genes: list[str], cells: list[str]) -> list[str]:
        found = [*filter(_GENE.fullmatch, genes[:_MOST_NAMES])]
        return [*found, *filter(_CELL.fullmatch, cells[:_MOST_NAMES])]

    names = telling(rows, cols)
    return names if len(names) >= _TELLING_NAMES * (1 + len(telling(cols, rows))) else []


def first_values(values: Any) -> np.ndarray:
    if isinstance(values, Chunks):
        return next(values.each(first_values))
    return values.data[:_SAMPLE] if sp.issparse(values) else values.flat[:_SAMPLE]


def have_fractions(sample: np.ndarray) -> bool:
    return bool((sample > np.floor(sample)).any())


def look_logged(sample: np.ndarray) -> bool:
    return have_fractions(sample) and bool(np.nanmax(sample) <= _LARGEST_LOGARITHM)
