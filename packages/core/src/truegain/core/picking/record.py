"""The record of a pick: its rows in full, kept beside the coders' sheet.

The sheet must not show the model's answers, and a spreadsheet program may alter dates, long numbers and
letters. So only the codes are taken from a returned sheet, and everything else from the record.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.storage.fingerprints import fingerprint


@dataclass(frozen=True, eq=False)
class Record:
    path: Path
    frame: pl.DataFrame

    @classmethod
    def load(cls, path: Path) -> "Record":
        frame = Corpus.load(path).frame
        if frame["picked"].has_nulls():
            raise TruegainError(
                f"{path} is not the record of a pick. Name the file that `corpus pick` wrote."
            )
        return cls(path, frame)


def record_path(sheet: Path, frame: pl.DataFrame) -> Path:
    """Each pick's record has a name of its own, so that picking again orphans no coder's copy."""
    return sheet.with_name(f"{sheet.stem}.picked-{_tag(frame)}.jsonl")


def find_records(sheets: Iterable[Path]) -> list[Path]:
    """The records beside the sheets, in the folders above theirs, and in the working directory."""
    folders = {Path.cwd(), *(folder for sheet in sheets for folder in sheet.resolve().parents[:2])}
    return sorted(path for folder in folders for path in folder.glob("[!.]*.picked-??????.jsonl"))


def references(frame: pl.DataFrame) -> list[str]:
    """Each row's name in the sheet. No spreadsheet takes one for a number or a date."""
    tag, digits = _tag(frame), len(str(len(frame)))
    return [f"r{tag}-{number:0{digits}}" for number in range(1, len(frame) + 1)]


def _tag(frame: pl.DataFrame) -> str:
    return fingerprint(frame.select("id", "text", "picked", "stratum").rows())[:6]
