"""From texts to token ids, once, in the corpus's spelling."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, normalizers

from truegain.classifier.model import chunked
from truegain.classifier.windows import Windows
from truegain.core.text.spelling import PUNCTUATION, Spelling

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Tokens:
    """The windows of many texts, end to end. A text has one window unless it is too long for the encoder."""

    ids: NDArray[np.int32]
    starts: Indices
    lengths: Indices
    owners: Indices
    """For each window, the index of its text."""

    @classmethod
    def of(cls, texts: Sequence[str], windows: Windows) -> "Tokens":
        return cls.of_windows(chain.from_iterable(map(windows.split, chunked(texts, len))))

    @classmethod
    def of_windows(cls, texts: Iterable[list[list[int]]]) -> "Tokens":
        """From each text's windows of token ids."""
        ids, lengths, owners = array("i"), list[int](), list[int]()
        for owner, windows in enumerate(texts):
            for window in windows:
                ids.extend(window)
                lengths.append(len(window))
                owners.append(owner)
        sizes = np.array(lengths)
        return cls(np.asarray(ids), np.cumsum(sizes) - sizes, sizes, np.array(owners))

    def __len__(self) -> int:
        return len(self.lengths)

    def padded(self, batch: Indices, pad: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """These windows as a matrix of ids, and the mask of those that are not padding."""
        places, mask = self.places(batch)
        return np.where(mask, self.ids[places], pad).astype(np.int64), mask

    def places(self, batch: Indices) -> tuple[Indices, NDArray[np.bool_]]:
        """Where in `ids` each token of these windows lies, with 0 for padding, and the same mask."""
        lengths = self.lengths[batch, None]
        offsets = np.arange(lengths.max())
        mask = offsets < lengths
        return (self.starts[batch, None] + offsets) * mask, mask


def compile_spelling(tokenizer: Tokenizer, spelling: Spelling) -> None:
    """Make the tokenizer bring every text to `spelling` first, as `Spelling.apply` does.

    Otherwise a model could tell generated rows by their capitals and full stops, and would meet later
    inputs in a spelling that it was never taught.
    """
    steps: list[normalizers.Normalizer] = [normalizers.NFC()]
    if spelling.lowercased:
        # Unlike Python, `Lowercase` does not know that a Greek word ends in a sigma of its own.
        steps += [normalizers.Replace(Regex(r"(?<=\p{L})Σ(?!\p{L})"), "ς"), normalizers.Lowercase()]
    if spelling.unpunctuated:
        spaces = normalizers.Replace(Regex(r"\s+"), " ")
        steps += [normalizers.Replace(Regex(PUNCTUATION), ""), spaces, normalizers.Strip()]
    ours = normalizers.Sequence(steps)
    # Tokens may be matched after normalising, where "<mask>" would turn into the first letters of "maske".
    for token in tokenizer.get_added_tokens_decoder().values():
        if token.normalized and ours.normalize_str(token.content) != token.content:
            token.normalized = False  # type: ignore[misc]
            tokenizer.add_tokens([token])
    own = tokenizer.normalizer
    if own is not None:
        # A sequence within a sequence does not survive saving.
        steps += list(own) if isinstance(own, normalizers.Sequence) else [own]  # type: ignore[call-overload]
    tokenizer.normalizer = normalizers.Sequence(steps)
