"""Dividing rows by the values of their fields, such as party and year."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from pydantic_core import to_jsonable_python

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.labels import label_key
from truegain.core.rows.frame import FIELDS, LINE, to_values
from truegain.core.scores import Ints
from truegain.evalkit.inputs.dates import PERIODS, Period, periods

MAX_GROUPS = 10_000
MISSING = "(missing)"

_DATE_COLUMNS = ("date", "datum", "datetime", "timestamp", "created at")

Values = tuple[str, ...]


class Cells:
    """One file's values for the fields to group by, gathered some rows at a time."""

    def __init__(self, by: Sequence[str], name: str) -> None:
        self.by, self.name = by, name
        self._further: set[str] = set()
        self._sources: list[tuple[str, Period | None] | None] = [None] * len(by)
        self._numbers: list[dict[str, int]] = [{} for _ in by]
        self._codes: list[list[Ints]] = [[] for _ in by]

    def add(self, frame: pl.DataFrame) -> "Cells":
        filled = (column.name for column in frame if column.null_count() < len(frame))
        self._further |= set(filled) - {*FIELDS, LINE}
        for at, (field, numbers) in enumerate(zip(self.by, self._numbers, strict=True)):
            source = self._sources[at] = self._sources[at] or self._source(field)
            absent = pl.repeat(None, len(frame), dtype=pl.String, eager=True)
            column = frame.get_column(source[0], default=absent) if source else absent
            if column.name in ("origin", "weight"):
                column = column.fill_null(Row.model_fields[column.name].default)
            texts = map(_text, to_values(column.drop_nulls().unique().sort()))
            known = [numbers.setdefault(text, len(numbers)) for text in ["", *texts]]
            self._codes[at].append(np.array(known)[column.rank("dense").fill_null(0).to_numpy()])
        return self

    @property
    def lacking(self) -> list[str]:
        """The fields for which no row has a value."""
        return [field for field, numbers in zip(self.by, self._numbers, strict=True) if not any(numbers)]

    def require(self) -> "Cells":
        if self.lacking:
            listed = ", ".join(sorted(self._further)) or "none"
            raise TruegainError(
                f'{self.name}: no row has the field "{self.lacking[0]}". Its further fields are: {listed}.'
            )
        return self

    def column(self, at: int) -> tuple[list[str], Ints]:
        """A field's distinct values as text, dates as their year or month, and which each row has."""
        texts = [" ".join(unicodedata.normalize("NFKC", text).split()) for text in self._numbers[at]]
        if (source := self._sources[at]) and source[1]:
            dates = [text for text in texts if text.casefold() not in ("", "na", "nan", "nat", "n/a")]
            named = periods(dates, source[1], f'{self.name}, column "{source[0]}"')
            texts = [named.get(text, "") for text in texts]
        else:
            texts = [re.sub(r"^(-?\d+)\.0$", r"\1", text) for text in texts]
        return texts, np.concatenate(self._codes[at])

    def _source(self, field: str) -> tuple[str, Period | None] | None:
        """The column that a field means. "date:year" is a date's year, as is "year" if it is no column."""
        if column := self._column(field):
            return column, None
        name, _, ending = field.rpartition(":")
        period = next((each for each in PERIODS if each == ending.casefold()), None)
        column = next(filter(None, map(self._column, [name] if name else _DATE_COLUMNS)), None)
        return (column, period) if column and period else None

    def _column(self, field: str) -> str | None:
        # A spreadsheet's column is read as "own_group" where its name is that of a field of the contract.
        wanted = label_key(field), label_key(f"own_{field}")
        alike = (key for key in sorted(self._further) if label_key(key) in wanted)
        return field if field in self._further else next(alike, field if field in Row.model_fields else None)


@dataclass(frozen=True)
class Groups:
    """The combinations of values that a file has, in natural order."""

    values: list[Values]
    of_row: Ints

    @classmethod
    def of(cls, cells: Cells, rows: int) -> "Groups":
        """The groups of a file of so many rows. "SPD", "spd" and "SPD." get the commonest spelling."""
        of_row, values = np.zeros(rows, dtype=np.intp), [Values()]
        for at in range(len(cells.by)):
            texts, codes = cells.column(at)
            usual: dict[str, tuple[int, str]] = {}
            for code, _ in Counter(codes.tolist()).most_common():
                usual.setdefault(_key(texts[code]), (len(usual), texts[code] or MISSING))
            names, merged = (
                [name for _, name in usual.values()],
                [usual.get(_key(text), [0])[0] for text in texts],
            )
            pairs, of_row = np.unique(of_row * len(names) + np.array(merged)[codes], return_inverse=True)
            values = [(*values[pair // len(names)], names[pair % len(names)]) for pair in pairs.tolist()]
        if len(values) > MAX_GROUPS:
            raise TruegainError(
                f"{cells.name}: {', '.join(cells.by)} makes {len(values):,} groups, and the limit is "
                f"{MAX_GROUPS:,}. Choose coarser fields for --by, such as date:year for a column of dates."
            )
        order = sorted(range(len(values)), key=lambda group: [natural(value) for value in values[group]])
        return cls([values[group] for group in order], np.argsort(order)[of_row])

    def among(self, other: "Groups") -> Ints:
        """For each of these rows, its group among those of another file, or -1."""
        theirs = {tuple(map(_key, values)): group for group, values in enumerate(other.values)}
        found: Ints = np.array([theirs.get(tuple(map(_key, own)), -1) for own in self.values])[self.of_row]
        return found

    def name(self, group: int) -> str:
        return ", ".join(self.values[group])

    def members(self) -> list[Ints]:
        """The rows of each group."""
        return np.split(np.argsort(self.of_row, kind="stable"), np.cumsum(np.bincount(self.of_row))[:-1])


def natural(value: str) -> str:
    """A key that sorts "9" before "10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())


def _text(cell: object) -> str:
    """A cell as a row's JSON would have it, so that files of different kinds name a group alike."""
    return "" if cell is None or cell != cell else str(to_jsonable_python(cell))


def _key(value: str) -> str:
    return (value or MISSING).casefold().removesuffix(".")
