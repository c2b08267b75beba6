"""Asking questions of rows in columns.

Texts, targets and provenance repeat. So what is known of one row, such as its match key or its labels, is
worked out once for each distinct value, and spread over the column by lookup.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl

from truegain.core.contract import PURPOSIVE_PICKS, Row
from truegain.core.rows.frame import FIELDS, KEY, from_rows, to_column, to_rows
from truegain.core.text.keys import match_key

Rows = Iterable[Row] | pl.DataFrame

TARGET = ("label", "labels", "votes", "coders")
HUMAN = pl.col("origin").ne_missing("synthetic")
TRAINING = pl.col("split").eq_missing("train")
HELD_OUT = pl.col("split").is_not_null() & ~TRAINING
FAILED = pl.col("synthetic_check").cast(pl.String).eq_missing('"failed"')
PURPOSIVE = pl.col("picked").is_in(PURPOSIVE_PICKS).fill_null(False)
GROUP = pl.when(pl.col("group") != "").then("group")

_ROW = " row"


def keyed(rows: Rows) -> pl.DataFrame:
    """The rows as a frame that has each text's match key in the column `KEY`."""
    frame = rows if isinstance(rows, pl.DataFrame) else from_rows(rows)
    return frame if KEY in frame else frame.with_columns(per_text(frame, match_key).alias(KEY))


def per_text(frame: pl.DataFrame, function: Callable[[str], Any], dtype: Any = pl.String) -> pl.Series:
    """`function` of each row's text."""
    firsts, places = _numbered(frame, ["text"])
    return pl.Series(map(function, frame["text"].gather(firsts)), dtype=dtype).gather(places)


def per_row(
    frame: pl.DataFrame, fields: Sequence[str], function: Callable[[Row], Any], dtype: Any = pl.Boolean
) -> pl.Series:
    """`function` of each row, which may read only these `fields`."""
    rows, places = distinct(frame, fields)
    return to_column(list(map(function, rows)), dtype).gather(places)


def is_labelled(frame: pl.DataFrame) -> pl.Series:
    return per_row(frame, TARGET, lambda row: row.labelled)


def label_counts(
    frame: pl.DataFrame, labels: Callable[[Row], Iterable[str]] = lambda row: row.counts
) -> Counter[str]:
    """How many rows have each label. `labels` reads them from a row's target."""
    rows, places = distinct(frame, TARGET)
    counts: Counter[str] = Counter()
    for place, size in sorted(places.value_counts().iter_rows()):
        counts.update(dict.fromkeys(labels(rows[place]), size))
    return counts


def distinct(frame: pl.DataFrame, fields: Sequence[str]) -> tuple[list[Row], pl.Series]:
    """A row with only these fields for each of their distinct values, and each row's place among those."""
    firsts, places = _numbered(frame, fields)
    return list(to_rows(frame.select(fields)[firsts].with_columns(text=pl.lit("")))), places


def distinct_members(
    frame: pl.DataFrame, members: pl.Series, fields: Sequence[str]
) -> tuple[list[list[Row]], pl.Series]:
    """As `distinct`, for lists of row numbers. A list's first row stays first; the rest are in no order."""
    rows, places = distinct(frame, fields)
    kinds = places.gather(members.explode(empty_as_null=False)).to_list()
    found: dict[tuple[int, ...], int] = {}
    numbers, start = [], 0
    for end in members.list.len().cum_sum():
        numbers.append(found.setdefault((kinds[start], *sorted(kinds[start + 1 : end])), len(found)))
        start = end
    return [[rows[kind] for kind in each] for each in found], pl.Series(numbers, dtype=pl.UInt32)


def members_by(frame: pl.DataFrame, *by: pl.Expr | pl.Series | str) -> pl.Series:
    """The numbers of the rows that agree in `by`, as a list for each value, in order of first appearance."""
    table = frame.select(*by).with_row_index(_ROW)
    return table.group_by(table.columns[1:], maintain_order=True).agg(_ROW)[_ROW]


def spread(values: pl.Series, where: pl.Series) -> pl.Series:
    """The values in the places where `where` holds, and null elsewhere."""
    return values.gather(pl.select(pl.when(where).then(where.cum_sum() - 1)).to_series())


def stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    """Keyed frames one below the other, with the contract's fields alone."""
    return pl.concat([frame.select(*FIELDS, KEY) for frame in frames], rechunk=False)


def _numbered(frame: pl.DataFrame, fields: Sequence[str]) -> tuple[pl.Series, pl.Series]:
    """The first row of each distinct value, and each row's place among those."""
    filled = [field for field in fields if frame[field].count()]
    table = frame.select(fields).with_row_index(_ROW)
    first = table.select(pl.col(_ROW).first().over(filled or pl.lit(0))).to_series()
    is_first = first == table[_ROW]
    return is_first.arg_true(), is_first.cum_sum().gather(first) - 1
