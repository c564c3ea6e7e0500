"""The readers' options. Each is both a keyword in Python and an option of the commands."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a matrix. What is left out is decided from the file.

    Attributes:
        transpose: Swap rows and columns after reading.
        sheet: The sheet of a workbook, by name.
        layer: The layer of AnnData, or "raw"; the feature type of 10x data.
        variable: The variable of a .mat or .npz file, or the array of a Zarr group.
        layout: What each line of a table is: a row of the matrix (wide); a row's name, a column's
            name and a value (long); or an edge of an undirected graph (edges).
        header: Whether a table starts with column names.
        row_names: Whether a table's first column holds row names.
        drop: A row or column to leave out, by name. May be repeated.
        keep: A row or column that looks like an annotation or a total but is data. May be repeated.
        fill: The number to use for missing values.
        sum_repeats: Add up the values that a long table gives for one row and column.
        separator: The character between cells, or "tab" or "space".
        decimal: The decimal mark.
        encoding: The encoding of a text file, such as cp1252 or utf-16.
        skip_rows: The number of lines to skip above a table.
        row_labels: A text file of row names, one a line. It applies after any transposing.
        col_labels: The same for columns.
    """

    transpose: bool = False
    sheet: str | None = None
    layer: str | None = None
    variable: str | None = None
    layout: Literal["wide", "long", "edges"] | None = None
    header: bool | None = None
    row_names: bool | None = None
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


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """How to turn texts into word counts.

    Attributes:
        text_column: The column of a table that holds the texts. By default, the longest.
        name_column: The column that names the texts. By default, the first without repeats.
        stop_words: The words to ignore: "english", "none", or a list separated by commas.
        min_documents: Ignore words in fewer texts than this. By default, 2 to 5 by the corpus size.
        separator: The character between a table's cells, or "tab".
        encoding: The encoding of the files, such as cp1252 or utf-16.
    """

    text_column: str | None = None
    name_column: str | None = None
    stop_words: str = "english"
    min_documents: int | None = None
    separator: str | None = None
    encoding: str = "utf-8"
