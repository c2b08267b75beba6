"""A report as one HTML file that needs nothing beside it."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from truegain.core.report.blocks import Figure, IntervalCell, Section, Table, format_cell
from truegain.core.report.drawing import render
from truegain.core.report.replacing import protect_page
from truegain.core.storage.files import write_text


def write_page(
    path: Path, title: str, sections: Sequence[Section], *, lead: Sequence[str | Figure] = ()
) -> None:
    """Write the report. `lead` is the answer, in paragraphs of plain words and figures, and stands first."""
    protect_page(path)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=format_cell, svg=_svg_address)
    environment.tests.update(
        table=lambda block: isinstance(block, Table), interval=lambda cell: isinstance(cell, IntervalCell)
    )
    write_text(path, environment.get_template("page.html").render(title=title, lead=lead, sections=sections))


def _svg_address(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(render(figure.drawing, "svg")).decode()
