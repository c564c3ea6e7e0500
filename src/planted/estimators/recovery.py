"""scikit-learn transformers built on `complete_matrix` and `robust_pca`.

At the convex optimum, a row's coordinates minimise its own loss plus a ridge, given the columns'
factor V√s. New rows are placed by the same rule, so `transform` agrees with the fit.
"""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._recovery.api import complete_matrix, robust_pca
from .._recovery.low_rank.offsets import fit_offsets
from ..check.recovery.data import with_gaps
from ..check.recovery.measurements import Entries

_REWEIGHTINGS = 200
_BATCH_ENTRIES = 2**22


class _Recovering(TransformerMixin, BaseEstimator):
    noise: float | None
    penalty: float | None
    prove: bool | float
    random_state: Any

    def _validated(self, X: Any, *, reset: bool) -> Any:
        if not reset:
            check_is_fitted(self)
        # COO is let through, since converting it would add up repeated entries unseen.
        options = {"accept_sparse": ("csr", "coo"), "ensure_all_finite": "allow-nan"}
        return validate_data(self, X, reset=reset, dtype=np.float64, **options)

    def _options(self) -> dict[str, Any]:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return {"noise": self.noise, "penalty": self.penalty, "prove": self.prove, "rng": seed}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class CompletionImputer(OneToOneFeatureMixin, _Recovering):
    """Fills missing values from a low-rank model, whose rank and noise it finds for itself.

    Missing is NaN, or absent from a sparse matrix. Observed values are kept. Where no chain of
    observations connects a sample and a feature, the value is the sum of their offsets.

    Args:
        noise, penalty, offsets, prove: As for `complete_matrix`.

    Attributes:
        result_: What `complete_matrix` returned, with its status and certificate.
        rank_: The model's rank.
    """

    def __init__(
        self,
        *,
        noise: float | None = None,
        penalty: float | None = None,
        offsets: bool | None = None,
        prove: bool | float = True,
        random_state: Any = 0,
    ) -> None:
        self.noise = noise
        self.penalty = penalty
        self.offsets = offsets
        self.prove = prove
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._validated(X, reset=True)
        self.result_ = complete_matrix(X, offsets=self.offsets, **self._options())
        self.rank_ = self.result_.rank
        data = Entries(X)
        offsets = fit_offsets(data.shape, data.rows, data.cols, data.b)
        self._col_offsets, self._prior = np.ldexp(offsets.cols, data.exponent), offsets.row_prior
        return self

    def transform(self, X: Any) -> np.ndarray:
        """X as a dense array, with every missing value filled."""
        values, known = with_gaps(self._validated(X, reset=False), absent_is_missing=True)
        result = np.empty(values.shape)
        if isinstance(values, np.ndarray):
            for row, given, mask in zip(result, values, known.reshape(values.shape), strict=True):
                row[:] = given if mask.all() else self._filled(np.flatnonzero(mask), given[mask])
            return result
        for row, ends in zip(result, pairwise(values.indptr), strict=True):
            at = ends[0] + np.flatnonzero(known[slice(*ends)])
            row[:] = self._filled(values.indices[at], values.data[at])
        return result

    def _filled(self, cols: np.ndarray, given: np.ndarray) -> np.ndarray:
        model = self.result_
        own = (given - self._col_offsets[cols]).sum() / (cols.size + self._prior)
        fallback = self._col_offsets + own
        base = fallback if model.col_offsets.any() else np.zeros(fallback.size)
        factor = model.Vt.T * model.s**0.5
        design = np.vstack([factor[cols], model.penalty**0.5 * np.eye(model.rank)])
        target = np.concatenate([given - base[cols], np.zeros(model.rank)])
        row = base + factor @ np.linalg.lstsq(design, target, rcond=1e-10)[0]
        row = np.where(np.isin(model.col_groups, model.col_groups[cols]), row, fallback)
        row[cols] = given
        return row


class RobustPCA(ClassNamePrefixFeaturesOutMixin, _Recovering):
    """Principal components that gross errors and missing values do not move. Nothing is centred.

    Args:
        noise, penalty, lam, prove: As for `robust_pca`.

    Attributes:
        components_: Orthonormal rows, the strongest first.
        singular_values_, n_components_: Those of the low-rank part, and their number.
        low_rank_, sparse_: The two parts of the training data.
        result_: What `robust_pca` returned, with its status and certificate.
    """

    def __init__(
        self,
        *,
        noise: float | None = None,
        penalty: float | None = None,
        lam: float | None = None,
        prove: bool | float = True,
        random_state: Any = 0,
    ) -> None:
        self.noise = noise
        self.penalty = penalty
        self.lam = lam
        self.prove = prove
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        split = robust_pca(self._validated(X, reset=True), lam=self.lam, **self._options())
        self.result_, self.low_rank_, self.sparse_ = split, split.low_rank, split.sparse
        self.components_, self.singular_values_, self.n_components_ = split.Vt, split.s, split.rank
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each sample's coordinates along the components, ignoring its corrupt entries."""
        X = self._validated(X, reset=False)
        X = X if isinstance(X, np.ndarray) else X.toarray()
        if not self.n_components_:
            return np.zeros((len(X), 0))
        size = 1 + _BATCH_ENTRIES // (X.shape[1] * self.n_components_)
        return np.vstack([self._codes(X[at : at + size]) for at in range(0, len(X), size)])

    def _codes(self, X: np.ndarray) -> np.ndarray:
        """Huber regression, by reweighted least squares, in units of the largest singular value."""
        split, unit = self.result_, self.singular_values_[0]
        roots, known = (split.s / unit) ** 0.5, ~np.isnan(X)
        factor, target = split.Vt.T * roots, np.where(known, X / unit, 0)
        codes, knee = np.zeros((len(X), split.rank)), max(split.penalty / unit, 1e-13)
        active = np.arange(len(X))
        for step in range(_REWEIGHTINGS):
            misses = np.abs(target[active] - codes[active] @ factor.T) / split.lam
            # A knee that falls slowly keeps a chance match from being frozen in.
            weights = known[active] / np.maximum(misses, max(knee, 0.6**step))
            weighted = factor.T * weights[:, None, :]
            normal = weighted @ factor + np.eye(split.rank)
            found = np.linalg.solve(normal, weighted @ target[active, :, None])[..., 0]
            moving = np.abs(found - codes[active]).max(axis=1) > 1e-12 * np.abs(found).max(axis=1)
            codes[active] = found
            active = active[moving | (0.6**step > knee)]
            if not active.size:
                break
        return codes * (roots * unit)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The clean samples that these coordinates stand for."""
        check_is_fitted(self)
        return check_array(X, dtype=np.float64, ensure_min_features=0) @ self.components_

    @property
    def _n_features_out(self) -> int:
        return self.n_components_
