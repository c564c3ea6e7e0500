"""Works out a run's model, in a few passes over the weighted data."""

import numpy as np
import scipy.sparse as sp

from ..._data import threads
from ..._linalg.operators import padded
from ..prepare import Prepared
from ..results import Blocks, Outliers
from . import tuning
from .contrasts import Contrasts, pairs_of
from .embedding import Centred, Subjects, embed, orthonormal, subjects_of, unit_rows
from .gaps import RowFill
from .graph import indicator
from .model import Model
from .projection import Projection
from .scores import Scoring
from .sides import cuts, sides_of


def early_subjects(data: Prepared) -> Subjects | None:
    """Begin on the texts' subjects beside the search, where no block can have a say in them."""
    values, excess = data.table.values, data.excess
    if data.weighting.name != "tfidf" or not excess or excess.checked.batches is not None:
        return None
    if not getattr(values, "in_memory", False) or values.shape[0] > tuning.TEXT_SAMPLE:
        return None
    nothing = np.empty((values.shape[1], 0))
    result = threads.start(
        values.stored_entries * tuning.TEXT_DIMENSIONS,
        lambda: subjects_of(_centred(data, excess.outliers), nothing),
    )
    return lambda *_: result()


def fit_model(data: Prepared, blocks: Blocks, subjects: Subjects | None = None) -> Model:
    matrix, is_text = data.matrix, data.weighting.name == "tfidf"
    findings = np.array([not block.background for block in blocks], bool)
    sides, centred = sides_of(blocks.W[:, findings]), _centred(data, blocks.outliers)
    means, usual = centred.means, centred.usual
    scoring, nuisances = _background(data, blocks, centred)

    profiles = centred.transposed_times(blocks.W[:, findings] / data.unit)
    if subjects:  # They are of all the rows, so no sample has to be chosen.
        embedding = embed(centred, profiles, nuisances, np.zeros(usual.size), subjects)
    else:
        # A row's level and size are among the features, so that a discriminant can discount them.
        sizes = means * (not data.weighting.centres.any())  # Centred columns' means are rounding.
        patterns = np.vstack([blocks.H * scoring.caps, scoring.caps > 0, sizes, nuisances.T])
        patterns = unit_rows(patterns).T
        features = centred.times(patterns)
        keys = np.abs(features[:, : len(blocks) + 2]).sum(axis=1)
        embedding = embed(centred, profiles, nuisances, keys, subjects_of if is_text else None)
    vectors, levels, explained = embedding.directions, np.empty(0), embedding.explained
    if explained and not is_text:
        weights, levels = cuts(features, sides, usual, embedding)
        vectors = np.hstack([vectors, patterns @ weights])
    vectors = vectors.astype(np.float32).astype(float)  # As they are saved.

    projection = Projection(data.weighting, data.table.col_names, data.unit, means)
    fitted = projection.coordinates(matrix.times(vectors), vectors, levels)
    fitted.empty[~usual] = True
    members = sp.csr_array(blocks.W != 0, dtype=float)
    sets, cols = pairs_of([block.cols for block in blocks])
    figures = Contrasts.of(data.table.values, members, data.weighting, np.unique(cols)).at(
        sets, cols
    )
    fill = RowFill.of_gaps(data.filled) if data.filled else None
    return Model(
        projection, scoring, vectors, levels, explained, findings, sides, fitted, figures, fill
    )


def _centred(data: Prepared, outliers: Outliers) -> Centred:
    usual = np.ones(data.matrix.shape[0], bool)
    usual[outliers.rows] = False
    means = data.matrix.transposed_times(usual[:, None] / usual.sum())[:, 0]
    return Centred(data.matrix, means, usual)


def _background(data: Prepared, blocks: Blocks, centred: Centred) -> tuple[Scoring, np.ndarray]:
    """With an orthonormal basis for the directions that the embedding must not see."""
    rows, cols = data.matrix.shape
    nothing = np.empty((cols, 0))
    if not data.excess:
        return Scoring(np.ones(cols), np.zeros(cols), nothing), nothing
    searched, batches = data.excess.checked.searched, data.excess.checked.batches
    caps = padded(searched.col_scales, searched.cols, cols)
    W, H = blocks.W / data.unit, blocks.H / np.where(caps > 0, caps, 1)
    W[searched.rows] /= searched.row_scales[:, None]
    of_rows = padded(data.excess.checked.background.col_basis, searched.cols, cols)
    of_batches = nothing
    if batches is not None:
        members = indicator(np.unique(batches, return_inverse=True)[1]).toarray()
        shares = members / members.sum(axis=0)
        contrasts = padded(shares[:, 1:] - shares[:, :1], searched.rows, rows)
        of_batches = centred.transposed_times(contrasts) - H.T @ (W.T @ contrasts)
    baseline = centred.means - W[centred.usual].mean(axis=0) @ H
    scoring = Scoring(caps, baseline, orthonormal(np.hstack([of_rows, of_batches * caps[:, None]])))
    # After a weighting, a row's level is a fact about it, and no longer an accident of its size.
    # Nor can a few columns spare a direction.
    keeps_level = data.weighting.name or cols <= tuning.DIMENSIONS
    unseen = of_batches if keeps_level else np.hstack([of_rows, of_batches])
    return scoring, orthonormal(unseen)
