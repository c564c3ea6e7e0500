"""A sum of terms a ⊗ a ⊗ a that fits T."""
