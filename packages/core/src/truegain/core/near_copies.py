"""Finding the texts that another text copies, exactly or nearly.

Texts are compared by match key, so case, punctuation and spacing do not count. Their similarity is
twice the longest common subsequence over the sum of their lengths, from 0 to 1. It is computed exactly,
but only for texts that share a sampled stretch of characters, so a near copy can be missed and never
invented.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from truegain.core.text import match_key

NEAR = 0.85
"""The similarity from which a text is a near copy: about two words changed in a sentence of twelve."""

_STRETCH = 8
_PADDING = "\0" * (_STRETCH // 2)
_WEIGHTS = np.array([pow(0x9E3779B1, power, 2**32) for power in range(1, _STRETCH + 1)], dtype=np.uint32)
_SKETCH_SIZE = 24
# With 128, a near copy can be missed in text of few different words, such as an LLM writes.
_MIN_CANDIDATES, _MAX_CANDIDATES = 16, 384
_COMPARED_CHARACTERS = 100_000
_MIN_UNSORTED = 2_000


@dataclass(frozen=True, slots=True)
class Match:
    """An indexed text, by its position. `exact` means that it has the same match key."""

    index: int
    similarity: float
    exact: bool


class CopyIndex:
    """Texts that can be searched for copies. A search takes about the same time however many there are."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._size = 0
        self._positions: dict[str, list[int]] = {}
        self._keys: list[str] = []
        # Which keys have which hash: sorted arrays for most, a dictionary for those added since.
        self._hashes = np.empty(0, dtype=np.uint32)
        self._owners = np.empty(0, dtype=np.uint32)
        self._sorted = 0
        self._recent: dict[int, list[int]] = {}
        for text in texts:
            self._register(text)
        self._sort()

    def __len__(self) -> int:
        return self._size

    def add(self, text: str) -> int:
        """Index a text and return its position."""
        if self._register(text):
            for value in _sketch(self._keys[-1]).tolist():
                self._recent.setdefault(value, []).append(len(self._keys) - 1)
            if len(self._keys) - self._sorted > max(_MIN_UNSORTED, self._sorted // 4):
                self._sort()
        return self._size - 1

    def matches(self, text: str, *, limit: int = 10) -> list[Match]:
        """The `limit` best exact and near copies of `text`; among equals, the earliest come first."""
        key = match_key(text)
        similarities = _near(key, self._candidates(key), limit=limit) | {key: 1.0}
        found = [
            Match(position, similarity, other == key)
            for other, similarity in similarities.items()
            for position in self._positions.get(other, [])[:limit]
        ]
        return sorted(found, key=lambda match: (-match.similarity, match.index))[:limit]

    def closest(self, text: str, *, besides: str | None = None) -> Match | None:
        """The best copy of `text`. The text `besides`, which it was made from, counts only if it is exact."""
        key, excused = match_key(text), None if besides is None else match_key(besides)
        if key in self._positions:
            return Match(self._positions[key][0], 1.0, True)
        near = _near(key, [other for other in self._candidates(key) if other != excused], limit=1)
        return next((Match(self._positions[other][0], score, False) for other, score in near.items()), None)

    def _register(self, text: str) -> bool:
        """Give a text its position, and tell whether its key is new."""
        key = match_key(text)
        positions = self._positions.setdefault(key, [])
        positions.append(self._size)
        self._size += 1
        if len(positions) == 1:
            self._keys.append(key)
        return len(positions) == 1

    def _sort(self) -> None:
        sketches = [_sketch(key) for key in self._keys[self._sorted :]]
        numbers = np.arange(self._sorted, len(self._keys), dtype=np.uint32)
        hashes = np.concatenate([self._hashes, *sketches])
        owners = np.concatenate([self._owners, numbers.repeat([len(sketch) for sketch in sketches])])
        order = hashes.argsort(kind="stable")
        self._hashes, self._owners = hashes[order], owners[order]
        self._sorted, self._recent = len(self._keys), {}

    def _candidates(self, key: str) -> list[str]:
        """Keys that share a stretch with `key`. Rare stretches go first, so a template cannot crowd them."""
        sketch = _sketch(key)
        starts = self._hashes.searchsorted(sketch).tolist()
        ends = self._hashes.searchsorted(sketch, side="right").tolist()
        recent = [self._recent.get(value, []) for value in sketch.tolist()]
        buckets = sorted(zip(starts, ends, recent, strict=True), key=lambda b: b[1] - b[0] + len(b[2]))
        room = min(max(_COMPARED_CHARACTERS // (len(key) + 1), _MIN_CANDIDATES), _MAX_CANDIDATES)
        found: set[int] = set()
        for start, end, added in buckets:
            found.update(self._owners[start : min(end, start + room)].tolist(), added[:room])
            if len(found) >= room:
                break
        return [self._keys[number] for number in sorted(found)]


def _near(key: str, candidates: list[str], *, limit: int) -> dict[str, float]:
    scorer, cutoff = Indel.normalized_similarity, NEAR - 1e-6
    found = process.extract(key, candidates, scorer=scorer, score_cutoff=cutoff, limit=limit)
    return {other: similarity for other, similarity, _ in found}


def _sketch(key: str) -> NDArray[np.uint32]:
    """The smallest hashes of a key's stretches. Similar keys share many of them."""
    padded = (_PADDING + key + _PADDING).encode("utf-32-le", "surrogatepass")
    hashes = np.correlate(np.frombuffer(padded, dtype=np.uint32), _WEIGHTS)
    hashes.sort()
    return hashes[:_SKETCH_SIZE].copy()
