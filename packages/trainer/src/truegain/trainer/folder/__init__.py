"""The model folder: its files, its record and card, and the hashes of what the model learned."""
