"""Results as tables."""

from collections.abc import Mapping, Sequence

from truegain.core.report.blocks import Cell, Table
from truegain.lingmetrics.catalogue import MEASURES
from truegain.lingmetrics.comparison import Comparison, extremes
from truegain.lingmetrics.description import Description
from truegain.lingmetrics.findings import PATTERN_NAMES, human_range
from truegain.lingmetrics.literal import Distances
from truegain.lingmetrics.reference import Measure
from truegain.lingmetrics.repetition import Copies, Duplicates, Pattern
from truegain.lingmetrics.trees import TreePair

_REFERENCE_COLUMNS = ("Synthetic", "Human", "Human range", "Verdict")
_STRUCTURE_BY_LABEL = ("row_length", "tree_depth", "subordination")
_EXAMPLE_CHARACTERS = 240


def _reference(key: str, measure: Measure | None) -> list[Cell]:
    if measure is None:
        return [None, None, None, "not measured"]
    values = [MEASURES[key].format(value) for value in (measure.synthetic, measure.human)]
    return [*values, human_range(key, measure), measure.verdict]


def _quoted(*texts: str) -> str:
    cut = [text if len(text) <= _EXAMPLE_CHARACTERS else text[:_EXAMPLE_CHARACTERS] + "…" for text in texts]
    return " ".join(f"“{text}”" for text in cut)


def measures_table(comparison: Comparison) -> Table:
    matched = comparison.matched
    rows = [[each.name, *_reference(key, matched.measures.get(key))] for key, each in MEASURES.items()]
    note = (
        f"Taken on samples of {matched.size:,} sentences with the same mix of labels. The human range is "
        "where a further human sample would fall. It is set wide enough for all measures at once. "
        "Detector AUC is 0.5 if a classifier cannot tell the two kinds of text apart, and 1 if it always "
        "can. TTR, MATTR and MTLD rise with the variety of words, and Jaccard with the words in common. "
        "POS JSD is how far the sequences of parts of speech differ, and TED is the number of edits that "
        "turn one sentence's syntax tree into another's."
    )
    return Table(
        "Each measure beside its human reference",
        ["Measure", *_REFERENCE_COLUMNS],
        rows,
        note if matched.enough else "There are too few distinct sentences for a human reference.",
    )


def label_table(comparison: Comparison, key: str) -> Table:
    matched = comparison.matched
    rows = [
        [label, matched.sizes[label], *_reference(key, own.get(key))]
        for label, own in matched.by_label.items()
    ]
    return Table(f"{MEASURES[key].name}, by label", ["Label", "Sample size", *_REFERENCE_COLUMNS], rows)


def _figure(description: Description, key: str) -> Cell:
    value = (description.structure | description.marks)[key]
    return "not measured" if value is None else f"{value:.1%}" if key in description.marks else value


def description_table(title: str, columns: Mapping[str, Description]) -> Table:
    names = {
        "rows": "Rows",
        "sentences": "Distinct rows",
        "tokens": "Tokens",
        "types": "Types",
        "ttr": "TTR",
        "mattr": "MATTR",
        "mtld": "MTLD",
    }
    described = list(columns.values())
    rows = [[name, *(getattr(each, key) for each in described)] for key, name in names.items()]
    rows += [
        [MEASURES[key].name, *(_figure(each, key) for each in described)]
        for key in described[0].structure | described[0].marks
    ]
    return Table(title, ["Measure", *columns], rows)


def labels_table(labels: Mapping[str, Description]) -> Table:
    rows = [
        [label, d.rows, d.tokens, d.ttr, d.mattr, d.mtld, *(_figure(d, key) for key in _STRUCTURE_BY_LABEL)]
        for label, d in labels.items()
    ]
    columns = ["Label", "Rows", "Tokens", "TTR", "MATTR", "MTLD"]
    columns += [MEASURES[key].name for key in _STRUCTURE_BY_LABEL]
    return Table("By label", columns, rows, "TTR falls with size; compare labels by MATTR or MTLD.")


def paper_table(comparison: Comparison) -> Table:
    rows = [
        [label, each.original.ttr, each.synthetic.ttr, each.jaccard, *each.pos_jsd.values(), each.ted.mean]
        for label, each in [("All rows", comparison.whole), *comparison.labels.items()]
    ]
    columns = ["Label", "TTR, human", "TTR, synthetic", "Jaccard", "Bigram JSD", "Trigram JSD", "Mean TED"]
    note = "All of these but TED change with the number of rows; read them beside the human reference."
    return Table("The paper's measures on the whole files", columns, rows, note)


