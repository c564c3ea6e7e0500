"""Using blocks: labels, batches, markers, new rows, baskets, stability and missing values."""

from unittest.mock import patch

import numpy as np
import scipy.sparse as sp
from blocks_common import Data
from harness import chosen, cpu_timed, duration, header, main, row
from scipy.stats import mannwhitneyu
from sklearn.cluster import KMeans
from sklearn.impute import KNNImputer
from sklearn.metrics import adjusted_mutual_info_score as agreement
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

import planted
from planted._blocks import stability as measure
from planted._blocks.rules.automatic import rule

SAME_BLOCK = 0.7
COMMON_TYPE = 50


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


def _found(A, weighting="counts", **options):
    return planted.find_blocks(A, weighting=weighting, prove=False, **options)


def _lines(data, name, file):
    return np.array((data.folder / name / file).read_text().splitlines())


def batches(options):
    data = Data(options)
    header("Set", "Batch given", "Blocks", "Groups", "AMI with the lines", "AMI with the batch",
           "Best AUC of a score for the batch")  # fmt: skip
    for name, file in (("mix3", "row_batches.txt"), ("kang", "row_labels.txt")):
        A, batch = data.raw(name), _lines(data, name, file)
        for given in (None, batch):
            blocks = _found(A, batch=given)
            labels = blocks.labels()
            areas = np.array([roc_auc_score(batch == batch[0], x) for x in blocks.transform(A).T])
            row(
                f"`{name}`", "No" if given is None else "Yes", len(blocks), labels.max() + 1,
                f"{agreement(data.labels(name), labels):.2f}" if name == "mix3" else "",
                f"{agreement(batch, labels):.2f}", f"{np.maximum(areas, 1 - areas).max():.2f}",
            )  # fmt: skip


def new_batch(options):
    """`kang` has no cell types, so the truth is our groups of all its cells, given the batch."""
    data = Data(options)
    header("Set", "Fitted on", "Fitted rows", "The other batch", "The same, with `batch=`")
    for name, file in (("mix3", "row_batches.txt"), ("kang", "row_labels.txt")):
        A, batch = sp.csr_array(data.raw(name)), _lines(data, name, file)
        truth = np.array(data.labels(name)) if name == "mix3" else _found(A, batch=batch).labels()
        for label in np.unique(batch):
            old, blocks = batch == label, _found(A[batch == label])
            new = (agreement(truth[~old], blocks.predict(A[~old], batch=x)) for x in (None, "new"))
            scores = agreement(truth[old], blocks.labels()), *new
            row(f"`{name}`", label, *(f"{score:.2f}" for score in scores))


def markers(options):
    """A real marker is higher in its type than elsewhere, by Wilcoxon's test and Bonferroni."""
    data = Data(options)
    A, truth = data.raw("baron").toarray(), np.array(data.labels("baron"))
    shares, blocks = A / A.sum(axis=1, keepdims=True), _found(sp.csr_array(A))
    names = _lines(data, "baron", "col_names.txt")
    tables = (blocks.markers(A), np.eye(blocks.labels().max() + 1)[blocks.labels()]), (
        blocks.top(), blocks.W != 0,
    )  # fmt: skip
    header("Type", "Cells", "Real, of its group's ten", "Of its block's ten", "The group's first")
    for name, count in zip(*np.unique(truth, return_counts=True), strict=True):
        if count < COMMON_TYPE:
            continue
        inside, leading = truth == name, []
        for table, members in tables:
            best = np.argmax(members[inside].sum(axis=0) / (members.sum(axis=0) + count))
            leading.append(table["column"][table.iloc[:, 0] == best].to_numpy())
        tests = (mannwhitneyu(shares[inside][:, at], shares[~inside][:, at], alternative="greater")
                 for at in leading)  # fmt: skip
        real = ((test.pvalue < 0.01 / A.shape[1]).sum() for test in tests)
        row(name, count, *real, ", ".join(names[leading[0][:3]]))


def new_rows(options):
    """The yardstick is SciPy's product of the raw rows with as many vectors as `predict` uses."""
    data = Data(options)
    header("Set", "New rows", "`predict`", "`transform`", "One product", "The fit")
    for name, copies in (("pbmc", (1, 10)), ("newsgroups", (1, 5))):
        A = sp.csr_array(data.raw(name), dtype=float)
        fit, blocks = cpu_timed(_found, A, data.weighting(name))
        blocks.predict(A[:10]), blocks.transform(A[:10])  # The groups are made on first use.
        for new in (A[:10], *(sp.vstack([A] * count, format="csr") for count in copies)):
            calls = blocks.predict, blocks.transform, lambda x, v=blocks._fitted.vectors: x @ v
            seconds = (min(cpu_timed(call, new)[0] for _ in range(2)) for call in calls)
            row(f"`{name}`", f"{new.shape[0]:,}", *map(duration, seconds), duration(fit))


def baskets(options):
    table = planted.read_matrix(Data(options).folder / "tables/groceries.csv", layout="baskets")
    header("Weighting", "Blocks", "The leading items of the first three")
    for weighting in (None, "tfidf"):
        blocks = _found(table, weighting)
        items = blocks.top(3).groupby("block")["name"].agg(", ".join)
        row(f"`{weighting!r}`", len(blocks), "; ".join(items[:3]))


def _halves(A, weighting):
    """Each half's stabilities, which of its blocks come back in the other, and the two costs."""
    order, spent = np.random.default_rng(1).permutation(A.shape[0]), []

    def timed_stability(*arguments):
        seconds, value = cpu_timed(measure.stability, *arguments)
        spent.append(seconds)
        return value

    with patch.object(rule, "stability", timed_stability):
        seconds, runs = cpu_timed(lambda: [_found(A[order[at::2]], weighting) for at in (0, 1)])
    pairs = [(block, others) for run, others in (runs, runs[::-1]) for block in run]
    back = [any(abs(block.v @ other.v) > SAME_BLOCK for other in others) for block, others in pairs]
    return [block.stability for block, _ in pairs], back, [sum(spent)], [seconds - sum(spent)]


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
    main(__doc__, [batches, new_batch, markers, new_rows, baskets, stability, proteomes, gaps])
