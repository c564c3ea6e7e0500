"""A sparse solution of Ax = b."""
