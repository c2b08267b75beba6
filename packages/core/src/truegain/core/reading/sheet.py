"""A file of any format as named columns and numbered records."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.labels import label_key
from truegain.core.reading.options import Options

# What a column holds is judged on this many records. A later cell that does not fit is an error.
HEAD = 1000

TEXT_NAMES = ("text", "sentence", "satz")
LIKELY_TEXT_NAMES = (
    *("texts", "sentences", "content", "tweet", "post", "comment", "message", "review", "statement"),
    *("utterance", "body", "texte", "sätze", "inhalt", "beitrag", "kommentar", "nachricht", "aussage"),
)

Record = dict[str, Any]
Line = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Sheet:
    """`records` can be called again. Its numbers count lines or rows, as `unit` says, as the user sees them."""

    path: Path
    unit: str
    columns: list[str]
    records: Callable[[], Iterator[tuple[int, Record]]]
    is_json: bool = False

    @cached_property
    def head(self) -> list[Record]:
        return [record for _, record in islice(self.records(), HEAD)]

    def place(self, number: int) -> str:
        return f"{self.path}, {self.unit} {number}"

    def sample(self, column: str) -> list[Any]:
        """The column's first values, without empty cells."""
        return [record[column] for record in self.head if record.get(column) not in (None, "")]

    def named(self, *names: str) -> list[str]:
        """The columns that have one of these names, in any letter case."""
        keys = set(map(label_key, names))
        return [column for column in self.columns if label_key(column) in keys]

    def column(self, name: str) -> str:
        """The one column of this name."""
        found = [name] if name in self.columns else self.named(name)
        if len(found) != 1:
            raise TruegainError(f'{self.path} has no column "{name}". It has {quoted(self.columns)}.')
        return found[0]

    def ambiguity(self, problem: str, option: str) -> TruegainError:
        return TruegainError(f"{self.path}: {problem}. Choose with `corpus import {option}`.")


def quoted(names: Iterable[object]) -> str:
    """Names for a message; at most twenty, each cut short."""
    listed = list(names)
    more = f" and {len(listed) - 20:,} more" if len(listed) > 20 else ""
    return ", ".join(f'"{name!s:.40}"' for name in listed[:20]) + more


def find_header(lines: Sequence[Line], options: Options) -> Line | None:
    """The line that names the text column. Of several, the fullest: a title may be such a name too."""
    names = {label_key(options.text_column)} if options.text_column else {*TEXT_NAMES, *LIKELY_TEXT_NAMES}
    found = [line for line in lines[:30] if any(label_key(str(cell)) in names for cell in line[1])]
    if not found:
        return None
    return next(line for line in found if line is found[-1] or filled(line) > 1 or filled(found[-1]) == 1)


def filled(line: Line) -> int:
    """How many cells of a line are not blank."""
    return sum(bool(str(cell).strip()) for cell in line[1])


def from_grid(path: Path, unit: str, lines: Callable[[], Iterator[Line]], options: Options) -> Sheet:
    """The table in a spreadsheet's cells: what stands above its header is left out, as are empty rows."""
    top = list(islice(lines(), 30))
    fullest = max(top, key=filled, default=(0, []))
    start, header = (0, options.header) if options.header else find_header(top, options) or fullest
    columns = _distinct([str(cell).strip() or f"column_{n}" for n, cell in enumerate(header, 1)])

    def records() -> Iterator[tuple[int, Record]]:
        for number, cells in lines():
            if len(cells) > len(columns) and number > start and filled((number, cells[len(columns) :])):
                raise TruegainError(
                    f"{path}, {unit} {number}: there are {len(cells)} cells for {len(columns)} columns. "
                    "Put a cell that contains the separator in double quotes."
                )
            if number > start and any(str(cell).strip() for cell in cells):
                yield number, {name: cell for name, cell in zip(columns, cells, strict=False) if cell != ""}

    return Sheet(path, unit, columns, records)


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets trailing underscores, so that both columns still answer to it."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(name + "_" * seen[name])
        seen[name] += 1
    return distinct
