"""Where a sheet keeps its labels: in one column, a column a label, or a column a coder."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from truegain.core.console import notice
from truegain.core.errors import TruegainError
from truegain.core.labels import emotions, label_key
from truegain.core.reading import cells, names
from truegain.core.reading.layout import Layout, Source, fits, from_cell, from_cells
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import Ambiguous, Record, Sheet, quoted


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
        return _coders(sheet, list(map(sheet.column, options.coder_columns)), options.label_separator)
    if len(options.label_columns) > 1:
        return _one_hot_or_ticked(sheet, list(map(sheet.column, options.label_columns)))
    if options.label_columns:
        return _one_column(sheet, sheet.column(options.label_columns[0]), options.label_separator)
    return None


def find_target(sheet: Sheet, free: Sequence[str], separator: str | None = None) -> Layout:
    """The target among the `free` columns, or nothing when the sheet is unlabelled."""
    for column in sheet.named("votes"):
        if any(cells.is_structure(cell, dict) for cell in sheet.sample(column)):
            counted = (
                {"coders": from_cell(sheet.column("coders"), cells.number)} if sheet.named("coders") else {}
            )
            return {"votes": from_cell(column, cells.structure), **counted}
    named = sheet.named(*names.LABEL) or [c for c in sheet.named(*names.LIKELY_LABEL) if c in free]
    if len(named) > 1:
        raise Ambiguous(sheet.path, f"the labels may be in any of {quoted(named)}", "--label-column NAME")
    if named:
        return _one_column(sheet, named[0], separator)
    coders = [column for column in free if names.CODER.fullmatch(label_key(column))]
    if len(coders) > 1:
        return _coders(sheet, coders, separator)
    return _find_ticks(sheet, free)


def last_resort(sheet: Sheet, spare: Sequence[str], separator: str | None) -> Layout:
    """Where no name gives the labels away: a table's only column that could hold them, if values repeat."""
    possible = [column for column in sheet.named(*names.POSSIBLE_LABEL) if column in spare] or spare
    values = [str(cell) for cell in sheet.sample(possible[0])]
    if len(possible) == 1 and not sheet.is_json and 1 < len(set(values)) <= len(values) / 2:
        notice(f'{sheet.path}: taking the column "{possible[0]}" as the labels.')
        return _one_column(sheet, possible[0], separator)
    notice(
        f"{sheet.path}: found no labels. If they are in one of {quoted(spare)}, "
        "give `corpus import` or `truegain init` its name with --label-column, or each coder's with "
        "--coder-column."
    )
    return {}


def _find_ticks(sheet: Sheet, free: Sequence[str]) -> Layout:
    """Columns of 0 and 1 are labels when they are named for emotions, or when there are no others."""
    ticks = [column for column in free if fits(sheet, column, cells.tick)]
    known = [column for column in free if emotions().find(column)]
    others = [column for column in free if column not in ticks and sheet.sample(column)]
    # One slip in a label's column must not make it an ordinary column.
    doubtful = [column for column in others if _mostly_ticks(sheet.sample(column))]
    emotional = set(ticks) == {column for column in known if sheet.sample(column)}
    if len(ticks) > 1 and (not others or (emotional and not doubtful)):
        return _one_hot_or_ticked(sheet, [column for column in free if column in ticks or column in known])
    if len(known) > 1:
        listed = quoted(dict.fromkeys([*known, *ticks, *doubtful]))
        raise Ambiguous(
            sheet.path,
            f"{listed} may be labels (0 or 1), counts of votes, or neither",
            "--label-column NAME ...`, `--vote-column NAME ...` or `--unlabelled",
        )
    return {}


def _mostly_ticks(sample: Sequence[Any]) -> bool:
    values = [cell for cell in sample if not cells.is_missing(cell)]
    return 2 * sum(cells.all_fit(cells.tick, [cell]) for cell in values) > len(values)


def _one_column(sheet: Sheet, column: str, separator: str | None) -> Layout:
    sample = sheet.sample(column)
    if separator or any(cells.is_structure(cell, list) for cell in sample):
        return {"labels": from_cell(column, partial(cells.names, separator=separator))}
    return {"label": from_cell(column, _one_name(sample) if separator is None else cells.name)}


def _one_name(sample: Sequence[Any]) -> Callable[[Any], str]:
    """A reader of cells that refuses "fear, joy", which would otherwise be a class of its own."""
    seen = {label_key(str(cell)) for cell in sample}

    def name(cell: Any) -> str:
        parts = re.split(r"[,;|+/&\n]", found := cells.name(cell))
        known = (label_key(part) in seen or emotions().find(part) for part in parts)
        if len(parts) > 1 and all(known):
            raise ValueError(
                "this looks like several labels. Name the sign between them with "
                '`corpus import --label-separator SIGN`, or give "" as the sign if it is one'
            )
        return found

    return name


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


def _coders(sheet: Sheet, columns: Sequence[str], separator: str | None) -> Layout:
    one = _one_name([cell for column in columns for cell in sheet.sample(column)])

    def chosen(cell: Any) -> list[str]:
        several = separator is not None or cells.is_structure(cell, list)
        return list(dict.fromkeys(cells.names(cell, separator))) if several else [one(cell)]

    choices = from_cells({column: column for column in columns}, chosen)

    def votes(record: Record) -> dict[str, int] | None:
        return (
            dict(Counter(label for labels in (choices.read(record) or {}).values() for label in labels))
            or None
        )

    return {
        "votes": Source(columns, votes),
        "coders": Source(columns, lambda record: len(choices.read(record) or ()) or None),
    }
