"""The parts of a report, apart from how they are shown. All strings are plain text, never markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import matplotlib.figure

Cell = str | int | float | None
Rows = Sequence[Sequence[Cell]]


def signed_bound(bound: float) -> str:
    """A bound that rounds to 0 keeps its sign, on which a verdict turns."""
    return f"{round(bound, 9) or 0.0:+.3f}"


class IntervalCell(str):
    """A number with its interval. It reads "0.500 [0.400, 0.600]", and gives three columns of a CSV file."""

    numbers: tuple[float, float, float]
    signed: bool

    def __new__(cls, value: float, low: float, high: float, signed: bool = False) -> Self:
        number = f"{value:{'+' * signed}z.3f}"
        bounds = (signed_bound(bound) if signed else f"{bound:z.3f}" for bound in (low, high))
        self = super().__new__(cls, f"{number} [{', '.join(bounds)}]")
        self.numbers, self.signed = (float(value), float(low), float(high)), signed
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[float, float, float, bool]]:
        return type(self), (*self.numbers, self.signed)


class Change(float):
    """A difference, which is shown with its sign."""


def format_cell(cell: Cell) -> str:
    """Whole numbers with separators, others with three decimals, and a dash for no value."""
    if cell is None:
        return "–"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Change):
        return f"{cell:+z,.3f}"
    return f"{cell:z,.3f}" if isinstance(cell, float) else f"{cell:,}"


def one_line(cell: Cell) -> str:
    return " ".join(format_cell(cell).split())


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Rows
    note: str = ""
    name: str = ""
    """What a study calls its files. It stays the same when the title changes with the results."""

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers (or intervals of them) and so aligns right."""
        return [
            all(not any(map(str.isalpha, format_cell(row[column]))) for row in self.rows)
            for column in range(len(self.columns))
        ]


@dataclass(frozen=True)
class Figure:
    title: str
    drawing: "matplotlib.figure.Figure"
    note: str = ""
    name: str = ""
    """As a table's."""

    @cached_property
    def svg(self) -> bytes:
        """Rendered once, for a page and for a file."""
        # Tables alone need no matplotlib.
        from truegain.core.report import drawing

        return drawing.render(self.drawing, "svg")


Block = str | Table | Figure


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. A string is a paragraph."""

    title: str
    blocks: Sequence[Block]
