"""The `lingmetrics` command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from truegain import lingmetrics
from truegain.core.commands.command import App, Seed, show
from truegain.core.commands.option_groups import Reporting, grouped
from truegain.lingmetrics.settings import DEFAULT_PAIRS

app = App("Measure how synthetic text differs from human text.")


@dataclass(frozen=True)
class _LingOptions(Reporting):
    spacy_model: Annotated[
        str | None, typer.Option(help="A spaCy model's name or folder. German and English need none.")
    ] = None
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Neither read nor keep cached parses.")] = False


@app.command()
@grouped
def compare(
    original: Annotated[Path, typer.Argument(help="The human corpus.")],
    synthetic: Annotated[Path, typer.Argument(help="The synthetic corpus.")],
    pairs: Annotated[int, typer.Option(help="Random pairs for the tree edit distance.")] = DEFAULT_PAIRS,
    seed: Seed = 0,
    *,
    options: _LingOptions,
) -> None:
    """Say how two corpora differ, beside how two samples of human text differ."""
    from truegain.core.corpus import Corpus, load_label_set

    options.protect(
        [original, synthetic],
        tables=["Measures", "Table 6", "Table 7"],
        figures=["Overview", *(f"Figure {number}" for number in range(1, 5))],
    )
    label_set = load_label_set(options.labels)
    comparison = lingmetrics.compare(
        Corpus.load(original, label_set=label_set),
        Corpus.load(synthetic, label_set=label_set, synthetic=True),
        pairs=pairs,
        seed=seed,
        cache=not options.no_cache,
        spacy_model=options.spacy_model,
    )
    _deliver(comparison, options)


@app.command()
@grouped
def profile(
    corpus: Annotated[Path, typer.Argument(help="A human or synthetic corpus.")], options: _LingOptions
) -> None:
    """Describe one corpus: its vocabulary, structure and repetition."""
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.lingmetrics.report.tables import COMMONEST, DUPLICATES

    tables = ["The corpus", "By label", DUPLICATES, *COMMONEST.values()]
    options.protect([corpus], tables=tables, figures=["POS bigrams", "POS trigrams"])
    rows = Corpus.load(corpus, label_set=load_label_set(options.labels))
    _deliver(lingmetrics.profile(rows, cache=not options.no_cache, spacy_model=options.spacy_model), options)


def _deliver(result: "lingmetrics.Comparison | lingmetrics.Profile", options: Reporting) -> None:
    from truegain.core.report.formats import write_blocks
    from truegain.lingmetrics.report import contents

    if options.report:
        contents.write_report(result, options.report)
    if options.out:
        write_blocks(options.out, contents.files(result))
    show(result.to_dict(), *contents.summary(result), as_json=options.as_json)
