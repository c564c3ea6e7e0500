"""Cliques, bicliques and clusters."""
