"""Recognising near copies of texts that are not kept, by the signatures that a model folder stores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from truegain.core.text.minhash import min_hashes

Signatures = NDArray[np.uint8]

SIZE = 64
_NGRAM = 5
# The Jaccard similarity of two sentences' n-grams when about one word in six differs.
_NEAR = 0.55
_CANDIDATES_A_BAND = 4


def signatures(keys: Sequence[str]) -> Signatures:
    return min_hashes(keys, ngram=_NGRAM, hashes=SIZE, bits=8).astype(np.uint8)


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
