"""The measures that have a human reference: their names, and what it means when one exceeds it."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_PAIRS = 10_000
MAX_PAIRS = 10_000_000


@dataclass(frozen=True)
class Definition:
    """`lower` and `higher` say what a value beyond the human range means. Without one, that side is open."""

    name: str
    lower: str | None
    higher: str | None
    style: Literal[".1f", ".2f", ".3f", ".4f", ".1%"] = ".3f"
    ceiling: float | None = None

    def format(self, value: float) -> str:
        return format(value, self.style)


def _variety(name: str, of: str) -> Definition:
    return Definition(name, f"{of} less varied", f"{of} more varied", ceiling=1)


def _excess(name: str, meaning: str) -> Definition:
    return Definition(name, None, meaning, ".1%", ceiling=1)


def _share(trait: str) -> Definition:
    return Definition(
        f"Rows with {trait}", f"Fewer of its rows have {trait}", f"More of its rows have {trait}", ".1%", 1
    )


MEASURES = {
    "detector_auc": Definition("Detector AUC", None, "A classifier tells it from human text", ceiling=1),
    "ttr": _variety("TTR at equal token counts", "Its vocabulary is"),
    "mattr": _variety("MATTR", "Within 100 words, its vocabulary is"),
    "mtld": Definition("MTLD", "It repeats words sooner", "It repeats words later", ".1f"),
    "jaccard": Definition(
        "Jaccard at equal token counts",
        "It uses other words than human text",
        "It shares more words with human text than human samples do, as rewrites and copies do",
        ceiling=1,
    ),
    "pos_jsd_bigram": Definition("POS bigram JSD", None, "Its pairs of parts of speech differ", ".4f"),
    "pos_jsd_trigram": Definition("POS trigram JSD", None, "Its triples of parts of speech differ", ".4f"),
    "repeated_rows": _excess("Rows repeated within a sample", "It repeats whole sentences"),
    "copied_rows": _excess("Rows found in a human sample", "It copies human sentences"),
    "near_duplicates": _excess("Near-duplicates within a sample", "It repeats sentences with small changes"),
    "openings": _variety("Distinct openings, as a share", "Its openings are"),
    "templates": _variety("Distinct POS templates, as a share", "Its sentence patterns are"),
    "mentions": _share("mentions"),
    "hashtags": _share("hashtags"),
    "links": _share("links"),
    "emoji": _share("emoji or emoticons"),
    "placeholders": _share("placeholders"),
    "capitals": _share("capitals"),
    "punctuation": _share("punctuation"),
    "row_length": Definition("Words in a row", "Its rows are shorter", "Its rows are longer", ".1f"),
    "length_spread": Definition(
        "Mean deviation of words in a row", "Its lengths are more uniform", "Its lengths vary more", ".1f"
    ),
    "sentence_length": Definition(
        "Words in a sentence", "Its sentences are shorter", "Its sentences are longer", ".1f"
    ),
    "tree_depth": Definition("Tree depth", "Its trees are flatter", "Its trees are deeper", ".2f"),
    "dependency_distance": Definition(
        "Dependency distance", "Its dependencies are shorter", "Its dependencies are longer", ".2f"
    ),
    "subordination": Definition(
        "Subordinate clauses in a sentence",
        "It has fewer subordinate clauses",
        "It has more subordinate clauses",
    ),
    "passives": Definition("Passives in a sentence", "It has fewer passives", "It has more passives"),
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
