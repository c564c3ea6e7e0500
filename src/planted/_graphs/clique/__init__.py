"""The largest clique."""
