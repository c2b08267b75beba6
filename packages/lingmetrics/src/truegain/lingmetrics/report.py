"""A comparison as a report."""

from collections.abc import Iterable
from pathlib import Path

from truegain.core.report.blocks import Block, Figure, Section, Table
from truegain.core.report.page import write_page
from truegain.lingmetrics import figures, tables
from truegain.lingmetrics.catalogue import MEASURES
from truegain.lingmetrics.comparison import Comparison
from truegain.lingmetrics.findings import duplicates_in_words


def paper_blocks(comparison: Comparison) -> dict[str, Table | Figure]:
    """Our counterparts of the paper's tables and figures, and "Measures" with the human reference."""
    return {
        "Measures": tables.measures_table(comparison),
        "Figure 1": figures.ttr_figure(comparison),
        "Table 6": tables.jaccard_table(comparison),
        "Figure 2": figures.ngram_figure(comparison, "bigram"),
        "Figure 3": figures.ngram_figure(comparison, "trigram"),
        "Table 7": tables.ted_table(comparison),
        "Figure 4": figures.ted_figure(comparison),
    }


def sections(comparison: Comparison) -> list[Section]:
    """The whole report, without the verdict and the findings that lead it."""
    paper, matched, whole = paper_blocks(comparison), comparison.matched, comparison.whole
    overview = [figures.overview_figure(comparison)] if matched.measures else []
    labelled = [key for key in MEASURES if any(key in own for own in matched.by_label.values())]
    corpora = {"Human": whole.original, "Synthetic": whole.synthetic}
    contents: dict[str, list[Block]] = {
        "Against human text": [*overview, paper["Measures"], *comparison.notes],
        "What gives it away": [tables.giveaway_table(comparison)],
        "Repetition": [
            duplicates_in_words(comparison.duplicates, whole.synthetic),
            tables.duplicates_table(comparison.duplicates),
            *(tables.overused_table(kind, found) for kind, found in matched.overused.items()),
        ],
        "Vocabulary": [paper["Figure 1"], paper["Table 6"]],
        "Parts of speech": [paper["Figure 2"], paper["Figure 3"]],
        "Trees": [
            paper["Table 7"],
            paper["Figure 4"],
            tables.tree_pair_table("Nearest human trees", "Nearest human", matched.nearest),
            tables.tree_pair_table("Rewritten rows and their sources", "Source", comparison.rewrites),
        ],
        "By label": [tables.label_table(comparison, key) for key in labelled if key != "jaccard"],
        "Whole files": [
            "Human: {original}. Synthetic: {synthetic}. Parsed with {spacy_model}; seed {seed}.".format(
                **comparison.settings
            ),
            tables.paper_table(comparison),
            tables.description_table("The two corpora", corpora),
        ],
    }
    return [Section(title, kept) for title, blocks in contents.items() if (kept := filled(blocks))]


def filled(blocks: Iterable[Block]) -> list[Block]:
    """The blocks, without tables that have no rows."""
    return [block for block in blocks if not isinstance(block, Table) or block.rows]


def write_report(comparison: Comparison, path: Path | str) -> None:
    """Write the comparison as one HTML file that needs nothing beside it."""
    lead = [comparison.verdict, *comparison.findings]
    write_page(Path(path), "Synthetic text against human text", sections(comparison), lead=lead)
