"""Joining a file of labels to a file of texts."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.reading import names
from truegain.core.reading.columns.sources import Source, read_field
from truegain.core.reading.formats import open_table
from truegain.core.reading.table import FileTable
from truegain.core.rows.frame import LINE


def with_labels(texts: FileTable, path: Path, options: Options) -> tuple[FileTable, Options]:
    """The texts with the columns of a file of labels: by a column that both have, else in order."""
    labels = open_table(path, Options(encoding=options.encoding, unlabelled=True), hold=True)
    if len(labels.columns) == 1 and not labels.named(*names.LABEL, *names.LIKELY_LABEL):
        labels = open_table(path, Options(encoding=options.encoding, header=["label"]), hold=True)
    if not (texts.head and labels.head):
        raise TruegainError(f"{path if texts.head else texts.path} has no rows.")
    (left,), (right,) = texts.batches(), labels.batches()
    known = labels.named(*names.LABEL, *names.LIKELY_LABEL)
    shared = [column for column in labels.columns if texts.named(column) and column not in known]
    if key := next((column for column in shared if right[column].is_unique().all()), None):
        wanted = read_field(texts, left, "id", Source([texts.column(key)]))
        given = read_field(labels, right, "id", Source([key]))
        if (strangers := right.filter(~given.is_in(wanted.implode()))).height:
            raise labels.error(strangers[LINE][0], f'no row of {texts.path} has this "{key}"')
    elif key := next((c for c in shared if not _same_cells(left[texts.column(c)], right[c])), None):
        repeat = right.filter(~pl.col(key).is_first_distinct())[LINE][0]
        raise labels.error(repeat, f'this "{key}" stands further up too. Give each text one row of labels')
    else:
        wanted, given = _places(texts, left, labels, right)
    places = wanted.replace_strict(given, range(len(given)), default=None, return_dtype=pl.Int64)
    added = right.drop(LINE, *shared).select(pl.all().gather(places))
    joined = left.with_columns(added)
    if added.width == 1 and not options.label_columns:
        options = replace(options, label_columns=added.columns)
    return replace(texts, columns=joined.drop(LINE).columns, batches=lambda: [joined]), options


def _same_cells(one: pl.Series, other: pl.Series) -> bool:
    return list(map(str, one)) == list(map(str, other))


def _places(texts: FileTable, left: pl.DataFrame, labels: FileTable, right: pl.DataFrame) -> list[pl.Series]:
    """In lists that end at the same line, a blank line is a gap. Otherwise the rows must be equally many."""
    if len(texts.columns) == len(labels.columns) == 1 and left[LINE][-1] == right[LINE][-1]:
        return [left[LINE], right[LINE]]
    if len(left) != len(right):
        raise TruegainError(
            f"{texts.path} has {len(left):,} rows, and {labels.path} has {len(right):,}. "
            "Give each text a label, in the same order, or both files a column of ids with the same name."
        )
    return [pl.int_range(len(left), eager=True)] * 2
