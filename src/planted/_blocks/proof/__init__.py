"""Proves a given block optimal, or bounds how far it is from that."""
