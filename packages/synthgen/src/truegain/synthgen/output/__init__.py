"""The rows that a run writes, whichever generator makes them."""
