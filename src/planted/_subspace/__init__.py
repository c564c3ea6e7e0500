"""The sparsest vector in a subspace, its detection, and sparse bases."""
