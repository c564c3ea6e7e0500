"""Fit a plane through 60% outliers.

A plane a·p + b = 0 gives each point p a residual, and the residuals of all planes form the span of
the columns [x, y, z, 1]. The plane through the most points is the sparsest vector of that span.
"""

import numpy as np

import planted

rng = np.random.default_rng(0)
points = rng.uniform(-1, 1, (1000, 3))
on_plane = rng.permutation(1000)[:400]
points[on_plane, 2] = 0.5 * points[on_plane, 0] - 0.25 * points[on_plane, 1] + 0.1

result = planted.sparsest_vector(np.column_stack([points, np.ones(len(points))]))

a, b, _, c = -result.coefficients / result.coefficients[2]
print(f"z = {a:.4f} x {b:+.4f} y {c:+.4f}, with {result.support.size} outliers: {result.status}")
