"""A model with its factors as plain named arrays, for an .npz file or an AnnData."""

import json
from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from ...check import InputError
from .gaps import RowFill
from .model import Grouping, Model
from .partition import Partition
from .projection import Coordinates, Projection
from .scores import Scoring
from .sides import sides_of
from .weighting import FittedWeighting

VERSION = 1
_TABLES = ("scales", "centres", "depths")


def as_arrays(model: Model, W: np.ndarray, H: np.ndarray) -> dict[str, np.ndarray]:
    """The groups that have been worked out are kept, so that no machine numbers them otherwise."""
    projection, groupings = model.projection, model.groupings
    header = {
        "version": VERSION,
        "weighting": projection.weighting.name,
        "col_names": projection.col_names,
        "unit": projection.unit,
        "explained": model.explained,
        "groupings": [[k, g.by_signs, g.partition.voters] for k, g in groupings.items()],
    }
    arrays = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        **{name: getattr(projection.weighting, name) for name in _TABLES},
        **{name: getattr(model, name) for name in ("levels", "findings", "figures")},
        **model.fitted._asdict(),
        **model.scoring._asdict(),
        "means": projection.means,
        "vectors": model.vectors.astype(np.float32),
    }
    for name, factor in (("W", sp.coo_array(W)), ("H", sp.coo_array(H))):
        arrays |= {name: factor.data, f"{name}_places": np.array(factor.coords)}
    if model.fill:
        arrays |= {f"fill_{name}": table for name, table in model.fill._asdict().items()}
    for k, grouping in groupings.items():
        partition = grouping.partition
        arrays |= {f"anchors_{k}": partition.anchors, f"anchor_labels_{k}": partition.labels}
        arrays[f"labels_{k}"] = grouping.labels
    return arrays


def from_arrays(arrays: Mapping[str, np.ndarray]) -> tuple[Model, np.ndarray, np.ndarray]:
    """The model, W and H."""
    header = json.loads(arrays["header"].tobytes())
    if header["version"] != VERSION:
        raise InputError(f"the model has version {header['version']!r}; upgrade planted")
    weighting = FittedWeighting(header["weighting"], *(arrays[name] for name in _TABLES))
    projection = Projection(weighting, header["col_names"], header["unit"], arrays["means"])
    fitted, findings = (
        Coordinates(*map(arrays.__getitem__, Coordinates._fields)),
        arrays["findings"],
    )
    W, H = (
        sp.coo_array((arrays[name], tuple(arrays[f"{name}_places"])), shape).toarray()
        for name, shape in (
            ("W", (len(fitted.points), findings.size)),
            ("H", (findings.size, projection.means.size)),
        )
    )
    model = Model(
        projection=projection,
        scoring=Scoring(*map(arrays.__getitem__, Scoring._fields)),
        vectors=arrays["vectors"].astype(float),
        levels=arrays["levels"],
        explained=header["explained"],
        findings=findings,
        sides=sides_of(W[:, findings]),
        fitted=fitted,
        figures=arrays["figures"],
        fill=_fill(arrays),
    )
    for k, by_signs, voters in header["groupings"]:
        partition = Partition(arrays[f"anchors_{k}"], arrays[f"anchor_labels_{k}"], voters)
        model.groupings[k] = Grouping(partition, by_signs, arrays[f"labels_{k}"])
    return model, W, H


def _fill(arrays: Mapping[str, np.ndarray]) -> RowFill | None:
    if "fill_means" not in arrays:
        return None
    return RowFill(*(np.asarray(arrays[f"fill_{name}"]) for name in RowFill._fields))
