"""Finds a table's separator, and splits its first lines into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from ...check import InputError
from ..options import ReadOptions
from .numbers import Kind, kind_of
from .words import COMMENT, KEY, NODE

_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "::": "'::'", " ": "spaces"}
_ALIASES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(rb'"?sep=(.)"?[,;\t]*[\r\n]')
_HEAD_ROWS = 60
_HEAD_CELLS = 50_000
_SNIFFED_CHARACTERS = 2000

csv.field_size_limit(max(csv.field_size_limit(), 2**30))


@dataclass(frozen=True)
class Row:
    """The cells of one row, which starts at `line`, counting from 1."""

    line: int
    cells: list[str]

    @cached_property
    def trimmed(self) -> list[str]:
        """The cells up to the last that is not empty."""
        end = len(self.cells)
        while end and not self.cells[end - 1]:
            end -= 1
        return self.cells[:end]

    @cached_property
    def kinds(self) -> bytes:
        """Each cell's `Kind`."""
        return bytes(map(kind_of, self.cells))

    @property
    def is_comment(self) -> bool:
        return bool(self.cells and COMMENT.match(self.cells[0]))

    @property
    def is_remark(self) -> bool:
        """Whether it is surely a comment, and not data with a name such as #tag."""
        return self.is_comment and (" " in self.cells[0] or not self.cells[0].strip("#%/`"))


def named_separator(option: str) -> str:
    separator = _ALIASES.get(option, option)
    if separator != "::" and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"--separator must be one character, 'tab' or 'space', not {option!r}")
    return separator


def separate(raw: bytes, options: ReadOptions) -> tuple[bytes, str, int, list[str]]:
    """Text with one separator character between cells; that; the lines to skip; and notes."""
    hint = _EXCEL_HINT.match(raw)
    skip = max(options.skip_rows, bool(hint))
    if options.separator is not None:
        separator, notes = named_separator(options.separator), []
    else:
        separator = hint[1].decode() if hint else _sniff(raw, skip, options)
        notes = [f"Cells are separated by {_NAMES.get(separator, repr(separator))}."]
    if separator == "::":
        return raw.replace(b"::", b"\t"), "\t", skip, notes
    # Arrow knows neither runs of spaces, nor a space between a separator and an opening quote.
    if separator == " " or f'{separator} "'.encode() in raw[: 2**16]:
        return as_tab_separated(_split(_text(raw), separator)), "\t", skip, notes
    return raw, separator, skip, notes


