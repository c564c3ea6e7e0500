"""`read_texts`: a folder of text files, or a table's column of texts, as word counts."""

import os
import unicodedata
from dataclasses import fields
from pathlib import Path
from typing import Any

import scipy.sparse as sp

from .._core.inputs import Table, as_choice, as_count
from ..check import InputError
from . import vocabulary
from .files import check_encoding, listed, read_utf8, reading, suffix
from .options import TextOptions
from .text_column import read_text_column
from .text_tables import check_is_text

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst")


def read_texts(path: str | os.PathLike[str], **options: Any) -> Table:
    """Count words, with a row for each text and a column for each word.

    Args:
        path: A folder of .txt or .md files, at any depth, a CSV or TSV file with a header, or
            a .txt file with a text on each line.
        options: The fields of `planted.io.options.TextOptions`.

    Raises:
        InputError: The texts are missing, or it is unclear which column holds them.
    """
    for name in options:
        as_choice("an option of read_texts", name, [field.name for field in fields(TextOptions)])
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"read_texts takes a path, not a {type(path).__name__}; count the words of texts in "
            "memory with scikit-learn's CountVectorizer"
        )
    path, chosen = Path(path), TextOptions(**options)
    check_encoding(chosen.encoding)
    as_choice("legacy", chosen.legacy, (None, "0.1"))
    if not isinstance(chosen.stop_words, str):
        raise InputError("stop_words must be one string, such as 'english,said,mr'")
    if path.is_dir():
        names, texts, notes = _folder(path, chosen)
    else:
        with reading(path, "a table of texts"):
            names, texts, notes = read_text_column(path, chosen)
    if len(texts) < (1 if chosen.min_documents == 1 else 2):
        raise InputError(f"{path} has {len(texts)} text{'s' * (not texts)}; topics need several")
    return _count_words(names, texts, notes, chosen)


def _folder(folder: Path, options: TextOptions) -> tuple[list[str], list[str], list[str]]:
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


def _count_words(
    names: list[str], texts: list[str], notes: list[str], options: TextOptions
) -> Table:
    from sklearn.feature_extraction.text import CountVectorizer

    least = min(max(len(texts) // 200, 2), 5)
    if options.min_documents is not None:
        least = as_count("min_documents", options.min_documents)
    split = vocabulary.splitter(texts, bool(options.legacy))
    counter = CountVectorizer(analyzer=split)
    try:
        counts = sp.csr_array(counter.fit_transform(texts))
    except ValueError as cause:
        raise InputError("the texts have no words") from cause
    words, totals = counter.get_feature_names_out(), counts.sum(axis=0)
    if options.legacy:
        stop_words = vocabulary.stop_words_of_release_0_1(options.stop_words, split)
    else:
        vocabulary.refuse_unspaced(words, totals)
        stop_words = vocabulary.stop_words(options.stop_words, set(words), split, notes)
        if options.stop_words == TextOptions.stop_words:
            notes += vocabulary.language_note(
                dict(zip(words, totals, strict=True)), stop_words, split
            )
    kept = ((counts != 0).sum(axis=0) >= least) & [word not in stop_words for word in words]
    if not kept.any():
        raise InputError(f"no word is in {least} or more texts; give a lower --min-documents")
    notes.append(
        f"Counted {kept.sum():,} words. Left out those in fewer than {least} texts, and the stop "
        f"words {options.stop_words!r}."
    )
    return Table(counts[:, kept], names, words[kept].tolist(), notes)
