"""CSV, TSV and plain text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.reading.grid import Line, find_header, from_grid, fullest
from truegain.core.reading.lines import MAX_LINE_LENGTH, detect_encoding, read_lines
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import HEAD, Sheet

Dialect = dict[str, Any]

_FENCE = re.compile(r"```\w*")

# Of those that fit a file equally well, the first is taken. R's write.table escapes with a backslash.
_DIALECTS: list[Dialect] = [
    *({"delimiter": sign, "skipinitialspace": spaced} for spaced in (False, True) for sign in "\t;,|"),
    *({"delimiter": sign, "escapechar": "\\"} for sign in "\t;,"),
]
_UNQUOTED: Dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE}


@dataclass(frozen=True)
class _Trial:
    """A file's first lines in one dialect. `sound` says that their quotation marks pair up."""

    dialect: Dialect
    has_header: bool
    header: Sequence[str]
    rows: list[Sequence[str]]
    sound: bool

    @property
    def fitting(self) -> int:
        """The rows that are as wide as the header, or have one more cell for R's row names."""
        return sum(len(row) - len(self.header) in (0, 1) for row in self.rows)

    @property
    def rank(self) -> tuple[int, ...]:
        width = len(self.header)
        unpadded = not any(cell.startswith(" ") for cell in self.header)
        return self.has_header, width if self.has_header else width > 1, unpadded, self.fitting * (width > 1)

    @property
    def variety(self) -> int:
        """How many values the least varied column has, which is likely the labels'."""
        return min((len(set(column)) for column in zip(*self.rows, strict=False)), default=0)


def read_delimited(path: Path, options: Options) -> Sheet:
    csv.field_size_limit(MAX_LINE_LENGTH)
    encoding = options.encoding or detect_encoding(path)
    top = list(islice(read_lines(path, encoding), HEAD))
    best = max((_try(path, top, dialect, options) for dialect in _DIALECTS), key=lambda trial: trial.rank)
    # Further down in a list of sentences, a line that says "Text" is one of them.
    has_header = best.has_header and (len(best.header) > 1 or find_header([(1, top[:1])], options))
    if ".txt" in path.name.lower() and not has_header and not any("\t" in line for line in top):
        return _text_a_line(path, encoding)
    if best.dialect["delimiter"] == "\t":
        best = _quoted_or_not(best, _try(path, top, _UNQUOTED, options))
    return from_grid(path, "line", lambda: _parse(path, read_lines(path, encoding), best.dialect), options)


def _text_a_line(path: Path, encoding: str) -> Sheet:
    def records() -> Iterator[tuple[int, dict[str, str]]]:
        numbered = enumerate(read_lines(path, encoding), 1)
        return ((number, {"text": line.rstrip("\r\n")}) for number, line in numbered if line.strip())

    return Sheet(path, "line", ["text"], records)


def _try(path: Path, top: list[str], dialect: Dialect, options: Options) -> _Trial:
    lines: list[Line] = []
    rest = iter(top)
    try:
        lines.extend(_parse(path, rest, dialect))
        sound = True
    except TruegainError:
        # The last of these lines may well end inside a cell.
        sound = len(top) == HEAD and next(rest, None) is None
    found = find_header(lines, options)
    start, header = found or fullest(lines)
    rows = [row for number, row in lines if number > start and any(row)]
    return _Trial(dialect, found is not None, header, rows, sound)


def _quoted_or_not(quoted: _Trial, unquoted: _Trial) -> _Trial:
    """Many TSV files quote nothing. There, a quotation over two sentences must not join their rows."""
    if unquoted.fitting < len(unquoted.rows):
        return quoted
    joined = len(quoted.header) > 1 and len(quoted.rows) < len(unquoted.rows)
    return unquoted if not quoted.sound or (joined and unquoted.variety <= quoted.variety) else quoted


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
