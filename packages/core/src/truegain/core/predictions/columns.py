"""A user's file with a model's answers: every column keeps its name, place and cells, and ours follow."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from truegain.core.contract import Row, Split, SyntheticCheck
from truegain.core.errors import TruegainError
from truegain.core.predictions.spreadsheet import TABLES, write_jsonl, write_table
from truegain.core.reading import Options, free_prefix, records_and_rows
from truegain.core.reading.cells import is_missing
from truegain.core.runtime.console import notice

Record = dict[str, Any]
# Called with each record's row in turn. It gives the prediction and the probabilities, if the row gets any.
Answering = Callable[[Row | None], Record]

_ANSWERS = ("prediction", "probabilities", "predicted_by", "model_split", "synthetic_check")
_ROWS_AT_ONCE = 100


class ModelSplits(Protocol):
    """What a model met before it answered."""

    @property
    def synthetic_check(self) -> SyntheticCheck | None: ...

    def splits(self, rows: Iterable[Row]) -> list[Split | None]:
        """The split in which the model met each of a file's `rows`."""


@dataclass
class InputFile:
    """A file to label. It is read once to survey it, once for its texts, and once to write it out again."""

    path: Path
    options: Options
    titles: dict[str, str] = field(default_factory=dict)
    """Each column's title, by the name that its cells have in a record."""
    model_splits: list[Split | None] = field(default_factory=list)
    """One for each record."""
    synthetic_check: SyntheticCheck | None = None
    labelled: bool = False
    has_split: bool = False

    @classmethod
    def survey(cls, path: Path, options: Options, seen: ModelSplits | None) -> "InputFile":
        titles, pairs = records_and_rows(path, options)
        source = cls(path, options, titles, synthetic_check=seen.synthetic_check if seen else None)
        has_text = False

        def rows() -> Iterator[Row]:
            nonlocal has_text
            for record, row in pairs:
                # The rows of a JSON file need not all have the same keys.
                titles.update({column: column for column in record if column not in titles})
                has_text |= row is not None
                row = row or Row(text="")
                source.labelled |= row.labelled
                source.has_split |= row.split is not None
                yield row

        source.model_splits = seen.splits(rows()) if seen else [None for _ in rows()]
        source.has_split |= "split" in map(str.lower, titles)
        if not has_text:
            raise TruegainError(f"{path} has no rows with text.")
        return source

    def __len__(self) -> int:
        return len(self.model_splits)

    def rows(self) -> Iterator[Row | None]:
        """Each record's row, or None if it has no text."""
        return (row for _, row in _quietly(self.path, self.options))

    def texts(self) -> Iterator[str]:
        return (row.text if row else "" for row in self.rows())

    def write(self, out: Path, answers: Answering, labels: Sequence[str], *, named: bool = False) -> None:
        """Write the file to `out`, as its `table` or as its `records`."""
        if out.suffix.lower() in TABLES:
            write_table(out, self.table(answers, labels, named=named))
        else:
            write_jsonl(out, self.records(answers))

    def table(self, answers: Answering, labels: Sequence[str], *, named: bool = False) -> Iterator[list[Any]]:
        """The header, then the rows. A column of ours whose name is taken gets a prefix.

        With `named`, the answers name their model.
        """
        prefix = {name: free_prefix(self.titles, name) for name in ("text", *_ANSWERS)}
        # evalkit must find the text, and must not take an earlier model's marks for this one's.
        chosen = self.options.text_column
        texts = [column.lower() for column in self.titles if free_prefix([column], "text")]
        wanted = {
            "text": chosen is not None and texts != [chosen.lower()],
            "predicted_by": named or prefix["predicted_by"],
            "split": self.labelled and not self.has_split and any(self.model_splits),
            "model_split": any(self.model_splits) or prefix["model_split"],
            "synthetic_check": self.synthetic_check or prefix["synthetic_check"],
        }
        further = [name for name, needed in wanted.items() if needed]
        if taken := [name for name in ("prediction", "probabilities") if prefix[name]]:
            notice(
                f"{self.path} has columns that are named like a model's {' and '.join(taken)}. They stay "
                f'as they are, and the names of the new ones begin with "{prefix[taken[0]]}".'
            )
        yield [
            *self.titles.values(),
            f"{prefix['prediction']}prediction",
            *(f"{prefix['probabilities']}p_{label}" for label in labels),
            *(prefix.get(name, "") + name for name in further),
        ]
        for record, row, added in self._answered(answers):
            probabilities = added.get("probabilities", {})
            added["text"] = row and row.text
            yield [
                *map(record.get, self.titles),
                added.get("prediction"),
                *map(probabilities.get, labels),
                *map(added.get, further),
            ]

    def records(self, answers: Answering) -> Iterator[Record]:
        """Rows of the contract. It reserves its fields' names, so another value under one gets `own_`."""
        moved: dict[str, str] = {}
        for record, row, added in self._answered(answers):
            read = {} if row is None else _fields(row)
            result: Record = {}
            for column, cell in record.items():
                if column not in Row.model_fields:
                    result[column] = cell
                elif column in read and not (row and f"own_{column}" in _renamed(row, record)):
                    # A table's cell is a string even where the field is a list or a mapping.
                    result[column] = read[column] if isinstance(cell, str) and column != "split" else cell
                elif is_missing(cell):
                    result[column] = None
                else:
                    result[moved.setdefault(column, _own(column, self.titles))] = cell
            lacking = {name: value for name, value in read.items() if result.get(name) is None}
            yield result | (lacking if row else {"text": None, "prediction": None}) | added
        for column, name in moved.items():
            notice(f'In JSONL, "{column}" is a field of truegain. The file\'s own values are in "{name}".')

    def _answered(self, answers: Answering) -> Iterator[tuple[Record, Row | None, Record]]:
        """Each record with its row, and the fields to add."""
        pairs = _quietly(self.path, self.options)
        for (record, row), split in zip(pairs, self.model_splits, strict=False):
            if (added := answers(row)) and row:
                # Programs other than evalkit go by `split`, so it is filled in where the file has none.
                if row.labelled and not self.has_split and split != "test":
                    added["split"] = split
                added |= {"model_split": split, "synthetic_check": self.synthetic_check}
            yield record, row, {name: value for name, value in added.items() if value is not None}


