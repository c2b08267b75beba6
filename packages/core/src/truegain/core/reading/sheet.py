"""A file of any format as named columns and numbered records."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.labels import label_key
from truegain.core.reading import names
from truegain.core.reading.options import Options

# What a column holds is judged on this many records. A later cell that does not fit is an error.
HEAD = 1000

Record = dict[str, Any]


class Ambiguous(TruegainError):
    """A file that can be read in several ways. The message names them, and the option that chooses."""

    def __init__(self, path: Path, problem: str, option: str) -> None:
        super().__init__(f"{path}: {problem}. Choose with `corpus import {option}`.")


@dataclass(frozen=True)
class Sheet:
    """`records` can be called again. Its numbers count lines or rows, as `unit` says, as a user sees them."""

    path: Path
    unit: str
    columns: list[str]
    records: Callable[[], Iterator[tuple[int, Record]]]
    is_json: bool = False
    notes: set[str] = field(default_factory=set)
    """What is odd or was left out, to be told once the records have been read."""
    titles: list[str] | None = None
    """The header's cells, where a column's name may differ from its own: a blank or a repeated one."""

    @cached_property
    def head(self) -> list[Record]:
        return [record for _, record in islice(self.records(), HEAD)]

    def sample(self, column: str) -> list[Any]:
        """The column's first values, without empty cells."""
        return [record[column] for record in self.head if record.get(column) not in (None, "")]

    def named(self, *wanted: str) -> list[str]:
        """The columns that have one of these names, in any letter case."""
        keys = set(map(label_key, wanted))
        return [column for column in self.columns if label_key(column) in keys]

    def column(self, name: str) -> str:
        """The one column of this name."""
        found = [name] if name in self.columns else self.named(name)
        if len(found) != 1:
            raise TruegainError(f'{self.path} has no column "{name}". It has {quoted(self.columns)}.')
        return found[0]


def quoted(values: Iterable[object]) -> str:
    """Names for a message; at most twenty, each cut short."""
    listed = list(values)
    more = f" and {len(listed) - 20:,} more" if len(listed) > 20 else ""
    return ", ".join(f'"{value!s:.40}"' for value in listed[:20]) + more


def text_names(options: Options) -> tuple[str, ...]:
    """The names, as keys, that the text's column may have."""
    return (label_key(options.text_column),) if options.text_column else (*names.TEXT, *names.LIKELY_TEXT)


def choose_sheet(path: Path, sheets: Mapping[str, Sheet], options: Options) -> Sheet:
    """Of a file's tables, the one that is asked for, else the only one with rows and a text column."""
    if options.sheet is not None:
        if options.sheet not in sheets:
            raise TruegainError(f'{path} has no table "{options.sheet}". It has {quoted(sheets)}.')
        return sheets[options.sheet]
    filled = [name for name, sheet in sheets.items() if next(sheet.records(), None)]
    found = [name for name in filled if sheets[name].named(*text_names(options))] or filled
    if not found:
        raise TruegainError(f"{path} holds no table with rows.")
    if len(found) > 1:
        raise Ambiguous(path, f"the corpus may be in any of {quoted(found)}", "--sheet NAME")
    return sheets[found[0]]
