"""Writing rows in the contract's own format."""

from collections.abc import Iterable
from pathlib import Path

from truegain.core.contract import Row
from truegain.core.files import atomic_path


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """Write UTF-8 JSONL atomically, a row at a time."""
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(row.to_json() + "\n" for row in rows)
