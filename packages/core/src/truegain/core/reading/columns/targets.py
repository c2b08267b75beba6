"""Where a table keeps its labels: in one column, a column a label, or a column a coder."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.labels import emotions, label_key
from truegain.core.reading import cells, names
from truegain.core.reading.columns.sources import Source, read_field
from truegain.core.reading.table import Ambiguous, FileTable, Record, quoted
from truegain.core.runtime.console import notice

# Fleiss's kappa from which columns of 0 and 1 are more likely coders than labels.
_CODERS_KAPPA = 0.3


def named_target(table: FileTable, options: Options) -> dict[str, Source] | None:
    """The target that the options name, if they name one."""
    given = (options.label_columns, options.vote_columns, options.coder_columns, options.unlabelled)
    if sum(map(bool, given)) > 1:
        raise TruegainError("Give one of --label-column, --vote-column, --coder-column and --unlabelled.")
    columns = list(map(table.column, given[0] or given[1] or given[2] or ()))
    if options.vote_columns:
        return {"votes": vote_counts({column: column for column in columns})}
    if options.coder_columns:
        return _coders(table, columns, options.label_separator)
    if len(columns) > 1:
        return one_or_several(table, ticked(columns))
    if columns:
        return _one_column(table, columns[0], options.label_separator)
    return {} if options.unlabelled else None


def find_target(table: FileTable, free: Sequence[str], separator: str | None) -> dict[str, Source]:
    """The target among the `free` columns, or nothing when the table is unlabelled."""
    for column in table.named("votes"):
        if any(cells.is_structure(cell, dict) for cell in table.sample(column)):
            counted = Source(table.named("coders"), cells.number)
            return {"votes": Source([column], cells.structure), "coders": counted}
    named = table.named(*names.LABEL) or [c for c in table.named(*names.LIKELY_LABEL) if c in free]
    if len(named) > 1:
        raise Ambiguous(table.path, f"the labels may be in any of {quoted(named)}", "--label-column NAME")
    if named:
        return _one_column(table, named[0], separator)
    coders = [column for column in free if names.CODER.fullmatch(label_key(column))]
    return _coders(table, coders, separator) if len(coders) > 1 else _find_ticks(table, free)


def last_resort(table: FileTable, spare: Sequence[str], separator: str | None) -> dict[str, Source]:
    """Where no name gives the labels away: a table's only column that could hold them, if values repeat."""
    possible = [column for column in table.named(*names.POSSIBLE_LABEL) if column in spare] or spare
    values = [str(cell) for cell in table.sample(possible[0])]
    if len(possible) == 1 and not table.is_json and 1 < len(set(values)) <= len(values) / 2:
        notice(f'{table.path}: taking the column "{possible[0]}" as the labels.')
        return _one_column(table, possible[0], separator)
    notice(
        f"{table.path}: found no labels. If they are in one of {quoted(spare)}, "
        "give `corpus import` or `truegain init` its name with --label-column, or each coder's with "
        "--coder-column."
    )
    return {}


def _find_ticks(table: FileTable, free: Sequence[str]) -> dict[str, Source]:
    """Columns of 0 and 1 are labels when they are named for emotions, or when there are no others."""
    ticks = [column for column in free if table.fits(column, cells.tick)]
    known = [column for column in free if emotions().find(column)]
    others = [column for column in free if column not in ticks and table.sample(column)]
    # One slip in a label's column must not make it an ordinary column.
    doubtful = [column for column in others if _mostly_ticks(table.sample(column))]
    emotional = set(ticks) == {column for column in known if table.sample(column)}
    if len(ticks) > 1 and not others and not known and _may_be_coders(table, ticks):
        problem = f"{quoted(ticks)} may be coders, or else labels (0 or 1)"
        raise Ambiguous(table.path, problem, "--coder-column NAME ...` or `--label-column NAME ...")
    if len(ticks) > 1 and (not others or (emotional and not doubtful)):
        return one_or_several(table, ticked([c for c in free if c in ticks or c in known]))
    if len(known) > 1:
        listed = quoted(dict.fromkeys([*known, *ticks, *doubtful]))
        raise Ambiguous(
            table.path,
            f"{listed} may be labels (0 or 1), counts of votes, or neither",
            "--label-column NAME ...`, `--vote-column NAME ...` or `--unlabelled",
        )
    return {}


