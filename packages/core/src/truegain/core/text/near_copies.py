"""Finding the texts that another text copies, exactly or nearly.

Texts are compared by match key, so case, punctuation and spacing do not count, and neither do links and
mentions. Their similarity is twice the longest common subsequence over the sum of their lengths, from 0 to 1.
It is computed exactly, but only for the candidates that an LSH forest over MinHash signatures proposes (Bawa
et al. 2005). So a near copy can be missed and never invented, and a search costs the same in any corpus.
"""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from truegain.core.scores import Ints
from truegain.core.text.keys import match_key, without_addresses
from truegain.core.text.minhash import blocks, code_points, min_hashes

Signatures = NDArray[np.uint16]
Letters = NDArray[np.uint8]
Pairs = tuple[Ints, Ints, NDArray[np.float32]]

NEAR = 0.85
"""The similarity from which a text is a near copy: about two words changed in a sentence of twelve."""

_CUTOFF = NEAR - 1e-6
_SHORTEST_BARE_KEY = 15
_NGRAM = 4
_HASHES = 32
# Each tree sorts the texts by its own number, and then by four of their min-hashes, 14 bits of each.
_TREES = (np.arange(_HASHES)[:, None] + [0, 1, 3, 7]) % _HASHES
_BITS = 14
_NEIGHBOURS = 3
_FEWEST_SHARED_HASHES = 6
_LETTER_KINDS = 32
_BLOCK = 2_000
_MAX_UNSORTED = 4_000


@dataclass(frozen=True, slots=True)
class Match:
    """An indexed text, by its position. `exact` means that it has the same match key."""

    index: int
    similarity: float
    exact: bool


def bare_key(text: str, key: str) -> str:
    """A text's match `key` without links and mentions, which a repost changes, unless little else is left."""
    bare = without_addresses(text)
    return key if bare is text or len(shorter := match_key(bare)) < _SHORTEST_BARE_KEY else shorter


class CopyIndex:
    """Texts that can be searched for copies. Of texts that share a match key, the first stands for all.

    Here and in `search`, `keys` are the texts' match keys, for a caller who has them already.
    """

    def __init__(self, texts: Iterable[str] = (), keys: Iterable[str] | None = None) -> None:
        self._size = 0
        self._first: dict[str, int] = {}
        self._keys: list[str] = []
        self._lengths = array("q")
        self._positions: list[int] = []
        texts = list(texts)
        for text, key in zip(texts, map(cache(match_key), texts) if keys is None else keys, strict=True):
            self._register(text, key)
        self._signatures, self._letters = _signatures(self._keys), _letter_counts(self._keys)
        self._planted = len(self._keys)
        self._forest, self._owners = _sorted_trees(self._signatures)

    def __len__(self) -> int:
        return self._size

    def add(self, text: str) -> None:
        """Index one more text, at the next position."""
        if not self._register(text, match_key(text)):
            return
        if len(self._keys) > len(self._signatures):
            self._signatures = np.resize(self._signatures, (2 * len(self._keys), _HASHES))
            self._letters = np.resize(self._letters, (2 * len(self._keys), _LETTER_KINDS))
        self._signatures[len(self._keys) - 1] = _signatures(self._keys[-1:])
        self._letters[len(self._keys) - 1] = _letter_counts(self._keys[-1:])
        if len(self._keys) - self._planted > _MAX_UNSORTED:
            self._plant()

    def closest(self, text: str, *, besides: str | None = None) -> Match | None:
        """The best copy of `text`. The text `besides`, which it was made from, counts only if it is exact."""
        return self.search([text], besides=besides)[0]

    def search(
        self, texts: Sequence[str], keys: Sequence[str] | None = None, *, besides: str | None = None
    ) -> list[Match | None]:
        """The best copy of each text. Among equals, it is the earliest."""
        keys = list(map(match_key, texts)) if keys is None else keys
        exact = map(self._first.get, keys)
        found = [None if position is None else Match(position, 1.0, True) for position in exact]
        excused = None if besides is None else self._first.get(match_key(besides))
        waiting = [number for number, match in enumerate(found) if not match] if self._keys else []
        for start in range(0, len(waiting), _BLOCK):
            numbers = waiting[start : start + _BLOCK]
            queries, owners, similarities = self._near([bare_key(texts[n], keys[n]) for n in numbers])
            for pair in np.lexsort((-owners, similarities)).tolist():
                if (position := self._positions[owners[pair]]) != excused:
                    found[numbers[queries[pair]]] = Match(position, float(similarities[pair]), False)
        return found

    def pairs(self) -> Ints:
        """Positions of near copies, a pair a row. Of a large family, enough pairs to connect it."""
        if self._planted < len(self._keys):
            self._plant()
        signatures, found = self._signatures[: len(self._keys)], [np.empty((0, 2), np.intp)]
        for tree in self._owners.reshape(_HASHES, -1):
            ordered = signatures[tree]
            for step in range(1, _NEIGHBOURS + 1):
                at = np.flatnonzero(_alike(ordered[:-step], ordered[step:]))
                found.append(np.sort(np.column_stack([tree[at], tree[at + step]]), axis=1))
        first, second, _ = self._verify(self._keys, self._letters, *np.concatenate(found).T)
        return np.array(self._positions, np.intp)[np.column_stack([first, second])]

    def families(self, keys: Sequence[str]) -> Ints:
        """For each indexed text, given by its match key, a number that its chain of copies shares."""
        # SciPy takes a while to load, and most commands do without it.
        from scipy.sparse import coo_array, csgraph

        pairs = self.pairs()
        graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (self._size, self._size))
        numbers: Ints = csgraph.connected_components(graph, directed=False)[1]
        return numbers[[self._first[key] for key in keys]]

    def _register(self, text: str, key: str) -> bool:
        """Give a text its position, and tell whether its match key is new."""
        new = self._first.setdefault(key, self._size) == self._size
        if new:
            self._keys.append(bare_key(text, key))
            self._lengths.append(len(self._keys[-1]))
            self._positions.append(self._size)
        self._size += 1
        return new

    def _plant(self) -> None:
        """Merge the added texts into the forest."""
        paths, owners = _sorted_trees(self._signatures[self._planted : len(self._keys)])
        places = self._forest.searchsorted(paths, side="right")
        self._forest = np.insert(self._forest, places, paths)
        self._owners = np.insert(self._owners, places, owners + self._planted)
        self._planted = len(self._keys)

    def _near(self, keys: Sequence[str]) -> Pairs:
        """Candidates are a key's neighbours in each tree, and the texts that are not in the forest yet."""
        signatures = _signatures(keys)
        candidates = np.tile(np.arange(self._planted, len(self._keys)), (len(keys), 1))
        if self._planted:
            around = self._places(_paths(signatures)).T[:, :, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS)
            candidates = np.hstack(
                [self._owners.take(around.reshape(len(keys), -1), mode="clip"), candidates]
            )
        queries, columns = np.nonzero(_alike(signatures[:, None], self._signatures.take(candidates, axis=0)))
        return self._verify(keys, _letter_counts(keys), queries, candidates[queries, columns])

    def _verify(self, keys: Sequence[str], letters: Letters, first: Ints, second: Ints) -> Pairs:
        """Those of the candidate pairs that are near copies, each once, with their similarities."""
        codes = np.sort(first * np.intp(len(self._keys)) + second)
        first, second = np.divmod(codes[np.diff(codes, prepend=-1) > 0], max(1, len(self._keys)))
        # A letter that one text has more often than the other is no part of their common subsequence.
        one, other = letters.take(first, axis=0), self._letters.take(second, axis=0)
        surplus = (np.maximum(one, other) - np.minimum(one, other)).sum(axis=1, dtype=np.uint16)
        lengths = np.fromiter(map(len, keys), np.intp)[first] + np.asarray(self._lengths)[second]
        possible = surplus <= (1 - _CUTOFF) * lengths
        first, second = first[possible], second[possible]
        sides = [keys[n] for n in first.tolist()], [self._keys[n] for n in second.tolist()]
        similarities = process.cpdist(*sides, scorer=Indel.normalized_similarity, score_cutoff=_CUTOFF)
        near = [
            n for n in np.flatnonzero(similarities).tolist() if _is_long(sides[0][n]) or _is_long(sides[1][n])
        ]
        return first[near], second[near], similarities[near]

    def _places(self, paths: NDArray[np.uint64]) -> Ints:
        """Where the paths would stand in the forest. Going tree by tree, in order, spares the CPU's cache."""
        if paths.shape[1] == 1:
            return self._forest.searchsorted(paths)
        order, places = paths.argsort(axis=1), np.empty(paths.shape, np.intp)
        for number, tree in enumerate(self._forest.reshape(_HASHES, -1)):
            places[number, order[number]] = tree.searchsorted(paths[number, order[number]])
        return places + self._planted * np.arange(_HASHES)[:, None]


