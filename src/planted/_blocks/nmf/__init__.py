"""A nonnegative factorisation that starts from blocks."""
