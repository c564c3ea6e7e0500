"""Generative models: one for each problem, returning the data and the truth."""

from .blocks import PlantedBlocks, planted_blocks
from .subspace import PlantedSubspace, planted_subspace

__all__ = ["PlantedBlocks", "PlantedSubspace", "planted_blocks", "planted_subspace"]
