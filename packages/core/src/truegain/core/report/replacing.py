"""Which pages, tables and figures are truegain's own, and so may be replaced."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from truegain.core.errors import TruegainError
from truegain.core.storage.outputs import protect_output

BLOCK = "table or figure of truegain's"

# What every file of ours holds. A figure of ours has no date, which Matplotlib otherwise writes.
_SIGNATURES = {
    ".html": rb"\A\s*<!doctype html>.*?\.lead \{ background: #eef5fa;",
    ".md": rb"\A\*\*[^\n]*\*\*\n\n\| [^\n]*\n\| ---[^\n]*\n(\|[^\n]*\n)*(\n[^\n]*\n)?\Z",
    ".tex": rb"\A(\\begin\{table\}\n\\centering\n[^\n]*\n\\resizebox\{\\ifdim"
    rb"|\{\\scriptsize\\tabcolsep=3pt \\LT)",
    ".svg": rb"\A(?!.*<dc:date>).*?<dc:title>Matplotlib v",
    ".pdf": rb"\A(?!.*/CreationDate)%PDF.*/Creator \(Matplotlib v",
}
_LONGEST_HEAD = 8192


def stem(name: str) -> str:
    """The name of a block's files: "Figure 5" is `figure-5`."""
    return re.sub(r"\W+", "-", name.lower()).strip("-")


def protect_page(path: Path, *, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a path for a report that holds anything but an earlier report."""
    protect_output(path, "report of truegain's", inputs=inputs, ours=_is_page)


def protect_blocks(
    folder: Path, *, tables: Iterable[str], figures: Iterable[str], inputs: Sequence[Path | None] = ()
) -> None:
    """Refuse a folder in which the files of these tables and figures would replace one of the user's."""
    if folder.is_file():
        raise TruegainError(f"{folder} is a file. Give a folder for the tables and figures.")
    for names, suffixes in ((tables, ("tex", "csv", "md")), (figures, ("svg", "pdf"))):
        for path in (folder / f"{stem(name)}.{suffix}" for name in names for suffix in suffixes):
            protect_output(path, BLOCK, inputs=inputs, ours=_is_block)


def _is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(_SIGNATURES[".html"], file.read(_LONGEST_HEAD), re.DOTALL))


def _is_block(path: Path) -> bool:
    if path.suffix != ".csv":
        return bool(re.match(_SIGNATURES[path.suffix], path.read_bytes(), re.DOTALL))
    # A CSV file has no mark of its own, but ours has the columns and rows of the Markdown table beside it.
    twin = path.with_suffix(".md")
    if not twin.is_file() or not _is_block(twin):
        return False
    lines = [line for line in twin.read_text("utf-8", "replace").split("\n") if line.startswith("| ")]
    try:
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
    except (UnicodeError, csv.Error):
        return False
    columns = "".join(name for name in header if not name.endswith((", from", ", to")))
    return len(rows) == len(lines) - 2 and re.findall(r"\w", columns) == re.findall(r"\w", lines[0])
