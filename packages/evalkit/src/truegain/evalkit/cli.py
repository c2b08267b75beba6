"""The `evalkit` command."""

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from truegain import evalkit
from truegain.core.command import App, AsJson, Labels, Seed, show
from truegain.core.console import notice
from truegain.core.files import protect_inputs
from truegain.core.report.blocks import Block, Figure, Section, Table

if TYPE_CHECKING:
    from truegain.core.corpus import Corpus

app = App("Score predictions, and tell the apparent gain from synthetic data from the true one.")

Predictions = Annotated[Path, typer.Argument(help='Rows with a "prediction", "probabilities" or both.')]
Baseline = Annotated[
    list[Path], typer.Option(help="Predictions of the model without synthetic data. Repeat for each seed.")
]
Augmented = Annotated[
    list[Path], typer.Option(help="Predictions of the model with synthetic data. Repeat for each seed.")
]
Rows = Annotated[
    Literal["train", "validation", "test"] | None,
    typer.Option("--split", help="The rows to judge on. Default: the test rows, if the file marks any."),
]
Resamples = Annotated[int, typer.Option(help="Resamples of the bootstrap.")]
Report = Annotated[Path | None, typer.Option(help="Write the tables and figures as one HTML page.")]
Out = Annotated[
    Path | None, typer.Option(help="A folder for the tables (LaTeX, CSV, Markdown) and figures (SVG, PDF).")
]

_LISTED = 10


@dataclass(frozen=True)
class _Files:
    """What a command reads, and where its result goes."""

    inputs: Sequence[Path]
    labels: Path | None
    report: Path | None
    out: Path | None
    as_json: bool

    def load(self) -> list["Corpus"]:
        from truegain.core.corpus import Corpus, load_label_set

        if self.report:
            protect_inputs(self.report, *self.inputs, self.labels)
        label_set = load_label_set(self.labels)
        corpora = {path: Corpus.load(path, label_set=label_set) for path in dict.fromkeys(self.inputs)}
        # The rows live to the end, and the collector would scan them again and again.
        gc.freeze()
        return [corpora[path] for path in self.inputs]

    def present(
        self,
        title: str,
        data: dict[str, Any],
        tables: Mapping[str, Table],
        figures: Callable[[], Mapping[str, Table | Figure]] = dict,
        *,
        lead: Sequence[str] = (),
        shorten: bool = False,
    ) -> None:
        """Print the result and write the files that were asked for. Figures are drawn only for those."""
        for note in dict.fromkeys(data["notes"]):
            notice(note)
        printed = [_head(table) if shorten else table for table in tables.values() if table.rows]
        show(data, *printed, *lead, as_json=self.as_json)
        blocks = {**tables, **figures()} if self.report or self.out else {}
        if self.out:
            from truegain.core.report.formats import write_blocks

            notice(f"Wrote {len(write_blocks(self.out, blocks, inputs=self.inputs))} files to {self.out}.")
        if self.report:
            from truegain.core.project import SAMPLE_NOTE
            from truegain.core.report.page import write_page

            parts: dict[str, list[Block]] = {
                "Tables": [block for block in blocks.values() if isinstance(block, Table) and block.rows],
                "Figures": [block for block in blocks.values() if isinstance(block, Figure)],
                "Notes": [note for note in data["notes"] if note != SAMPLE_NOTE],
            }
            lead = [*lead, *(note for note in data["notes"] if note == SAMPLE_NOTE)]
            write_page(self.report, title, [Section(*part) for part in parts.items() if part[1]], lead=lead)
            notice(f"Wrote {self.report}.")


def _head(table: Table) -> Table:
    if len(table.rows) <= _LISTED:
        return table
    note = f"The first {_LISTED} of {len(table.rows):,}; --json, --report and --out give all. {table.note}"
    return replace(table, rows=table.rows[:_LISTED], note=note.strip())


