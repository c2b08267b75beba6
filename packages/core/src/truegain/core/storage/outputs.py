"""The guard on every `--out` and `--report`: only truegain's own earlier output is replaced.

A file is known as ours by a receipt in the user's cache folder, which holds the digest of what was last
written to its path. Without a receipt (another machine, a moved folder), it is known by its content.
"""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from truegain.core.errors import TruegainError
from truegain.core.storage.files import cache_folder, protect_inputs, write_text
from truegain.core.storage.fingerprints import files_fingerprint

if TYPE_CHECKING:
    from truegain.core.contract import Row


def protect_output(
    out: Path, kind: str, *, inputs: Iterable[Path | None] = (), ours: Callable[[Path], bool]
) -> None:
    """Refuse `out` if it is an input, or holds anything but an earlier output of this `kind`.

    `kind` is a noun, such as "report". `ours` judges by its content a file that has no receipt.
    """
    protect_inputs(out, *inputs)
    if out.is_dir():
        raise TruegainError(f"{out} is a folder. Give the name of a file to write.")
    if not out.exists() or (
        out.is_file() and (not out.stat().st_size or _has_receipt(out, kind) or ours(out))
    ):
        return
    raise TruegainError(
        f"{out} exists and is not an earlier {kind}, so it is not replaced. "
        "Choose another output, or move that file away."
    )


def record_output(out: Path, kind: str) -> None:
    """Keep the receipt for a file that has just been written."""
    # Without a cache folder, the next run goes by the file's content.
    with suppress(OSError):
        write_text(_receipt(out), files_fingerprint([out], salt=kind))


def holds_only(out: Path, rows: Iterable["Row"], *, source: Path) -> bool:
    """Whether `out` is JSONL in truegain's own spelling, and says nothing that `rows` do not say.

    If `source`, the file of `rows`, was edited after `out` was written, most of the texts must remain.
    """
    from truegain.core.contract import Row
    from truegain.core.text.keys import canonical

    def said(row: Row) -> set[object]:
        answers = {"prediction", "probabilities", "provenance", *(row.model_extra or ())}
        fields = {(name,) for name, value in row if name in answers and value is not None}
        return {*row.counts, *fields}

    known: dict[str, set[object]] = {}
    for row in rows:
        known.setdefault(canonical(row.text), set()).update(said(row))
    possible = set().union(*known.values())
    texts, same, human = set(), True, False
    try:
        with out.open(encoding="utf-8", newline="\n") as file:
            for line in file:
                row = Row.model_validate_json(line)
                if not line.startswith('{"id":"') or not said(row) - set(row.counts) <= possible:
                    return False
                texts.add(text := canonical(row.text))
                same = same and text in known and said(row) <= known[text]
                human = human or row.origin == "original"
    except ValueError:
        return False
    edited = source.stat().st_mtime > out.stat().st_mtime and len(known) >= 0.9 * len(texts)
    # Synthetic rows alone may have been paid for, and are replaced only with a receipt.
    return human and (same or (edited and 2 * len(texts & known.keys()) > len(texts)))


def _receipt(out: Path) -> Path:
    return cache_folder() / "outputs" / hashlib.sha256(bytes(out.resolve())).hexdigest()[:32]


def _has_receipt(out: Path, kind: str) -> bool:
    with suppress(OSError):
        return _receipt(out).read_bytes() == files_fingerprint([out], salt=kind).encode()
    return False
