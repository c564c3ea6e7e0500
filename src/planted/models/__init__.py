"""Generative models: one for each problem, returning the data and the truth."""

from .blocks import PlantedBlocks, planted_blocks

__all__ = ["PlantedBlocks", "planted_blocks"]
