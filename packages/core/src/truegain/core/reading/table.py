"""A file of any format as named columns of cells, read in batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from truegain.core.errors import TruegainError
from truegain.core.labels import label_key
from truegain.core.reading import cells
from truegain.core.rows.frame import LINE, stack, to_values

# What a column holds is judged on this many rows. A later cell that does not fit is an error.
HEAD = 1000

Record = dict[str, Any]
T = TypeVar("T")


class Ambiguous(TruegainError):
    """A file that can be read in several ways. The message names them, and the option that chooses."""

    def __init__(self, path: Path, problem: str, option: str) -> None:
        super().__init__(f"{path}: {problem}. Choose with `corpus import {option}`.")


@dataclass(frozen=True)
class FileTable:
    """`batches` can be called again. Each has `LINE`, which counts lines or rows, as `unit` says."""

    path: Path
    unit: str
    columns: list[str]
    batches: Callable[[], Iterable[pl.DataFrame]]
    is_json: bool = False
    missing: frozenset[str] = frozenset()
    """The user's codes for a missing label."""
    lenient: bool = False
    """Whether a cell that does not fit its field counts as empty."""
    titles: list[str] | None = None
    """The header's cells, where a column's name may differ from its own: a blank or a repeated one."""
    notes: set[str] = field(default_factory=set)
    """What is odd or was left out, to be told once the batches have been read."""

    @classmethod
    def of(cls, path: Path, frame: pl.DataFrame) -> "FileTable":
        return cls(path, "row", frame.columns, lambda: frame.with_row_index(LINE, 1).iter_slices())

    def held(self) -> "FileTable":
        """The table in memory, as one batch."""
        batches = list(self.batches())
        whole = [stack(batches)] if batches else []
        return replace(self, batches=lambda: whole)

    @cached_property
    def head(self) -> list[Record]:
        return [record for _, record in islice(self.records(), HEAD)]

    def records(self) -> Iterator[tuple[int, Record]]:
        """Each row's line and cells."""
        for batch in self.batches():
            yield from zip(batch[LINE], records_of(batch), strict=True)

    def sample(self, column: str) -> list[Any]:
        """The column's first values, without missing ones."""
        found = (record.get(column) for record in self.head)
        return [cell for cell in found if not cells.is_missing(cell, self.missing)]

    def fits(self, column: str, parse: Callable[[Any], Any]) -> bool:
        """Whether a column has values, and `parse` can read its first ones."""
        sample = self.sample(column)
        return bool(sample) and all(cells.fits(cell, parse) for cell in sample)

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

    def error(self, line: int, problem: object) -> TruegainError:
        return TruegainError(f"{self.path}, {self.unit} {line}: {problem}.")


def records_of(batch: pl.DataFrame) -> Iterator[Record]:
    """Each row's cells by column, without empty ones."""
    for part in batch.iter_slices(HEAD):
        columns = [(c.name, to_values(c), c.is_not_null().to_list()) for c in part if c.name != LINE]
        for row in range(len(part)):
            yield {name: values[row] for name, values, filled in columns if filled[row]}


def batched(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, 2 * HEAD)), [])


def quoted(values: Iterable[object]) -> str:
    """Names for a message; at most twenty, each cut short."""
    listed = list(values)
    more = f" and {len(listed) - 20:,} more" if len(listed) > 20 else ""
    return ", ".join(f'"{value!s:.40}"' for value in listed[:20]) + more
