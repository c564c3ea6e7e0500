"""From texts, wherever they are kept, to word counts."""
