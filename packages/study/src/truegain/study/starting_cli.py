"""The command `truegain init`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from truegain.core.command import AsJson, show
from truegain.core.file_options import FILE_KINDS, Options, naming_options_of
from truegain.core.option_groups import grouped
from truegain.core.report.blocks import Table

if TYPE_CHECKING:
    from truegain.study.starting import Started


@grouped
def init(
    file: Annotated[Path, typer.Argument(help=FILE_KINDS)],
    *,
    labels: Annotated[
        Path | None, typer.Option(help="A label set that you have. Default: write labels.toml.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the project's files if they exist.")
    ] = False,
    as_json: AsJson = False,
    importing: Options,
) -> None:
    """Start a project here: write truegain.toml and a label set for a file of labelled text.

    Other commands then need no file name. Column options are needed only where the file is ambiguous.
    """
    from truegain.core.summaries import check_blocks
    from truegain.study.starting import init_project

    with naming_options_of("truegain init"):
        started = init_project(file, options=importing, labels=labels, force=force)
    neutral = started.label_set.neutral
    table = Table(
        f"{file}: {started.rows:,} rows",
        ["Class", "Sentences"],
        list(started.sentences.items()),
        f"Language: {started.language}. Neutral class: {neutral or 'not named'}."
        + " A repeated sentence counts once, and one with no clear label not at all."
        * (sum(started.sentences.values()) < started.rows),
    )
    findings = check_blocks(started.findings, started.rows) if started.findings else []
    steps = (f"  {number}. {step}" for number, step in enumerate(_next_steps(started), 1))
    wrote = f"Wrote {', '.join(map(str, started.written))}."
    if started.corpus != file:
        again = shlex.join(["corpus", "import", str(file), *importing.words, "--out", str(started.corpus)])
        wrote += f" Commands read {started.corpus}. If {file} changes, run:\n  {again}"
    show(started.to_dict(), table, *findings, wrote, "\nNext:", *steps, as_json=as_json)


def _next_steps(started: "Started") -> Iterator[str]:
    classes = started.label_set.labels
    task = (
        "describe each class" if not all(label.description for label in classes) else "read the descriptions"
    )
    if any(not any(map(str.isalpha, label.name)) for label in classes):
        task += ", give it a name in words (with its code under `aliases`)"
    yield f"In {started.labels}, {task}, and check the language and the neutral class."
    if started.kind == "multi":
        yield "`trainer train --out model` trains a classifier. The study needs one label a row."
        return
    yield "`synthgen fill --model gpt-4o --dry-run` shows a prompt and the cost, and sends nothing."
    parser = "" if started.language in ("de", "en") else " --spacy-model NAME"
    yield (
        f"`truegain study{parser} --model gpt-4o` generates, trains and writes study/report.html. "
        "Without --model it needs no key, and only replaces words."
    )