def _is_long(key: str) -> bool:
    """In a shorter text, one letter changes the meaning. Bytes count, since a Chinese letter says more."""
    return len(key.encode(errors="surrogatepass")) >= _SHORTEST_BARE_KEY


def _alike(one: Signatures, other: Signatures) -> NDArray[np.bool_]:
    """Whether signatures agree in enough places for their texts to be compared."""
    agreeing = np.bitwise_count((one == other).view(np.uint64))
    return np.asarray(sum(np.moveaxis(agreeing, -1, 0)) >= _FEWEST_SHARED_HASHES)


def _paths(signatures: Signatures) -> NDArray[np.uint64]:
    """Each text's sort key in each tree, a row a tree."""
    paths = np.arange(_HASHES, dtype=np.uint64)[:, None].repeat(len(signatures), axis=1)
    by_hash = np.ascontiguousarray(signatures.T)
    for level in _TREES.T:
        paths <<= _BITS
        paths |= by_hash[level]
    return paths


def _sorted_trees(signatures: Signatures) -> tuple[NDArray[np.uint64], NDArray[np.int32]]:
    """The texts' paths in ascending order, tree after tree, and the text that owns each."""
    paths = _paths(signatures)
    owners = paths.argsort(axis=1, kind="stable")
    return np.take_along_axis(paths, owners, 1).ravel(), owners.astype(np.int32).ravel()


def _letter_counts(keys: Sequence[str]) -> Letters:
    """How often each key has each kind of letter, up to 255."""
    counts = np.empty((len(keys), _LETTER_KINDS), np.uint8)
    for start, end in blocks(keys):
        rows = np.repeat(np.arange(end - start) * _LETTER_KINDS, list(map(len, keys[start:end])))
        kinds = code_points("".join(keys[start:end])) % _LETTER_KINDS
        found = np.bincount(rows + kinds, minlength=counts[start:end].size)
        counts[start:end] = np.minimum(found, 255).reshape(-1, _LETTER_KINDS)
    return counts


def _signatures(keys: Sequence[str]) -> Signatures:
    return min_hashes(keys, ngram=_NGRAM, hashes=_HASHES, bits=_BITS)
