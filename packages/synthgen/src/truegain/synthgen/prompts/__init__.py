"""Asking a language model for sentences, and reading its replies."""
