"""Which tables and figures a comparison or a profile shows: in a terminal, as files, and as a page."""

from pathlib import Path

from truegain.core.project import SAMPLE_NOTE
from truegain.core.report.blocks import Block, Figure, Section, Table
from truegain.lingmetrics.measures.catalogue import MEASURES
from truegain.lingmetrics.measures.whole_file import Description
from truegain.lingmetrics.report import tables
from truegain.lingmetrics.report.results import Comparison, Profile


def paper_blocks(comparison: Comparison) -> dict[str, Table | Figure]:
    """Our counterparts of the paper's tables and figures for `comparison`, by name, and "Measures"."""
    # matplotlib takes longer to import than a summary takes to print.
    from truegain.lingmetrics.report import figures

    return {
        "Measures": tables.measures(comparison),
        "Figure 1": figures.ttr(comparison),
        "Table 6": tables.jaccard(comparison),
        "Figure 2": figures.ngrams(comparison, "bigram"),
        "Figure 3": figures.ngrams(comparison, "trigram"),
        "Table 7": tables.tree_distances(comparison),
        "Figure 4": figures.tree_distances(comparison),
    }


def files(result: Comparison | Profile) -> dict[str, Table | Figure]:
    """The tables and figures that `--out` writes, by name."""
    from truegain.lingmetrics.report import figures

    if isinstance(result, Profile):
        shown = {block.title: block for block in summary(result) if isinstance(block, Table)}
        return shown | {f"POS {name}s": figures.ngrams(result, name) for name in result.pos_ngrams}
    return paper_blocks(result) | ({"Overview": figures.overview(result)} if result.matched.measures else {})


def summary(result: Comparison | Profile) -> list[Table | str]:
    """What a terminal shows. The verdict stands last, where it stays in view."""
    if isinstance(result, Profile):
        blocks: list[Table | str] = [
            *result.notes,
            tables.descriptions("The corpus", {"All rows": result.whole}),
            tables.label_descriptions(result.labels),
            _repeats(result),
            "",
            tables.clusters(tables.DUPLICATES, "Examples", result.duplicates.clusters),
            *(tables.commonest(kind, found) for kind, found in result.commonest.items()),
        ]
        return list(filter(_has_content, blocks))
    reference = [tables.measures(result)] if result.matched.measures else []
    findings = [f"- {finding}" for finding in result.findings]
    hint = ["", "--report FILE.html shows the sentences behind these findings."] if findings else []
    paper = [tables.whole_files(result), tables.tree_distances(result)]
    return [*paper, *reference, *result.notes, "", result.verdict, *findings, *hint]


def write_report(result: Comparison | Profile, path: Path | str) -> None:
    """Write one HTML page that needs no other file.

    Args:
        result: What `compare` or `profile` returned.
        path: The file to write. An existing one is replaced only if it is an earlier report.
    """
    from truegain.core.report.page import write_page

    contents: dict[str, list[Block]]
    if isinstance(result, Profile):
        title = "Profile of a corpus"
        lead = ["{corpus}, parsed with {spacy_model}.".format(**result.settings)]
        drawn: list[Block] = [block for block in files(result).values() if isinstance(block, Figure)]
        contents = {"Measures and repetition": [*summary(result)], "Parts of speech": drawn}
    else:
        title, contents = "Synthetic text against human text", _sections(result)
        lead = [result.verdict, *(note for note in result.notes if note == SAMPLE_NOTE), *result.findings]
        lead += [_repeats(result)] if result.duplicates.clusters else []
    sections = [Section(name, list(filter(_has_content, blocks))) for name, blocks in contents.items()]
    write_page(Path(path), title, [section for section in sections if section.blocks], lead=lead)


def _sections(result: Comparison) -> dict[str, list[Block]]:
    named, matched, whole, copies = files(result), result.matched, result.whole, result.copies
    overview = [named["Overview"]] if "Overview" in named else []
    labelled = [key for key in MEASURES if any(key in own for own in matched.by_label.values())]
    notes = [note for note in result.notes if note != SAMPLE_NOTE]
    copied = f"The most frequent, of {copies.rows:,} rows in all."
    settings = "Human: {original}. Synthetic: {synthetic}. Parsed with {spacy_model}; seed {seed}."
    return {
        "Against human text": [*overview, named["Measures"], *notes],
        "What gives it away": [tables.giveaways(result)],
        "Repetition": [
            _repeats(result),
            tables.clusters(tables.DUPLICATES, "Examples", result.duplicates.clusters),
            tables.clusters("Synthetic rows that stand in the human corpus", "Text", copies.clusters, copied),
            *(tables.overused(kind, found) for kind, found in matched.overused.items()),
        ],
        "Vocabulary": [named["Figure 1"], named["Table 6"]],
        "Parts of speech": [named["Figure 2"], named["Figure 3"]],
        "Trees": [
            named["Table 7"],
            named["Figure 4"],
            tables.tree_pairs("Nearest human trees", "Nearest human", matched.nearest),
            tables.tree_pairs("Rewritten rows and their sources", "Source", result.rewrites),
        ],
        "By label": [tables.measure_by_label(result, key) for key in labelled if key != "jaccard"],
        "Whole files": [
            settings.format(**result.settings),
            tables.whole_files(result),
            tables.descriptions("The two corpora", {"Human": whole.original, "Synthetic": whole.synthetic}),
        ],
    }


def _repeats(result: Comparison | Profile) -> str:
    whole, found = result.whole, result.duplicates
    corpus, rows = (whole, "rows") if isinstance(whole, Description) else (whole.synthetic, "synthetic rows")
    return (
        f"{found.repeated_rows:,} of {corpus.rows:,} {rows} repeat an earlier one, apart from case and "
        f"punctuation. Of the {corpus.sentences:,} distinct ones, {found.near_duplicates:,} have a "
        "near-duplicate."
    )


def _has_content(block: Block) -> bool:
    return not isinstance(block, Table) or bool(block.rows)
