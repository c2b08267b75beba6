"""CSV, TSV and plain text."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.reading.grid import TOP, Line, find_header, from_grid, fullest
from truegain.core.reading.lines import MAX_LINE_LENGTH, detect_encoding, read_lines
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import HEAD, Sheet

Dialect = dict[str, Any]

_FENCE = re.compile(r"```\w*")

# Of those that fit a file equally well, the first is taken. R's write.table escapes with a backslash.
_DIALECTS: list[Dialect] = [
    *({"delimiter": sign, "skipinitialspace": spaced} for spaced in (False, True) for sign in "\t;,|"),
    *({"delimiter": sign, "escapechar": "\\"} for sign in "\t;,"),
    {"delimiter": "\t", "quoting": csv.QUOTE_NONE},
]


def read_delimited(path: Path, options: Options) -> Sheet:
    csv.field_size_limit(MAX_LINE_LENGTH)
    encoding = options.encoding or detect_encoding(path)
    top = list(islice(read_lines(path, encoding), HEAD))
    fits = [_fit(path, top, dialect, options) for dialect in _DIALECTS]
    has_header = max(fits)[0]
    if ".txt" in path.name.lower() and not has_header and not any("\t" in line for line in top):
        return _text_a_line(path, encoding)
    dialect = _DIALECTS[fits.index(max(fits))]
    return from_grid(path, "line", lambda: _parse(path, read_lines(path, encoding), dialect), options)


def _text_a_line(path: Path, encoding: str) -> Sheet:
    def records() -> Iterator[tuple[int, dict[str, str]]]:
        numbered = enumerate(read_lines(path, encoding), 1)
        return ((number, {"text": line.rstrip("\r\n")}) for number, line in numbered if line.strip())

    return Sheet(path, "line", ["text"], records)


def _fit(path: Path, top: list[str], dialect: Dialect, options: Options) -> tuple[int, ...]:
    """How well a dialect reads the first lines: by the header that it finds, then by the rows that fit."""
    lines: list[Line] = []
    rest = iter(top)
    try:
        lines.extend(_parse(path, rest, dialect))
        sound = True
    except TruegainError:
        # The last of these lines may well end inside a cell.
        sound = len(top) == HEAD and next(rest, None) is None
    header = find_header(lines[:TOP], options)
    cells = (header or fullest(lines))[1]
    fitting = sum(len(row) - len(cells) in (0, 1) for _, row in lines) if len(cells) > 1 else sound
    unpadded = not any(cell.startswith(" ") for cell in cells)
    return header is not None, len(cells) if header else len(cells) > 1, unpadded, fitting


def _parse(path: Path, lines: Iterable[str], dialect: Dialect) -> Iterator[Line]:
    reader = csv.reader(lines, strict=True, **dialect)
    number = 1
    try:
        for cells in reader:
            # A table that is copied from a chat stands between code fences.
            if not (len(cells) == 1 and _FENCE.fullmatch(cells[0])):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise TruegainError(
            f"{path}, line {number}: the quotation marks do not pair up ({error}). "
            'Put the whole cell in double quotes, and write those inside it as "".'
        ) from None
