"""A command's result in the terminal, as files for a paper, and as a page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from truegain.core.commands.command import show
from truegain.core.commands.option_groups import Reporting
from truegain.core.report.blocks import Block, Figure, Section, Table
from truegain.core.runtime.console import notice
from truegain.evalkit.results import Result

_LISTED = 10


def present(
    title: str,
    result: Result,
    tables: Mapping[str, Table],
    options: Reporting,
    *,
    figures: Callable[[], Mapping[str, Table | Figure]] = dict,
    lead: Sequence[str] = (),
    shorten: bool = False,
    figures_first: bool = False,
    notes_under: str | None = None,
) -> None:
    """Print the result and write the files that were asked for. Figures are drawn only for those.

    The files of `--out` have no place of their own for notes, so they go under the table `notes_under`.
    """
    data = result.to_dict()
    for note in dict.fromkeys(data["notes"]):
        notice(note)
    printed = [_head(table) if shorten else table for table in tables.values() if table.rows]
    show(data, *printed, *lead, as_json=options.as_json)
    blocks = {**tables, **figures()} if options.report or options.out else {}
    if options.out:
        from truegain.core.report.formats import write_blocks

        files = dict(blocks)
        if notes_under:
            table = tables[notes_under]
            files[notes_under] = replace(table, note=" ".join([table.note, *dict.fromkeys(data["notes"])]))
        notice(f"Wrote {len(write_blocks(options.out, files))} files to {options.out}.")
    if options.report:
        from truegain.core.project import SAMPLE_NOTE
        from truegain.core.report.page import write_page

        parts: dict[str, list[Block]] = {
            "Tables": [block for block in blocks.values() if isinstance(block, Table) and block.rows],
            "Figures": [block for block in blocks.values() if isinstance(block, Figure)],
            "Notes": [note for note in data["notes"] if note != SAMPLE_NOTE],
        }
        if figures_first:
            parts = {"Figures": parts["Figures"], **parts}
        lead = [*lead, *(note for note in data["notes"] if note == SAMPLE_NOTE)]
        write_page(options.report, title, [Section(*part) for part in parts.items() if part[1]], lead=lead)
        notice(f"Wrote {options.report}.")


def _head(table: Table) -> Table:
    if len(table.rows) <= _LISTED:
        return table
    note = f"The first {_LISTED} of {len(table.rows):,}; --json, --report and --out give all. {table.note}"
    return replace(table, rows=table.rows[:_LISTED], note=note.strip())
