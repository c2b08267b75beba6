"""Buying replies from a language model for any `session.Task`. It knows no label and no row."""
