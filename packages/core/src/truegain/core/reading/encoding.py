"""From the bytes of a file, compressed or not, to its text."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from truegain.core.errors import TruegainError

MAX_LINE_LENGTH = 20_000_000
# polars gets a file in parts of this size, so that a file can be read in little memory.
BLOCK_BYTES = 1 << 22

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 1 << 20
# Nearly any bytes are valid Windows-1252. These would be garbled by it: an umlaut in UTF-8, one
# from an old Mac or DOS, a Polish, Czech or Hungarian letter inside a word, and a word in another alphabet.
_GARBLED = re.compile(
    rb"\xc3[\x80-\xbf]|[a-z][\x84\x8a\x9f\xb3\xb9\xec][a-z]|[\xe1\xe9][a-z]*\xf5[^e]|(?!(.)\1)[\xe0-\xff]{4}"
)


@contextmanager
def open_bytes(path: Path) -> Iterator[gzip.GzipFile | io.BufferedReader]:
    try:
        with gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TruegainError(f"{path} is not a whole gzip file ({error}). Copy or save it again.") from None


def detect_encoding(path: Path) -> str:
    """The first of UTF-8, UTF-16 and Windows-1252 in which the start of the file can be read."""
    from charset_normalizer import from_bytes

    with open_bytes(path) as file:
        sample = file.read(_SAMPLE_BYTES)
        # A sample must not end inside a character.
        while sample[-1:] >= b"\x80" and len(sample) < 2 * _SAMPLE_BYTES and (more := file.read(2)):
            sample += more
    # The text's looks are not judged, or emoji and control codes would count against the right encoding.
    found = from_bytes(
        sample, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    encoding = found.encoding if found else "utf_8"
    # As UTF-8, what is not Windows-1252 after all is refused with its line, and never garbled.
    return "utf_8" if encoding == "cp1252" and _GARBLED.search(sample) else encoding


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    """The file as text, with its line ends as they are."""
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding, newline="")
        except LookupError:
            raise TruegainError(f'There is no encoding "{encoding}". Try utf-8 or cp1252.') from None
        try:
            yield text
        except UnicodeError:
            text.detach().seek(0)
            lenient = enumerate(io.TextIOWrapper(file, encoding, errors="replace"), 1)
            number = next((n for n, line in lenient if "\ufffd" in line), 1) if "16" not in encoding else 1
            raise TruegainError(
                f"{path}, line {number}: this is not {encoding.upper().replace('_', '-')} text. Save the "
                "file as UTF-8, or name its encoding, such as cp1252, mac_roman or cp850, with "
                "`corpus import --encoding NAME`."
            ) from None


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its line end, without a byte order mark."""
    with open_text(path, encoding) as file:
        number, line = 1, file.readline(MAX_LINE_LENGTH).removeprefix("\ufeff")
        if "\0" in line[:8] or line.startswith("PK\3\4"):
            raise TruegainError(
                f"{path} is not a text file. Give it the ending of its kind, such as .xlsx, or save it as "
                "UTF-8. For UTF-16 without a byte order mark, use `corpus import --encoding utf-16-le`."
            )
        while line:
            if len(line) >= MAX_LINE_LENGTH - 1:
                raise TruegainError(
                    f"{path}, line {number}: the limit for a line is {MAX_LINE_LENGTH:,} characters. "
                    "Put each row on a line of its own."
                )
            yield line
            number, line = number + 1, file.readline(MAX_LINE_LENGTH)
