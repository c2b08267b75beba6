"""The `corpus` command."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from truegain.core.commands.command import App, AsJson, Labels, Seed, show
from truegain.core.commands.option_groups import grouped
from truegain.core.errors import TruegainError
from truegain.core.file_options import FILE_KINDS, Options
from truegain.core.report.blocks import Table
from truegain.core.runtime.console import notice
from truegain.core.storage.files import exclusive, protect_inputs
from truegain.core.storage.outputs import holds_only, protect_output, record_output

if TYPE_CHECKING:
    from truegain.core.contract import Row
    from truegain.core.corpus import Corpus

app = App("Import, split, balance, count and check a labelled corpus.")

File = Annotated[
    Path | None, typer.Argument(help="A corpus of any kind. Default: truegain.toml's, else the sample.")
]
Out = Annotated[Path, typer.Option(help="The .jsonl file to write.")]
Synthetic = Annotated[Path | None, typer.Option(help="A file of synthetic rows.")]


@app.command("import")
@grouped
def import_(
    file: Annotated[Path, typer.Argument(help=FILE_KINDS)],
    out: Out,
    labels: Labels = None,
    as_json: AsJson = False,
    *,
    importing: Options,
) -> None:
    """Write a file's rows as truegain's JSONL. Options are needed only where the file is ambiguous."""
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.core.labels import likely_missing
    from truegain.core.rows.columns import is_labelled, label_counts
    from truegain.core.rows.frame import to_rows
    from truegain.core.storage.jsonl import write_frame

    with _writing(out, file, importing.labels_from):
        corpus = Corpus.load(file, label_set=load_label_set(labels), options=importing)
        with _replacing(out, "import", to_rows(corpus.frame), file):
            write_frame(out, corpus.frame)
    for code in likely_missing(corpus.label_set.names):
        notice(
            f'{file}: the label "{code}" counts as a class. If it means "not coded", add --missing {code}.'
        )
    used = label_counts(corpus.frame)
    counts = {name: used[name] for name in corpus.label_set.names}
    rows, bare = len(corpus.frame), (~is_labelled(corpus.frame)).sum()
    title = "Rows with a vote for each label" if corpus.kind == "votes" else "Rows with each label"
    show(
        {"out": str(out), "rows": rows, "kind": corpus.kind, "unlabelled": bare, "labels": counts},
        *([Table(title, ["Label", "Rows"], list(counts.items()))] if counts else []),
        f"Wrote {rows:,} rows to {out}" + (f", {bare:,} of them unlabelled." if bare else "."),
        as_json=as_json,
    )


@app.command()
def split(
    out: Out, file: File = None, labels: Labels = None, seed: Seed = 0, as_json: AsJson = False
) -> None:
    """Give each row a split: 70/15/15, stratified, by sentence and group. A split that is there is kept."""
    from truegain.core.contract import SPLITS
    from truegain.core.project import corpus_path
    from truegain.core.rows.frame import to_rows
    from truegain.core.splits import assign_splits, split_sizes
    from truegain.core.storage.jsonl import write_frame

    file = corpus_path(file)
    with _writing(out, file):
        corpus = _load(file, labels)
        with _replacing(out, "split", to_rows(corpus.frame), file):
            rows = assign_splits(corpus.frame, seed=seed)
            write_frame(out, rows)
    used = split_sizes(rows)
    sizes = {name: used[name] for name in SPLITS}
    kept = corpus.frame["split"].count()
    show(
        {"out": str(out), "rows": len(rows), "kept": kept, "splits": sizes},
        Table(
            "Splits", ["Split", "Rows", "Share"], [[s, n, f"{n / len(rows):.1%}"] for s, n in sizes.items()]
        ),
        f"Wrote {len(rows):,} rows to {out}" + (f"; {kept:,} kept the split that they had." if kept else "."),
        as_json=as_json,
    )


@app.command()
def balance(
    out: Out,
    variant: Annotated[
        Literal["baseline", "1", "2a", "2b"],
        typer.Option(
            help="1 cuts the largest classes, 2a also fills the others, 2b also doubles the neutral."
        ),
    ],
    file: File = None,
    synthetic: Synthetic = None,
    labels: Labels = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write one of the paper's training sets, with the validation and test rows untouched."""
    from truegain.core import variants
    from truegain.core.commands.summaries import balance_blocks
    from truegain.core.project import corpus_path
    from truegain.core.storage.jsonl import write_rows

    file = corpus_path(file)
    with _writing(out, file, synthetic):
        corpus = _load(file, labels)
        made = _synthetic(synthetic, corpus).rows
        corpus = corpus.split()
        with _replacing(out, "balance", [*corpus.rows, *made], file):
            balanced = variants.balance(corpus, variant, synthetic=made, seed=seed)
            held_out = [row for row in corpus.rows if row.split != "train"]
            held_out = variants.distinct_ids(held_out, balanced.train)
            write_rows(out, [*balanced.train, *held_out])
    if synthetic and variant in ("baseline", "1"):
        notice(f"Variant {variant} uses no synthetic rows.")
    if balanced.short:
        notice(
            f"Variant {variant} is {sum(balanced.short.values()):,} synthetic rows short. "
            "Make them with `synthgen fill`, and name their file with --synthetic."
        )
    counts = {name: value for name, value in vars(balanced).items() if name != "train"}
    show(
        {"out": str(out), "variant": variant, "train": len(balanced.train), "held_out": len(held_out)}
        | counts,
        *balance_blocks(balanced, variant),
        f"Wrote these and {len(held_out):,} validation and test rows to {out}.",
        as_json=as_json,
    )


