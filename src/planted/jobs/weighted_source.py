"""A file that is to be weighted. A weighting needs samples in rows, and `counts` needs counts."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from .._core import suitability
from .._core.inputs import Table
from .._core.suitability import LOGARITHMS, looks_transposed
from ..check import InputError
from ..io.files import listed
from ..io.options import ReadOptions
from ..io.orientation import samples_in_columns
from .batches import InBatches, read_batches
from .placement import Placement
from .sources import Source


@dataclass(frozen=True)
class WeightedSource(Source):
    """`turned` is whether the format, and not the user, asked for the transposing."""

    options: ReadOptions
    weighting: str | None = None
    turned: bool = False
    batch: str | None = None

    @classmethod
    def of(
        cls, path: Path, options: ReadOptions, weighting: str | None, batch: str | None = None
    ) -> Self:
        """The transposing becomes an option like any other, so the result records it."""
        # Label files name the sides as their user expects to find them.
        is_open = options.transpose is None and not (options.row_labels or options.col_labels)
        if weighting and is_open and not options.legacy and samples_in_columns(path):
            return cls(path, replace(options, transpose=True), weighting, turned=True, batch=batch)
        return cls(path, options, weighting, batch=batch)

    def read(self, placement: Placement) -> Table:
        table, notes = super().read(placement), []
        if self.turned:
            notes.append(
                f"The {self.weighting} weighting expects samples or cells in rows, and this "
                "format has them in columns. (See --no-transpose.)"
            )
        elif self.weighting and self.options.transpose is None and not self.options.legacy:
            self._refuse_transposed(table)
        if self.weighting == "counts":
            notes += self._notes_on_counts(table)
        table = replace(table, notes=[*table.notes, *notes])
        if self.batch is None:
            return table
        batches = read_batches(self.batch, self.path, table.values.shape[0])
        return InBatches(**vars(table), batches=batches)

    def _refuse_transposed(self, table: Table) -> None:
        if samples_in_columns(self.path):
            evidence = "this format has them in columns"
        elif self.weighting != "zscore" and (names := looks_transposed(table)):
            evidence = f"names such as {listed(names, 3)} suggest that they are in columns"
        else:
            return
        raise InputError(
            f"{self.path}: the {self.weighting} weighting expects samples or cells in rows, but "
            f"{evidence}; give --transpose to swap the sides, or --no-transpose to keep them"
        )

    def _notes_on_counts(self, table: Table) -> list[str]:
        rows, cols = table.values.shape
        notes = []
        if not self.turned:
            notes.append(
                f"The counts weighting expects cells in rows, so these are {rows:,} cells and "
                f"{cols:,} genes. (See --transpose.)"
            )
        sample = suitability.first_values(table.values)
        if suitability.look_logged(sample):
            others = [note for note in table.notes if note.startswith("--layer")]
            if others and self.options.layer is None:
                raise InputError(f"{self.path}: {LOGARITHMS}; name the layer to use. {others[0]}")
            notes.append(f"Warning: {LOGARITHMS}. Give the raw counts.")
        elif suitability.have_fractions(sample):
            notes.append("The values are not whole numbers, so they may be normalised already.")
        return notes
