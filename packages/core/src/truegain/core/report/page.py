"""A report as one HTML file that needs nothing beside it."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from truegain.core.report.blocks import Figure, IntervalCell, Section, Table, format_cell
from truegain.core.report.replacing import protect_page
from truegain.core.storage.files import write_text

_OPTION = re.compile(r"((?<!\S)--[a-z][a-z-]*(?: [A-Z\d]+\b)?)")

Lead = Sequence[str | Figure | Section]
"""The answer, which stands first: paragraphs of plain words, a figure, and a section that lists steps."""


def write_page(path: Path, title: str, sections: Sequence[Section], *, lead: Lead = ()) -> None:
    """Write the report, unless it would replace a file of the user's."""
    protect_page(path)
    write_text(path, page_html(title, sections, lead=lead))


def page_html(title: str, sections: Sequence[Section], *, lead: Lead = ()) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=format_cell, options=_OPTION.split, svg=_svg_address)
    environment.tests.update(
        table=lambda block: isinstance(block, Table),
        section=lambda block: isinstance(block, Section),
        interval=lambda cell: isinstance(cell, IntervalCell),
    )
    return environment.get_template("page.html").render(title=title, lead=lead, sections=sections)


def _svg_address(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figure.svg).decode()
