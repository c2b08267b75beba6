"""Writing rows in the contract's own format."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from truegain.core.contract import Row
from truegain.core.rows.frame import json_lines
from truegain.core.storage.files import atomic_path


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """Write UTF-8 JSONL atomically, a row at a time."""
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(row.to_json() + "\n" for row in rows)


def write_frame(path: Path, frame: pl.DataFrame) -> None:
    """As `write_rows`, for rows that are held in columns."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.writelines(lines.str.join("\n").cast(pl.Binary).item() + b"\n" for lines in json_lines(frame))
