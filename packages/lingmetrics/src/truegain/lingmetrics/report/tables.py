"""Results as tables."""

from collections.abc import Mapping

from truegain.core.report.blocks import Cell, Table
from truegain.lingmetrics.measures.catalogue import MEASURES
from truegain.lingmetrics.measures.repetition import PATTERN_NAMES, Cluster, Pattern
from truegain.lingmetrics.measures.trees import ListedDistances
from truegain.lingmetrics.measures.whole_file import Description
from truegain.lingmetrics.reference.ranges import MIN_SAMPLE, Measure
from truegain.lingmetrics.report.results import Comparison, human_range

DUPLICATES = "The largest groups of duplicates and near-duplicates"
COMMONEST = {kind: f"The commonest {n}" for kind, n in (PATTERN_NAMES | {"words": "content words"}).items()}

_REFERENCE_COLUMNS = ("Synthetic", "Human", "Human range", "Verdict")
_COUNTS = {"rows": "Rows", "sentences": "Distinct rows", "tokens": "Tokens", "types": "Types"}
_STATISTICS = {
    "mean": "Mean",
    "std": "Standard deviation",
    "median": "Median",
    "q1": "25th percentile",
    "q3": "75th percentile",
}
_EXAMPLE_CHARACTERS = 240


def measures(result: Comparison) -> Table:
    matched = result.matched
    rows = [[each.name, *_reference(key, matched.measures)] for key, each in MEASURES.items()]
    note = (
        f"Taken on samples of {matched.size:,} sentences with the same mix of labels. The human range is "
        "where a further human sample would fall. It is set wide enough for all measures at once. "
        "Detector AUC is 0.5 if a classifier cannot tell the two kinds of text apart, and 1 if it always "
        "can. TTR, MATTR and MTLD rise with the variety of words, and Jaccard with the words in common. "
        "POS JSD is how far the sequences of parts of speech differ, and TED is the number of edits that "
        "turn one sentence's syntax tree into another's."
    )
    if matched.size < MIN_SAMPLE:
        note = "There are too few distinct sentences for a human reference."
    return Table("Each measure beside its human reference", ["Measure", *_REFERENCE_COLUMNS], rows, note)


def measure_by_label(result: Comparison, key: str) -> Table:
    matched = result.matched
    rows = [[label, matched.sizes[label], *_reference(key, own)] for label, own in matched.by_label.items()]
    return Table(f"{MEASURES[key].name}, by label", ["Label", "Sample size", *_REFERENCE_COLUMNS], rows)


def _reference(key: str, found: Mapping[str, Measure]) -> list[Cell]:
    if not (measure := found.get(key)):
        return [None, None, None, "not measured"]
    values = [format(value, MEASURES[key].style) for value in (measure.synthetic, measure.human)]
    return [*values, human_range(key, measure), measure.verdict]


def descriptions(title: str, columns: Mapping[str, Description]) -> Table:
    cells = [_cells(each) for each in columns.values()]
    return Table(title, ["Measure", *columns], [[name, *(own[name] for own in cells)] for name in cells[0]])


def label_descriptions(labels: Mapping[str, Description]) -> Table:
    columns = ["Rows", "Tokens", "TTR", "MATTR", "MTLD"]
    columns += [MEASURES[key].name for key in ("row_length", "tree_depth", "subordination")]
    rows = [[label, *map(_cells(each).get, columns)] for label, each in labels.items()]
    note = "TTR falls with size; compare labels by MATTR or MTLD."
    return Table("By label", ["Label", *columns], rows, note)


def _cells(description: Description) -> dict[str, Cell]:
    cells = {name: getattr(description, key) for key, name in _COUNTS.items()}
    cells |= {"TTR": description.ttr, "MATTR": description.mattr, "MTLD": description.mtld}
    for key, value in (description.structure | description.marks).items():
        is_share = key in description.marks
        cells[MEASURES[key].name] = "not measured" if value is None else f"{value:.1%}" if is_share else value
    return cells


