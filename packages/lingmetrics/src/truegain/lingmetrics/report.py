"""Which tables and figures a comparison or a profile shows: in a terminal, as files, and as a page."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from truegain.core.project import SAMPLE_NOTE
from truegain.core.report.blocks import Block, Figure, Section, Table
from truegain.lingmetrics import tables
from truegain.lingmetrics.catalogue import MEASURES
from truegain.lingmetrics.comparison import Comparison
from truegain.lingmetrics.corpus_profile import Profile
from truegain.lingmetrics.findings import duplicates_in_words

_Shown = TypeVar("_Shown", bound=Block)


def paper_blocks(comparison: Comparison) -> dict[str, Table | Figure]:
    """Our counterparts of the paper's tables and figures, and "Measures" with the human reference."""
    # matplotlib takes longer to import than a summary takes to print.
    from truegain.lingmetrics import figures

    return {
        "Measures": tables.measures_table(comparison),
        "Figure 1": figures.ttr_figure(comparison),
        "Table 6": tables.jaccard_table(comparison),
        "Figure 2": figures.ngram_figure(comparison, "bigram"),
        "Figure 3": figures.ngram_figure(comparison, "trigram"),
        "Table 7": tables.ted_table(comparison),
        "Figure 4": figures.ted_figure(comparison),
    }


def comparison_files(comparison: Comparison) -> dict[str, Table | Figure]:
    from truegain.lingmetrics.figures import overview_figure

    overview = {"Overview": overview_figure(comparison)} if comparison.matched.measures else {}
    return paper_blocks(comparison) | overview


def comparison_summary(comparison: Comparison) -> list[Table | str]:
    """The verdict stands last, where a terminal leaves it in view."""
    reference = [tables.measures_table(comparison)] if comparison.matched.measures else []
    findings = [f"- {finding}" for finding in comparison.findings]
    hint = ["", "--report FILE.html shows the sentences behind these findings."] if findings else []
    paper = [tables.paper_table(comparison), tables.ted_table(comparison)]
    return [*paper, *reference, *comparison.notes, "", comparison.verdict, *findings, *hint]


def _comparison_contents(comparison: Comparison) -> dict[str, list[Block]]:
    files, matched, whole = comparison_files(comparison), comparison.matched, comparison.whole
    overview = [files["Overview"]] if "Overview" in files else []
    labelled = [key for key in MEASURES if any(key in own for own in matched.by_label.values())]
    notes = [note for note in comparison.notes if note != SAMPLE_NOTE]
    corpora = {"Human": whole.original, "Synthetic": whole.synthetic}
    return {
        "Against human text": [*overview, files["Measures"], *notes],
        "What gives it away": [tables.giveaway_table(comparison)],
        "Repetition": [
            duplicates_in_words(comparison.duplicates, whole.synthetic, "synthetic rows"),
            tables.duplicates_table(comparison.duplicates),
            tables.copies_table(comparison.copies),
            *(tables.overused_table(kind, found) for kind, found in matched.overused.items()),
        ],
        "Vocabulary": [files["Figure 1"], files["Table 6"]],
        "Parts of speech": [files["Figure 2"], files["Figure 3"]],
        "Trees": [
            files["Table 7"],
            files["Figure 4"],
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


def profile_summary(profile: Profile) -> list[Table | str]:
    return _filled(
        [
            *profile.notes,
            tables.description_table("The corpus", {"All rows": profile.whole}),
            tables.labels_table(profile.labels),
            duplicates_in_words(profile.duplicates, profile.whole, "rows"),
            "",
            tables.duplicates_table(profile.duplicates),
            *(tables.commonest_table(kind, found) for kind, found in profile.commonest.items()),
        ]
    )


def profile_files(profile: Profile) -> dict[str, Table | Figure]:
    from truegain.lingmetrics.figures import profile_figure

    shown = {block.title: block for block in profile_summary(profile) if isinstance(block, Table)}
    return shown | {f"POS {name}s": profile_figure(name, each) for name, each in profile.pos_ngrams.items()}


def _profile_contents(profile: Profile) -> dict[str, list[Block]]:
    figures = [block for block in profile_files(profile).values() if isinstance(block, Figure)]
    return {"Measures and repetition": [*profile_summary(profile)], "Parts of speech": [*figures]}


def _filled(blocks: Iterable[_Shown]) -> list[_Shown]:
    """The blocks, without tables that have no rows."""
    return [block for block in blocks if not isinstance(block, Table) or block.rows]


def _write(path: Path, title: str, lead: Sequence[str], contents: Mapping[str, list[Block]]) -> None:
    from truegain.core.report.page import write_page

    sections = [Section(name, kept) for name, blocks in contents.items() if (kept := _filled(blocks))]
    write_page(path, title, sections, lead=lead)


def write_report(result: Comparison | Profile, path: Path | str) -> None:
    """Write a comparison or a profile as one HTML file that needs nothing beside it."""
    if isinstance(result, Profile):
        lead = ["{corpus}, parsed with {spacy_model}.".format(**result.settings)]
        _write(Path(path), "Profile of a corpus", lead, _profile_contents(result))
    else:
        lead = [result.verdict, *(note for note in result.notes if note == SAMPLE_NOTE), *result.findings]
        if result.duplicates.clusters:
            lead.append(duplicates_in_words(result.duplicates, result.whole.synthetic, "synthetic rows"))
        _write(Path(path), "Synthetic text against human text", lead, _comparison_contents(result))
