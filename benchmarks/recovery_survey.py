"""Time every recovery function and estimator on inputs of every kind, beside its fastest peer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import recovery_peers as peers
import scipy.sparse as sp
from harness import chosen, duration, header, main, ratio, row
from recovery_peers import ACCURACY, best, clocked, distance_from, race

import planted
from planted import models
from planted.estimators import CompletionImputer, RobustPCA

SEED = 4107
SINGLE_ACCURACY = 1e-5


class Case(NamedTuple):
    """`ours` takes `prove`. Without rivals, the yardstick is one pass over `data`."""

    ours: Callable
    data: np.ndarray
    rivals: dict | None = None
    error: Callable = lambda answer: 0.0
    accuracy: float = ACCURACY


def survey(title, options, cases):
    header(title, "Search", "With proof", "Status", "Fastest peer", "Its time", "Ratios")
    for name in chosen(options, cases):
        case = cases[name]()
        case.ours(prove=True)
        (search, _), (whole, result) = (clocked(partial(case.ours, prove=p)) for p in (False, True))
        if case.rivals:
            winner = best(race(case.rivals, case.error, case.accuracy))
            peer, seconds = winner.label, winner.seconds
            ratios = f"{ratio(seconds, search)}, {ratio(seconds, whole)}"
        else:
            peer, seconds = "None; one pass", clocked(case.data.sum)[0]
            ratios = f"{search / seconds:,.0f} and {whole / seconds:,.0f} passes"
        times = duration(search), duration(whole)
        row(name, *times, f"`{result.status}`", peer, duration(seconds), ratios)


def noise(*shape):
    return np.random.default_rng([SEED, *shape]).standard_normal(shape)


def as_good_as(answer, truth):
    """For noisy data, a peer need only come as near to the truth as we do."""
    return distance_from(truth), distance_from(truth)(answer)


def pursuit(options):
    def exact(shape, k, dtype=np.float64, **model):
        A, b, x = models.planted_signal(shape, k, rng=SEED, **model)
        A, b = A.astype(dtype), b.astype(dtype)
        accuracy = ACCURACY if dtype == np.float64 else SINGLE_ACCURACY
        ours = partial(planted.basis_pursuit, A, b)
        return Case(ours, A, peers.exact_pursuit(A, b), distance_from(x), accuracy)

    def sparse():
        rng, x = np.random.default_rng(SEED), np.zeros(9000)
        A = sp.random_array((2500, 9000), density=0.006, rng=rng, data_sampler=rng.standard_normal)
        x[rng.choice(x.size, 150, replace=False)] = rng.standard_normal(150)
        ours = partial(planted.basis_pursuit, A.tocsr(), A @ x)
        return Case(ours, A.data, peers.exact_pursuit(A, A @ x), distance_from(x))

    def operator():
        A, b, x = models.planted_signal((2000, 8192), 120, sensing="fourier", rng=SEED)
        return Case(partial(planted.basis_pursuit, A, b), b, peers.spgl1(A, b), distance_from(x))

    def noisy(given):
        A, b, _ = models.planted_signal((700, 2600), 55, noise=0.03, rng=SEED)
        if not given:
            return Case(partial(planted.basis_pursuit, A, b), A, peers.cross_validated_lasso(A, b))
        problem = A, b, 0.03 * (2 * np.log(A.shape[1])) ** 0.5
        ours = partial(planted.basis_pursuit, A, b, penalty=problem[2])
        return Case(ours, A, peers.lasso(*problem), peers.lasso_gap(*problem), 1e-6)

    def nothing():
        A, b = noise(400, 1500), noise(400)
        return Case(partial(planted.basis_pursuit, A, b), A, peers.cross_validated_lasso(A, b))

    cases = {
        "6 in 45 × 120": partial(exact, (45, 120), 6),
        "55 in 700 × 2600": partial(exact, (700, 2600), 55),
        "170 in 2200 × 8200": partial(exact, (2200, 8200), 170),
        "35 in 3500 × 450": partial(exact, (3500, 450), 35),
        "55 in 700 × 2600, float32": partial(exact, (700, 2600), 55, np.float32),
        "55 in 700 × 2600, correlated": partial(exact, (700, 2600), 55, correlation=0.85),
        "150 in 2500 × 9000, sparse": sparse,
        "120 in 2000 × 8192, operator": operator,
        "55 in 700 × 2600, penalty given": partial(noisy, True),
        "55 in 700 × 2600, noise unknown": partial(noisy, False),
        "Noise, 400 × 1500": nothing,
    }
    survey("`basis_pursuit`", options, cases)


def completion(options):
    def planted_case(shape, rank, oversampling=7, dtype=np.float64, deviation=0.0):
        model = {"noise": deviation, "rng": SEED}
        matrix, left, right = models.planted_completion(shape, rank, oversampling, **model)
        ours, truth = partial(planted.complete_matrix, matrix.astype(dtype)), left @ right.T
        if deviation:
            judge = as_good_as(ours().to_dense(), truth)
        else:
            judge = distance_from(truth), ACCURACY if dtype == np.float64 else SINGLE_ACCURACY
        return Case(ours, matrix.data, peers.lmafit(matrix, rank), *judge)

    def nothing():
        rng = np.random.default_rng(SEED)
        matrix = sp.random_array(
            (450, 380), density=0.13, rng=rng, data_sampler=rng.standard_normal
        )
        return Case(partial(planted.complete_matrix, matrix), matrix.data, peers.lmafit(matrix, 1))

    cases = {
        "36 × 28, rank 2": partial(planted_case, (36, 28), 2, 5),
        "450 × 380, rank 4": partial(planted_case, (450, 380), 4),
        "3000 × 2600, rank 4": partial(planted_case, (3000, 2600), 4, 10),
        "90 × 1500, rank 2, float32": partial(planted_case, (90, 1500), 2, 14, np.float32),
        "450 × 380, rank 4, noisy": partial(planted_case, (450, 380), 4, deviation=0.15),
        "Noise, 450 × 380": nothing,
    }
    survey("`complete_matrix`", options, cases)


def measurements(options):
    def planted_case(shape, rank, count, deviation=0.0, with_peer=True):
        model = {"noise": deviation, "rng": SEED}
        sensors, b, truth = models.planted_measurements(shape, rank, count, **model)
        ours, flat = partial(planted.recover_low_rank, sensors, b), sensors.reshape(count, -1)
        if not with_peer:
            return Case(ours, sensors)
        result = ours()
        rivals = peers.scs(shape, lambda X: flat @ X.flatten(order="C") - b, result.penalty)
        judge = (distance_from(result.to_dense()), 1e-3) if deviation else (distance_from(truth),)
        return Case(ours, sensors, rivals, *judge)

    def nothing():
        sensors = noise(450, 28, 24)
        return Case(partial(planted.recover_low_rank, sensors, noise(450)), sensors)

    cases = {
        "9 × 8, rank 1, from 55": partial(planted_case, (9, 8), 1, 55),
        "28 × 24, rank 2, from 450": partial(planted_case, (28, 24), 2, 450),
        "55 × 45, rank 3, from 1300": partial(planted_case, (55, 45), 3, 1300, with_peer=False),
        "28 × 24, rank 2, from 450, noisy": partial(planted_case, (28, 24), 2, 450, 0.4),
        "Noise, 28 × 24, from 450": nothing,
    }
    survey("`recover_low_rank`", options, cases)


def robust(options):
    def planted_case(shape, rank, dtype=np.float64, **model):
        matrix, truth, _ = models.planted_corruption(shape, rank, 0.07, rng=SEED, **model)
        ours = partial(planted.robust_pca, matrix := matrix.astype(dtype))
        if "missing" in model:
            return Case(ours, matrix)
        if "noise" in model:
            rivals = peers.rpca(matrix, rank, (1e-9,), (6, 10, 15, 30))
            return Case(ours, matrix, rivals, *as_good_as(ours().low_rank, truth))
        accuracy = ACCURACY if dtype == np.float64 else SINGLE_ACCURACY
        rivals = peers.rpca(matrix, rank, (accuracy / 10, accuracy / 100))
        rivals |= peers.pyrpca(matrix) if matrix.size < 10**4 else {}
        return Case(ours, matrix, rivals, distance_from(truth), accuracy)

    def nothing():
        matrix = noise(650, 550)
        return Case(partial(planted.robust_pca, matrix), matrix)

    cases = {
        "55 × 48, rank 2": partial(planted_case, (55, 48), 2),
        "650 × 550, rank 7": partial(planted_case, (650, 550), 7),
        "2100 × 1700, rank 7": partial(planted_case, (2100, 1700), 7),
        "5000 × 140, rank 3": partial(planted_case, (5000, 140), 3),
        "160 × 3000, rank 3, float32": partial(planted_case, (160, 3000), 3, np.float32),
        "650 × 550, rank 7, 15% missing": partial(planted_case, (650, 550), 7, missing=0.15),
        "650 × 550, rank 7, noisy": partial(planted_case, (650, 550), 7, noise=0.04),
        "Noise, 650 × 550": nothing,
    }
    survey("`robust_pca`", options, cases)


def estimators(options):
    def fitted(estimator, values, prove):
        model = estimator(prove=prove)
        model.fit_transform(values)
        return model.result_

    def imputer(shape, deviation):
        truth = noise(shape[0], 3) @ noise(3, shape[1]) + 2
        hidden = np.random.default_rng(SEED).random(shape) < 0.15
        values = np.where(hidden, np.nan, truth + deviation * noise(*shape))
        filled = CompletionImputer().fit_transform(values)
        error, ours = as_good_as(filled[hidden], truth[hidden])
        judge = (lambda answer: error(answer[hidden])), max(ours, ACCURACY)
        rivals = peers.imputers(values)
        return Case(partial(fitted, CompletionImputer, values), values, rivals, *judge)

    def components(shape):
        matrix, truth, _ = models.planted_corruption(shape, 3, 0.04, rng=SEED)
        ours = partial(fitted, RobustPCA, matrix)
        return Case(ours, matrix, peers.rpca(matrix, 3), distance_from(truth))

    cases = {
        "`CompletionImputer`, 80 × 20, noisy": partial(imputer, (80, 20), 0.3),
        "`CompletionImputer`, 1200 × 36": partial(imputer, (1200, 36), 0),
        "`CompletionImputer`, 1200 × 36, noisy": partial(imputer, (1200, 36), 0.3),
        "`CompletionImputer`, 12,000 × 36, noisy": partial(imputer, (12_000, 36), 0.3),
        "`RobustPCA`, 90 × 70": partial(components, (90, 70)),
        "`RobustPCA`, 1500 × 180": partial(components, (1500, 180)),
        "`RobustPCA`, 15,000 × 180": partial(components, (15_000, 180)),
    }
    survey("`fit_transform`", options, cases)


if __name__ == "__main__":
    main(__doc__, [pursuit, completion, measurements, robust, estimators])
