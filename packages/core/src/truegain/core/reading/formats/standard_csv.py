"""Reading a delimited file with polars, for as long as it keeps to RFC 4180.

polars is several times as quick as the `csv` module. But it drops quotation marks that stand inside a cell,
and does not report a short line, so it gets only blocks that both read alike.
"""

import codecs
from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from truegain.core.reading.encoding import BLOCK_BYTES, MAX_LINE_LENGTH, open_bytes
from truegain.core.reading.formats.header import Header
from truegain.core.rows.frame import LINE


def read_standard_csv(
    path: Path, encoding: str, delimiter: str, header: Header
) -> Generator[pl.DataFrame, None, int | None]:
    """Yield the rows under the header. Return how many lines were read, or None if all were."""
    if codecs.lookup(encoding).name != "utf-8" or not delimiter.isascii() or len(header.columns) < 2:
        return 0
    read = 0
    for block in _blocks(path):
        if (cells := _cells(block, delimiter, header.columns)) is None:
            return read
        spans = pl.repeat(1, len(cells), dtype=pl.UInt32, eager=True)
        if _count(block, "\n") + (not block.endswith(b"\n")) > len(cells):
            spans += cells.select(pl.all().str.count_matches("\n", literal=True)).sum_horizontal()
        lines = spans.cum_sum() - spans + read + 1
        blank = pl.all_horizontal(pl.all().str.strip_chars_start().fill_null("") == "")
        repeated = pl.all_horizontal(
            pl.nth(n).eq_missing(title or None) for n, title in enumerate(header.cells)
        )
        wanted = (lines > header.end) & ~cells.select(blank | repeated).to_series()
        yield cells.with_columns(lines.alias(LINE)).filter(wanted)
        read += int(spans.sum())
    return None


def _blocks(path: Path) -> Iterator[bytes]:
    """The file in parts that end where a row does, if its quotation marks pair up."""
    with open_bytes(path) as file:
        while block := file.read(BLOCK_BYTES) + file.readline(MAX_LINE_LENGTH):
            parts, size, quotes = [block], len(block), _count(block, '"')
            while quotes % 2 and size < MAX_LINE_LENGTH and (line := file.readline(MAX_LINE_LENGTH)):
                parts.append(line)
                quotes, size = quotes + line.count(b'"'), size + len(line)
            yield b"".join(parts).removeprefix(codecs.BOM_UTF8)


def _cells(block: bytes, delimiter: str, columns: list[str]) -> pl.DataFrame | None:
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    opening, closing = quotes[::2], quotes[1::2]
    neighbours = np.concatenate([data[opening[opening > 0] - 1], data[closing[closing < len(data) - 1] + 1]])
    enclose_cells = (
        len(opening) == len(closing) and np.isin(neighbours, list(f'{delimiter}"\r\n'.encode())).all()
    )
    lone_return = b"\r" in block and _count(block, "\r") != block.count(b"\r\n")
    if not enclose_cells or lone_return or len(block) >= MAX_LINE_LENGTH:
        return None
    try:
        cells = pl.read_csv(block, has_header=False, separator=delimiter, infer_schema=False, null_values="")
    except pl.exceptions.PolarsError:
        return None
    if cells.width != len(columns):
        return None
    if cells.to_series(-1).has_nulls():
        inside = cells.select(pl.all().str.count_matches(delimiter, literal=True)).sum_horizontal().sum()
        if _count(block, delimiter) - inside != len(cells) * (len(columns) - 1):
            return None
    return cells.rename(dict(zip(cells.columns, columns, strict=True)))


def _count(block: bytes, character: str) -> int:
    # Several times as quick as `bytes.count`.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))
