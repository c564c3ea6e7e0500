"""The demo's data: handwritten digits, which come with scikit-learn and need no download."""

from .._core.inputs import Table
from .kind import Settings
from .tables import table_bytes

FILE = "digits.csv"
SETTINGS: Settings = {"n_blocks": None, "weighting": None, "image_shape": (8, 8)}


def digits() -> Table:
    from sklearn.datasets import load_digits

    images, labels = load_digits(return_X_y=True)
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
