"""The number of random pairs for the tree edit distance. `--help` reads it without importing numpy."""

DEFAULT_PAIRS = 10_000
MAX_PAIRS = 10_000_000
