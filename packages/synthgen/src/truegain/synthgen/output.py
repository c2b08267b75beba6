"""The file of accepted rows and the file of rejected ones. Both only ever grow."""

import codecs
import itertools
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from truegain.core.contract import Row, assign_ids, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import atomic_path
from truegain.core.provenance import parents
from truegain.core.reading import iter_rows
from truegain.synthgen.filters import Reason


def rejects_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}.rejects{out.suffix}")


class Output:
    """The rows of an output file, and how many of each label it still lacks."""

    def __init__(self, path: Path, corpus: Corpus, wanted: Mapping[str, int]) -> None:
        self.path = path
        self.wanted = wanted
        self.rows = _read(path)
        _require_same_corpus(self.rows, corpus, path)
        self.added: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        self.texts: dict[str, list[str]] = {name: [] for name in corpus.label_set.names}
        for row in self.rows:
            for label in filter(None, map(corpus.label_set.find, row.counts)):
                self.texts[label.name].append(row.text)
        self._ids = {row.id for row in self.rows}
        self._earlier = {(row.provenance.request, row.text) for row in self.rows if row.provenance}
        self._unsaved: list[Row] = []
        self._unsaved_rejects: list[Row] = []

    @property
    def lacking(self) -> dict[str, int]:
        """The labels that are short of rows, and by how many."""
        gaps = {label: n - len(self.texts[label]) for label, n in self.wanted.items()}
        return {label: gap for label, gap in gaps.items() if gap > 0}

    def holds(self, row: Row) -> bool:
        """Whether an earlier run wrote this very row, and ended before it could say so in the journal."""
        return row.provenance is not None and (row.provenance.request, row.text) in self._earlier

    def accept(self, row: Row) -> None:
        # An earlier row whose text was edited by hand may still hold the id.
        ids = (derived_id(row.text, occurrence=n, origin="synthetic") for n in itertools.count())
        row = row.replace(id=next(id_ for id_ in ids if id_ not in self._ids))
        self._ids.add(row.id)
        self.rows.append(row)
        self._unsaved.append(row)
        for label in row.counts:
            self.texts[label].append(row.text)
            self.added[label] += 1

    def reject(self, row: Row, reason: Reason) -> None:
        self.rejected[reason] += 1
        self._unsaved_rejects.append(row.replace(reason=reason))

    def save(self) -> None:
        _extend(self.path, self._unsaved)
        self._unsaved = []
        _extend(rejects_path(self.path), self._unsaved_rejects)
        self._unsaved_rejects = []


def require_writable(*paths: Path) -> None:
    """Refuse files that cannot be written, before anything is bought for them."""
    for path in paths:
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        writable = folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
        if not writable or path.is_dir() or (path.exists() and not os.access(path, os.R_OK | os.W_OK)):
            raise TruegainError(f"{path} cannot be written. Check its permissions, or choose another name.")


def _read(path: Path) -> list[Row]:
    if path.suffix.lower() != ".jsonl" or path.is_dir():
        raise TruegainError(f"{path} cannot hold the rows. Give --out a file name that ends in .jsonl.")
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8).strip() if path.exists() else b""
    if not content:
        return []
    if content.decode(errors="ignore").encode() != content or b"\0" in content:
        raise TruegainError(f"{path} is not in UTF-8, so rows cannot be added to it. Save it as UTF-8.")
    if not content.splitlines()[0].rstrip().endswith(b"}"):
        raise TruegainError(
            f"{path} is not JSONL, a row a line, so rows cannot be added. Choose another --out."
        )
    rows = list(iter_rows(path))
    for number, row in enumerate(rows, 1):
        if row.origin != "synthetic":
            raise TruegainError(
                f'{path}, row {number}: its "origin" is not "synthetic", so this file is not one to top up. '
                "Choose another output."
            )
    assign_ids(rows, place=str(path))
    return rows


def _require_same_corpus(rows: Sequence[Row], corpus: Corpus, path: Path) -> None:
    """Else a first try on the sample would count towards the rows wanted for one's own corpus."""
    made_from = {parent for row in rows for parent in parents(row)}
    if made_from and made_from.isdisjoint(row.id for row in corpus.rows):
        raise TruegainError(
            f"The rows in {path} were not made from {corpus.name}: none of the ids in their provenance is "
            "there. Give the --data that they were made from, or another --out."
        )


def _extend(path: Path, rows: Sequence[Row]) -> None:
    """Add rows atomically, and keep the earlier ones byte for byte."""
    if not rows:
        return
    earlier = path.read_bytes() if path.exists() else b""
    if earlier and not earlier.endswith(b"\n"):
        earlier += b"\n"
    with atomic_path(path.resolve()) as partial:
        partial.write_bytes(earlier + "".join(row.to_json() + "\n" for row in rows).encode())
