"""Which rows may be sent to a model, and which of its sentences are accepted."""
