"""Reading and extending the file of accepted rows and the file of rejected ones. Both only ever grow."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path

from truegain.core.contract import Row
from truegain.core.corpus import Corpus, with_ids
from truegain.core.errors import TruegainError
from truegain.core.reading import iter_rows
from truegain.core.rows.frame import from_rows, to_rows
from truegain.core.rows.provenance import parents
from truegain.core.storage.files import atomic_path
from truegain.synthgen.llm.journal import journal_path


def rejects_path(out: Path) -> Path:
    """The file of rejects beside the output `out`."""
    return out.with_name(f"{out.stem}.rejects{out.suffix}")


def written_files(out: Path) -> tuple[Path, ...]:
    """All files that a run writes for the output `out`."""
    return out, journal_path(out), rejects_path(out)


def require_writable(*paths: Path) -> None:
    """Refuse `paths` that cannot be written, before anything is bought for them."""
    for path in paths:
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        writable = folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
        if not writable or path.is_dir() or (path.exists() and not os.access(path, os.R_OK | os.W_OK)):
            raise TruegainError(f"{path} cannot be written. Check its permissions, or choose another name.")


def read_output(path: Path, corpus: Corpus) -> list[Row]:
    """The rows in `path`. A file to which rows made from `corpus` must not be added is refused."""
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
    rows = list(to_rows(with_ids(from_rows(rows), str(path))))
    # Otherwise a first try on the sample would count towards the rows wanted for one's own corpus.
    made_from = {parent for row in rows for parent in parents(row)}
    if made_from and made_from.isdisjoint(row.id for row in corpus.rows):
        raise TruegainError(
            f"The rows in {path} were not made from {corpus.name}: none of the ids in their provenance is "
            "there. Give the --data that they were made from, or another --out."
        )
    return rows


def append_rows(path: Path, rows: Sequence[Row]) -> None:
    """Add `rows` to `path` atomically, and keep the earlier ones byte for byte."""
    if not rows:
        return
    earlier = path.read_bytes() if path.exists() else b""
    if earlier and not earlier.endswith(b"\n"):
        earlier += b"\n"
    with atomic_path(path.resolve()) as partial:
        partial.write_bytes(earlier + "".join(row.to_json() + "\n" for row in rows).encode())
