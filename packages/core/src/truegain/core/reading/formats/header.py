"""Finding the header among the first lines of a spreadsheet or a delimited file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from truegain.core.file_options import Options
from truegain.core.labels import label_key
from truegain.core.reading import names

# The header is looked for among this many lines.
TOP = 30
_TITLE_WORDS = 4

Line = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Header:
    """`cells` are as they stand in `line`. The rows begin after the line `end`."""

    line: int
    end: int
    cells: Sequence[Any]
    titles: list[str]
    columns: list[str]


def read_header(top: Sequence[Line], options: Options) -> Header:
    """The header that has a known name, else the fullest line."""
    further = _qualtrics_lines(top, options)
    line, titles = top[0] if further else find_header(top, options) or fullest(top)
    below = [row for number, row in top if number > line and filled(row)]
    # R's write.table numbers the rows, and gives that column no header cell.
    numbered = len(below) > 1 and all(len(row) == len(titles) + 1 and str(row[0]).isdigit() for row in below)
    padded = ["", *titles] if numbered and filled([row[-1] for row in below]) else titles
    columns = _distinct([str(cell).strip() or f"column_{n}" for n, cell in enumerate(padded, 1)])
    return Header(line, top[further][0] if further else line, titles, list(map(str, padded)), columns)


def _qualtrics_lines(top: Sequence[Line], options: Options) -> int:
    """Under its header, Qualtrics writes the questions, and except in workbooks a line of import ids."""
    for further, (_, row) in enumerate(top[1:3], 1):
        if any(str(cell).startswith(('{"ImportId"', "{'ImportId'")) for cell in row):
            return further
    worded = len(top) > 1 and not names.QUALTRICS.isdisjoint(zip(top[0][1], top[1][1], strict=False))
    return int(worded or (options.preset == "qualtrics" and len(top) > 1))


def find_header(top: Sequence[Line], options: Options) -> Line | None:
    """The line that names the text's column or the labels'. A title or a cell may be such a name too."""
    if options.header:
        return 0, options.titles
    texts, labels = set(names.of_text(options.text_column)), {*names.LABEL, *names.LIKELY_LABEL}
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


def _distinct(titles: Sequence[str]) -> list[str]:
    """A repeated name gets trailing underscores, so that both columns still answer to it."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in titles:
        distinct.append(name + "_" * seen[name])
        seen[name] += 1
    return distinct
