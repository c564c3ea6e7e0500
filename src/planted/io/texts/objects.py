"""Texts held in memory, which is also how JSON and Parquet files arrive."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from numbers import Integral
from typing import Any

import pandas as pd

from ...check import InputError
from ..options import TextOptions
from .corpus import Corpus, from_columns, refuse_columns, text_place


def from_object(data: Any, options: TextOptions, names: list[str] | None = None) -> Corpus:
    """`names` are for the items of a list, if they have no better ones."""
    if hasattr(data, "to_pandas"):  # Arrow, Polars and the like.
        data = data.to_pandas()
    if isinstance(data, Mapping) and data and all(map(pd.api.types.is_list_like, data.values())):
        data = _as_frame(data)
    if isinstance(data, pd.DataFrame):
        return _from_frame(data, options)
    if isinstance(data, pd.Series):
        names, data = _index_names(data.index), data.tolist()
    elif isinstance(data, Mapping):
        names, data = list(map(_name, data)), data.values()
    elif not isinstance(data, Iterable) or isinstance(data, Set | bytes) or hasattr(data, "nnz"):
        raise InputError(
            "read_texts takes a path, or texts in a list, an iterator, a dict, a Series or a "
            f"DataFrame, not a {type(data).__name__}"
        )
    items = list(data)
    if items and all(isinstance(item, Mapping) for item in items):
        records = [dict(_flattened(item)) for item in items]
        headings = list(dict.fromkeys(key for record in records for key in record))
        columns = [[record.get(key) for record in records] for key in headings]
        return _from_typed_columns(headings, columns, options, names)
    refuse_columns(options, "it is a plain list of texts")
    return Corpus(names, _as_texts(items), [])


def _as_frame(columns: Mapping) -> pd.DataFrame:
    is_nested = any(isinstance(column, Mapping) for column in columns.values())
    if is_nested or len(set(map(len, columns.values()))) > 1:
        raise InputError(
            "it maps names neither to texts nor to columns of one length; give a list of records, "
            "as pandas writes with orient='records'"
        )
    return pd.DataFrame(columns, dtype=object)


def _flattened(record: Mapping, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _from_frame(frame: pd.DataFrame, options: TextOptions) -> Corpus:
    headings, index = list(map(_name, frame.columns)), frame.index
    columns = [column.tolist() for _, column in frame.items()]
    names = _index_names(index)
    # Unnamed numbers only count rows, so a column of ids says more.
    if options.name_column in headings or (index.name is None and index.dtype.kind in "iu"):
        return _from_typed_columns(headings, columns, options, names)
    heading = "index" if index.name is None else _name(index.name)
    options = replace(options, name_column=options.name_column or heading)
    return _from_typed_columns([heading, *headings], [names, *columns], options, names)


def _from_typed_columns(
    headings: list[str], columns: list[list[Any]], options: TextOptions, names: list[str] | None
) -> Corpus:
    """Only strings can be texts. Whole numbers can be names too, and anything if asked for."""
    strings = [[cell if isinstance(cell, str) else "" for cell in cells] for cells in columns]
    text = text_place(headings, strings, options)
    for place, cells in enumerate(columns):
        if place == text:
            strings[place] = _as_texts(cells)
        elif headings[place] == options.name_column or all(
            isinstance(cell, str | Integral) for cell in cells
        ):
            strings[place] = list(map(_name, cells))
        else:
            strings[place] = []
    return from_columns(headings, strings, text, options, names)


def _as_texts(items: list[Any]) -> list[str]:
    """A missing text is an empty one, so that the rows stay in step with the caller's."""
    others = [item for item in items if not (isinstance(item, str) or _is_missing(item))]
    # A survey's answer "5" is often stored as a number.
    has_strings = any(isinstance(item, str) for item in items)
    for item in others:
        if not (has_strings and pd.api.types.is_number(item)):
            number = next(n for n, each in enumerate(items, 1) if each is item)
            remedy = "join its words with spaces" if pd.api.types.is_list_like(item) else "give str"
            raise InputError(f"text {number} is of type {type(item).__name__}; {remedy}")
    return ["" if _is_missing(item) else str(item) for item in items]


def _is_missing(value: Any) -> bool:
    return not isinstance(value, str) and pd.isna(value) is True


def _index_names(index: pd.Index) -> list[str]:
    return list(map(_name, index))


def _name(value: Any) -> str:
    if isinstance(value, tuple):
        return "/".join(map(_name, value))
    # JSON can spell half a character, which no file can hold.
    return "" if _is_missing(value) else str(value).strip().encode(errors="replace").decode()
