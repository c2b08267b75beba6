"""Tables and text on stdout."""

from collections.abc import Iterable

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from truegain.core.report.blocks import Table, format_cell


def print_blocks(blocks: Iterable[Table | str]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    for block in blocks:
        if isinstance(block, str):
            console.print(block, soft_wrap=True)
            continue
        table = rich.table.Table(box=box.SIMPLE_HEAD)
        for column, numeric in zip(block.columns, block.numeric, strict=True):
            table.add_column(Text(column), justify="right" if numeric else "left", overflow="fold")
        for row in block.rows:
            table.add_row(*(Text(format_cell(cell)) for cell in row))
        console.print(Text(block.title, style="bold"), table)
        if block.note:
            console.print(block.note, end="\n\n", soft_wrap=True)
