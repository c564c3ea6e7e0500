"""The biclique with the most edges."""
