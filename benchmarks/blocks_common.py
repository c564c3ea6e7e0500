"""What the block benchmarks share: the data sets and the metrics."""

import warnings

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from planted._core.weighting import weigh
from planted.check.data import canonical

WEIGHTINGS = {
    **dict.fromkeys(("bbc", "newsgroups", "r8", "stackoverflow", "tweet"), "tfidf"),
    **dict.fromkeys(("pbmc", "baron", "bladder", "kang", "mix3"), "counts"),
    **dict.fromkeys(("pollen", "zeisel"), "logged"),
}

warnings.simplefilter("ignore", ConvergenceWarning)


class Data:
    """A folder with one subfolder for each data set."""

    def __init__(self, options):
        if options.data is None:
            raise SystemExit("this part needs --data, the folder of data sets")
        self.folder = options.data

    def raw(self, name):
        path = self.folder / name / "matrix.npy"
        return np.load(path) if path.exists() else sp.load_npz(path.with_suffix(".npz"))

    def weighting(self, name):
        return WEIGHTINGS.get(name)

    def prepared(self, name):
        return prepared(self.raw(name), name)

    def labels(self, name):
        return (self.folder / name / "row_labels.txt").read_text().splitlines()

    def truth(self, name):
        return tuple(np.load(self.folder / name / f"true_{side}.npy") for side in ("rows", "cols"))


def prepared(raw, name):
    """With the set's usual weighting and without empty columns, as a peer gets it."""
    values = weigh(canonical(raw), WEIGHTINGS.get(name)).values
    if name == "pbmc":
        return values[:, np.unique(values.indices)]
    return values / 255 if name == "frey" else values


def nmf(A, rank, seed=0):
    """scikit-learn's NMF with default settings."""
    return NMF(rank, random_state=seed).fit(A)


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


def proved(blocks):
    return f"{sum(block.status == 'proved' for block in blocks)} of {len(blocks)}"


def gaps(blocks):
    """The median and the worst."""
    values = [block.gap for block in blocks]
    return f"{np.median(values):.0e}", f"{max(values):.1e}"