def _mostly_ticks(sample: Sequence[Any]) -> bool:
    return 2 * sum(cells.fits(cell, cells.tick) for cell in sample) > len(sample)


def _may_be_coders(table: FileTable, columns: Sequence[str]) -> bool:
    """Whether the columns have people's names, or may have, and tick about as often and tend to agree."""
    rows = [[cells.fits(r.get(c), cells.tick) and cells.tick(r[c]) for c in columns] for r in table.head]
    if max(map(sum, rows)) < 2:
        return False
    if 2 * sum(map(bool, map(names.PERSON.fullmatch, columns))) >= len(columns) - 1:
        return True
    if any(column.islower() and not column[-1].isdigit() for column in columns):
        return False
    counts, totals, n = list(map(sum, rows)), list(map(sum, zip(*rows, strict=True))), len(columns)
    share = sum(counts) / (n * len(rows))
    disagreement = sum(count * (n - count) for count in counts) / (n * (n - 1) * len(rows))
    return disagreement < (1 - _CODERS_KAPPA) * share * (1 - share) and 3 * min(totals) >= max(totals)


def _one_column(table: FileTable, column: str, separator: str | None) -> dict[str, Source]:
    sample = table.sample(column)
    if separator is None and _joined_by_hash(set(map(str, sample))):
        separator = "#"
    several = Source([column], partial(cells.names, separator=separator))
    if column == names.FASTTEXT:
        return one_or_several(table, several)
    if separator or any(map(cells.is_list, sample)):
        return {"labels": several}
    return {"label": Source([column], _one_name(sample) if separator is None else cells.name)}


def _joined_by_hash(values: set[str]) -> bool:
    """doccano joins labels with "#". In a name such as "FOOD#PRICES", no part stands alone or swaps sides."""
    joined = [parts for value in values if len(parts := value.split("#")) > 1 and all(parts)]
    firsts, others = {parts[0] for parts in joined}, {part for parts in joined for part in parts[1:]}
    return bool(firsts & others or values & (firsts | others))


def _one_name(sample: Sequence[Any]) -> Callable[[Any], str]:
    """A reader of cells that refuses "fear, joy", which would otherwise be a class of its own."""
    seen = set(map(label_key, set(map(str, sample))))

    def name(cell: Any) -> str:
        parts = re.split(r"[,;|+/&#\n]", found := cells.name(cell))
        known = (label_key(part) in seen or emotions().find(part) for part in parts)
        if (len(parts) > 1 and all(known)) or found.startswith('{"choices"'):
            raise ValueError(
                "this looks like several labels. Name the sign between them with "
                '`corpus import --label-separator SIGN`, or give "" as the sign if it is one'
            )
        return found

    return name


def ticked(columns: Sequence[str]) -> Source:
    """The labels whose column has a 1. A row with no cell filled in is unlabelled."""
    return Source(columns, cells.tick, lambda ticks: [c for c in ticks if ticks[c]] if ticks else None)


def one_or_several(table: FileTable, several: Source) -> dict[str, Source]:
    """`label` if every labelled row of the table has just one, and otherwise `labels`."""
    # A cell that cannot be read may be in a row that is left out. If not, reading the rows tells of it.
    with suppress(TruegainError):
        lists = (read_field(table, batch, "labels", several) for batch in table.batches())
        if all((labels.list.len() == 1).all() for labels in lists):
            return {"label": replace(several, combine=lambda parsed: (several.combine(parsed) or [None])[0])}
    return {"labels": several}


def vote_counts(labels: dict[str, str]) -> Source:
    """Votes from columns of counts. `labels` gives each column's label."""
    return Source(
        list(labels), cells.number, lambda counts: {labels[c]: n for c, n in counts.items() if n} or None
    )


def _coders(table: FileTable, columns: Sequence[str], separator: str | None) -> dict[str, Source]:
    one = _one_name([cell for column in columns for cell in table.sample(column)])

    def chosen(cell: Any) -> list[str]:
        several = separator is not None or cells.is_list(cell)
        return list(dict.fromkeys(cells.names(cell, separator))) if several else [one(cell)]

    def votes(choices: Record) -> dict[str, int] | None:
        return dict(Counter(label for labels in choices.values() for label in labels)) or None

    return {
        "votes": Source(columns, chosen, votes),
        "coders": Source(columns, chosen, lambda choices: len(choices) or None),
    }
