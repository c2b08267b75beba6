"""Finding each field of the contract among a table's columns."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import polars as pl

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.labels import label_key
from truegain.core.reading import cells, names
from truegain.core.reading.columns.conversion import Layout
from truegain.core.reading.columns.native import native_sources
from truegain.core.reading.columns.presets import preset_sources, recognise
from truegain.core.reading.columns.sources import (
    TARGET_FIELDS,
    TARGETS,
    Source,
    constant,
    probabilities_in,
    probabilities_of,
    read_field,
    text_of,
)
from truegain.core.reading.columns.targets import find_target, last_resort, named_target
from truegain.core.reading.table import Ambiguous, FileTable, quoted
from truegain.core.rows.frame import FIELDS
from truegain.core.runtime.console import notice


def find_layout(table: FileTable, options: Options, *, seek_labels: bool) -> Layout:
    """Each field's source: what an option names, else the preset's, else what the columns show."""
    if not table.head:
        return Layout({}, {})
    sources = preset_sources(options.preset or recognise(table), table)
    if (target := named_target(table, options)) is not None:
        sources = {field: source for field, source in sources.items() if field not in TARGET_FIELDS} | target
    sources |= _named_fields(table, options)
    foreign = _foreign(table)
    native = (FIELDS.keys() - foreign) & set(table.columns) if table.is_json else set()
    if seek_labels or sources or "text" not in native:
        if "text" not in {*sources, *native}:
            sources["text"] = text_of(_text_column(table))
        free = _free(table, sources, native | foreign)
        found = _plain_fields(table, free) | _predictions(table, free, options.label_separator)
        sources = {field: source for field, source in found.items() if field not in native} | sources
        if target is None and {*sources, *native}.isdisjoint(TARGETS):
            guess = seek_labels and "prediction" not in {*sources, *native}
            try:
                sources |= _target(table, _free(table, sources, native), options.label_separator, guess=guess)
            except Ambiguous:
                if seek_labels:
                    raise
    closed = {
        *sources,
        *(TARGET_FIELDS if options.unlabelled or not sources.keys().isdisjoint(TARGETS) else ()),
    }
    if table.is_json:
        closed |= _used(sources) | foreign
        sources |= {field: source for field, source in native_sources().items() if field not in closed}
    return Layout(sources, _renamed(table, sources))


def _foreign(table: FileTable) -> set[str]:
    """The columns that are named like a field of picked rows, and hold something else."""
    samples = {field: table.sample(field) for field in _PICKING if field in table.columns}
    marks = samples.pop("picked", [])
    # One mark of ours settles it, so that a slip in another cell is an error and frees no row for testing.
    other = {"picked"} if marks and not any(cells.fits(cell, cells.picked) for cell in marks) else set()
    other |= {field for field, sample in samples.items() if sample and not table.fits(field, _PICKING[field])}
    return other


def _positive(cell: object) -> float:
    if (value := float(cells.number(cell))) <= 0:
        raise ValueError("a number above 0 is needed")
    return value


_PICKING: dict[str, Callable[[Any], Any]] = {
    "picked": cells.picked,
    "picked_from": cells.name,
    "sampling_weight": _positive,
    "stratum": cells.name,
    "predicted_by": cells.name,
}


def _used(sources: dict[str, Source]) -> set[str]:
    return {column for source in sources.values() for column in source.columns}


def _free(table: FileTable, sources: dict[str, Source], native: set[str]) -> list[str]:
    taken = _used(sources) | native
    return [column for column in table.columns if column not in taken]


def _target(table: FileTable, free: list[str], separator: str | None, *, guess: bool) -> dict[str, Source]:
    ignored = {*_row_numbers(table), *table.named(*FIELDS)}
    if table.named("lead time"):
        ignored.update(table.named(*names.LABEL_STUDIO))
    possible = [column for column in free if column not in ignored]
    spare = list(filter(table.sample, possible))
    found = find_target(table, possible, separator)
    return last_resort(table, spare, separator) if guess and spare and not found else found


def _renamed(table: FileTable, sources: dict[str, Source]) -> dict[str, str | None]:
    """A column that gives a field goes. One that has a field's name, but not its meaning, gets a prefix."""
    renamed: dict[str, str | None] = dict.fromkeys([*_used(sources), *_row_numbers(table)])
    if "label" in sources and table.named(*names.PREDICTION):
        # Beside predictions, a column such as "target" may be one to group the results by.
        for column in set(sources["label"].columns) & set(table.named(*names.LIKELY_LABEL)):
            del renamed[column]
    for field in FIELDS.keys() - renamed.keys():
        renamed[field] = names.own(field, table.columns)
    for field in ("group", "weight"):
        if field in table.columns and field not in sources and renamed[field]:
            notice(
                f'{table.path}: the column "{field}" has no effect, and is kept as "{renamed[field]}". '
                f"To use it, run `corpus import --{field}-column {field}`."
            )
    return renamed


