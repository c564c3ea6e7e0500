"""Small data sets, and the means to alter and to forge certificates for them."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import scipy.sparse as sp

import planted
from planted.check import Certificate
from planted.check.blocks import Residual, Solution, Witness, check_witness
from planted.check.data import canonical
from planted.check.digest import digest
from planted.check.fields import Fields

THETA = 0.25
STORAGES = (np.asarray, sp.csr_array)


def two_blocks(signed=False, seed=0, shape=(14, 11)):
    """Sparse noise, a block on [0:4, 0:4], and a weaker one on [5:9, 5:8]."""
    rng = np.random.default_rng(seed)
    data = rng.uniform(0, 0.3, shape) * (rng.random(shape) < 0.5)
    data[:4, :4] += 3 * np.outer(rng.uniform(0.8, 1.2, 4), rng.uniform(0.8, 1.2, 4))
    data[5:9, 5:8] += 2 * np.outer(rng.uniform(0.8, 1.2, 4), rng.uniform(0.8, 1.2, 3))
    if signed:
        data *= np.outer(rng.choice([-1, 1], shape[0]), rng.choice([-1, 1], shape[1]))
    return data


@cache
def proved_run(signed=False, storage=np.asarray):
    """Data, and a certificate that proves both of its blocks. Neither may be written to."""
    data = storage(two_blocks(signed))
    blocks = planted.find_blocks(data, 2, theta=THETA)
    assert [block.status for block in blocks] == ["proved", "proved"]
    return data, blocks.certificate


def altered(certificate, index=0, **changes):
    """A copy with some of one block's scalars or arrays replaced."""
    claim, arrays = copy.deepcopy(certificate.claim), dict(certificate.arrays)
    for name, value in changes.items():
        if name in claim["blocks"][index]:
            claim["blocks"][index][name] = value
        else:
            arrays[f"block{index}/{name}"] = value
    return replace(certificate, claim=claim, arrays=arrays)


def readdressed(certificate, data):
    return replace(certificate, digest=digest(canonical(data)))


def evidence(certificate, shape):
    """The first block's solution and witness."""
    scalars = Fields(certificate.claim["blocks"][0], "the claim")
    arrays = Fields(certificate.arrays, "the file").group("block0")
    return Solution.read(scalars, arrays, shape), Witness.read(scalars, arrays, shape)


def unchecked(data, rows, cols, u, v, left, right, **scalars):
    """A certificate with this evidence, whose objective and lower bound are placeholders."""
    claim = {"status": "bounded", "objective": 1.0, "lower_bound": 0.0, "deflation": None}
    claim |= {"theta": THETA, "tau": 0.5, "pinned": False, "norm_bound": 1e3} | scalars
    arrays = {"rows": np.asarray(rows), "cols": np.asarray(cols), "u": u, "v": v}
    arrays |= {"coarse_left": left[:, :0], "coarse_right": right[:, :0]}
    arrays |= {"fine_left": left, "fine_right": right}
    arrays = {f"block0/{name}": array for name, array in arrays.items()}
    return Certificate(
        "blocks", digest(canonical(data)), {"weighting": None, "blocks": [claim]}, arrays
    )


def with_checked_bounds(data, certificate):
    """A copy that states the strongest bounds that its evidence gives."""
    residual = Residual.of(canonical(data))
    bounds = check_witness(residual, *evidence(certificate, data.shape), 1e-12)
    return altered(certificate, objective=bounds.upper, lower_bound=bounds.lower)


def forge(data, rows, cols, theta=THETA, rounds=12):
    """A `bounded` certificate for a block's stationary pair, with the best witness found.

    It shares no code with the solvers, and does not care whether the block is the optimum.
    """
    matrix = sp.csr_array(Residual.of(canonical(data)).stored.to_memory()).toarray()
    on_block = np.ix_(rows, cols)
    block = matrix[on_block]
    tau, signs = 0.0, 0.0
    for _ in range(60):
        left, _, right = np.linalg.svd(block - tau * signs)
        u, v = left[:, 0], right[0]
        signs = np.outer(np.sign(u), np.sign(v))
        tau = theta * (u @ block @ v) / (1 + theta * np.abs(u).sum() * np.abs(v).sum())
    level, solution = tau / theta, np.zeros(matrix.shape)
    solution[on_block] = np.outer(u, v)

    def project(guess):
        result = np.clip(guess, matrix - tau, matrix + tau)
        result[on_block] = block - tau * signs
        for target, source, start, inside, support, x in (
            (result, matrix, guess, rows, cols, v),
            (result.T, matrix.T, guess.T, cols, rows, u),
        ):
            strip = np.ix_(np.setdiff1d(np.arange(len(source)), inside), support)
            target[strip] = _orthogonal_in_box(start[strip], source[strip], 0.99 * tau, x)
        return result - level * solution

    witness = project(np.zeros(matrix.shape))
    for _ in range(rounds):
        left, values, right = np.linalg.svd(witness, full_matrices=False)
        if values[0] < 0.9 * level:
            break
        witness = project((left * np.minimum(values, 0.85 * level)) @ right)
    scalars = {"theta": theta, "tau": float(tau), "pinned": True}
    scalars["norm_bound"] = float(np.linalg.norm(witness, 2) + 1e-10 * level)
    factors = witness, np.eye(matrix.shape[1])
    certificate = unchecked(data, rows, cols, u[:, None], v[:, None], *factors, **scalars)
    return with_checked_bounds(data, certificate)


def _orthogonal_in_box(start, centre, width, x):
    """The rows nearest to `start` that are in a box around `centre` and orthogonal to x."""
    low, high = np.full((len(start), 1), -100.0), np.full((len(start), 1), 100.0)
    for _ in range(64):
        middle = (low + high) / 2
        result = np.clip(start + middle * x, centre - width, centre + width)
        over = (result @ x > 0)[:, None]
        low, high = np.where(over, low, middle), np.where(over, middle, high)
    return result
