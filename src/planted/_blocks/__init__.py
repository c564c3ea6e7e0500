"""Large, approximately rank-one blocks: minimise ‖X‖* + θ‖X‖₁ subject to A•X ≥ 1."""
