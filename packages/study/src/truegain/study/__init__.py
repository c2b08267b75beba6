"""The whole study, from a labelled corpus to a model and a report."""
