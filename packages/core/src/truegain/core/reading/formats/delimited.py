"""CSV and TSV: finding the delimiter and the quoting."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import polars as pl

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.reading.encoding import MAX_LINE_LENGTH, detect_encoding, read_lines
from truegain.core.reading.formats.grid import SHORT_LINE, Malformed, from_grid, to_batches
from truegain.core.reading.formats.header import Header, Line, find_header, fullest
from truegain.core.reading.formats.joined_rows import refuse_joined_rows
from truegain.core.reading.formats.plain_text import is_fasttext, read_plain_text
from truegain.core.reading.formats.standard_csv import read_standard_csv
from truegain.core.reading.table import HEAD, FileTable

_FENCE = re.compile(r"```\w*")


@dataclass(frozen=True)
class Dialect:
    """The arguments of `csv.reader`."""

    delimiter: str
    quotechar: str | None = '"'
    escapechar: str | None = None
    skipinitialspace: bool = False
    strict: bool = True


def read_delimited(path: Path, options: Options, *, hold: bool) -> FileTable:
    """The table under the first way of quoting that fits every line. With `hold`, it stays in memory."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    encoding = options.encoding or detect_encoding(path)
    top = list(islice(read_lines(path, encoding), HEAD))
    delimiter = (
        _sign(options.delimiter, "--delimiter") if options.delimiter else _delimiter(path, top, options)
    )
    if not options.delimiter and _is_plain_text(path, top, delimiter, options):
        return read_plain_text(path, encoding, top, options)
    faults = []
    for dialect in _dialects(delimiter, top, options.quote):
        try:
            table = _table(path, encoding, dialect, options)
            table = table.held() if hold else table
            deque(table.batches(), maxlen=0)
        except Malformed as fault:
            faults.append(fault)
            continue
        if faults and any(note.endswith(SHORT_LINE) for note in table.notes):
            continue
        if dialect.quotechar != '"' and not options.quote:
            table.notes.add("its double quotes do not enclose cells, and were kept as part of the text")
        return table
    raise faults[0]


def _sign(given: str, option: str) -> str:
    sign = {"tab": "\t", "\\t": "\t", "space": " "}.get(given.lower(), given)
    if len(sign) != 1 or sign in "\r\n\\":
        raise TruegainError(f'{option} is "{given}". Give one character, such as ";" or "\'".')
    return sign


def _delimiter(path: Path, top: list[str], options: Options) -> str:
    """The delimiter that gives a header with a known name, the most titles and the most rows that fit."""

    def fit(delimiter: str) -> tuple[int, ...]:
        lines = _leniently(path, top, delimiter)
        found = find_header(lines, options)
        width = len((found or fullest(lines))[1])
        return bool(found), width if found else width > 1, sum(len(row) == width > 1 for _, row in lines)

    return max("\t;,|", key=fit)


def _is_plain_text(path: Path, top: list[str], delimiter: str, options: Options) -> bool:
    if is_fasttext(top) and not options.header:
        return True
    if ".txt" not in path.name.lower() or options.header or any("\t" in line for line in top):
        return False
    # Further down in a list of sentences, a line that says "Text" is one of them.
    header = find_header(_leniently(path, top, delimiter), options)
    return header is None or (header[0] > 1 and len(header[1]) == 1)


def _dialects(delimiter: str, top: list[str], quote: str | None) -> list[Dialect]:
    """Standard quoting, then with a space after the delimiter, R's backslashes, and other marks."""
    if quote and quote.lower() == "none":
        return [Dialect(delimiter, None)]
    standard = Dialect(delimiter, _sign(quote or '"', "--quote"))
    if standard.quotechar == delimiter:
        raise TruegainError(f"The delimiter and the quotation mark are both {delimiter}. Change one of them.")
    spaced = replace(standard, skipinitialspace=True)
    dialects = [standard]
    if len(top) > 1 and all(f"{delimiter} " in line for line in top[:2]):
        dialects.insert(0, spaced)
    elif any(f"{delimiter} {standard.quotechar}" in line for line in top):
        dialects.append(spaced)
    dialects.append(replace(standard, escapechar="\\"))
    quoted_cell = re.compile(rf'(^|{re.escape(delimiter)})".*"({re.escape(delimiter)}|\s*$)')
    if quote or 2 * sum(bool(quoted_cell.search(line)) for line in top) > len(top):
        return dialects
    return [*dialects, Dialect(delimiter, None), Dialect(delimiter, "'")]


def _table(path: Path, encoding: str, dialect: Dialect, options: Options) -> FileTable:
    def lines(skipped: int = 0) -> Iterator[Line]:
        return _parse(path, islice(read_lines(path, encoding), skipped, None), dialect, skipped)

    def batches(table: FileTable, header: Header) -> Iterator[pl.DataFrame]:
        read: int | None = 0
        if dialect == Dialect(dialect.delimiter):
            read = yield from read_standard_csv(path, encoding, dialect.delimiter, header)
        if read is not None:
            yield from to_batches(table, header, lines(read))

    def checked(table: FileTable, header: Header) -> Iterator[pl.DataFrame]:
        for batch in batches(table, header):
            if not options.quote:
                refuse_joined_rows(path, batch, dialect.delimiter)
            yield batch

    return from_grid(path, "line", lines, options, checked)


def _leniently(path: Path, top: list[str], delimiter: str) -> list[Line]:
    return list(_parse(path, top, Dialect(delimiter, skipinitialspace=True, strict=False)))


def _parse(path: Path, lines: Iterable[str], dialect: Dialect, skipped: int = 0) -> Iterator[Line]:
    reader = csv.reader(lines, **vars(dialect))
    number = skipped + 1
    try:
        for cells in reader:
            # A table that is copied from a chat stands between code fences.
            if not (len(cells) == 1 and _FENCE.fullmatch(cells[0])):
                yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise Malformed(path, number, f"the quotation marks do not pair up ({error})") from None
