"""The two ways from a model's answers to the shares of classes, and the choice between them."""
