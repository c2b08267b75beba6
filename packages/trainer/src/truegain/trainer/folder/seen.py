"""What a model met in training, as hashes and not as text, so that it is never scored on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truegain.classifier.manifest import reading
from truegain.classifier.model import chunked
from truegain.core.contract import SPLITS, Row, Split, SyntheticCheck
from truegain.core.groups import names_groups
from truegain.core.storage.files import atomic_path
from truegain.core.text.keys import match_key, without_addresses
from truegain.trainer.folder.files import RECORD, SEEN
from truegain.trainer.folder.signatures import SIZE, SignatureIndex, Signatures, signatures

_FITTED: tuple[Split, ...] = ("train", "validation")
# From the best to the worst. A model gets the worst result of any file that it or its teacher learned.
_CHECKS: tuple[SyntheticCheck | None, ...] = (None, "untraced", "failed")
# Any sample of a corpus has about 15% test sentences. Another file shares a few stock phrases at most.
_TEST_SHARE = 0.05


@dataclass(frozen=True)
class Seen:
    """Under each split's name, the sorted hashes of its sentences' match keys.

    The splits that the model was fitted on also have `NAME_signatures` and `NAME_groups`. A model of the
    first release has only "train" and "validation".
    """

    arrays: dict[str, NDArray[Any]]
    synthetic_check: SyntheticCheck | None = None

    @classmethod
    def of(cls, check: SyntheticCheck | None = None, **splits: Sequence[Row]) -> "Seen":
        arrays: dict[str, NDArray[Any]] = {}
        for split, rows in splits.items():
            arrays[split] = np.unique(_hashes(match_key(row.text) for row in rows))
            if split in _FITTED:
                distinct = {row.text: row for row in rows}.values()
                parts = [_signatures(chunk) for chunk in chunked(distinct, lambda row: len(row.text))]
                arrays[f"{split}_signatures"] = np.concatenate([signatures([]), *parts])
                arrays[f"{split}_groups"] = np.unique(_hashes({n for row in rows for n in _group_names(row)}))
        return cls(arrays, check)

    @classmethod
    def read(cls, model: Path) -> "Seen | None":
        """None for a folder with no record of training, such as a copy that the first release exported."""
        if not (model / SEEN).exists() and not (model / RECORD).exists():
            return None
        with reading(model / SEEN), (model / SEEN).open("rb") as file:
            arrays = dict(np.load(file))
            check = _CHECKS[int(arrays.pop("synthetic_check", 0))]
            if any(arrays[split].dtype != np.uint64 for split in _FITTED):
                raise ValueError("it holds no hashes")
        return cls(arrays, check)

    def write(self, model: Path) -> None:
        with atomic_path(model / SEEN) as partial:
            check = _CHECKS.index(self.synthetic_check)
            np.savez(partial, allow_pickle=False, synthetic_check=check, **self.arrays)

    def after(self, earlier: "Seen | None") -> "Seen":
        """With all that an `earlier` model met, whose weights or answers this one took over."""
        if earlier is None:
            return self
        arrays = {
            name: np.unique(np.concatenate([own, earlier.arrays.get(name, own[:0])]), axis=0)
            for name, own in self.arrays.items()
            if name != "test"
        }
        check = max(self.synthetic_check, earlier.synthetic_check, key=_CHECKS.index)
        return replace(self, arrays=self.arrays | arrays, synthetic_check=check)

    def splits(self, rows: Iterable[Row]) -> list[Split | None]:
        """The split in which the model met each row of a file: its sentence, a near copy, or its group.

        Test rows are named only if the file is the model's corpus or a part of it. They then stand apart
        from rows that were left out of training, as balancing leaves some out.
        """
        found: list[Split | None] = []
        hashes = [_hashes([])]
        for chunk in chunked(rows, lambda row: len(row.text)):
            hashes.append(_hashes(match_key(row.text) for row in chunk))
            found += self._splits(chunk, hashes[-1])
        sentences = np.unique(np.concatenate(hashes))
        tested, known = self._holds("test", sentences).sum(), len(self.arrays.get("test", ()))
        is_corpus = "train" in found and tested >= min(_TEST_SHARE * len(sentences), known / 2)
        return found if is_corpus else [None if split == "test" else split for split in found]

    def _splits(self, rows: Sequence[Row], hashes: NDArray[np.uint64]) -> list[Split | None]:
        train, validation, test = (self._holds(split, hashes) for split in SPLITS)
        human = np.array([row.origin == "original" for row in rows])
        asked = _signatures(rows)
        named = [(number, name) for number, row in enumerate(rows) for name in _possible_groups(row)]
        owners, groups = np.array([n for n, _ in named], np.intp), _hashes(name for _, name in named)
        related = []
        for split, index in self._indexes.items():
            near = index.has_near(asked)
            near[owners[self._holds(f"{split}_groups", groups)]] = True
            related.append(near & human)
        order: list[Split | None] = ["train", "test", "validation", *_FITTED, None]
        first = np.argmax([train, test, validation, *related, np.ones_like(human)], axis=0)
        return [order[place] if row.text.strip() else None for row, place in zip(rows, first, strict=True)]

    def _holds(self, name: str, hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
        stored = self.arrays.get(name, hashes[:0])
        return np.asarray(stored.searchsorted(hashes, side="right") > stored.searchsorted(hashes))

    @cached_property
    def _indexes(self) -> dict[Split, SignatureIndex]:
        none = np.empty((0, SIZE), np.uint8)
        return {split: SignatureIndex(self.arrays.get(f"{split}_signatures", none)) for split in _FITTED}


def _hashes(keys: Iterable[str]) -> NDArray[np.uint64]:
    digests = (blake2b(key.encode(errors="surrogatepass"), digest_size=8).digest() for key in keys)
    return np.fromiter(map(int.from_bytes, digests), np.uint64)


def _signatures(rows: Sequence[Row]) -> Signatures:
    return signatures([match_key(without_addresses(row.text)) or match_key(row.text) for row in rows])


def _source_columns(row: Row) -> Iterator[tuple[str, str]]:
    """The row's cells that may name a document or an author."""
    cells = (row.model_extra or {}).items()
    return ((column, str(cell).strip().removesuffix(".0")) for column, cell in cells if names_groups(column))


def _group_names(row: Row) -> list[str]:
    """A training row's group, alone and with the column that gave it, or "*" if that is not known."""
    if not row.group or row.origin != "original":
        return []
    column = next((column for column, value in _source_columns(row) if value == row.group), "*")
    return [f"group\0{row.group}", f"{column}\0{row.group}"]


def _possible_groups(row: Row) -> list[str]:
    """The names under which a row's group may be stored. Author 7 is not taken for document 7."""
    if row.group is not None:
        return [f"group\0{row.group}"]
    return [f"{name}\0{value}" for column, value in _source_columns(row) for name in (column, "*")]
