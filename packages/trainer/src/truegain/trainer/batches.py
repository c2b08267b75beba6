"""The order in which examples are taught, and how many go through the encoder at once."""

import math
from collections.abc import Iterator
from itertools import chain, count, islice

import numpy as np

from truegain.trainer.tokens import Indices

# Examples are sorted by length within pools of this many batches, which leaves about 4% of padding.
_POOL_BATCHES = 50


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
