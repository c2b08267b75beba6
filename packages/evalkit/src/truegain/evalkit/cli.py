"""The `evalkit` command."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from truegain import evalkit
from truegain.core.commands.command import App, Seed
from truegain.core.commands.option_groups import Reporting, grouped
from truegain.core.report.blocks import Figure, Table
from truegain.core.runtime.console import notice
from truegain.evalkit.report.output import present

if TYPE_CHECKING:
    from truegain.core.corpus import Corpus

app = App("Score predictions, and tell the apparent gain from synthetic data from the true one.")

Predictions = Annotated[Path, typer.Argument(help='Rows with a "prediction", "probabilities" or both.')]
_SIDE = "Predictions of the model {} synthetic data. Repeat for each seed."
Baseline = Annotated[list[Path], typer.Option(metavar="PATH", help=_SIDE.format("without"))]
Augmented = Annotated[list[Path], typer.Option(metavar="PATH", help=_SIDE.format("with"))]
Resamples = Annotated[int, typer.Option(help="Resamples of the bootstrap.")]
By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FIELDS", help="Fields to group by, such as party,year. For dates: date:year, date:month."
    ),
]


@dataclass(frozen=True)
class _Options(Reporting):
    split: Annotated[
        Literal["train", "validation", "test"] | None,
        typer.Option(help="The rows to judge on. Default: the test rows, if the file marks any."),
    ] = None

    def load(self, *paths: Path | None, tables: Sequence[str], figures: Sequence[str] = ()) -> list["Corpus"]:
        """Read the files that are given, once it is sure that these tables and figures can be written."""
        from truegain.core.corpus import Corpus, load_label_set

        self.protect(inputs := [path for path in paths if path], tables=tables, figures=figures)
        label_set = load_label_set(self.labels)
        corpora = {path: Corpus.load(path, label_set=label_set) for path in dict.fromkeys(inputs)}
        return [corpora[path] for path in inputs]


@app.command()
@grouped
def score(
    predictions: Predictions,
    with_synthetic: Annotated[
        bool, typer.Option("--with-synthetic", help="Score synthetic test rows too: the apparent score.")
    ] = False,
    by: By = None,
    resamples: Resamples = 10_000,
    seed: Seed = 0,
    *,
    options: _Options,
) -> None:
    """Score one model against gold labels, overall and by class, with 95% intervals."""
    tables, figures = ["Scores", "Classes", "Probabilities"], ["Confusion", "ROC", "Precision-recall"]
    tables += ["Groups", "Classes by group"] if by else []
    (rows,) = options.load(predictions, tables=tables, figures=figures)
    found = evalkit.score(
        rows,
        split=options.split,
        with_synthetic=with_synthetic,
        by=_fields(by),
        resamples=resamples,
        seed=seed,
    )
    title, lead = f"Scores of {predictions.name}", [found.by_group.summary] if found.by_group else []
    present(
        title,
        found,
        evalkit.model_tables(found),
        options,
        figures=lambda: evalkit.model_figures(found),
        lead=lead,
    )


@app.command()
@grouped
def effect(
    baseline: Baseline,
    augmented: Augmented,
    resamples: Resamples = 10_000,
    seed: Seed = 0,
    *,
    options: _Options,
) -> None:
    """Say whether synthetic data helps on human text: the apparent and the true effect."""
    tables, figures = ["Effects", "Ranking", "Table 4", "Table 5"], [f"Figure {n}" for n in range(5, 15)]
    corpora, split = options.load(*baseline, *augmented, tables=tables, figures=figures), options.split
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

    title = "The effect of synthetic data"
    present(title, found, evalkit.effect_tables(found, **names), options, figures=paper, lead=found.findings)


@app.command()
@grouped
def leakage(
    train: Annotated[Path, typer.Argument(help="The training rows, or a whole split corpus.")],
    test: Annotated[Path | None, typer.Argument(help="The test rows. Default: those of TRAIN.")] = None,
    synthetic: Annotated[
        Path | None, typer.Option(help="Synthetic training rows in a file of their own.")
    ] = None,
    *,
    options: _Options,
) -> None:
    """Find test rows that training has seen: copies, near copies, and synthetic rows made from them."""
    tables = [
        "Leaking rows",
        "Exact copies",
        "Near copies",
        "From held-out rows",
        "Unchecked",
        "Shared groups",
    ]
    trained, tested, *added = options.load(train, test or train, synthetic, tables=tables)
    found = evalkit.leakage(trained, tested, synthetic=added[0] if added else None, split=options.split)
    present("Leakage", found, evalkit.leakage_tables(found), options, lead=[found.summary], shorten=True)


@app.command()
@grouped
def errors(
    baseline: Baseline,
    augmented: Augmented,
    synthetic: Annotated[
        Path | None, typer.Option(help="The synthetic training rows, to show the nearest.")
    ] = None,
    *,
    options: _Options,
) -> None:
    """List the sentences that synthetic data fixed and broke, and human labels that are probably wrong."""
    tables = ["By class", "By pair", "Fixed", "Broken", "Suspect labels"]
    corpora = options.load(*baseline, *augmented, synthetic, tables=tables)
    rows = corpora.pop() if synthetic else None
    sides = corpora[: len(baseline)], corpora[len(baseline) :]
    found = evalkit.errors(*sides, synthetic=rows, split=options.split)
    title = "What synthetic data fixed and broke"
    present(title, found, evalkit.error_tables(found), options, lead=[found.summary], shorten=True)


@app.command()
@grouped
def shares(
    predictions: Predictions,
    gold: Annotated[Path, typer.Option(help="The same model's predictions on labelled test rows.")],
    by: By = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also give the differences between groups.")
    ] = False,
    method: Annotated[
        Literal["ppi", "correction"] | None,
        typer.Option(
            help="ppi needs gold rows that are a random sample, and correction a model that errs alike in "
            "every group. Default: the first that the files do not contradict."
        ),
    ] = None,
    resamples: Resamples = 2_000,
    seed: Seed = 0,
    *,
    options: _Options,
) -> None:
    """Estimate the share of each class by group, corrected for the classifier's measured errors."""
    tables, figures = ["Shares", *["Differences"] * compare], ["By group", "Over time"]
    options.protect([predictions], tables=tables, figures=figures)
    (known,) = options.load(gold, tables=tables, figures=figures)
    found = evalkit.shares(
        predictions,
        known,
        by=_fields(by),
        split=options.split,
        method=method,
        compare=compare,
        resamples=resamples,
        seed=seed,
    )
    blocks = {"Shares": evalkit.share_table(found)}
    if compare:
        blocks["Differences"] = evalkit.difference_table(found)
    if options.as_json:
        notice(found.summary)
    present(
        "Shares",
        found,
        blocks,
        options,
        figures=lambda: evalkit.share_figures(found),
        figures_first=True,
        notes_under="Shares",
    )


@app.command()
@grouped
def agreement(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="A file with several coders' codes, or one for each. Add any model's predictions."
        ),
    ],
    resamples: Resamples = 2_000,
    seed: Seed = 0,
    *,
    options: Reporting,
) -> None:
    """Measure how well coders agree with one another, and models with them: Krippendorff's alpha."""
    from truegain.core.corpus import Corpus, load_label_set

    options.protect(files, tables=["Agreement"])
    label_set = load_label_set(options.labels)
    distinct = {path.resolve(): path for path in files}.values()
    corpora = [Corpus.load(path, label_set=label_set) for path in distinct]
    found = evalkit.agreement(corpora, label_set=label_set, resamples=resamples, seed=seed)
    present("Agreement", found, {"Agreement": evalkit.agreement_table(found)}, options, lead=[found.summary])


def _fields(by: Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, ",".join(by or []).split(",")))))
