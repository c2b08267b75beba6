"""A sequence of terms for each text (lemmas, tags or their n-grams), held as two flat arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def offsets_of(lengths: Integers) -> Integers:
    """Where each of several sequences starts when they are joined, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def tally(values: Integers, size: int) -> Integers:
    """`np.bincount` for values below `size`, but quicker, and in parallel when threads call it."""
    counts: Integers = _tally(values, size)
    return counts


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

    def owners(self) -> Integers:
        """The text that each value belongs to."""
        return np.arange(len(self.lengths), dtype=np.int32).repeat(self.lengths)

    def take(self, texts: Integers) -> Integers:
        """The terms of these texts, joined in the order given."""
        joined: Integers = _gather(self.values, self.offsets, texts)
        return joined

    def counts(self, texts: Integers) -> Integers:
        """How often each term stands in these texts."""
        return tally(self.take(texts), self.size)

    def among(self, *names: str) -> Mask:
        """For each value, whether its term is one of `names`."""
        return np.array([self.name(term) in names for term in range(self.size)], dtype=bool)[self.values]

    def select(self, texts: Integers) -> "Terms":
        """These texts alone, numbered afresh."""
        return Terms(self.take(texts), offsets_of(self.lengths[texts]), self.size, self.name)

    def where(self, keep: Mask) -> "Terms":
        """Without the values that `keep` does not mark."""
        return Terms(self.values[keep], offsets_of(keep.view(np.int8))[self.offsets], self.size, self.name)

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


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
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


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _tally(values: Integers, size: int) -> Integers:
    counts = np.zeros(size, np.int32)
    for value in values:
        counts[numba.uint32(value)] += 1
    return counts
