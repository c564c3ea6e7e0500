"""What the block benchmarks share: the data sets, the metrics and the clock."""

import argparse
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from planted._core.weighting import weigh
from planted.check.data import canonical

WEIGHTINGS = {"bbc": "tfidf", "newsgroups": "tfidf", "pbmc": "counts"}

warnings.simplefilter("ignore", ConvergenceWarning)


class Data:
    """A folder with one subfolder for each data set."""

    def __init__(self, folder):
        self.folder = folder

    def raw(self, name):
        path = self.folder / name / "matrix.npy"
        return np.load(path) if path.exists() else sp.load_npz(path.with_suffix(".npz"))

    def prepared(self, name):
        """With the set's usual weighting and without empty columns, as both sides get it."""
        values = weigh(canonical(self.raw(name)), WEIGHTINGS.get(name)).values
        if name == "pbmc":
            return values[:, np.unique(values.indices)]
        return values / 255 if name == "frey" else values

    def labels(self, name):
        return (self.folder / name / "row_labels.txt").read_text().splitlines()

    def truth(self, name):
        return tuple(np.load(self.folder / name / f"true_{side}.npy") for side in ("rows", "cols"))


def main(description, parts):
    """Run the parts named on the command line, or else all. Each takes the data and set names."""
    names = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=", ".join(names))
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", help="the cases to run, where a part has several")
    arguments = parser.parse_args()

    def chosen(*cases):
        return [case for case in cases if not arguments.only or case in arguments.only]

    for name in arguments.parts or names:
        print(f"== {name}")
        names[name](Data(arguments.data), chosen)


def timed(function, *arguments, repeats=1, **options):
    """The median seconds of a call, and its result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def nmf(A, rank):
    """scikit-learn's NMF with default settings."""
    return NMF(rank, random_state=0).fit(A)


def masks(blocks):
    return [(block.u != 0, block.v != 0) for block in blocks]


def thresholded(W, H):
    """Memberships from factors, by a cut at 0.3 of each one's largest size."""
    rows, cols = (abs(side) > 0.3 * abs(side).max(axis=1, keepdims=True) for side in (W.T, H))
    return list(zip(rows, cols, strict=True))


def recoveries(found, true_rows, true_cols):
    """For each true block, the best Jaccard index over cells."""

    def jaccard(rows, cols, other_rows, other_cols):
        shared = (rows & other_rows).sum() * (cols & other_cols).sum()
        return shared / (rows.sum() * cols.sum() + other_rows.sum() * other_cols.sum() - shared)

    truths = zip(true_rows, true_cols, strict=True)
    return np.array(
        [max((jaccard(*truth, *block) for block in found), default=0) for truth in truths]
    )


def topic_scores(counts, H):
    """The mean NPMI over pairs of each topic's ten heaviest words, and those words' diversity."""
    present = sp.csc_array(counts > 0).astype(float)
    tops, (first, second) = np.argsort(-H, axis=1)[:, :10], np.triu_indices(10, 1)
    scores = []
    for words in tops:
        shares = (present[:, words].T @ present[:, words]).toarray() / counts.shape[0]
        both = np.maximum(shares[first, second], 1e-300)
        pmi = np.log(both / shares[first, first] / shares[second, second])
        scores.append(np.where(both > 1e-300, pmi / -np.log(both), -1).mean())
    return np.mean(scores), np.unique(tops).size / tops.size


def proofs(blocks):
    gaps = [block.gap for block in blocks]
    proved = sum(block.status == "proved" for block in blocks)
    return (
        f"{proved} of {len(blocks)} proved, median gap {np.median(gaps):.0e}, worst {max(gaps):.0e}"
    )
