"""The matrices that a claim on blocks is about, written densely from docs/certificates.md alone."""

import numpy as np
import scipy.linalg


def weighted(matrix, weighting):
    """Before any centres are subtracted. There are so few columns that `counts-2` keeps all."""
    if weighting == "tfidf":
        rarity = 1 + np.log((1 + len(matrix)) / (1 + np.count_nonzero(matrix, axis=0)))
        matrix = np.where(matrix > 0, 1 + np.log(np.maximum(matrix, 1)), 0) * rarity
        return _over(matrix, np.linalg.norm(matrix, axis=1, keepdims=True))
    if weighting == "counts-2":
        totals = matrix.sum(axis=1, keepdims=True)
        depth = min(1e4, np.median(totals[totals > 0]) / matrix[matrix > 0].min())
        matrix = np.log1p(depth * _over(matrix, totals))
    assert weighting in (None, "zscore", "logged", "counts-2"), "the oracle does not know it"
    deviations = matrix.std(axis=0)
    if weighting in ("logged", "counts-2"):
        floor = np.quantile(deviations[deviations > 0], 0.5, method="lower")
        deviations = np.maximum(deviations, floor) * (deviations > 0)
    return _over(matrix, deviations) if weighting else matrix


def _over(values, divisors):
    return values / np.where(divisors, divisors, np.inf)


class Deflated:
    """The residual of a run at a given θ. `rows` and `cols` are the data's that it has."""

    def __init__(self, matrix, claim, arrays):
        self.matrix = weighted(matrix, claim["weighting"])
        if claim["weighting"] in ("zscore", "logged"):
            self.matrix -= self.matrix.mean(axis=0)
        self.rows, self.cols = map(np.arange, matrix.shape)
        self.floor = 0 if self.matrix.min() >= 0 else -np.inf

    def take_out(self, block, u, v):
        at = np.ix_(u != 0, v != 0)
        left, values, right = np.linalg.svd(self.matrix[at])
        rest = np.maximum(self.matrix[at] - values[0] * np.outer(left[:, 0], right[0]), self.floor)
        self.matrix[at] = 0 if block["deflation"] == "clear" else rest


class Refitted:
    """The residual above a background."""

    def __init__(self, matrix, claim, arrays):
        self.is_level, batches = claim["background"] == "level", arrays["background/batches"]
        self.searched, self.rows, self.cols, scales = _searched(matrix, claim["weighting"])
        members = batches[:, None] == np.unique(batches) if batches.size else 1
        sides = [members * scales[:, None], np.ones((self.cols.size, 1))]
        if claim["background"] == "proportional":
            totals = self.searched.sum(axis=1), scales @ self.searched
            sides = map(np.column_stack, zip(sides, totals, strict=True))
        self.bases = [scipy.linalg.orth(side) for side in sides]
        self.P, self.Q = (np.eye(len(x)) - x @ x.T * (not self.is_level) for x in self.bases)
        self.terms = [np.ones(self.searched.shape)] * self.is_level
        self._refit()

    def take_out(self, block, u, v):
        products = [x + block["theta"] * np.abs(y).sum() * np.sign(x) for x, y in ((u, v), (v, u))]
        shapes = []
        for own, other, basis in zip(products, products[::-1], self.bases, strict=True):
            share = other.sum() ** 2 / (other @ other) / other.size if self.is_level else 1
            inside = basis * (own != 0)[:, None]
            shapes.append(
                np.linalg.solve(1.0001 * np.eye(own.size) - share * inside @ inside.T, own)
            )
        self.terms.append(self.P @ np.outer(*shapes) @ self.Q)
        self._refit()

    def _refit(self):
        rest = self.P @ self.searched @ self.Q
        design = np.reshape(self.terms, (len(self.terms), rest.size)).T
        self.matrix = rest - (design @ np.linalg.lstsq(design, rest.ravel())[0]).reshape(rest.shape)


def _searched(matrix, weighting):
    """S, its rows and columns in the data, and the rows' scales."""
    S = weighted(matrix, weighting)
    rows, cols = np.flatnonzero(S.any(axis=1)), np.flatnonzero(S.any(axis=0))
    S = S[np.ix_(rows, cols)]
    if weighting not in ("tfidf", "counts-2"):
        cells = _outlying_cells(S)
        S = np.where(cells, S.mean(axis=0, where=~cells), S)
        in_cols = ~_outlying_lines(S.var(axis=0), cells)
        in_rows = ~_outlying_lines((S - S.mean(axis=0))[:, in_cols].var(axis=1), cells.T)
        S, rows, cols = S[np.ix_(in_rows, in_cols)], rows[in_rows], cols[in_cols]
    scales = np.ones(len(S))
    if weighting == "tfidf":
        deviations = S.std(axis=0)
        copies = np.isclose(S[:, None], S, rtol=1e-13).all(axis=2).sum(axis=1)
        scales = np.where(copies <= 3, copies**-0.5, 1)
        S = S * np.minimum(
            1, max(np.sort(deviations)[-1 - cols.size // 10], len(S) ** -0.5) / deviations
        )
    if weighting in ("counts-2", "logged"):
        spreads = (S - S.mean(axis=0)).std(axis=1)
        scales = np.minimum(1, np.median(spreads) / spreads)
    return S * scales[:, None], rows, cols, scales


def _outlying_cells(S):
    squares, variances = (S - S.mean(axis=0)) ** 2, S.var(axis=0)
    cells = squares > 0.5003 * np.minimum(squares.sum(axis=0), squares.sum(axis=1, keepdims=True))
    cells &= squares > np.maximum(1.003 * variances, 1.001 * max(S.shape) * np.median(variances))
    return cells & ((S != 0) | (np.mean(S != 0) > 0.5)) & (max(S.shape) >= 10)


def _outlying_lines(variances, cells):
    lines = cells.sum(axis=0) > max(0.1003 * len(cells), 2)
    if variances.size >= 10:
        lines |= variances > 6.003 * np.sort(variances)[-3]
    return lines & (lines.mean() < 0.3)
