"""The `lingmetrics` command."""

from pathlib import Path
from typing import Annotated

import typer

from truegain import lingmetrics
from truegain.core.command import App, AsJson, Labels, Seed, show
from truegain.core.files import protect_inputs
from truegain.lingmetrics.catalogue import DEFAULT_PAIRS

app = App("Measure how synthetic text differs from human text.")

Report = Annotated[Path | None, typer.Option(help="Also write a self-contained HTML report to this file.")]
Out = Annotated[Path | None, typer.Option(help="Also write figure and table files to this folder.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor keep cached parses.")]
SpacyModel = Annotated[
    str | None, typer.Option(help="A spaCy model's name or folder. German and English need none.")
]


@app.command()
def compare(
    original: Annotated[Path, typer.Argument(help="The human corpus.")],
    synthetic: Annotated[Path, typer.Argument(help="The synthetic corpus.")],
    report: Report = None,
    out: Out = None,
    pairs: Annotated[int, typer.Option(help="Random pairs for the tree edit distance.")] = DEFAULT_PAIRS,
    spacy_model: SpacyModel = None,
    no_cache: NoCache = False,
    labels: Labels = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Say how two corpora differ, beside how two samples of human text differ."""
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.core.report.formats import write_blocks
    from truegain.lingmetrics.report import comparison_files, comparison_summary

    if report:
        protect_inputs(report, original, synthetic, labels)
    label_set = load_label_set(labels)
    comparison = lingmetrics.compare(
        Corpus.load(original, label_set=label_set),
        Corpus.load(synthetic, label_set=label_set, synthetic=True),
        pairs=pairs,
        seed=seed,
        cache=not no_cache,
        spacy_model=spacy_model,
    )
    if report:
        lingmetrics.write_report(comparison, report)
    if out:
        write_blocks(out, comparison_files(comparison), inputs=[original, synthetic])
    show(comparison.to_dict(), *comparison_summary(comparison), as_json=as_json)


@app.command()
def profile(
    corpus: Annotated[Path, typer.Argument(help="A human or synthetic corpus.")],
    report: Report = None,
    out: Out = None,
    spacy_model: SpacyModel = None,
    no_cache: NoCache = False,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Describe one corpus: its vocabulary, structure and repetition."""
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.core.report.formats import write_blocks
    from truegain.lingmetrics.report import profile_files, profile_summary

    if report:
        protect_inputs(report, corpus, labels)
    rows = Corpus.load(corpus, label_set=load_label_set(labels))
    described = lingmetrics.profile(rows, cache=not no_cache, spacy_model=spacy_model)
    if report:
        lingmetrics.write_report(described, report)
    if out:
        write_blocks(out, profile_files(described), inputs=[corpus])
    show(described.to_dict(), *profile_summary(described), as_json=as_json)
