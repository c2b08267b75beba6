"""The examples that are taught, their order, and how many go through the encoder at once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from truegain.trainer.data.selection import TrainingData
from truegain.trainer.data.tokens import Indices, Tokens

# Examples are sorted by length within pools of this many batches, which leaves about 4% of padding.
_POOL_BATCHES = 50
# A teacher gives a label that it was never taught a probability below this.
_TRACE = 0.01


@dataclass(frozen=True)
class Examples:
    """What is taught: windows of tokens, each with a target and a weight."""

    tokens: Tokens
    targets: csr_array
    weights: NDArray[np.float32]
    synthetic: NDArray[np.bool_]
    partial: NDArray[np.bool_]

    @classmethod
    def of(cls, tokens: Tokens, data: TrainingData) -> "Examples":
        """From the tokens of the selection's texts. The windows of a long text share its weight."""
        shared = data.weights / np.bincount(tokens.owners)
        windows = np.arange(len(tokens)).repeat(data.repeats[tokens.owners])
        owners = tokens.owners[windows]
        repeated = Tokens(tokens.ids, tokens.starts[windows], tokens.lengths[windows], owners)
        weights = (shared[owners] / shared[owners].mean()).astype(np.float32)
        return cls(repeated, data.targets[owners], weights, data.synthetic[owners], data.partial[owners])

    @property
    def second_stage(self) -> Indices:
        """The human examples, and those of a label that has none: it would be forgotten without them."""
        unsupported = self.targets[~self.synthetic].sum(axis=0) == 0
        needed = self.targets @ unsupported.astype(np.float32) > _TRACE
        return np.flatnonzero(~self.synthetic | needed)


def shuffled_batches(lengths: Indices, size: int, *, seed: int, start: int = 0) -> Iterator[Indices]:
    """Batches of similar length without end, from step `start` on. An epoch holds every example once.

    The order depends on nothing but the arguments, so a resumed run has no random state to restore.
    """
    first_epoch, skipped = divmod(start, math.ceil(len(lengths) / size))
    for epoch in count(first_epoch):
        random = np.random.default_rng([seed, epoch])
        order = random.permutation(len(lengths))
        pools = np.arange(len(order)) // (size * _POOL_BATCHES)
        order = order[np.lexsort((lengths[order], pools))]
        for first in random.permutation(np.arange(0, len(order), size))[skipped:]:
            yield order[first : first + size]
        skipped = 0


def staged_batches(
    lengths: Indices, late: Indices, size: int, *, switch: int, seed: int, start: int = 0
) -> Iterator[Indices]:
    """Batches of all examples up to the step `switch`, and of those in `late` from there on."""
    first = islice(shuffled_batches(lengths, size, seed=seed, start=start), max(0, switch - start))
    second = shuffled_batches(lengths[late], size, seed=seed, start=max(0, start - switch))
    return chain(first, (late[batch] for batch in second))


def micro_batches(batch: Indices, lengths: Indices, max_tokens: int) -> Iterator[Indices]:
    """The batch in parts of at most `max_tokens` with padding, longest first. A part is never empty."""
    batch = batch[np.argsort(-lengths[batch], kind="stable")]
    while len(batch):
        longest = int(lengths[batch[0]])
        part = batch[: max(1, max_tokens // longest)]
        # An outlier goes alone, so that the others are not padded to its length.
        part = part[2 * lengths[part] + 16 >= longest]
        yield part
        batch = batch[len(part) :]