@app.command()
def score(
    predictions: Predictions,
    with_synthetic: Annotated[
        bool, typer.Option("--with-synthetic", help="Score synthetic test rows too: the apparent score.")
    ] = False,
    split: Rows = None,
    labels: Labels = None,
    resamples: Resamples = 10_000,
    seed: Seed = 0,
    report: Report = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score one model against gold labels, overall and by class, with 95% intervals."""
    files = _Files([predictions], labels, report, out, as_json)
    (corpus,) = files.load()
    found = evalkit.score(corpus, split=split, with_synthetic=with_synthetic, resamples=resamples, seed=seed)
    tables = evalkit.model_tables(found)
    files.present(
        f"Scores of {predictions.name}", found.to_dict(), tables, lambda: evalkit.model_figures(found)
    )


@app.command()
def effect(
    baseline: Baseline,
    augmented: Augmented,
    split: Rows = None,
    labels: Labels = None,
    resamples: Resamples = 10_000,
    seed: Seed = 0,
    report: Report = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Say whether synthetic data helps on human text: the apparent and the true effect."""
    files = _Files([*baseline, *augmented], labels, report, out, as_json)
    corpora = files.load()
    sides = corpora[: len(baseline)], corpora[len(baseline) :]
    found = evalkit.effect(*sides, split=split, resamples=resamples, seed=seed)
    names = {"baseline_name": "baseline", "augmented_name": "augmented"}

    def paper() -> dict[str, Table | Figure]:
        scores = {
            name if len(side) == 1 else f"{name} {number}": evalkit.score(
                replace(corpus, label_set=corpora[0].label_set), split=split, resamples=resamples, seed=seed
            )
            for name, side in zip(names.values(), sides, strict=True)
            for number, corpus in enumerate(side, 1)
        }
        return {**evalkit.score_tables(scores), **evalkit.paper_blocks(found, **names)}

    tables = evalkit.effect_tables(found, **names)
    files.present("The effect of synthetic data", found.to_dict(), tables, paper, lead=found.findings)


@app.command()
def leakage(
    train: Annotated[Path, typer.Argument(help="The training rows, or a whole split corpus.")],
    test: Annotated[Path | None, typer.Argument(help="The test rows. Default: those of TRAIN.")] = None,
    synthetic: Annotated[
        Path | None, typer.Option(help="Synthetic training rows in a file of their own.")
    ] = None,
    split: Rows = None,
    labels: Labels = None,
    report: Report = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Find test rows that training has seen: copies, near copies, and synthetic rows made from them."""
    files = _Files([train, test or train, *filter(None, [synthetic])], labels, report, out, as_json)
    trained, tested, *added = files.load()
    found = evalkit.leakage(trained, tested, synthetic=added[0] if added else None, split=split)
    files.present(
        "Leakage", found.to_dict(), evalkit.leakage_tables(found), lead=[found.summary], shorten=True
    )


@app.command()
def errors(
    baseline: Baseline,
    augmented: Augmented,
    synthetic: Annotated[
        Path | None, typer.Option(help="The synthetic training rows, to show the nearest.")
    ] = None,
    split: Rows = None,
    labels: Labels = None,
    report: Report = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """List the sentences that synthetic data fixed and broke, and human labels that are probably wrong."""
    files = _Files([*baseline, *augmented, *filter(None, [synthetic])], labels, report, out, as_json)
    corpora = files.load()
    rows = corpora.pop() if synthetic else None
    found = evalkit.errors(corpora[: len(baseline)], corpora[len(baseline) :], synthetic=rows, split=split)
    title, tables = "What synthetic data fixed and broke", evalkit.error_tables(found)
    files.present(title, found.to_dict(), tables, lead=[found.summary], shorten=True)


@app.command()
def shares(
    predictions: Predictions,
    gold: Annotated[Path, typer.Option(help="The same model's predictions on labelled test rows.")],
    by: Annotated[list[str] | None, typer.Option(help="Fields to group by, such as party,year.")] = None,
    split: Rows = None,
    labels: Labels = None,
    resamples: Resamples = 2_000,
    seed: Seed = 0,
    report: Report = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the share of each class by group, corrected for the classifier's measured errors."""
    files = _Files([predictions, gold], labels, report, out, as_json)
    fields = list(
        dict.fromkeys(field.strip() for given in by or [] for field in given.split(",") if field.strip())
    )
    found = evalkit.shares(*files.load(), by=fields, split=split, resamples=resamples, seed=seed)
    files.present("Shares", found.to_dict(), {"Shares": evalkit.share_table(found)})
