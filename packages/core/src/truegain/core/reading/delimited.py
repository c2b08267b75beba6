"""CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.reading.lines import MAX_LINE_LENGTH, detect_encoding, read_lines
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import HEAD, Line, Sheet, filled, find_header, from_grid

# Of those that fit a file equally well, the first is taken.
_DIALECTS: list[dict[str, Any]] = [
    *({"delimiter": sign, "skipinitialspace": spaced} for spaced in (False, True) for sign in "\t;,|"),
    {"delimiter": "\t", "quoting": csv.QUOTE_NONE},
]


def read_delimited(path: Path, options: Options) -> Sheet:
    csv.field_size_limit(MAX_LINE_LENGTH)
    encoding = options.encoding or detect_encoding(path)
    top = list(islice(read_lines(path, encoding), HEAD))
    dialect = max(_DIALECTS, key=lambda dialect: _fit(path, top, dialect, options))
    return from_grid(path, "line", lambda: _parse(path, read_lines(path, encoding), dialect), options)


def _fit(path: Path, top: list[str], dialect: dict[str, Any], options: Options) -> tuple[int, ...]:
    """How well a dialect reads the first lines: by the header that it finds, then by the rows that fit."""
    lines: list[Line] = []
    with suppress(TruegainError):
        lines.extend(_parse(path, top, dialect))
    header = (0, options.header) if options.header else find_header(lines, options)
    cells = (header or max(lines[:30], key=filled, default=(0, [])))[1]
    fitting = sum(len(line) == len(cells) for _, line in lines)
    unpadded = not any(cell.startswith(" ") for cell in cells)
    return header is not None, len(cells) if header else len(cells) > 1, unpadded, fitting


def _parse(path: Path, lines: Iterable[str], dialect: dict[str, Any]) -> Iterator[Line]:
    reader = csv.reader(lines, strict=True, **dialect)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise TruegainError(
            f"{path}, line {number}: the quotation marks do not pair up ({error}). "
            'Put the whole cell in double quotes, and write those inside it as "".'
        ) from None
