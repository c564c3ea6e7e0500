"""Generative models: one for each problem, returning the data and the truth."""

from .blocks import PlantedBlocks, planted_blocks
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
    "PlantedBlocks",
    "PlantedCompletion",
    "PlantedCorruption",
    "PlantedMeasurements",
    "PlantedSignal",
    "PlantedSubspace",
    "planted_blocks",
    "planted_completion",
    "planted_corruption",
    "planted_measurements",
    "planted_signal",
    "planted_subspace",
]
