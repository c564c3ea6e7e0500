"""Whether stability predicts the blocks that come back, and what missing values cost."""

from unittest.mock import patch

import numpy as np
from blocks_common import Data
from harness import chosen, cpu_timed, header, main, row
from sklearn.cluster import KMeans
from sklearn.impute import KNNImputer
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

import planted
from planted._blocks import greedy
from planted._blocks import stability as measure

SAME_BLOCK = 0.7


def _tumours(*names):
    return {f"tumours/{name}": "logged" for name in names}


# Each kind's sets and their weightings: those that the measure was tuned on, and then others.
KINDS = {
    "Cells": (
        {"baron": "counts", "mix3": "counts", "zeisel": "logged"},
        {"pbmc": "counts", "bladder": "counts", "kang": "counts", "pollen": "logged"},
    ),
    "Tumours": (
        _tumours("bhattacharjee-2001", "khan-2001", "ramaswamy-2001", "garber-2001"),
        _tumours(
            "alizadeh-2000-v2", "chowdary-2006", "lapointe-2004-v2", "shipp-2002-v1", "su-2001"
        ),
    ),
    "Texts": (
        {"bbc": "tfidf", "r8": "tfidf"},
        {"tweet": "tfidf", "stackoverflow": "tfidf", "newsgroups": "tfidf"},
    ),
    "Images": ({"frey": None}, {}),
}


def _halves(A, weighting):
    """The first half's stabilities, which of its blocks come back, and the two costs."""
    order, spent = np.random.default_rng(1).permutation(A.shape[0]), []

    def timed_stability(*arguments):
        seconds, value = cpu_timed(measure.stability, *arguments)
        spent.append(seconds)
        return value

    options = {"weighting": weighting, "prove": False}
    second = planted.find_blocks(A[order[1::2]], **options)
    with patch.object(greedy, "stability", timed_stability):
        seconds, first = cpu_timed(planted.find_blocks, A[order[::2]], **options)
    back = [any(abs(block.v @ other.v) > SAME_BLOCK for other in second) for block in first]
    return [block.stability for block in first], back, [sum(spent)], [seconds - sum(spent)]


def stability(options):
    data, pooled = Data(options), []
    header("Kind", "Sets", "Blocks", "Come back", "AUC", "Cost")

    def report(kind, use, runs):
        values, back, spent, rest = map(np.concatenate, zip(*runs, strict=True))
        auc = f"{roc_auc_score(back, values):.2f}"
        row(kind, use, back.size, int(back.sum()), auc, f"{spent.sum() / rest.sum():.0%}")

    for kind in chosen(options, KINDS):
        for use, sets in zip(("Tuned on", "Others"), KINDS[kind], strict=True):
            if runs := [_halves(data.raw(name), weighting) for name, weighting in sets.items()]:
                report(kind, use, runs)
                pooled += runs
    report("All", "All", pooled)


def proteomes(options):
    data = Data(options)
    A, truth = data.raw("proteomes"), data.labels("proteomes")

    def score(labels):
        return f"{normalized_mutual_info_score(truth, labels):.2f}"

    header("Method", "Given 4", "Not given")
    peer = KMeans(4, n_init=10, random_state=0).fit_predict(KNNImputer().fit_transform(A))
    row("k-means after kNN imputation", score(peer), "")
    for weighting in (None, "logged", "zscore"):
        blocks = planted.find_blocks(A, weighting=weighting, prove=False)
        row(f"`weighting={weighting!r}`", score(blocks.labels(4)), score(blocks.labels()))


def gaps(_):
    shares = 0.1, 0.3, 0.5
    header("Height, in deviations", *(f"{share:.0%} missing" for share in shares))
    for height in (0, 2, 3, 20):
        row(
            height, *(sum(_is_exact(height, share, seed) for seed in range(20)) for share in shares)
        )


def _is_exact(height, share, seed):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((300, 200))
    A[:40, :30] += height
    A[rng.random(A.shape) < share] = np.nan
    found = [(b.rows.tolist(), b.cols.tolist()) for b in planted.find_blocks(A, prove=False)]
    return found == [([*range(40)], [*range(30)])] * bool(height)


if __name__ == "__main__":
    main(__doc__, [stability, proteomes, gaps])
