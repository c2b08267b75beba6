"""From corpora to parsed texts, held as flat arrays."""
