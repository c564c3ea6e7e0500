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
from .tensors import PlantedComponents, PlantedSpike, planted_components, planted_spike

__all__ = [
    "PlantedBiclique",
    "PlantedBlocks",
    "PlantedClique",
    "PlantedClusters",
    "PlantedCompletion",
    "PlantedComponents",
    "PlantedCorruption",
    "PlantedMeasurements",
    "PlantedSignal",
    "PlantedSpike",
    "PlantedSubspace",
    "planted_biclique",
    "planted_blocks",
    "planted_clique",
    "planted_clusters",
    "planted_completion",
    "planted_components",
    "planted_corruption",
    "planted_measurements",
    "planted_signal",
    "planted_spike",
    "planted_subspace",
]
