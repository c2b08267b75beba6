"""Recognising near copies of texts that are not kept, by 8-bit MinHash signatures (Li and König, 2010).

Model folders store these signatures, so the way they are computed must not change.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Signatures = NDArray[np.uint8]

SIZE = 64
_NGRAM = 5
# The Jaccard similarity of two sentences' n-grams when about one word in six differs.
_NEAR = 0.55
_CANDIDATES_A_BAND = 4
_MULTIPLIERS = np.array([pow(0x9E3779B1, power, 2**32) for power in range(1, SIZE + 1)], dtype=np.uint32)


def signatures(keys: Sequence[str]) -> Signatures:
    """A row for each key. The share of places at which two rows agree estimates their Jaccard similarity."""
    if not keys:
        return np.empty((0, SIZE), np.uint8)
    padded = [key.ljust(_NGRAM) for key in keys]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32)
    ngrams = sliding_window_view(letters, _NGRAM) @ _MULTIPLIERS[:_NGRAM]
    ngrams ^= ngrams >> 15
    ends = np.cumsum([len(key) for key in padded])
    # Every second range holds the n-grams that reach from one key into the next, and is dropped.
    bounds = np.stack([np.r_[0, ends[:-1]], ends - _NGRAM + 1], axis=1).ravel()[:-1]
    smallest = [np.minimum.reduceat(ngrams * multiplier, bounds)[::2] for multiplier in _MULTIPLIERS]
    return np.asarray(np.stack(smallest, axis=1) >> 8).astype(np.uint8)


class SignatureIndex:
    """Signatures that are searched by locality-sensitive hashing, in bands of four bytes."""

    def __init__(self, stored: Signatures) -> None:
        self._stored = stored
        bands = stored.view(np.uint32).T
        self._order = bands.argsort(axis=1, kind="stable").astype(np.uint32)
        self._bands = np.take_along_axis(bands, self._order, axis=1)

    def has_near(self, asked: Signatures) -> NDArray[np.bool_]:
        """For each signature, whether a stored one is near it."""
        found = np.zeros(len(asked), dtype=bool)
        if len(self._stored):
            for band, order, wanted in zip(self._bands, self._order, asked.view(np.uint32).T, strict=True):
                places = band.searchsorted(wanted)[:, None] + np.arange(_CANDIDATES_A_BAND)
                candidates = self._stored[order[places.clip(max=len(band) - 1)]]
                found |= ((candidates == asked[:, None]).sum(axis=2) >= _NEAR * SIZE).any(axis=1)
        return found
