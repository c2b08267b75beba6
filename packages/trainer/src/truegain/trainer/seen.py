"""The sentences that a model was trained and validated on, so that it is not scored on them by mistake."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from truegain.core.contract import Row
from truegain.core.text import match_key
from truegain.core.votes import Sentence

SEEN = Path("training", "seen.npz")


@dataclass(frozen=True)
class Seen:
    """For each split, the sorted hashes of its human sentences' match keys."""

    hashes: dict[str, NDArray[np.uint64]]

    @classmethod
    def of(cls, **splits: Iterable[Sentence]) -> "Seen":
        def hashed(sentences: Iterable[Sentence]) -> NDArray[np.uint64]:
            human = (_hash(each.key) for each in sentences if each.row.origin == "original")
            return np.sort(np.fromiter(human, np.uint64))

        return cls({split: hashed(sentences) for split, sentences in splits.items()})

    @classmethod
    def read(cls, model: Path) -> "Seen | None":
        """None for an exported copy, which has no record of its training."""
        if not (model / SEEN).is_file():
            return None
        with np.load(model / SEEN) as arrays:
            return cls(dict(arrays))

    def write(self, model: Path) -> None:
        np.savez(model / SEEN, allow_pickle=False, **self.hashes)

    def mark(self, row: Row) -> Row:
        """A labelled row that names no split, with the one in which the model met its sentence, if any."""
        if row.labelled and row.split is None:
            wanted = np.uint64(_hash(match_key(row.text)))
            for split, hashes in self.hashes.items():
                if (place := hashes.searchsorted(wanted)) < len(hashes) and hashes[place] == wanted:
                    return row.replace(split=split)
        return row


def _hash(key: str) -> int:
    return int.from_bytes(blake2b(key.encode(errors="surrogatepass"), digest_size=8).digest())
