"""Finding the table among the cells of a spreadsheet or a delimited file."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.labels import label_key
from truegain.core.reading import cells, names
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import Record, Sheet, text_names

# The header is looked for among this many lines.
TOP = 30
_TITLE_WORDS = 4

Line = tuple[int, Sequence[Any]]


def find_header(top: Sequence[Line], options: Options) -> Line | None:
    """The line that names the text's column or the labels'. A title or a cell may be such a name too."""
    if options.header:
        return 0, options.header
    texts, labels = set(text_names(options)), {*names.LABEL, *names.LIKELY_LABEL}
    ranked = []
    for line in top[:TOP]:
        keys = {label_key(str(cell)[:100]) for cell in line[1]}
        if keys.isdisjoint(texts | labels) or _is_data(line, top[:TOP], texts | labels):
            continue
        # In a list of sentences, one with a comma is no header of two columns.
        below = [len(row) > 1 for number, row in top[:TOP] if number > line[0] and filled(row)]
        several = filled(line[1]) > 1 and 2 * sum(below) >= len(below)
        rank = (bool(keys & texts) + (several and bool(keys & labels)), several)
        if rank[0]:
            ranked.append((rank, -line[0], line))
    return max(ranked)[2] if ranked else None


def _is_data(line: Line, top: Sequence[Line], known: set[str]) -> bool:
    """Whether a line with a `known` name, such as the outlet "Post", is a row under an unknown header."""
    number, row = line
    named = [(place, cell) for place, cell in enumerate(row) if label_key(str(cell)[:100]) in known]
    recurs = all(any(other != row and cell in other[at : at + 1] for _, other in top) for at, cell in named)
    return (recurs or not _are_titles(row)) and any(
        above < number and filled(other) >= max(2, filled(row)) and _are_titles(other) for above, other in top
    )


def _are_titles(row: Sequence[Any]) -> bool:
    return not any(str(cell).strip().isdigit() or len(str(cell).split()) > _TITLE_WORDS for cell in row)


def fullest(top: Sequence[Line]) -> Line:
    return max(top[:TOP], key=lambda line: filled(line[1]), default=(0, []))


def filled(row: Sequence[Any]) -> int:
    """How many cells are not blank."""
    return sum(bool(str(cell).strip()) for cell in row)


def from_grid(path: Path, unit: str, lines: Callable[[], Iterator[Line]], options: Options) -> Sheet:
    """The table, without what stands above its header, empty rows, repeated headers and a row of totals."""
    top = list(islice(lines(), TOP))
    start, header = find_header(top, options) or fullest(top)
    below = [row for number, row in top if number > start and filled(row)]
    # R's write.table numbers the rows, and gives that column no header cell.
    numbered = len(below) > 1 and all(len(row) == len(header) + 1 and str(row[0]).isdigit() for row in below)
    titles = ["", *header] if numbered and filled([row[-1] for row in below]) else header
    columns = _distinct([str(cell).strip() or f"column_{n}" for n, cell in enumerate(titles, 1)])
    width = len(columns)
    above = any(number < start and filled(row) > 0 for number, row in top)
    notes = {f"took {unit} {start} as the header, and left out what stands above it"} if above else set()

    def records() -> Iterator[tuple[int, Record]]:
        # Each record is held back by one, so that the last can be looked at.
        last: tuple[int, Record] | None = None
        short = False
        for number, row in lines():
            if number <= start or row == header or not (str(row[0] if row else "").strip() or filled(row)):
                continue
            if len(row) > width and filled(row[width:]):
                raise TruegainError(
                    f"{path}, {unit} {number}: there are {len(row)} cells for {width} columns. "
                    "Put a cell that contains the separator in double quotes."
                )
            if len(row) < width and not short:
                short = True
                notes.add(f"{unit} {number} has fewer cells than the header; check it for a stray line break")
            if last:
                yield last
            record = dict(zip(columns, row, strict=False))
            last = (
                number,
                {name: cell for name, cell in record.items() if cell != ""} if "" in row else record,
            )
        if last and not (width > 1 and _is_total(last[1])):
            yield last
        elif last:
            notes.add(f"left out the totals in {unit} {last[0]}")

    return Sheet(path, unit, columns, records, notes=notes, titles=list(map(str, titles)))


def _is_total(record: Record) -> bool:
    first, *rest = record.values()
    return label_key(str(first)).rstrip(":") in names.TOTAL and cells.all_fit(cells.number, rest)


def _distinct(titles: Sequence[str]) -> list[str]:
    """A repeated name gets trailing underscores, so that both columns still answer to it."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in titles:
        distinct.append(name + "_" * seen[name])
        seen[name] += 1
    return distinct
