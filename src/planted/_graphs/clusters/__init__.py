"""The partition with the greatest sum of densities."""
