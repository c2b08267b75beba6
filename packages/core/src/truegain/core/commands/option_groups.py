"""Options that several commands take together, declared once as the fields of a dataclass."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from truegain.core.commands.command import AsJson, Labels


@dataclass(frozen=True)
class Reporting:
    """The options of a command that reads corpora, and gives tables and figures."""

    labels: Labels = None
    report: Annotated[Path | None, typer.Option(help="Also write the result as one HTML page.")] = None
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for the tables (LaTeX, CSV, Markdown) and figures (SVG, PDF)."),
    ] = None
    as_json: AsJson = False

    def protect(
        self, inputs: Iterable[Path | None], *, tables: Iterable[str], figures: Iterable[str] = ()
    ) -> None:
        """Refuse, before the work, outputs that would replace a user's file. Name all that `out` may get."""
        from truegain.core.report.replacing import protect_blocks, protect_page

        read = [*inputs, self.labels]
        if self.report:
            protect_page(self.report, inputs=read)
        if self.out:
            protect_blocks(self.out, tables=tables, figures=figures, inputs=read)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of the command's last parameter, a dataclass, as options of the command."""
    *own, last = inspect.signature(command).parameters.values()
    group = last.annotation

    @wraps(command)
    def run(**values: Any) -> None:
        given = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values, **{last.name: given})

    options = [*own, *inspect.signature(group).parameters.values()]
    run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    return run
