"""The default rule: fit a background, search above it on a grid of θ, and stop at noise."""
