"""A sequence of terms for each text (lemmas, tags or their n-grams), held as two flat arrays."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Integers = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
_Item = TypeVar("_Item")
_Function = TypeVar("_Function")


def compiled(function: _Function) -> _Function:
    """The function as machine code, which is cached on disk and lets other threads run."""
    return cast(_Function, numba.njit(function, cache=True, nogil=True))


def offsets_of(lengths: Integers | Mask) -> Integers:
    """Where each of several sequences starts when they are joined, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def numbered(items: Iterable[_Item]) -> tuple[list[_Item], Integers]:
    """The distinct items in order of appearance, and each item's place among them."""
    places: dict[_Item, int] = defaultdict(itertools.count().__next__)
    numbers = np.fromiter(map(places.__getitem__, items), dtype=np.int32)
    return list(places), numbers


@dataclass(frozen=True)
class Terms:
    """Text `i` has the terms `values[offsets[i] : offsets[i + 1]]`, each a number below `size`."""

    values: Integers
    offsets: Integers
    size: int
    name: Callable[[int], str]

    @cached_property
    def lengths(self) -> Integers:
        return np.diff(self.offsets)

    def take(self, texts: Integers) -> Integers:
        """The terms of these texts, joined in the order given."""
        return _gather(self.values, self.offsets, texts)

    def totals(self, amounts: Integers | Mask) -> Integers:
        """For each text, the sum of `amounts`, which has an entry for each value."""
        return np.diff(offsets_of(amounts)[self.offsets])

    def presence(self) -> sparse.csr_array:
        """A row for each text, with a one for each term that it holds."""
        ones, shape = np.ones(len(self.values), dtype=np.float32), (len(self.lengths), self.size)
        return sparse.csr_array((ones, self.values, self.offsets), shape, copy=True).sign()

    def among(self, *names: str) -> Mask:
        """For each value, whether its term is one of `names`."""
        return np.array([self.name(term) in names for term in range(self.size)], dtype=bool)[self.values]

    def select(self, texts: Integers) -> "Terms":
        """These texts alone, numbered afresh."""
        return Terms(self.take(texts), offsets_of(self.lengths[texts]), self.size, self.name)

    def where(self, keep: Mask) -> "Terms":
        """Without the values that `keep` does not mark."""
        return Terms(self.values[keep], offsets_of(keep)[self.offsets], self.size, self.name)

    def ngrams(self, n: int, *, opening: bool = False) -> "Terms":
        """Every run of `n` terms within a text, or with `opening` only the first."""
        lengths = (self.lengths - n + 1).clip(0, 1 if opening else None)
        offsets = offsets_of(lengths)
        starts = np.arange(offsets[-1]) + (self.offsets - offsets)[:-1].repeat(lengths)
        shape, name = (self.size,) * n, self.name
        codes = np.zeros(len(starts), dtype=np.int64)
        for step in range(n):
            codes = codes * self.size + self.values[step:][starts]
        distinct, values = _renumber(codes, self.size**n)

        def joined_name(term: int) -> str:
            return " ".join(name(int(part)) for part in np.unravel_index(distinct[term], shape))

        return Terms(values, offsets, len(distinct), joined_name)


def _renumber(codes: Integers, bound: int) -> tuple[Integers, Integers]:
    """`np.unique` with its inverse, by a table in place of a sort where the codes are dense enough."""
    if bound > 8 * len(codes):
        distinct, numbers = np.unique(codes, return_inverse=True)
        return distinct, numbers.astype(np.int32)
    used = np.zeros(bound, dtype=bool)
    used[codes] = True
    return np.flatnonzero(used), used.cumsum(dtype=np.int32)[codes] - 1


@compiled
def _gather(values: Integers, offsets: Integers, texts: Integers) -> Integers:
    total = 0
    for text in texts:
        total += offsets[text + 1] - offsets[text]
    joined = np.empty(total, values.dtype)
    end = 0
    for text in texts:
        for value in values[offsets[text] : offsets[text + 1]]:
            joined[end] = value
            end += 1
    return joined