def jaccard_table(comparison: Comparison) -> Table:
    matched = comparison.matched
    scopes = [(label, each, matched.by_label.get(label, {})) for label, each in comparison.labels.items()]
    rows = [
        [
            label,
            each.original.rows,
            each.synthetic.rows,
            each.jaccard,
            *_reference("jaccard", own.get("jaccard")),
        ]
        for label, each, own in [*scopes, ("All rows", comparison.whole, matched.measures)]
    ]
    columns = ["Label", "Human rows", "Synthetic rows", "Jaccard index", "At equal token counts"]
    note = "The index falls when one side is larger. The columns after it compare samples of equal size."
    return Table(
        "Jaccard index by label", [*columns, "Human with human", *_REFERENCE_COLUMNS[2:]], rows, note
    )


def ted_table(comparison: Comparison) -> Table:
    summaries = {"Random pairs": comparison.whole.ted}
    for name, pairs in {
        "Nearest human tree": comparison.matched.nearest,
        "Own source": comparison.rewrites,
    }.items():
        if pairs:
            summaries[name] = Distances.of([pair.distance for pair in pairs])
    names = {
        "mean": "Mean",
        "std": "Standard deviation",
        "median": "Median",
        "q1": "25th percentile",
        "q3": "75th percentile",
        "pairs": "Pairs",
    }
    rows = [
        [name, *(_two_places(getattr(each, key)) for each in summaries.values())]
        for key, name in names.items()
    ]
    references = [
        f"{MEASURES[key].name} is {measure.human:.2f} for human sentences "
        f"(human range {human_range(key, measure)})."
        for key in ("ted", "nearest_ted")
        if (measure := comparison.matched.measures.get(key))
    ]
    title = "Tree edit distance from synthetic to human sentences"
    return Table(title, ["Statistic", *summaries], rows, " ".join(references))


def _two_places(value: Cell) -> Cell:
    return f"{value:.2f}" if isinstance(value, float) else value


def tree_pair_table(title: str, other: str, pairs: list[TreePair]) -> Table:
    rows = [(pair.distance, _quoted(pair.synthetic), _quoted(pair.human)) for pair in extremes(pairs)]
    return Table(title, ["TED", "Synthetic", other], rows, f"The nearest and the farthest of {len(pairs):,}.")


def duplicates_table(duplicates: Duplicates) -> Table:
    rows = [(cluster.rows, _quoted(*cluster.examples)) for cluster in duplicates.clusters]
    return Table("The largest groups of duplicates and near-duplicates", ["Rows", "Examples"], rows)


def copies_table(copies: Copies) -> Table:
    rows = [(cluster.rows, _quoted(*cluster.examples)) for cluster in copies.clusters]
    note = f"The most frequent, of {copies.rows:,} rows in all."
    return Table("Synthetic rows that stand in the human corpus", ["Rows", "Text"], rows, note)


def overused_table(kind: str, patterns: Sequence[Pattern]) -> Table:
    rows = [[p.pattern, f"{p.share:.1%}", f"{p.human_share:.1%}", _quoted(*p.examples)] for p in patterns]
    note = "The share of sentences that hold each. Human shares are weighted to the synthetic mix of labels."
    return Table(f"Overused {PATTERN_NAMES[kind]}", ["Pattern", "Synthetic", "Human", "Examples"], rows, note)


def commonest_table(kind: str, patterns: Sequence[Pattern]) -> Table:
    rows = [[each.pattern, f"{each.share:.1%}", _quoted(*each.examples)] for each in patterns]
    name = "content words" if kind == "words" else PATTERN_NAMES[kind]
    return Table(f"The commonest {name}", ["Pattern", "Sentences", "Examples"], rows)


def giveaway_table(comparison: Comparison) -> Table:
    rows = [
        [
            g.feature,
            g.kind,
            g.points_to,
            f"{g.synthetic_share:.1%}",
            f"{g.human_share:.1%}",
            _quoted(g.example),
        ]
        for g in comparison.matched.giveaways
    ]
    columns = ["Feature", "Kind", "Points to", "Synthetic", "Human", "Example"]
    return Table(
        "The features that the detector leans on most",
        columns,
        rows,
        "The share of sentences that have each feature.",
    )
