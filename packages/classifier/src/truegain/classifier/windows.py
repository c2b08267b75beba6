"""Reading a text of any length: in windows that fit the encoder, whose logits are then pooled."""

import hashlib
import json
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from truegain.classifier.manifest import reading

TOKENIZER = "tokenizer.json"


class Windows:
    """Turns texts into token ids, at most `max_length` at a time, and drops none of them.

    It takes the tokenizer over, and turns its truncation and padding off.
    """

    def __init__(self, tokenizer: Tokenizer, max_length: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self._tokenizer = tokenizer
        probe = tokenizer.encode("a")
        start = probe.sequence_ids.index(0)
        end = start + probe.sequence_ids.count(0)
        self._opening: list[int] = probe.ids[:start]
        self._closing: list[int] = probe.ids[end:]
        self._room = max_length - len(self._opening) - len(self._closing)
        if self._room < 1:
            raise ValueError(f"a max_length of {max_length} leaves no room for text")

    @property
    def digest(self) -> str:
        """A name for the vocabulary, from a sample of its tokens."""
        tokens = [self._tokenizer.id_to_token(int(1.15**power)) for power in range(100)]
        return hashlib.sha256(json.dumps(tokens).encode()).hexdigest()[:16]

    @classmethod
    def load(cls, folder: Path, max_length: int) -> Self:
        with reading(folder / TOKENIZER):
            return cls(Tokenizer.from_file(str(folder / TOKENIZER)), max_length)

    def split(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Each text's windows, with special tokens: the fewest that hold it, equal in size."""
        encodings = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [self._cut(encoding.ids) for encoding in encodings]

    def _cut(self, ids: list[int]) -> list[list[int]]:
        count = max(1, math.ceil(len(ids) / self._room))
        bounds = (len(ids) * part // count for part in range(count + 1))
        return [self._opening + ids[start:end] + self._closing for start, end in pairwise(bounds)]


def pool_windows(
    logits: NDArray[np.floating], counts: Sequence[int], *, multi_label: bool
) -> NDArray[np.floating]:
    """One row of logits a text, from the rows of its `counts` windows.

    With one label a text, it is their mean. With several it is their maximum, since a label that applies to
    a part applies to the whole.
    """
    sizes = np.array(counts, dtype=np.intp)
    starts = np.cumsum(sizes) - sizes
    pooled: NDArray[np.floating] = (np.maximum if multi_label else np.add).reduceat(logits, starts)
    return pooled if multi_label else pooled / sizes[:, None].astype(logits.dtype)
