"""Recovery from linear measurements: basis pursuit, completion, low rank and robust PCA."""
