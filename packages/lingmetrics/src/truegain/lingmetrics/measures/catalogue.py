"""Every measure: its name, what a value beyond the human range means, and how it is computed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from truegain.lingmetrics.measures import surface, syntax
from truegain.lingmetrics.measures.lexical import jaccard, jsd, length_spread, mattr, mtld, share_in, ttr
from truegain.lingmetrics.parsing.corpora import ParsedCorpora
from truegain.lingmetrics.parsing.terms import Integers


@dataclass(frozen=True)
class Definition:
    """A measure. With a `statistic`, `distance` or `rate`, its entry here is all that it needs.

    Attributes:
        lower, higher: What a value beyond the human range means. None leaves that side open.
        statistic: A function of one sample's `terms`, a key of `ParsedCorpora.terms`.
        distance: A function of the anchor's `terms` and another sample's.
        rate: Gives an amount and its units for each text. Whole files report it too, under `group`.
        by_label: Whether it is also resampled within each label.
        is_count: Whether it can be zero in all of a small human corpus, which widens its range.
    """

    name: str
    lower: str | None
    higher: str | None
    style: Literal[".1f", ".2f", ".3f", ".4f", ".1%"] = ".3f"
    ceiling: float = math.inf
    terms: str = "words"
    statistic: Callable[[Integers], float] | None = None
    distance: Callable[[Integers, Integers], float] | None = None
    rate: Callable[[ParsedCorpora], syntax.Rate | None] | None = None
    group: Literal["structure", "marks"] = "structure"
    by_label: bool = False
    is_count: bool = False


def _variety(name: str, of: str, **how: Any) -> Definition:
    return Definition(name, f"{of} less varied", f"{of} more varied", ceiling=1, **how)


def _divergence(ngram: str, runs: str) -> Definition:
    name, meaning = f"POS {ngram} JSD", f"Its {runs} of parts of speech differ"
    return Definition(name, None, meaning, ".4f", terms=ngram, distance=jsd, by_label=True)


def _excess(name: str, meaning: str, **how: Any) -> Definition:
    return Definition(name, None, meaning, ".1%", ceiling=1, terms="sentences", is_count=True, **how)


def _share(trait: str, rate: Callable[[ParsedCorpora], syntax.Rate]) -> Definition:
    fewer, more = f"Fewer of its rows have {trait}", f"More of its rows have {trait}"
    return Definition(f"Rows with {trait}", fewer, more, ".1%", 1, rate=rate, group="marks", is_count=True)


def _length(name: str, of: str, **how: Any) -> Definition:
    return Definition(name, f"Its {of} are shorter", f"Its {of} are longer", **how)


def _frequency(of: str, rate: Callable[[ParsedCorpora], syntax.Rate | None]) -> Definition:
    name = f"{of.capitalize()} in a sentence"
    return Definition(name, f"It has fewer {of}", f"It has more {of}", rate=rate, is_count=True)


MEASURES = {
    "detector_auc": Definition("Detector AUC", None, "A classifier tells it from human text", ceiling=1),
    "ttr": _variety("TTR at equal token counts", "Its vocabulary is", statistic=ttr, by_label=True),
    "mattr": _variety("MATTR", "Within 100 words, its vocabulary is", statistic=mattr),
    "mtld": Definition("MTLD", "It repeats words sooner", "It repeats words later", ".1f", statistic=mtld),
    "jaccard": Definition(
        "Jaccard at equal token counts",
        "It uses other words than human text",
        "It shares more words with human text than human samples do, as rewrites and copies do",
        ceiling=1,
        distance=jaccard,
        by_label=True,
    ),
    "pos_jsd_bigram": _divergence("bigram", "pairs"),
    "pos_jsd_trigram": _divergence("trigram", "triples"),
    "repeated_rows": _excess(
        "Rows repeated within a sample", "It repeats whole sentences", statistic=lambda rows: 1 - ttr(rows)
    ),
    "copied_rows": _excess("Rows found in a human sample", "It copies human sentences", distance=share_in),
    "near_duplicates": _excess("Near-duplicates within a sample", "It repeats sentences with small changes"),
    "openings": _variety(
        "Distinct openings, as a share", "Its openings are", terms="openings", statistic=ttr, is_count=True
    ),
    "templates": _variety(
        "Distinct POS templates, as a share", "Its sentence patterns are", terms="templates", statistic=ttr
    ),
    "mentions": _share("mentions", partial(surface.mark, "mentions")),
    "hashtags": _share("hashtags", partial(surface.mark, "hashtags")),
    "links": _share("links", partial(surface.mark, "links")),
    "emoji": _share("emoji or emoticons", partial(surface.mark, "emoji")),
    "placeholders": _share("placeholders", partial(surface.mark, "placeholders")),
    "capitals": _share("capitals", surface.capitals),
    "punctuation": _share("punctuation", surface.punctuation),
    "row_length": _length("Words in a row", "rows", style=".1f", rate=syntax.row_length, by_label=True),
    "length_spread": Definition(
        "Mean deviation of words in a row",
        "Its lengths are more uniform",
        "Its lengths vary more",
        ".1f",
        terms="lengths",
        statistic=length_spread,
    ),
    "sentence_length": _length("Words in a sentence", "sentences", style=".1f", rate=syntax.sentence_length),
    "tree_depth": Definition(
        "Tree depth", "Its trees are flatter", "Its trees are deeper", ".2f", rate=syntax.tree_depth
    ),
    "dependency_distance": _length(
        "Dependency distance", "dependencies", style=".2f", rate=syntax.arc_length
    ),
    "subordination": _frequency("subordinate clauses", syntax.subordination),
    "passives": _frequency("passives", syntax.passives),
    "ted": Definition(
        "TED to a random human tree",
        "Its trees are nearer to human trees than those are to each other, as short or plain ones are",
        "Its trees are farther from human trees than those are from each other",
        ".2f",
    ),
    "nearest_ted": Definition(
        "TED to the nearest human tree",
        "Its trees find closer human counterparts, as rewrites and short or plain sentences do",
        "Its trees find no close human counterparts",
        ".2f",
    ),
}


def rates(corpora: ParsedCorpora) -> dict[str, syntax.Rate | None]:
    """The rate of each measure that has one. It is None if the spaCy model has no label for the measure."""
    return {key: corpora.once(each.rate) for key, each in MEASURES.items() if each.rate}


def not_measured(corpora: ParsedCorpora) -> list[str]:
    return [key for key, rate in rates(corpora).items() if rate is None]
