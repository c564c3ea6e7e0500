"""Cells to numbers. A cell is read whole, to the nearest float64, or it is not a number."""

import re
from collections.abc import Sequence
from contextlib import suppress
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


_SPACERS = " '\u00a0\u2009\u202f\u2019"
_MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", ".", "-", "--")
_USUAL_GAPS = pa.array(["", "NA", "null"])
_SAMPLE = 100
_TRUTHS = ("false", "true")
_SURELY_TEXT = r"(?i)^(?:[a-eghj-mo-su-z]|[a-z]+[0-9_])"


def _number_pattern(mark: str, group: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_SPACERS}][0-9]{{3}})+"
    digits = rf"(?:(?:{whole})(?:[{mark}][0-9]+|[.])?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"^[-+\u2212]?(?:{digits}|(?i:inf|infinity))$"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")
_NUMBER = re.compile(f"{_WITH_POINT}|{_WITH_COMMA}")


def kind_of(cell: str) -> Kind:
    """One trimmed cell's kind, with either decimal mark."""
    if not cell:
        return Kind.EMPTY
    if _NUMBER.match(cell) or cell.lower() in _TRUTHS:
        return Kind.NUMBER
    return Kind.MISSING if cell.lower() in _MISSING else Kind.TEXT


def parse_numbers(
    columns: Sequence[pa.ChunkedArray], decimal: str | None, *, semicolons: bool
) -> tuple[np.ndarray, np.ndarray, str]:
    """`parse_columns`, several times faster where a program wrote every cell."""
    mark, has_gaps = plain_mark(columns, decimal, semicolons=semicolons)
    if mark is None:
        return parse_columns(columns, decimal, semicolons=semicolons)
    cells = _with_points(_end_to_end(columns)) if mark == "comma" else _end_to_end(columns)
    for with_gaps in (True,) if has_gaps else (False, True):
        with suppress(pa.ArrowInvalid):
            filled = pc.if_else(pc.is_in(cells, _USUAL_GAPS), "nan", cells) if with_gaps else cells
            values = filled.cast(pa.float64()).to_numpy()
            kinds = np.isnan(values) * np.int8(Kind.MISSING)
            if with_gaps:
                kinds[_mask(pc.equal(cells, ""))] = Kind.EMPTY
            return values, kinds, mark
    return parse_columns(columns, decimal, semicolons=semicolons)


def plain_mark(
    columns: Sequence[pa.ChunkedArray], decimal: str | None, *, semicolons: bool
) -> tuple[str | None, bool]:
    """The decimal mark, if the first cells settle it and hold no text; and if they have gaps."""
    corner = [column[:_SAMPLE] for column in columns[:_SAMPLE]]
    values, kinds, mark = parse_columns(corner, decimal, semicolons=semicolons)
    shows_mark = decimal or not semicolons or (np.modf(values)[0] > 0).any()
    return mark if shows_mark and (kinds < Kind.TEXT).all() else None, bool(kinds.any())


def parse_columns(
    columns: Sequence[pa.ChunkedArray], decimal: str | None, *, semicolons: bool
) -> tuple[np.ndarray, np.ndarray, str]:
    """The columns' values and kinds, end to end, and the decimal mark that they use."""
    cells = pc.utf8_trim_whitespace(_end_to_end(columns).cast(pa.large_string())).combine_chunks()
    values, kinds = np.full(len(cells), np.nan), np.full(len(cells), Kind.TEXT, np.int8)
    # Names are set aside at a glance. The rest repeat, so each spelling is judged once.
    others = ~_matches(cells, _SURELY_TEXT)
    encoded = cells.filter(others).dictionary_encode()
    places = encoded.indices.to_numpy()
    numbers, sorts, mark = _parse_spellings(encoded.dictionary, decimal, semicolons)
    values[others], kinds[others] = numbers[places], sorts[places]
    return values, kinds, mark


def _end_to_end(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pa.chunked_array([piece for column in columns for piece in column.chunks], pa.string())


def _with_points(cells: pa.ChunkedArray) -> pa.Array:
    """Decimal commas as points. Points, which then group thousands, are made to fail a cast."""
    whole = cells.cast(pa.large_string()).combine_chunks()
    validity, offsets, text = whole.buffers()
    swapped = pa.py_buffer(text.to_pybytes().translate(bytes.maketrans(b",.", b".?")))
    return pa.Array.from_buffers(
        whole.type, len(whole), [validity, offsets, swapped], offset=whole.offset
    )


def _parse_spellings(
    cells: pa.Array, decimal: str | None, semicolons: bool
) -> tuple[np.ndarray, np.ndarray, str]:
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
        cells.filter(numbers), f"[{'.' if mark == 'comma' else ','}{_SPACERS}]", ""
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