def _row_numbers(table: FileTable) -> list[str]:
    """The index columns that R and pandas add."""
    named = [] if table.is_json else table.named(*names.ROW_NUMBER)
    placed = [column for column in named if column == table.columns[0] or len(column) > 1]
    numbers = {c: set(filter(str.isdigit, (str(record.get(c)) for record in table.head))) for c in placed}
    return [column for column in placed if len(numbers[column]) == len(table.head)]


def _named_fields(table: FileTable, options: Options) -> dict[str, Source]:
    given = [
        ("id", options.id_column, cells.name),
        ("split", options.split_column, cells.split),
        ("group", options.group_column, cells.name),
        ("weight", options.weight_column, cells.number),
    ]
    sources = {field: Source([table.column(name)], parse) for field, name, parse in given if name}
    if options.ungrouped:
        if options.group_column:
            raise TruegainError("Give one of --group-column and --ungrouped.")
        sources["group"] = constant("")
    if options.text_column:
        sources["text"] = text_of(table.column(options.text_column))
    return sources


def _text_column(table: FileTable) -> str:
    # "Satz" may number the sentences, and "Kommentar" may be a coder's note beside them.
    found = [column for column in table.named(*names.TEXT) if not table.fits(column, cells.number)]
    if len(found) == 1:
        return found[0]
    if not found:
        worded = (column for column in table.columns if not names.PROBABILITY.fullmatch(column))
        longest = max(worded, key=lambda column: sum(len(str(c)) for c in table.sample(column)), default="")
        labels = table.named(*names.LABEL, *names.LIKELY_LABEL)
        prose = [c for c in table.columns if c not in labels and _is_prose(table, c)]
        if table.named(*names.LIKELY_TEXT) == [longest] or (labels and prose == [longest]):
            return longest
        if prose == [longest] and not table.is_json and _has_titles(table, longest):
            notice(f'{table.path}: taking the column "{longest}" as the text.')
            return longest
    option = "--text-column NAME" + (
        "" if table.is_json else "`, or for a file with no header `corpus import --header NAMES"
    )
    raise Ambiguous(table.path, f"the text may be in any of {quoted(found or table.columns)}", option)


def _is_prose(table: FileTable, column: str) -> bool:
    """Whether most rows have several words there, as a column of occasional notes has not."""
    sample = table.sample(column)
    return 2 * sum(isinstance(cell, str) and len(cell.split()) > 2 for cell in sample) > len(table.head)


def _has_titles(table: FileTable, text: str) -> bool:
    """Whether the first line cannot well be the first row of a file with no header."""
    like_a_row = (column.isdigit() or column in map(str, table.sample(column)) for column in table.columns)
    return bool(re.fullmatch(r"\w+( \w+)?", text)) and not any(like_a_row)


def _plain_fields(table: FileTable, free: Sequence[str]) -> dict[str, Source]:
    """A column named like a field is that field only if it holds that field's values."""
    sources = {field: Source([field], parse) for field, parse in _PICKING.items() if field in free}
    for column in filter(free.__contains__, table.named("id", "split", "origin", "provenance")):
        field = label_key(column)
        values = {str(cell).strip().lower() for cell in table.sample(column)}
        if field == "split" and not (values and values.isdisjoint(cells.SPLIT_NAMES)):
            sources[field] = Source([column], cells.split)
        elif field == "origin" and ("synthetic" in values or values.issubset(cells.ORIGIN_NAMES)):
            sources[field] = Source([column], cells.origin)
        elif field == "provenance" and all(value.startswith("{") for value in values):
            sources[field] = Source([column], cells.structure)
        elif field == "id" and _is_unique(table, column):
            sources[field] = Source([column])
    likely = [column for column in table.named(*names.LIKELY_SPLIT) if column in free and not table.is_json]
    for column in likely:
        if table.fits(column, cells.split):
            sources.setdefault("split", Source([column], cells.split))
    return sources


def _is_unique(table: FileTable, column: str) -> bool:
    """Whether no value repeats in the whole file. Hashes keep this at eight bytes a row."""
    ids = (read_field(table, batch, "id", Source([column])) for batch in table.batches())
    hashes = pl.concat(part.drop_nulls().hash() for part in ids)
    return hashes.n_unique() == len(hashes)


def _predictions(table: FileTable, free: Sequence[str], separator: str | None) -> dict[str, Source]:
    sources = {}
    named = [c for c in table.named("prediction") or table.named(*names.PREDICTION) if c in free]
    if len(named) == 1:
        several = separator or any(map(cells.is_list, table.sample(named[0])))
        parse = partial(cells.names, separator=separator) if several else cells.name
        sources["prediction"] = Source([named[0]], parse)
    for field in ("model_split", "synthetic_check"):
        if field in free:
            sources[field] = Source([field])
    for column in table.named("probabilities"):
        if all(cells.is_structure(cell, dict) for cell in table.sample(column)):
            return sources | {"probabilities": probabilities_in(column, cells.structure)}
    # A cell that is no number is an error, and does not hide its column.
    numeric = (c for c in free if any(cells.fits(cell, cells.number) for cell in table.sample(c)))
    labels = {c: match[1] for c in (numeric if named else ()) if (match := names.PROBABILITY.fullmatch(c))}
    if len(labels) > 1:
        sources["probabilities"] = probabilities_of(labels)
    return sources
