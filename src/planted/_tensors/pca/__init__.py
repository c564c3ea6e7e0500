"""The unit vector x with the greatest T(x, x, x)."""
