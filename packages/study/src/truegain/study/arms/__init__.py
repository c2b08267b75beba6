"""The models that a study compares: what each learns from, its training, its scores, and their comparison."""
