"""The readers' options. Each is both a keyword in Python and an option of the commands."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a matrix. What is left out is decided from the file.

    Attributes:
        transpose: Swap rows and columns after reading. By default, only `planted blocks` does, if
            it has a weighting and the format has its samples in columns.
        sheet: The sheet of a workbook, by name.
        layer: The layer of AnnData, or "raw"; that of a Loom file; the feature type of 10x data.
        variable: The variable of a .mat or .npz file, the array of a Zarr group or an HDF5 file, or
            the matrix of a folder that has several.
        layout: What each line of a table is: a row of the matrix (wide); a row's name, a column's
            name and a value (long); an edge of an undirected graph (edges); or a list of items
            (baskets). With bipartite, lines of pairs join two sides, and any others are rows.
        header: Whether a table starts with column names.
        row_names: Whether a table's first column holds row names.
        columns: Read only the file's columns with this name, or pattern with * and ?. May be
            repeated.
        drop: A row or column to leave out, by name or pattern. May be repeated.
        keep: A row or column that looks like an annotation or a total but is data. May be repeated.
        fill: The number to use for missing values.
        sum_repeats: Add up the values that a long table gives for one row and column.
        separator: The character between cells, or "tab" or "space".
        decimal: The decimal mark.
        encoding: The encoding of a text file, such as cp1252 or utf-16.
        skip_rows: The number of lines to skip above a table.
        row_labels: A text file of row names, one a line. It applies after any transposing.
        col_labels: The same for columns.
        legacy: Read as this earlier release did, with its mistakes.
    """

    transpose: bool | None = None
    sheet: str | None = None
    layer: str | None = None
    variable: str | None = None
    layout: Literal["wide", "long", "edges", "baskets", "bipartite"] | None = None
    header: bool | None = None
    row_names: bool | None = None
    columns: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    fill: float | None = None
    sum_repeats: bool = False
    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    row_labels: str | None = None
    col_labels: str | None = None
    legacy: Literal["0.1"] | None = None


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """How to turn texts into word counts.

    Attributes:
        text_column: The column of a table that holds the texts. By default, the longest.
        name_column: The column that names the texts. By default, the first without repeats.
        stop_words: The words to ignore: languages, such as "german", and single words, separated by
            commas; or "none". By default, those of the texts' language.
        phrases: Count common phrases, such as "prime minister", as single words.
        min_documents: Ignore words in fewer texts than this. By default, 2 to 5 by the corpus size.
        sheet: The sheet of a workbook. By default, the one with the most text.
        separator: The character between a table's cells, or "tab".
        encoding: The encoding of the files, such as cp1252 or utf-16.
        legacy: Count words as this earlier release did.
    """

    text_column: str | None = None
    name_column: str | None = None
    stop_words: str | None = None
    phrases: bool = False
    min_documents: int | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str = "utf-8"
    legacy: Literal["0.1"] | None = None
