"""The training loop: steps, validation, checkpoints and restarts."""
