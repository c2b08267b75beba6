"""MinHash signatures of character n-grams, with a few bits kept of each hash (Li and König 2010).

Model folders store such signatures, so the way they are computed must not change.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

_MULTIPLIERS = np.array([pow(0x9E3779B1, 2 * n + 1, 2**32) for n in range(64)], dtype=np.uint32)
_BLOCK_CHARACTERS = 100_000


def min_hashes(keys: Sequence[str], *, ngram: int, hashes: int, bits: int) -> NDArray[np.uint16]:
    """A row a key. The share of places in which two rows agree estimates their Jaccard similarity."""
    signatures = np.empty((len(keys), hashes), np.uint16)
    for start, end in blocks(keys):
        padded = [f"\0{key}\0".ljust(ngram) for key in keys[start:end]]
        ngrams = np.correlate(code_points("".join(padded)), _MULTIPLIERS[:ngram])
        ngrams ^= ngrams >> 15
        lengths = np.fromiter(map(len, padded), np.intp)
        ends = lengths.cumsum()
        # Every other range between these bounds holds the n-grams that straddle two keys, and is dropped.
        bounds = np.column_stack([ends - lengths, ends - ngram + 1]).ravel()[:-1]
        smallest = np.minimum.reduceat(_MULTIPLIERS[:hashes, None] * ngrams, bounds, axis=1)[:, ::2]
        signatures[start:end] = (smallest * _MULTIPLIERS[0] >> (32 - bits)).T
    return signatures


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def blocks(keys: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Runs of keys whose hashes fit the processor's cache."""
    block = np.cumsum([len(key) + 2 for key in keys]) // _BLOCK_CHARACTERS
    return pairwise([*np.flatnonzero(np.diff(block, prepend=-1)).tolist(), len(keys)])