def adds_only_answers(out: Path, source: Path, options: Options) -> bool:
    """Whether `out` holds predictions for the first rows of `source`, and nothing that `source` lacks."""
    for reading in (Options(), options):
        with suppress(TruegainError):
            given = ((record, row) for record, row in _quietly(source, options) if row)
            rows = filter(None, (row for _, row in _quietly(out, reading)))
            found = {(_same(row, *next(given, ({}, None))), row.probabilities is not None) for row in rows}
            if (True, True) in found and all(same for same, _ in found):
                return True
    return False


def _same(written: Row, record: Record, row: Row | None) -> bool:
    cells = {str(cell) for cell in (written.model_extra or {}).values()}
    return (
        row is not None
        and (written.text, written.counts) == (row.text, row.counts)
        and cells <= set(map(str, record.values()))
    )


def _quietly(path: Path, options: Options) -> Iterator[tuple[Record, Row | None]]:
    """The file's records and rows, without the notices that the first reading gave."""
    with redirect_stderr(io.StringIO()):
        pairs = records_and_rows(path, options)[1]
    while True:
        with redirect_stderr(io.StringIO()):
            chunk = list(islice(pairs, _ROWS_AT_ONCE))
        if not chunk:
            return
        yield from chunk


def _fields(row: Row) -> Record:
    """The contract's fields that the row has, but for an earlier model's answers."""
    return row.model_dump(include=Row.model_fields.keys() - _ANSWERS, exclude_unset=True, exclude_none=True)


def _renamed(row: Row, record: Record) -> set[str]:
    """The names under which the reader has kept columns that are named like a field, and are none."""
    return (row.model_extra or {}).keys() - record.keys()


def _own(column: str, taken: Iterable[str]) -> str:
    name = f"own_{column}"
    return _own(name, taken) if name in taken else name
