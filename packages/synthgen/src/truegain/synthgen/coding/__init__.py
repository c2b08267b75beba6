"""A language model as a coder: the examples and texts that it is shown, and the answers that it gives."""