def as_tab_separated(rows: Iterable[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(rows)
    return text.getvalue().encode()


def rows_of(raw: bytes, separator: str, skip: int = 0, **dialect: Any) -> Iterator[Row]:
    reader = csv.reader(islice(_text(raw), skip, None), delimiter=separator, **dialect)
    line = skip + 1
    for cells in reader:
        yield Row(line, [cell.strip() for cell in cells])
        line = skip + reader.line_num + 1


def first_rows(raw: bytes, separator: str, count: int) -> list[Row]:
    return list(islice(rows_of(raw, separator), count))


def head_rows(raw: bytes, separator: str, skip: int) -> list[Row]:
    """Enough rows to see where the data starts. Comments and empty rows do not count."""
    head: list[Row] = []
    rows = cells = 0
    for row in rows_of(raw, separator, skip):
        if row.trimmed or (head and head[-1].trimmed):
            head.append(row)
        if row.trimmed and not (row.is_comment and len(head) < 20 * _HEAD_ROWS):
            rows, cells = rows + 1, cells + len(row.cells)
        if rows >= _HEAD_ROWS or (rows >= 8 and cells > _HEAD_CELLS):
            break
    return head


def _text(raw: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(raw), encoding="utf-8", newline="")


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _sniff(raw: bytes, skip: int, options: ReadOptions) -> str:
    """The separator that cuts the lines evenly, and into the largest share of numbers."""
    filled = (line for line in islice(_text(raw), skip, None) if line.strip())
    lines = list(islice((line for line in filled if not COMMENT.match(line)), _HEAD_ROWS // 2))
    lines = lines or list(islice(_text(raw), skip, skip + _HEAD_ROWS))
    if options.layout == "baskets":  # Items have spaces, and many baskets hold only one.
        used = max("\t,;|", key=lambda separator: sum(separator in line for line in lines))
        return used if any(used in line for line in lines) else " "
    _refuse_split_decimals(lines)
    parts_decimals = [s for s in ";| " if not options.legacy and _leaves_decimals(lines, s)]
    lines = lines[len(lines) // 3 :]  # Titles and the header say less than the data.

    def in_most_lines(separator: str) -> bool:
        return 2 * sum(separator in line.strip(" ") for line in lines) >= max(len(lines), 1)

    def score(separator: str) -> tuple[bool, float]:
        starts = [line[:_SNIFFED_CHARACTERS] for line in lines]
        rows = [next(_split([start], separator)) for start in starts]
        widths = Counter(len(row) for row in rows)
        even = starts != lines or 2 * max(widths.values()) > len(rows)
        kinds = [kind_of(cell.strip()) for row in rows for cell in row if cell.strip()]
        share = kinds.count(Kind.NUMBER) / max(len(kinds), 1)
        # Spaces also part the words and digits of names, so a few numbers are no evidence.
        return even and max(widths) > 1, share * (separator != " " or share >= 0.5)

    for separator in ("\t", "::"):
        if in_most_lines(separator) and (separator == "\t" or not in_most_lines(",")):
            return separator
    return max(parts_decimals or filter(in_most_lines, ";,| "), key=score, default=",")


def _leaves_decimals(lines: list[str], separator: str) -> bool:
    """Whether the commas are decimal marks, as in `ann;tea;5,0`, which a comma also cuts evenly."""
    rows = [next(_split([line[:_SNIFFED_CHARACTERS]], separator)) for line in lines]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    even = [place for place, row in enumerate(rows) if len(row) == width]
    if width < 2 or len(even) < 0.6 * len(rows):
        return False
    first, with_commas = even[0], [rows[place] for place in even if "," in lines[place]]
    if first and "," in lines[first - 1] and separator not in lines[first - 1]:
        # The line above may be a header with commas, unless this one is a header without any.
        return bool(with_commas) and "," not in lines[first] and _have_decimals(with_commas)
    # Without a header, `Sample 1,5` is more likely a name and a number.
    has_header = "," not in lines[first] and Kind.NUMBER not in Row(0, rows[first]).kinds
    return (separator != " " or has_header) and _have_decimals(with_commas)


def _have_decimals(rows: list[list[str]]) -> bool:
    cells = ([cell.strip() for cell in row if "," in cell] for row in rows)
    return 2 * sum(Kind.NUMBER in map(kind_of, row) for row in cells) > len(rows)


def _refuse_split_decimals(lines: list[str]) -> None:
    """One column of numbers with decimal commas has no separator to show what it is."""
    pairs = [line.strip() for line in lines[1:] if "," in line]
    if not pairs or not all(re.fullmatch(r"-?\d+,\d+", pair) for pair in pairs):
        return
    headings = [cell.strip(' "\r\n') for cell in lines[0].split(",")]
    names_pairs = all(NODE.fullmatch(cell) or KEY.fullmatch(cell) for cell in headings)
    text = "\n".join(pairs)
    # A zero after the comma suggests decimals, but zeros before it are the padding of names.
    has_decimals = re.search(r"(?m)^-0,|,0\d|,\d{12}", text) and not re.search(r"(?m)^0\d", text)
    if len(headings) == 1 or (has_decimals and not names_pairs):
        raise InputError(
            f"{pairs[0]!r} could be one number or two; give --separator semicolon for one, or "
            "--separator comma for two"
        )
