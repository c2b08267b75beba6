"""What a model is taught: the choice of rows, their targets, tokens and batches."""
