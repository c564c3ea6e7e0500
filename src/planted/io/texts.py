"""`read_texts`: a folder of text files, or a table's column of texts, as word counts."""

import os
import unicodedata
from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.inputs import Table, as_choice, as_count
from ..check import InputError
from .files import check_encoding, listed, quoted, read_utf8, reading, suffix
from .options import TextOptions
from .tables.lines import Row, first_rows, named_separator, rows_of
from .text_tables import check_is_text

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst")
# Two letters or more. Marks are included: Indic scripts write their vowels with them.
_WORD = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff]){2,}"
_SNIFFED_ROWS = 50


def read_texts(path: str | os.PathLike[str], **options: Any) -> Table:
    """Count words, with a row for each text and a column for each word.

    Args:
        path: A folder of .txt or .md files, at any depth, or a CSV or TSV file with a header.
        options: The fields of `planted.io.options.TextOptions`.

    Raises:
        InputError: The texts are missing, or it is unclear which column holds them.
    """
    for name in options:
        as_choice("an option of read_texts", name, [field.name for field in fields(TextOptions)])
    path, chosen = Path(path), TextOptions(**options)
    check_encoding(chosen.encoding)
    if path.is_dir():
        names, texts, notes = _folder(path, chosen)
    else:
        with reading(path, "a table of texts"):
            names, texts, notes = _column(path, chosen)
    if len(texts) < 2:
        raise InputError(f"{path} has {len(texts)} text{'s' * (not texts)}; topics need several")
    return _count_words(names, texts, notes, chosen)


def _folder(folder: Path, options: TextOptions) -> tuple[list[str] | None, list[str], list[str]]:
    if options.text_column or options.name_column or options.separator:
        raise InputError(f"{folder} is a folder, so it has no columns to choose from")
    files = {
        _name(path.relative_to(folder)): path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    }
    # Files without an extension are texts in some corpora, but not beside .txt files.
    names = sorted(name for name, path in files.items() if suffix(path) in _TEXT_SUFFIXES)
    names = names or sorted(name for name, path in files.items() if not suffix(path))
    if not names:
        raise InputError(f"{folder} has no text files ({', '.join(_TEXT_SUFFIXES)})")
    notes = [f"Read {len(names):,} text files."]
    if others := sorted(files.keys() - set(names)):
        notes.append(f"Skipped files that are not plain text: {listed(others, 3)}.")
    return names, [_file_text(files[name], options.encoding) for name in names], notes


def _name(relative: Path) -> str:
    """The same name on any system and in any locale."""
    name = os.fsencode(relative.as_posix()).decode(errors="replace")
    return unicodedata.normalize("NFC", name)


def _file_text(path: Path, encoding: str) -> str:
    if path.stat().st_size == 0:
        return ""
    with reading(path, "text"):
        raw = read_utf8(path, encoding)
        check_is_text(raw)
        return raw.decode()


def _column(path: Path, options: TextOptions) -> tuple[list[str] | None, list[str], list[str]]:
    raw = read_utf8(path, options.encoding)
    check_is_text(raw)
    separator = named_separator(options.separator) if options.separator else _separator(raw)
    rows = [row for row in rows_of(raw, separator) if row.trimmed]
    if not rows:
        raise InputError("it has no texts")
    width = _usual_width(rows)
    start = next(index for index, row in enumerate(rows) if len(row.trimmed) >= min(width, 2))
    header, body = rows[start].cells, rows[start + 1 :]
    if ragged := next((row for row in body if len(row.trimmed) > len(header)), None):
        raise InputError(
            f"line {ragged.line} has {len(ragged.trimmed)} cells under {len(header)} headings; put "
            "texts in quotes, or give --separator"
        )
    columns = [[(row.cells[j:] or [""])[0] for row in body] for j in range(len(header))]
    text = _place(options.text_column, header)
    text = _longest(columns, header) if text is None else text
    name = _place(options.name_column, header)
    if name is None:
        distinct = (j for j, cells in enumerate(columns) if len(set(cells)) == len(body))
        name = next((j for j in distinct if j != text), None)
    notes = [f"Texts are from column {quoted(header[text])}."]
    notes += [f"Their names are from column {quoted(header[name])}."] if name is not None else []
    notes += [f"Skipped the lines above line {rows[start].line}."] * bool(start)
    return None if name is None else columns[name], columns[text], notes


def _usual_width(rows: list[Row]) -> int:
    return Counter(len(row.trimmed) for row in rows).most_common(1)[0][0]


def _separator(raw: bytes) -> str:
    """The separator that gives the most rows one width above 1. With none, each line is a text."""

    def evenness(separator: str) -> float:
        rows = [row for row in first_rows(raw, separator, _SNIFFED_ROWS) if row.trimmed]
        width, count = (Counter(len(row.cells) for row in rows).most_common(1) or [(1, 0)])[0]
        headed = any(len(row.cells) == width for row in rows[:1] + rows[1:5] * (len(rows) > 20))
        return count / len(rows) if width > 1 and headed else 0

    best = max("\t;,", key=evenness)
    return best if evenness(best) > 0.5 else "\t"


def _place(name: str | None, header: list[str]) -> int | None:
    if name is not None and name not in header:
        raise InputError(f"it has no column {name!r}; it has {listed(header, 20)}")
    return None if name is None else header.index(name)


def _longest(columns: list[list[str]], header: list[str]) -> int:
    words = np.array([sum(cell.count(" ") for cell in cells) for cells in columns])
    rivals = np.flatnonzero(2 * words >= words.max())
    if len(rivals) > 1:
        names = listed([header[j] for j in rivals])
        raise InputError(f"the texts could be in any of {names}; give --text-column NAME")
    return int(rivals[0])


def _count_words(
    names: list[str] | None, texts: list[str], notes: list[str], options: TextOptions
) -> Table:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

    least = min(max(len(texts) // 200, 2), 5)
    if options.min_documents is not None:
        least = as_count("min_documents", options.min_documents)
    asked = {word.strip() for word in options.stop_words.lower().split(",")}
    # Apostrophes split words, which leaves these stumps of "don't" and "we've".
    stumps = {"ll", "ve", "don", "didn", "doesn", "isn", "wasn", "aren", "couldn", "wouldn"}
    stop_words = asked - {"english", "none"} | (
        ENGLISH_STOP_WORDS | stumps if "english" in asked else set()
    )
    counter = CountVectorizer(token_pattern=_WORD)
    try:
        counts = sp.csr_array(counter.fit_transform(unicodedata.normalize("NFC", t) for t in texts))
    except ValueError as cause:
        raise InputError("the texts have no words") from cause
    words = counter.get_feature_names_out()
    kept = ((counts != 0).sum(axis=0) >= least) & [word not in stop_words for word in words]
    if not kept.any():
        raise InputError(f"no word is in {least} or more texts; give a lower --min-documents")
    notes.append(
        f"Counted {kept.sum():,} words. Left out those in fewer than {least} texts, and the stop "
        f"words {options.stop_words!r}."
    )
    return Table(counts[:, kept], names, words[kept].tolist(), notes)
