"""How good the blocks are, and how often they are proved."""

import sys
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from blocks_common import Data, gaps, masks, nmf, proved, recoveries, thresholded, topic_scores
from harness import chosen, header, main, row
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.metrics import normalized_mutual_info_score

import planted
from planted.estimators import BlockNMF
from planted.models import planted_blocks

ROOT = Path(__file__).resolve().parents[1]
# Each noise's level, and a strength at which the weakest lines stand clear of it.
NOISES = {"uniform": (1, 1), "gaussian": (1, 3), "poisson": (0.02, 3)}


def exact(found, truth):
    return len(found) == len(truth.rows) and recoveries(found, truth.rows, truth.cols).min() == 1


def oracle(_):
    sys.path.insert(0, str(ROOT / "tests"))
    from blocks.oracle import compare

    blocks, shortfalls = zip(*map(compare, range(500)), strict=True)
    header("Agree with Clarabel", "`proved`", "Its optimum over `lower_bound`, at most")
    row(len(blocks), proved(blocks), f"{max(shortfalls):.0e}")


def proofs(options):
    header("Set", "Options", "`proved`", "Median gap", "Worst gap")
    given = ("frey", 0.002), ("frey", 0.01), ("bbc", 0.003), ("bbc", 0.01)
    for name, theta in (*given, ("frey", None), ("bbc", None), ("pbmc", None)):
        data = Data(options)
        A = data.raw(name) / (255 if name == "frey" and theta else 1)
        blocks = planted.find_blocks(A, theta and 10, theta=theta, weighting=data.weighting(name))
        row(f"`{name}`", f"θ = {theta}" if theta else "None", proved(blocks), *gaps(blocks))


def theorem(_):
    cases = (100, 10), (100, 20), (400, 20), (400, 30), (1024, 32), (1024, 64), (2025, 45)

    def succeeds(size, side, seed):
        truth = planted_blocks((size, size), (side, side), rng=seed)
        block = planted.find_block(truth.matrix, theta=1 / side)
        assert block.status == "proved"
        return exact(masks([block]), truth)

    header("M, side", *(f"{size}, {side}" for size, side in cases))
    row("Exact, of 20", *(sum(succeeds(*case, seed) for seed in range(20)) for case in cases))


def kantorovich(_):
    sizes = 50, 100, 200, 400, 800

    def steps(size, prove, seed):
        side, events = round(1.5 * size**0.5), []
        A = planted_blocks((size, size), (side, side), rng=seed).matrix
        options = {"method": "proximal-point", "prove": prove, "progress": events.append}
        planted.find_block(A, theta=1 / side, **options)
        return events[-2].done

    header("M", *sizes)
    for label, prove in (("Stopped by the test", True), ("Run to a gap of 10⁻⁷", False)):
        row(label, *(round(np.mean([steps(size, prove, n) for n in range(3)])) for size in sizes))


def recovery(_):
    cases = list(product((((500, 500), (25, 25)), ((2000, 200), (80, 20))), (1, 5)))

    def succeeds(noise, sides, count, seed):
        level, strength = NOISES[noise]
        options = {"strength": strength, "noise": noise, "noise_level": level, "rng": seed}
        truth = planted_blocks(*sides, count, **options)
        return exact(masks(planted.find_blocks(truth.matrix, prove=False)), truth)

    names = ("{} of {} × {} in {} × {}".format(n, *block, *shape) for (shape, block), n in cases)
    header("Exact, of 20", *names)
    for noise in NOISES:
        counts = (sum(succeeds(noise, *case, seed) for seed in range(100, 120)) for case in cases)
        row(noise.capitalize(), *counts)


def frontier(_):
    figure, panels = plt.subplots(1, 3, figsize=(10, 3), sharey=True, layout="constrained")
    for panel, (noise, (level, strongest)) in zip(panels, NOISES.items(), strict=True):
        strengths, shares = np.linspace(0.15, 1, 8) * strongest, []
        for strength in strengths:
            options = {"strength": strength, "noise": noise, "noise_level": level}
            truths = [
                planted_blocks((300, 300), (25, 25), 3, rng=seed, **options) for seed in range(10)
            ]
            shares.append(
                np.mean(
                    [
                        [recoveries(found, *t[1:]).min() == 1 for found in _rivals(t.matrix)]
                        for t in truths
                    ],
                    axis=0,
                )
            )
        panel.plot(strengths, shares, marker="o", label=["planted", "SVD", "NMF"])
        panel.set(title=f"{noise.capitalize()} noise", xlabel="Mean of a block over the noise")
    panels[0].set(ylabel="Seeds with all blocks exact")
    panels[0].legend()
    figure.savefig(ROOT / "docs/figures/blocks-frontier.png", dpi=110)
    print("![Exact recovery as blocks get stronger](figures/blocks-frontier.png)")


def _rivals(A):
    """Ours with no options, and peers told the number of blocks, with one factor to spare."""
    yield masks(planted.find_blocks(A, prove=False))
    for model, values in (
        (TruncatedSVD(4, random_state=0), A),
        (NMF(4, random_state=0), (A + abs(A)) / 2),
    ):
        yield thresholded(model.fit_transform(values), model.components_)


def biclusters(options):
    data, kinds = Data(options), ("noisy", "overlap", "unibic", "signed")
    header("Set", "Recovery", "NMF's", "Exact", "`proved`")
    for name in ("swimmer", *(f"biclusters-{kind}" for kind in kinds)):
        A, truth = data.prepared(name), data.truth(name)
        blocks, peer = planted.find_blocks(A), NMF(len(truth[0]), random_state=0)
        ours = recoveries(masks(blocks), *truth)
        theirs = recoveries(thresholded(peer.fit_transform(A.clip(0)), peer.components_), *truth)
        scores = f"{ours.mean():.2f}", f"{theirs.mean():.2f}"
        row(f"`{name}`", *scores, f"{(ours == 1).sum()} of {len(ours)}", proved(blocks))


def topics(options):
    data = Data(options)
    header("20 topics", "NPMI", "NMF's", "Diversity", "NMF's", "Fewest words")
    for name in chosen(options, ("bbc", "newsgroups")):
        A, counts = data.prepared(name), data.raw(name)
        runs = [
            planted.find_blocks(counts, 20, weighting="tfidf", prove=False, rng=s) for s in range(3)
        ]
        ours = np.mean([topic_scores(counts, blocks.H) for blocks in runs], axis=0)
        theirs = np.mean(
            [topic_scores(counts, nmf(A, 20, s).components_) for s in range(3)], axis=0
        )
        scores = np.transpose([ours, theirs])
        fewest = min(block.cols.size for blocks in runs for block in blocks)
        row(f"`{name}`", *(f"{score:.3f}" for score in scores.flat), fewest)


def classes(options):
    data = Data(options)
    header("NMI of each row's largest loading", "`BlockNMF`", "NMF", "NMF, with unit components")
    for name in chosen(options, ("golub", "bbc", "newsgroups", "pbmc")):
        A, labels = data.prepared(name), data.labels(name)
        peer = NMF(len(set(labels)), random_state=0)
        theirs = peer.fit_transform(A)
        loadings = (
            BlockNMF(peer.n_components).fit_transform(A),
            theirs,
            theirs * np.linalg.norm(peer.components_, axis=1),
        )
        scores = (normalized_mutual_info_score(labels, W.argmax(axis=1)) for W in loadings)
        row(f"`{name}`", *(f"{score:.3f}" for score in scores))


if __name__ == "__main__":
    about_proofs = [oracle, proofs, theorem, kantorovich]
    main(__doc__, [*about_proofs, recovery, frontier, biclusters, topics, classes])
