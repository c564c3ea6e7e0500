"""The matrix interface, and the numerical methods that the families share."""
