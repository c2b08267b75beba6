"""From a trained model to applications: export, prediction and distillation."""
