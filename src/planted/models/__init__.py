"""Generative models: one for each problem, returning the data and the truth."""

from .blocks import PlantedBlocks, planted_blocks
from .graphs import (
    PlantedBiclique,
    PlantedClique,
    PlantedClusters,
    planted_biclique,
    planted_clique,
    planted_clusters,
)
from .recovery import (
    PlantedCompletion,
    PlantedCorruption,
    PlantedMeasurements,
    PlantedSignal,
    planted_completion,
    planted_corruption,
    planted_measurements,
    planted_signal,
)
from .subspace import PlantedSubspace, planted_subspace

__all__ = [
    "PlantedBiclique",
    "PlantedBlocks",
    "PlantedClique",
    "PlantedClusters",
    "PlantedCompletion",
    "PlantedCorruption",
    "PlantedMeasurements",
    "PlantedSignal",
    "PlantedSubspace",
    "planted_biclique",
    "planted_blocks",
    "planted_clique",
    "planted_clusters",
    "planted_completion",
    "planted_corruption",
    "planted_measurements",
    "planted_signal",
    "planted_subspace",
]