@app.command()
def stats(file: File = None, labels: Labels = None, as_json: AsJson = False) -> None:
    """Count the classes by split, and the synthetic rows that would balance them."""
    from truegain.core.commands.summaries import stats_blocks
    from truegain.core.project import corpus_path
    from truegain.core.stats import describe

    found = describe(_load(corpus_path(file), labels))
    show(found.to_dict(), *stats_blocks(found), as_json=as_json)


@app.command()
def check(
    file: File = None, synthetic: Synthetic = None, labels: Labels = None, as_json: AsJson = False
) -> None:
    """Look for rows that break the contract, leaks between splits and slips. A fault gives exit code 1."""
    from truegain.core import checks
    from truegain.core.commands.summaries import check_blocks
    from truegain.core.project import corpus_path

    corpus = _load(corpus_path(file), labels)
    made = _synthetic(synthetic, corpus).frame
    findings = checks.check(corpus, synthetic=made)
    rows, sound = len(corpus.frame) + len(made), all(finding.severity != "fault" for finding in findings)
    data = {"ok": sound, "rows": rows, "findings": [asdict(finding) for finding in findings]}
    show(data, *check_blocks(findings, rows), as_json=as_json)
    raise typer.Exit(0 if sound else 1)


@app.command()
def pick(
    predictions: Annotated[Path, typer.Argument(help="A model's predictions on uncoded text.")],
    purpose: Annotated[
        Literal["rare", "doubt", "audit"],
        typer.Option(
            "--for", help="Rows of small classes, rows that would teach most, or a random sample for shares."
        ),
    ],
    out: Annotated[
        Path, typer.Option(help="A sheet for coders (.xlsx, .csv), or the rows in full (.jsonl).")
    ],
    n: Annotated[int | None, typer.Option("--n", help="How many rows to pick.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="The coded corpus, which no row may repeat. Default: truegain.toml's.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME", help="For rare: a class to seek. Default: the small ones."),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(help="For audit, in place of --n: the wanted margin of error, such as 0.03."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="For audit: the columns that shares will be grouped by."),
    ] = None,
    labels: Labels = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Choose the rows of a pool that are worth coding, without copies."""
    from truegain.core import pick as picking
    from truegain.core.commands.summaries import pick_blocks
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.core.project import Project

    kind, data = "uncoded output of `corpus pick`", data or Project.load().corpus
    picking.output_kind(out)
    # Without a receipt the file may have been filled in, and is never replaced.
    protect_output(out, kind, inputs=[predictions, data, labels], ours=lambda _: False)
    with exclusive(out):
        picks = picking.pick(
            Corpus.load(predictions),
            n,
            purpose=purpose,
            coded=_load(data, labels) if data else None,
            classes=classes or (),
            margin=margin,
            by=[name.strip() for names in by or () for name in names.split(",")],
            label_set=load_label_set(labels),
            seed=seed,
        )
        record = picks.save(out)
        record_output(out, kind)
    paths = {"out": str(out), "record": record and str(record)}
    show(paths | picks.to_dict(), *pick_blocks(picks, out, record), as_json=as_json)


@app.command()
def add(
    sheets: Annotated[
        list[Path], typer.Argument(help="Filled-in sheets of `corpus pick`, one for each coder.")
    ],
    out: Out,
    to: Annotated[
        Path | None,
        typer.Option(help="The corpus that the rows join. Without it they stand alone."),
    ] = None,
    picked: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="The record that `corpus pick` wrote. Default: found near the sheets."
        ),
    ] = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Take the coders' sheets back, and write the corpus with the newly coded rows."""
    from truegain.core import add as adding
    from truegain.core.commands.summaries import add_blocks
    from truegain.core.corpus import load_label_set
    from truegain.core.storage.jsonl import write_frame

    with _writing(out, to, *sheets):
        corpus = _load(to, labels) if to else None
        added = adding.add(sheets, to=corpus, picked=picked or (), label_set=load_label_set(labels))
        protect_inputs(out, *added.records)
        protect_output(out, "output of `corpus add` with these rows", ours=added.covers)
        write_frame(out, added.corpus.frame)
    show({"out": str(out)} | added.to_dict(), *add_blocks(added, out), as_json=as_json)


def _load(file: Path, labels: Path | None) -> "Corpus":
    from truegain.core.corpus import Corpus, load_label_set

    return Corpus.load(file, label_set=load_label_set(labels))


def _synthetic(file: Path | None, corpus: "Corpus") -> "Corpus":
    return corpus.load(file, label_set=corpus.label_set, synthetic=True) if file else replace(corpus, rows=[])


@contextmanager
def _writing(out: Path, *inputs: Path | None) -> Iterator[None]:
    protect_inputs(out, *inputs)
    if out.suffix.lower() != ".jsonl":
        raise TruegainError(f"{out}: the rows are written as JSONL. Give --out a name that ends in .jsonl.")
    with exclusive(out):
        yield


@contextmanager
def _replacing(out: Path, command: str, rows: Iterable["Row"], source: Path) -> Iterator[None]:
    kind = f"output of `corpus {command}`"
    protect_output(out, kind, ours=lambda path: holds_only(path, rows, source=source))
    yield
    record_output(out, kind)
