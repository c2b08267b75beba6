"""From a trained model to applications: export, prediction and distillation."""

# How many unlabelled sentences a student is taught by default. It stands here since `--help` shows it.
MAX_UNLABELLED = 100_000
