"""Finding the sentences that stand whole in a longer text.

A rolling hash (Karp and Rabin 1987) proposes the places where a sentence may end, and each is then compared.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import NDArray

from truegain.core.text.minhash import blocks, code_points

_SHORTEST_QUOTE = 30
_WIDE_LETTER = 3
_MULTIPLIER = np.uint32(0x9E3779B1)
# The table of hashes has 2 ** 8 places for each sentence, so few places are proposed by chance.
_SPARE_BITS = 8


class QuoteIndex:
    """Sentences, given by their keys, that can be looked for in texts. Short ones are left out."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._positions = {key: position for position, key in enumerate(keys) if _is_quotable(key)}
        self._width = min([_SHORTEST_QUOTE, *map(len, self._positions)])
        self._lengths = defaultdict(set)
        for key in self._positions:
            self._lengths[key[-self._width :]].add(len(key))
        self._bits = len(self._lengths).bit_length() + _SPARE_BITS
        self._endings = np.zeros(2**self._bits, np.bool_)
        self._endings[self._hashes("".join(self._lengths))[:: self._width]] = True

    def search(self, keys: Sequence[str]) -> Iterator[tuple[int, int]]:
        """The position of a key, and that of a sentence in it, for each quote from first to last."""
        for number, end in self._proposed(keys):
            key = keys[number]
            for length in self._lengths.get(key[end - self._width : end], ()):
                if length <= end and (quote := key[end - length : end]) in self._positions:
                    yield number, self._positions[quote]

    def _proposed(self, keys: Sequence[str]) -> Iterator[tuple[int, int]]:
        for first, last in blocks(keys):
            bounds = np.cumsum([0, *map(len, keys[first:last])])
            ends = np.flatnonzero(self._endings.take(self._hashes("".join(keys[first:last])))) + self._width
            owners = bounds.searchsorted(ends) - 1
            yield from zip((owners + first).tolist(), (ends - bounds[owners]).tolist(), strict=True)

    def _hashes(self, text: str) -> NDArray[np.integer]:
        """The hash of each window of the text, which is a sum over its letters."""
        letters = code_points("\0" + text) * _MULTIPLIER
        sums = np.cumsum((letters ^ letters >> 15) * _MULTIPLIER, dtype=np.uint32)
        return (sums[self._width :] - sums[: -self._width]) >> (32 - self._bits)


def _is_quotable(key: str) -> bool:
    """Whether a sentence is too long to recur by chance. An East Asian letter counts as three."""
    if len(key) >= _SHORTEST_QUOTE:
        return True
    return sum(_WIDE_LETTER if east_asian_width(letter) == "W" else 1 for letter in key) >= _SHORTEST_QUOTE
