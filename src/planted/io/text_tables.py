"""Text files: the formats that are known by how they start, and any other table of cells."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .._core.inputs import Table
from ..check import InputError
from .biom import is_biom_json, parse_biom_json
from .coordinates import parse_adjacency_list, parse_bag_of_words, parse_market, parse_metis
from .files import listed, read_utf8, suffix
from .foreign import refuse_by_start, refuse_by_suffix
from .names import drop_named, selected
from .options import ReadOptions
from .tables import parse_table
from .tables.lines import first_rows

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_GCT = re.compile(rb"#1\.[23][\t ]*[\r\n]")
_GCT_SIZES = re.compile(r"\d{1,18} \d{1,18}( \d{1,18} \d{1,18})?")
_METIS = re.compile(rb"(?:%.*\n)*\d+[ \t]+\d+[\d \t]*\r?\n[\d\s]{8}")
_KONECT = re.compile(rb"% ?(bip|sym|asym)\s")
_GEO = re.compile(rb'"?!(Series|Sample|series)_')
_GEO_BEGIN, _GEO_END = b"!series_matrix_table_begin", b"!series_matrix_table_end"


def read_text_table(path: Path, options: ReadOptions) -> Table:
    if not options.legacy:
        refuse_by_suffix(path)
    raw = read_utf8(path, options.encoding)
    check_is_text(raw)
    if not options.legacy:
        if table := _without_cells(raw, suffix(path), options):
            return drop_named(selected(table, options.columns), options.drop)
        if konect := _KONECT.match(raw):
            options = replace(options, header=bool(options.header))
            if options.layout in (None, "bipartite"):
                options = replace(options, layout="long" if konect[1] == b"bip" else "edges")
    if _GCT.match(raw):
        return _gct(raw, options)
    if _GEO.match(raw):
        return _geo(raw, options)
    if suffix(path) in (".edges", ".edgelist"):
        options = replace(options, layout=options.layout or "edges")
    return parse_table(raw, options)


def _without_cells(raw: bytes, extension: str, options: ReadOptions) -> Table | None:
    """The matrix in a text file that is not a table, unless the options say that it is one."""
    if options.layout not in (None, "bipartite") or options.separator or options.skip_rows:
        return None
    if raw.startswith((b"%%MatrixMarket", b"%MatrixMarket")):
        return parse_market(raw, options)
    if is_biom_json(raw):
        return parse_biom_json(raw)
    refuse_by_start(raw)
    if extension in (".graph", ".metis"):
        return parse_metis(raw)
    if extension == ".adjlist":
        return parse_adjacency_list(raw)
    if _METIS.match(raw) and len({len(line.split()) for line in raw[:999].splitlines()[:-1]}) > 2:
        with suppress(InputError, ValueError):  # Baskets may start so too.
            return parse_metis(raw)
    return parse_bag_of_words(raw, options)


def check_is_text(raw: bytes) -> None:
    start = raw[:4096]
    if len(_CONTROL.findall(start)) > len(start) / 20:
        raise InputError(
            "it is binary, and not a format known by its extension. If it is text, give "
            "--encoding, such as utf-16"
        )


def _gct(raw: bytes, options: ReadOptions) -> Table:
    """Line 2 gives the sizes and, from version 1.3, the numbers of annotation columns and rows."""
    rows = first_rows(raw, "\t", 3)
    if len(rows) < 3 or not _GCT_SIZES.fullmatch(" ".join(rows[1].trimmed)):
        raise InputError("line 2 of a GCT file must give the sizes, and line 3 the column names")
    height, width, annotation_columns, annotation_rows = [*map(int, rows[1].trimmed), 1, 0][:4]
    names = rows[2].trimmed[1:]
    annotations, samples = names[:annotation_columns], names[annotation_columns:]
    if len(samples) != width:
        raise InputError(f"it declares {width:,} columns but has {len(samples):,}")
    lines = [line for line in raw.splitlines()[3:] if line.strip()]
    if len(lines) != height + annotation_rows:
        raise InputError(f"it declares {height:,} rows but has {len(lines) - annotation_rows:,}")

    # Annotations are known by position, so they are cut out before any cell is judged.
    def without_annotations(line: bytes) -> bytes:
        cells = line.split(b"\t", annotation_columns + 1)
        return b"\t".join([cells[0], *cells[annotation_columns + 1 :]])

    table = raw.splitlines()
    table[3 : 3 + annotation_rows] = [b""] * annotation_rows
    fixed = replace(_named_table(options, samples), skip_rows=2)
    result = parse_table(b"\n".join(map(without_annotations, table)), fixed)
    left_out = [f"the annotation columns {listed(annotations)}"] * bool(annotations)
    left_out += [f"{annotation_rows} annotation rows"] * bool(annotation_rows)
    note = f"A GCT file. Left out {' and '.join(left_out)}." if left_out else "A GCT file."
    return replace(result, notes=[note, *result.notes])


def _geo(raw: bytes, options: ReadOptions) -> Table:
    begin, end = raw.find(_GEO_BEGIN), raw.rfind(_GEO_END)
    if not 0 <= begin < end:
        absent = _GEO_BEGIN if begin < 0 else _GEO_END
        raise InputError(f"this GEO series matrix has no {absent.decode()}; it may be cut short")
    if len(raw[begin:end].strip().splitlines()) < 3:
        raise InputError(
            "the table in this GEO series matrix has no rows. Sequencing studies keep their counts "
            "in the series' supplementary files"
        )
    fixed = replace(_named_table(options, []), skip_rows=len(raw[:begin].splitlines()) + 1)
    table = parse_table(raw[:end].rstrip(b'"'), fixed)
    return replace(table, notes=["A GEO series matrix; columns are samples.", *table.notes])


def _named_table(options: ReadOptions, data_columns: list[str]) -> ReadOptions:
    keep = (*options.keep, *data_columns)
    return replace(options, separator="\t", header=True, row_names=True, layout="wide", keep=keep)
