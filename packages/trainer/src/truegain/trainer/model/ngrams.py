"""The character n-grams of windows, as a sparse matrix of TF-IDF features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from truegain.trainer.data.batches import micro_batches
from truegain.trainer.data.tokens import Tokens
from truegain.trainer.onnx.ngrams import BUCKETS, buckets

# The least length that features are divided by, for a window without any known n-gram.
LEAST_NORM = 1e-6
_TOKENS_AT_ONCE = 8192
_LEAST_WINDOWS = 2


def count_ngrams(tokens: Tokens, letters: NDArray[np.uint16], orders: Sequence[int]) -> csr_array:
    """How often each window has an n-gram of each bucket."""
    columns, sizes, order = [], [], []
    for part in micro_batches(np.arange(len(tokens)), tokens.lengths, _TOKENS_AT_ONCE):
        ids, mask = tokens.padded(part, 0)
        found = buckets(letters[ids] * mask[..., None], orders)
        columns.append(found[found > 0].astype(np.int32))
        sizes.append(np.count_nonzero(found, axis=1))
        order.append(part)
    indices, ends = np.concatenate(columns), np.cumsum(np.concatenate([[0], *sizes]))
    counts = csr_array((np.ones(len(indices), np.float32), indices, ends), shape=(len(tokens), BUCKETS + 1))
    counts.sum_duplicates()
    return counts[np.argsort(np.concatenate(order))]


@dataclass(frozen=True)
class Ngrams:
    """The buckets that a head has weights for."""

    buckets: NDArray[np.int64]
    idf: NDArray[np.float32]

    @classmethod
    def of(cls, counts: csr_array, most: int) -> "Ngrams":
        """The `most` commonest buckets among those that two training windows have."""
        windows = np.bincount(counts.indices, minlength=BUCKETS + 1)
        shared = np.flatnonzero(windows >= _LEAST_WINDOWS)
        kept = np.sort(shared[np.argsort(-windows[shared], kind="stable")[:most]])
        return cls(kept, (1 + np.log((1 + counts.shape[0]) / (1 + windows[kept]))).astype(np.float32))

    def features(self, counts: csr_array) -> csr_array:
        """Counts times IDF, divided by the length of the vector that has an IDF for each occurrence.

        That is the usual L2 norm unless an n-gram recurs, and a graph can compute it without counting.
        """
        known = counts[:, self.buckets]
        norms = np.maximum(np.sqrt(known @ np.square(self.idf)), LEAST_NORM)
        known.data *= self.idf[known.indices] / norms.repeat(np.diff(known.indptr))
        return known
