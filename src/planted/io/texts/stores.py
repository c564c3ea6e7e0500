"""The files and folders that hold texts."""

import json
import os
import re
import unicodedata
from pathlib import Path
from typing import Any

from ...check import InputError
from ..files import listed, read_utf8, reading, suffix
from ..options import TextOptions
from ..text_tables import check_is_text
from .corpus import Corpus, refuse_columns
from .tables import read_delimited, read_sheet

_PLAIN = (".txt", ".text", ".md", ".rst")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_FILLED = re.compile(r"\S")


def from_path(path: Path, options: TextOptions) -> Corpus:
    extension = suffix(path)
    if options.sheet is not None and extension not in _WORKBOOKS:
        raise InputError(f"{path} is not a workbook; leave out --sheet")
    if path.is_dir() and not _has_parquet_parts(path):
        return _folder(path, options)
    read = _parquet if path.is_dir() else _READERS.get(extension, read_delimited)
    with reading(path, "a table of texts"):
        if extension in (".pdf", ".doc", ".docx", ".odt", ".ods", ".rtf"):
            raise InputError("topics cannot read this format; save it as plain text or CSV")
        if options.separator and read is not read_delimited:
            raise InputError("only CSV and TSV files have a separator; leave out --separator")
        return read(path, options)


def _has_parquet_parts(folder: Path) -> bool:
    from ..parquet import parts_of

    plain = (file for file in folder.rglob("*") if suffix(file) in _PLAIN)
    return bool(parts_of(folder)) and all(file.stem.upper() == "README" for file in plain)


def _parquet(path: Path, options: TextOptions) -> Corpus:
    from ..parquet import load_parquet

    return _arrow(load_parquet(path)[0], options)


def _feather(path: Path, options: TextOptions) -> Corpus:
    from pyarrow import feather

    return _arrow(feather.read_table(path), options)


def _arrow(table: Any, options: TextOptions) -> Corpus:
    from .objects import from_object

    return from_object(table.flatten().to_pandas(integer_object_nulls=True), options)


def _json(path: Path, options: TextOptions) -> Corpus:
    """JSON Lines, or one value that holds all the texts."""
    from .objects import from_object

    text, decoder = read_utf8(path, options.encoding).decode(), json.JSONDecoder(strict=False)
    values, names, line, counted_to, end = [], [], 1, 0, 0
    while filled := _FILLED.search(text, end):
        line, counted_to = line + text.count("\n", counted_to, filled.start()), filled.start()
        try:
            value, end = decoder.raw_decode(text, filled.start())
        except json.JSONDecodeError as cause:
            raise InputError(
                f"the value that starts on line {line} is not valid JSON ({cause}); mend or "
                "remove it"
            ) from cause
        values.append(value)
        names.append(f"line {line}")
    is_whole = suffix(path) == ".json"  # Elsewhere, a lone object is one record.
    if len(values) != 1 or not isinstance(values[0], list | dict if is_whole else list):
        return from_object(values, options, names)
    [whole] = values
    # An export often wraps its records: {"count": 2, "items": [{...}, {...}]}.
    lists = [x for x in whole.values() if isinstance(x, list)] if isinstance(whole, dict) else []
    whole = lists[0] if len(lists) == 1 else whole
    return from_object(whole, options, [f"item {n + 1}" for n in range(len(whole))])


_READERS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _json),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".feather", ".arrow"), _feather),
    **dict.fromkeys(_WORKBOOKS, read_sheet),
}


def _folder(folder: Path, options: TextOptions) -> Corpus:
    refuse_columns(options, f"{folder} is a folder")
    if options.separator:
        raise InputError(f"{folder} is a folder; leave out --separator")
    files = {
        _name(path.relative_to(folder)): path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    }
    # Files without an extension are texts in some corpora, but not beside .txt files.
    names = sorted(name for name, path in files.items() if suffix(path) in _PLAIN)
    names = names or sorted(name for name, path in files.items() if not suffix(path))
    if not names:
        raise InputError(f"{folder} has no text files ({', '.join(_PLAIN)})")
    notes = [f"Read {len(names):,} text files."]
    if others := sorted(files.keys() - set(names)):
        notes.append(f"Skipped files that are not plain text: {listed(others, 3)}.")
    return Corpus(names, [_file_text(files[name], options.encoding) for name in names], notes)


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
