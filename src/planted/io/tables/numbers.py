"""Cells to numbers. A cell is read whole, to the nearest float64, or it is not a number."""

import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


class Kind(IntEnum):
    NUMBER = 0
    TRUTH = 1
    EMPTY = 2
    MISSING = 3
    TEXT = 4
    DOUBTFUL = 5
    """A number whose value depends on the decimal mark, which the file does not settle."""


_GAPS = " '\u00a0\u2009\u202f\u2019"
_MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", ".", "-", "--")
_TRUTHS = ("false", "true")


def _number_pattern(mark: str, group: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_GAPS}][0-9]{{3}})+"
    digits = rf"(?:(?:{whole})(?:[{mark}][0-9]+|[.])?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return rf"^[-+\u2212]?(?:{digits}|(?i:inf|infinity))$".replace(r"\u2212", "\u2212")


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")
_NUMBER = re.compile(f"{_WITH_POINT}|{_WITH_COMMA}")


def kind_of(cell: str) -> Kind:
    """One trimmed cell's kind, with either decimal mark."""
    if not cell:
        return Kind.EMPTY
    if _NUMBER.match(cell) or cell.lower() in _TRUTHS:
        return Kind.NUMBER
    return Kind.MISSING if cell.lower() in _MISSING else Kind.TEXT


def parse_columns(
    columns: Sequence[pa.ChunkedArray], decimal: str | None, *, semicolons: bool
) -> tuple[np.ndarray, np.ndarray, str]:
    """The columns' values and kinds, end to end, and the decimal mark that they use."""
    cells = pa.chunked_array([part for column in columns for part in column.chunks], pa.string())
    if decimal == "point" or (decimal is None and not semicolons):
        try:
            values = cells.cast(pa.float64()).to_numpy()
            return values, np.isnan(values) * np.int8(Kind.MISSING), "point"
        except pa.ArrowInvalid:
            pass
    # Measurements repeat, and gaps and annotations do too, so each spelling is judged once.
    encoded = cells.combine_chunks().dictionary_encode()
    values, kinds, mark = _parse_spellings(encoded.dictionary, decimal, semicolons)
    places = encoded.indices.to_numpy()
    return values[places], kinds[places], mark


def _parse_spellings(
    cells: pa.Array, decimal: str | None, semicolons: bool
) -> tuple[np.ndarray, np.ndarray, str]:
    cells = pc.utf8_trim_whitespace(cells)
    with_point, with_comma = _matches(cells, _WITH_POINT), _matches(cells, _WITH_COMMA)
    for_point, for_comma = np.sum(with_point & ~with_comma), np.sum(with_comma & ~with_point)
    mark = decimal or ("comma" if for_comma > for_point else "point")
    numbers = with_comma if mark == "comma" else with_point

    kinds = np.full(len(cells), Kind.TEXT, np.int8)
    kinds[numbers] = Kind.NUMBER
    if decimal is None:
        # 1,234 and 1.234 fit both marks. Other cells must show which is meant.
        commas, points = (with_point & with_comma & _matches(cells, m) for m in (",", r"\.\d"))
        if mark == "comma" and not _matches(cells.filter(numbers), r"\..*[.,]").any():
            kinds[points] = Kind.DOUBTFUL
        elif not for_point and not for_comma:
            kinds[commas | (points & semicolons)] = Kind.DOUBTFUL

    spelled = pc.replace_substring_regex(
        cells.filter(numbers), f"[{'.' if mark == 'comma' else ','}{_GAPS}]", ""
    )
    spelled = pc.replace_substring(pc.replace_substring(spelled, ",", "."), "\u2212", "-")
    values = np.full(len(cells), np.nan)
    values[numbers] = spelled.cast(pa.float64()).to_numpy()

    others = np.flatnonzero(~numbers)
    words = pc.ascii_lower(cells.take(others))
    for kind, spellings in ((Kind.EMPTY, [""]), (Kind.MISSING, _MISSING), (Kind.TRUTH, _TRUTHS)):
        kinds[others[_mask(pc.is_in(words, pa.array(spellings)))]] = kind
    for truth, spelling in enumerate(_TRUTHS):
        values[others[_mask(pc.equal(words, spelling))]] = truth
    return values, kinds, mark


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return _mask(pc.match_substring_regex(cells, pattern))


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
