"""Every block function on inputs that nothing was tuned on, beside the fastest peer."""

import warnings

import numpy as np
import scipy.sparse as sp
from harness import chosen, duration, header, main, ratio, row, warm
from sklearn.decomposition import NMF, FastICA
from sklearn.exceptions import ConvergenceWarning

import planted
from planted.estimators import BlockNMF
from planted.models import planted_blocks

warnings.simplefilter("ignore", ConvergenceWarning)
BLOCKS = 6


def dense(shape, block, dtype=np.float64, **options):
    return lambda: planted_blocks(shape, block, BLOCKS, rng=901, **options).matrix.astype(dtype)


def counts(shape, block, level):
    return dense(shape, block, strength=2, noise="poisson", noise_level=level)


def topics(documents, words):
    """Overlapping topics, with Zipf's law for the words and unequal lengths."""
    rng = np.random.default_rng(902)
    shares = rng.gamma(0.1, size=(2 * BLOCKS, words)) / np.arange(20, words + 20)
    mixtures = rng.dirichlet(np.full(2 * BLOCKS, 0.08), documents)
    uses = rng.poisson(mixtures * rng.lognormal(4.5, 0.5, (documents, 1)))
    rows = np.repeat(np.tile(np.arange(documents), len(shares)), uses.T.ravel())
    draws = zip(shares, uses.sum(axis=0), strict=True)
    cols = np.concatenate([rng.choice(words, count, p=p / p.sum()) for p, count in draws])
    return sp.csr_array((np.ones(rows.size), (rows, cols)), shape=(documents, words))


INPUTS = {
    "tiny": dense((70, 50), (9, 7), strength=1.5),
    "usual": dense((1300, 900), (70, 50)),
    "large": dense((4100, 2900), (220, 160)),
    "tall": dense((60_000, 90), (3000, 10), strength=1.5),
    "wide": dense((90, 60_000), (10, 3000), strength=1.5),
    "float32": dense((4100, 2900), (220, 160), np.float32),
    "noisy-signed": dense((1300, 900), (70, 50), noise="gaussian", strength=1.2),
    "sparse": counts((13_000, 9000), (300, 150), 0.004),
    "large-sparse": counts((41_000, 29_000), (900, 500), 0.004),
    "topics": lambda: topics(7000, 9000),
    "no-structure": lambda: np.random.default_rng(903).random((1300, 900)),
}


def peer_for(A):
    if A.min() < 0:
        return "FastICA", lambda count: FastICA(count, random_state=0).fit(A)
    return "NMF", lambda count: NMF(count, random_state=0).fit(A)


def survey(options):
    header("Input", "Shape", "Call", "No proofs", "With proofs", "Peer", "Ratio", "With proofs")
    for case in chosen(options, INPUTS):
        A = INPUTS[case]()
        name, peer = peer_for(A)
        found = max(len(planted.find_blocks(A, prove=False)), 1)
        theirs = {count: warm(peer, count)[0] for count in {1, BLOCKS, found}}
        calls = [
            (f"`find_blocks(A, {BLOCKS})`", planted.find_blocks, (A, BLOCKS), BLOCKS),
            ("`find_blocks(A)`", planted.find_blocks, (A,), found),
        ]
        if case in ("tiny", "usual", "large", "sparse"):
            calls.append(("`find_block(A)`", planted.find_block, (A,), 1))
        lead = case, "{:,} × {:,}".format(*A.shape)
        for label, function, arguments, count in calls:
            times = [warm(function, *arguments, prove=prove)[0] for prove in (False, True)]
            ratios = (ratio(theirs[count], ours) for ours in times)
            row(*lead, label, *map(duration, times), f"{name}, {duration(theirs[count])}", *ratios)
            lead = "", ""
        if name == "NMF":
            ours, nmf = warm(BlockNMF(BLOCKS).fit, A)[0], theirs[BLOCKS]
            row(
                *lead,
                "`BlockNMF`",
                duration(ours),
                "",
                f"NMF, {duration(nmf)}",
                ratio(nmf, ours),
                "",
            )


def without_peers(options):
    """In passes: the time of one product of the matrix with a vector."""
    header("Input", "`theta_path`, for each θ", "`solve_laros`", "`verify`, for each block")
    for case in chosen(options, ("usual", "large", "sparse")):
        A = INPUTS[case]()
        one_pass = warm(A.__matmul__, np.ones(A.shape[1]))[0]
        blocks = planted.find_blocks(A, 2)
        times = (
            warm(planted.theta_path, A)[0] / 17,
            warm(planted.solve_laros, A, blocks[0].theta)[0],
            warm(planted.verify, A, blocks.certificate)[0] / 2,
        )
        row(case, *(f"{duration(took)}, {took / one_pass:.0f} passes" for took in times))


if __name__ == "__main__":
    main(__doc__, [survey, without_peers])
