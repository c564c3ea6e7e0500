"""The demo's data: handwritten digits, which come with scikit-learn and need no download."""

from dataclasses import replace
from functools import cache

import numpy as np

from .._core.inputs import Table
from ..report import Listing
from .blocks import BLOCKS
from .kind import Record, Settings
from .tables import table_bytes

FILE = "digits.csv"
SETTINGS: Settings = {"n_blocks": None, "weighting": None, "image_shape": (8, 8)}


@cache
def _images_and_digits() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits

    return load_digits(return_X_y=True)


def digits() -> Table:
    images, labels = _images_and_digits()
    return Table(
        images,
        [f"digit {label} #{index}" for index, label in enumerate(labels)],
        [f"r{row}c{col}" for row in range(1, 9) for col in range(1, 9)],
        ["Rows are 8 x 8 images of handwritten digits (Alpaydin and Kaynak); columns are pixels."],
    )


def as_csv(table: Table) -> bytes:
    """The data as a file, which the result can be rechecked against."""
    rows = zip(table.row_names or [], table.values.astype(int).tolist(), strict=True)
    return table_bytes([["image", *(table.col_names or [])], *([n, *row] for n, row in rows)])


def _counts(record: Record) -> np.ndarray:
    """Groups x digits. An interrupted run has no groups."""
    counts = np.zeros((len(record.get("groups", ())), 10), int)
    for group, digit in zip(record.get("labels", ()), _images_and_digits()[1], strict=False):
        if group:
            counts[group - 1, digit] += 1
    return counts


def _details(record: Record) -> list[Listing]:
    headings = ["Group", "Mostly digit", *(f"{digit}s" for digit in range(10))]
    rows = [
        [str(number), str(line.argmax()), *(str(count or "") for count in line)]
        for number, line in enumerate(_counts(record), 1)
    ]
    text = "How many images of each digit are in each group. The search never saw the digits."
    known = Listing("Known digits", text, headings, rows, tuple(headings), links={"Group": "group"})
    return [*BLOCKS.details(record), *[known] * bool(rows)]


def _lead(record: Record) -> str:
    if not (counts := _counts(record)).size:
        return BLOCKS.lead(record)
    share = counts.max(axis=1).sum() / len(record["labels"])
    return (
        f"{BLOCKS.lead(record)} Without seeing the digits, it made {len(counts)} groups, and "
        f"{share:.0%} of the images show their group's commonest digit."
    )


KIND = replace(BLOCKS, details=_details, lead=_lead)