def whole_files(result: Comparison) -> Table:
    rows = [
        [label, each.original.ttr, each.synthetic.ttr, each.jaccard, *each.pos_jsd.values(), each.ted.mean]
        for label, each in [("All rows", result.whole), *result.labels.items()]
    ]
    columns = ["Label", "TTR, human", "TTR, synthetic", "Jaccard", "Bigram JSD", "Trigram JSD", "Mean TED"]
    note = "All of these but TED change with the number of rows; read them beside the human reference."
    return Table("The paper's measures on the whole files", columns, rows, note)


def jaccard(result: Comparison) -> Table:
    scopes = [(label, each, result.matched.by_label.get(label, {})) for label, each in result.labels.items()]
    rows = [
        [label, each.original.rows, each.synthetic.rows, each.jaccard, *_reference("jaccard", own)]
        for label, each, own in [*scopes, ("All rows", result.whole, result.matched.measures)]
    ]
    columns = ["Label", "Human rows", "Synthetic rows", "Jaccard index"]
    columns += ["At equal token counts", "Human with human", "Human range", "Verdict"]
    note = "The index falls when one side is larger. The columns after it compare samples of equal size."
    return Table("Jaccard index by label", columns, rows, note)


def tree_distances(result: Comparison) -> Table:
    further = {"Nearest human tree": result.matched.nearest, "Own source": result.rewrites}
    summaries = {"Random pairs": result.whole.ted} | {name: s for name, s in further.items() if s.pairs}
    rows: list[list[Cell]] = []
    for key, name in _STATISTICS.items():
        values = [getattr(summary, key) for summary in summaries.values()]
        rows.append([name, *(None if value is None else f"{value:.2f}" for value in values)])
    rows.append(["Pairs", *(summary.pairs for summary in summaries.values())])
    references = [
        f"{MEASURES[key].name} is {measure.human:.2f} for human sentences "
        f"(human range {human_range(key, measure)})."
        for key in ("ted", "nearest_ted")
        if (measure := result.matched.measures.get(key))
    ]
    title = "Tree edit distance from synthetic to human sentences"
    return Table(title, ["Statistic", *summaries], rows, " ".join(references))


def tree_pairs(title: str, other: str, summary: ListedDistances) -> Table:
    rows = [(pair.distance, _quoted(pair.synthetic), _quoted(pair.human)) for pair in summary.examples]
    note = f"The nearest and the farthest of {summary.pairs:,}."
    return Table(title, ["TED", "Synthetic", other], rows, note)


def clusters(title: str, column: str, found: list[Cluster], note: str = "") -> Table:
    return Table(title, ["Rows", column], [(each.rows, _quoted(*each.examples)) for each in found], note)


def overused(kind: str, patterns: list[Pattern]) -> Table:
    rows = [[p.pattern, f"{p.share:.1%}", f"{p.human_share:.1%}", _quoted(*p.examples)] for p in patterns]
    note = "The share of sentences that hold each. Human shares are weighted to the synthetic mix of labels."
    return Table(f"Overused {PATTERN_NAMES[kind]}", ["Pattern", "Synthetic", "Human", "Examples"], rows, note)


def commonest(kind: str, patterns: list[Pattern]) -> Table:
    rows = [[each.pattern, f"{each.share:.1%}", _quoted(*each.examples)] for each in patterns]
    return Table(COMMONEST[kind], ["Pattern", "Sentences", "Examples"], rows)


def giveaways(result: Comparison) -> Table:
    rows = []
    for each in result.matched.giveaways:
        shares = f"{each.synthetic_share:.1%}", f"{each.human_share:.1%}"
        rows.append([each.feature, each.kind, each.points_to, *shares, _quoted(each.example)])
    columns = ["Feature", "Kind", "Points to", "Synthetic", "Human", "Example"]
    note = "The share of sentences that have each feature."
    return Table("The features that the detector leans on most", columns, rows, note)


def _quoted(*texts: str) -> str:
    cut = [text if len(text) <= _EXAMPLE_CHARACTERS else text[:_EXAMPLE_CHARACTERS] + "…" for text in texts]
    return " ".join(f"“{text}”" for text in cut)
