"""How good the blocks are, and how often they are proved.

python benchmarks/blocks_answers.py --data DIR [PART...]
"""

import sys
from collections import Counter
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp
from blocks_common import main, masks, nmf, proofs, recoveries, thresholded, topic_scores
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


def oracle(*_):
    sys.path.insert(0, str(ROOT / "tests"))
    from blocks.oracle import compare

    blocks, shortfalls = zip(*map(compare, range(500)), strict=True)
    print(f"all confirmed; {proofs(blocks)}; bound at most {max(shortfalls):.0e} under the optimum")


def references(data, _):
    for theta in (0.002, 0.01):
        block = planted.find_block(data.prepared("frey"), theta=theta)
        print(f"frey at {theta}: {block}, objective {block.objective:.10g}")
    for name, theta in (("frey", 0.002), ("frey", 0.01), ("bbc", 0.003), ("bbc", 0.01)):
        print(
            f"{name} at {theta}: "
            f"{proofs(planted.find_blocks(data.prepared(name), 10, theta=theta))}"
        )


def theorem(*_):
    for size, side in (
        (100, 10),
        (100, 20),
        (400, 20),
        (400, 30),
        (1024, 32),
        (1024, 64),
        (2025, 45),
    ):
        successes = 0
        for seed in range(20):
            truth = planted_blocks((size, size), (side, side), rng=seed)
            block = planted.find_block(truth.matrix, theta=1 / side)
            assert block.status == "proved"
            successes += exact(masks([block]), truth)
        print(
            f"side {side} in {size}: the proved optimum is the planted block in {successes} of 20"
        )


def kantorovich(*_):
    for size in (50, 100, 200, 400, 800):
        side, steps = round(1.5 * size**0.5), {True: [], False: []}
        for seed in range(3):
            A = planted_blocks((size, size), (side, side), rng=seed).matrix
            for prove, counts in steps.items():
                events = []
                options = {"method": "proximal-point", "prove": prove, "progress": events.append}
                planted.find_block(A, theta=1 / side, **options)
                counts.append(events[-2].done)
        print(
            f"{size}: {np.mean(steps[True]):.0f} steps with the test, "
            f"{np.mean(steps[False]):.0f} to a gap of 1e-7"
        )


def recovery(*_):
    for noise, (level, strength) in NOISES.items():
        for shape, block in (((500, 500), (25, 25)), ((2000, 200), (80, 20))):
            for count in (1, 5):
                options = {"strength": strength, "noise": noise, "noise_level": level}
                truths = [
                    planted_blocks(shape, block, count, rng=seed, **options)
                    for seed in range(100, 120)
                ]
                found = [
                    exact(masks(planted.find_blocks(t.matrix, prove=False)), t) for t in truths
                ]
                print(f"{noise}, {count} of {block} in {shape}: exact in {sum(found)} of 20")


def frontier(*_):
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
        print(noise, strengths.round(2), np.transpose(shares).tolist())
    panels[0].set(ylabel="Seeds with all blocks exact")
    panels[0].legend()
    figure.savefig(ROOT / "docs/figures/blocks-frontier.png", dpi=110)


def _rivals(A):
    """Ours with no options, and peers told the number of blocks, with one factor to spare."""
    yield masks(planted.find_blocks(A, prove=False))
    for model, values in (
        (TruncatedSVD(4, random_state=0), A),
        (NMF(4, random_state=0), (A + abs(A)) / 2),
    ):
        yield thresholded(model.fit_transform(values), model.components_)


def noise(*_):
    def totals(rng, shape):
        return np.outer(rng.lognormal(0, 0.6, shape[0]), rng.lognormal(0, 0.9, shape[1]))

    draws = {
        "uniform": lambda rng, shape: rng.random(shape),
        "gaussian": lambda rng, shape: rng.standard_normal(shape),
        "student, 3": lambda rng, shape: rng.standard_t(3, shape),
        "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
        "lognormal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
        "sparse poisson": lambda rng, shape: sp.csr_array(rng.poisson(0.03, shape)),
        "unequal variances": lambda rng, shape: rng.standard_normal(shape) * totals(rng, shape),
        "unequal totals, sparse": lambda rng, shape: sp.csr_array(
            rng.poisson(0.2 * totals(rng, shape))
        ),
        "unequal totals, dense": lambda rng, shape: rng.poisson(10 * totals(rng, shape)),
    }
    for name, draw in draws.items():
        outcomes = Counter()
        for seed in range(1000, 1100):
            A = draw(np.random.default_rng(seed), ((200, 150), (600, 60))[seed % 2])
            blocks = planted.find_blocks(A, prove=False)
            outcomes[
                "a block" if any(not b.background for b in blocks) else f"{len(blocks)} backgrounds"
            ] += 1
        print(f"{name}: {dict(outcomes)}")


def biclusters(data, _):
    for name in (
        "swimmer",
        *(f"biclusters-{kind}" for kind in ("noisy", "overlap", "unibic", "signed")),
    ):
        A, truth = data.prepared(name), data.truth(name)
        blocks, peer = planted.find_blocks(A), NMF(len(truth[0]), random_state=0)
        ours = recoveries(masks(blocks), *truth)
        theirs = recoveries(thresholded(peer.fit_transform(A.clip(0)), peer.components_), *truth)
        print(
            f"{name}: recovery {ours.mean():.2f}, NMF {theirs.mean():.2f}; "
            f"{(ours == 1).sum()} of {len(ours)} exact; {proofs(blocks)}"
        )


def topics(data, chosen):
    for name in chosen("bbc", "newsgroups"):
        A, counts = data.prepared(name), data.raw(name)
        blocks = planted.find_blocks(A, 20)
        ours, theirs = (topic_scores(counts, H) for H in (blocks.H, nmf(A, 20).components_))
        print(
            f"{name}: NPMI {ours[0]:.3f} against {theirs[0]:.3f}, diversity {ours[1]:.3f} against "
            f"{theirs[1]:.3f}; at least {min(block.cols.size for block in blocks)} words"
        )


def classes(data, chosen):
    for name in chosen("golub", "bbc", "newsgroups", "pbmc"):
        A, labels = data.prepared(name), data.labels(name)
        peer = NMF(len(set(labels)), random_state=0)
        theirs = peer.fit_transform(A)
        loadings = (
            BlockNMF(peer.n_components).fit_transform(A),
            theirs,
            theirs * np.linalg.norm(peer.components_, axis=1),
        )
        scores = [normalized_mutual_info_score(labels, W.argmax(axis=1)) for W in loadings]
        print("{}: NMI {:.3f}; NMF {:.3f}, or {:.3f} with unit components".format(name, *scores))


def defaults(data, chosen):
    for name in chosen("frey", "bbc", "pbmc"):
        print(f"{name}: {proofs(planted.find_blocks(data.prepared(name)))}")


if __name__ == "__main__":
    parts = [
        oracle,
        references,
        theorem,
        kantorovich,
        recovery,
        frontier,
        noise,
        biclusters,
        topics,
    ]
    main(__doc__, [*parts, classes, defaults])
