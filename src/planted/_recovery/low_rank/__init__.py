"""A low-rank matrix, from entries, from general measurements, or from corrupt entries."""
