"""Where a sheet keeps its labels: in one column, a column a label, or a column a coder."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from truegain.core.errors import TruegainError
from truegain.core.labels import emotions, label_key
from truegain.core.reading import cells
from truegain.core.reading.layout import Layout, Source, fits, from_cell, from_cells
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import Record, Sheet, quoted

LIKELY_LABEL_NAMES = (
    *("emotion", "emotions", "category", "class", "target", "sentiment", "stance", "gold", "gold label"),
    *("true label", "y true", "emotionen", "gefühl", "kategorie", "klasse", "kodierung", "codierung"),
)
_CODER = re.compile(r"(coder|rater|annotator|[ck]odierer(in)?)([ .-]?\d+|[ .-][a-z])")


def named_target(sheet: Sheet, options: Options) -> Layout | None:
    """The target that the options name, if they name one."""
    given = (options.label_columns, options.vote_columns, options.coder_columns, options.unlabelled)
    if sum(map(bool, given)) > 1:
        raise TruegainError("Give one of --label-column, --vote-column, --coder-column and --unlabelled.")
    if options.unlabelled:
        return {}
    if options.vote_columns:
        return {"votes": vote_counts({column: column for column in map(sheet.column, options.vote_columns)})}
    if options.coder_columns:
        return _coders(list(map(sheet.column, options.coder_columns)), options.label_separator)
    if len(options.label_columns) > 1:
        return _one_hot_or_ticked(sheet, list(map(sheet.column, options.label_columns)))
    if options.label_columns:
        return _one_column(sheet, sheet.column(options.label_columns[0]), options.label_separator)
    return None


def find_target(sheet: Sheet, free: Sequence[str], separator: str | None = None) -> Layout:
    """The target among the `free` columns, or nothing when the sheet is unlabelled."""
    for column in sheet.named("votes"):
        if any(cells.is_structure(cell, dict) for cell in sheet.sample(column)):
            counted = {"coders": from_cell(name, cells.number) for name in sheet.named("coders")}
            return {"votes": from_cell(column, cells.structure), **counted}
    named = sheet.named("label", "labels") or [c for c in sheet.named(*LIKELY_LABEL_NAMES) if c in free]
    if len(named) > 1:
        raise sheet.ambiguity(f"the labels may be in any of {quoted(named)}", "--label-column NAME")
    if named:
        return _one_column(sheet, named[0], separator)
    coders = [column for column in free if _CODER.fullmatch(label_key(column))]
    if len(coders) > 1:
        return _coders(coders, separator)
    return _find_ticks(sheet, free)


def _find_ticks(sheet: Sheet, free: Sequence[str]) -> Layout:
    """Columns of 0 and 1 are labels when they are named for emotions, or when there are no others."""
    ticks = [column for column in free if fits(sheet, column, cells.tick)]
    known = [column for column in free if emotions().find(column)]
    others = [column for column in free if column not in ticks and sheet.sample(column)]
    if len(ticks) > 1 and (not others or set(ticks) == {c for c in known if sheet.sample(c)}):
        return _one_hot_or_ticked(sheet, [column for column in free if column in ticks or column in known])
    if len(known) > 1:
        raise sheet.ambiguity(
            f"{quoted(dict.fromkeys([*known, *ticks]))} may be labels (0 or 1), counts of votes, or neither",
            "--label-column NAME ...`, `--vote-column NAME ...` or `--unlabelled",
        )
    return {}


def _one_column(sheet: Sheet, column: str, separator: str | None) -> Layout:
    sample = sheet.sample(column)
    if separator or any(cells.is_structure(cell, list) for cell in sample):
        return {"labels": from_cell(column, partial(cells.names, separator=separator))}
    seen = {label_key(str(cell)) for cell in sample}
    for cell in sample:
        parts = re.split(r"[,;|+/]", str(cell))
        if len(parts) > 1 and all(label_key(part) in seen or emotions().find(part) for part in parts):
            raise sheet.ambiguity(
                f'"{cell}" in "{column}" looks like several labels', "--label-separator SIGN"
            )
    return {"label": from_cell(column, cells.name)}


def ticked(columns: Sequence[str]) -> Source:
    """The labels whose column has a 1. A row with no cell filled in is unlabelled."""
    ticks = from_cells({column: column for column in columns}, cells.tick)

    def read(record: Record) -> list[str] | None:
        return (found := ticks.read(record)) and [label for label, applies in found.items() if applies]

    return Source(columns, read)


def _one_hot_or_ticked(sheet: Sheet, columns: Sequence[str]) -> Layout:
    several = ticked(columns)
    try:
        single = all(
            labels is None or len(labels) == 1 for labels in (several.read(r) for _, r in sheet.records())
        )
    except ValueError:
        single = False  # Reading the rows will give the message its place.
    if single:
        return {"label": Source(columns, lambda record: (labels := several.read(record)) and labels[0])}
    return {"labels": several}


def vote_counts(columns: dict[str, str]) -> Source:
    """Votes from a column of counts for each label."""
    counts = from_cells(columns, cells.number)

    def read(record: Record) -> dict[str, float] | None:
        return {label: count for label, count in (counts.read(record) or {}).items() if count} or None

    return Source(counts.columns, read)


def _coders(columns: Sequence[str], separator: str | None) -> Layout:
    choices = from_cells({column: column for column in columns}, partial(cells.names, separator=separator))

    def votes(record: Record) -> dict[str, int] | None:
        return (
            dict(Counter(label for labels in (choices.read(record) or {}).values() for label in labels))
            or None
        )

    return {
        "votes": Source(columns, votes),
        "coders": Source(columns, lambda record: len(choices.read(record) or ()) or None),
    }
