"""Sets of sparse vectors in float32. A block's vectors are zero outside it."""

from dataclasses import dataclass

import numpy as np

from . import vector_kernels as kernels


@dataclass(frozen=True)
class Vectors:
    """Vector i has its nonzeros in `places` and `weights`, from `spans[i, 0]` to `spans[i, 1]`.

    The arrays are never written, so selections and copies share them.
    """

    spans: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    length: int

    @classmethod
    def of(cls, columns: np.ndarray) -> "Vectors":
        owners, places = np.divmod(np.flatnonzero((columns != 0).T), len(columns))
        starts = np.searchsorted(owners, np.arange(columns.shape[1] + 1))
        weights = columns[places, owners].astype(np.float32)
        return cls(_spans(starts), places.astype(np.uint32), weights, len(columns))

    @classmethod
    def lines(cls, places: np.ndarray, length: int) -> "Vectors":
        """Each has a one at its place."""
        spans, ones = _spans(np.arange(places.size + 1)), np.ones(places.size, np.float32)
        return cls(spans, places.astype(np.uint32), ones, length)

    @classmethod
    def joined(cls, *parts: "Vectors") -> "Vectors":
        """The result holds nothing but these vectors' entries, in order."""
        spans = np.concatenate([part.spans for part in parts])
        [length] = {part.length for part in parts}
        room, done = kernels.repack(spans), 0
        places, weights = np.empty(room, np.uint32), np.empty(room, np.float32)
        for part in parts:
            done = kernels.copy_entries(*part.arrays, places, weights, done)
        return cls(spans, places, weights, length)

    @property
    def arrays(self) -> kernels.Nonzeros:
        return self.spans, self.places, self.weights

    @property
    def counts(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]

    def is_sound(self) -> bool:
        """Whether kernels, which check no bounds, can read it."""
        kinds = [(array.dtype, array.shape[1:]) for array in self.arrays]
        return (
            kinds == [(np.int64, (2,)), (np.uint32, ()), (np.float32, ())]
            and self.spans.max(initial=0) <= self.places.size == self.weights.size
            and min(self.spans.min(initial=0), self.counts.min(initial=0)) == 0
            and bool((self.places < self.length).all())
        )

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, which: np.ndarray | slice) -> "Vectors":
        return Vectors(self.spans[which], self.places, self.weights, self.length)

    def dense(self) -> np.ndarray:
        """As columns, in Fortran order."""
        rows = np.zeros((len(self), self.length), np.float32)
        kernels.expand(*self.arrays, rows)
        return rows.T

    def column(self, index: int) -> np.ndarray:
        """One of them, in float64."""
        result, own = np.zeros(self.length), slice(*self.spans[index].tolist())
        result[self.places[own]] = self.weights[own]
        return result

    def power_sums(self) -> np.ndarray:
        """Each vector's Σ|x|, Σx² and Σx⁴, as three rows."""
        sums = np.empty((3, len(self)))
        kernels.power_sums(self.spans, self.weights, sums)
        return sums

    def cosines(self, others: "Vectors") -> np.ndarray:
        """These x the others: the sizes of their inner products."""
        result = np.empty((len(self), len(others)), np.float32)
        kernels.cosines(*self.arrays, *others.arrays, np.zeros(self.length, np.float32), result)
        return result


def _spans(starts: np.ndarray) -> np.ndarray:
    return np.column_stack([starts[:-1], starts[1:]]).astype(np.int64, copy=False)
