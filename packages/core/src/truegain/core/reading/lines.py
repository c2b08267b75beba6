"""The lines of a text file, compressed or not."""

import gzip
import io
from collections.abc import Iterator
from pathlib import Path

from truegain.core.errors import TruegainError

MAX_LINE_LENGTH = 20_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 1 << 22


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")


def detect_encoding(path: Path) -> str:
    """The first of UTF-8, UTF-16 and Windows-1252 in which the start of the file can be read."""
    from charset_normalizer import from_bytes

    with open_bytes(path) as file:
        sample = file.read(_SAMPLE_BYTES)
        # A sample must not end inside a character.
        while sample[-1:] >= b"\x80" and (more := file.read(2)):
            sample += more
    # With no threshold, odd text such as emoji or control codes does not count against an encoding.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"))
    found = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in _ENCODINGS if name in found), "utf_8")


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_bytes(path), encoding, newline="")


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its line end, without a byte order mark."""
    with open_text(path, encoding) as file:
        number, line = 1, file.readline(MAX_LINE_LENGTH).removeprefix("\ufeff")
        while line:
            if len(line) >= MAX_LINE_LENGTH - 1:
                raise TruegainError(
                    f"{path}, line {number}: the limit for a line is {MAX_LINE_LENGTH:,} characters. "
                    "Put each row on a line of its own."
                )
            yield line
            number, line = number + 1, file.readline(MAX_LINE_LENGTH)
