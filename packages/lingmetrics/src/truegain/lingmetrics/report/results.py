"""The results of the two commands: their figures, their findings in plain words, and their JSON."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from truegain.lingmetrics.measures.catalogue import MEASURES
from truegain.lingmetrics.measures.matched import MatchedSamples
from truegain.lingmetrics.measures.repetition import PATTERN_NAMES, Copies, Duplicates, Pattern
from truegain.lingmetrics.measures.trees import ListedDistances
from truegain.lingmetrics.measures.whole_file import Description, SideBySide
from truegain.lingmetrics.reference.ranges import MIN_SAMPLE, Measure

_NAMED_PATTERNS = 3
_NAMED_LABELS = 12
_SMALL_SAMPLE = 200
_NOT_MEASURED = {
    "synthetic": None,
    "human": None,
    "interval": [None, None],
    "verdict": "not measured",
    "differs": None,
}


@dataclass(frozen=True)
class Profile:
    """The vocabulary, structure and repetition of one corpus, overall and by label."""

    whole: Description
    labels: dict[str, Description]
    pos_ngrams: dict[str, dict[str, float]]
    duplicates: Duplicates
    commonest: dict[str, list[Pattern]]
    not_measured: list[str]
    notes: list[str]
    settings: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON's own types. A figure that is not defined is None."""
        data = asdict(self)
        return {**data.pop("whole"), "by_label": data.pop("labels"), **data}


@dataclass(frozen=True)
class Comparison:
    """How synthetic text differs from human text.

    `whole` and `labels` hold the paper's figures, on all rows. `matched` holds the measures on samples of
    equal size and label mix, each with a human reference. `findings` says which exceed it.
    `not_measured` has the keys of the measures that the spaCy model has no label for.
    """

    whole: SideBySide
    labels: dict[str, SideBySide]
    pos_ngrams: dict[str, dict[str, list[float]]]
    matched: MatchedSamples
    duplicates: Duplicates
    copies: Copies
    rewrites: ListedDistances
    not_measured: list[str]
    notes: list[str]
    settings: dict[str, Any]

    @property
    def findings(self) -> list[str]:
        """A plain sentence for each difference that exceeds the human reference."""
        return list(_findings(self))

    @property
    def different(self) -> bool | None:
        """Whether any difference exceeds the human reference. None when rows are too few to tell."""
        return True if self.findings else False if self.matched.size >= MIN_SAMPLE else None

    @property
    def verdict(self) -> str:
        """The answer in one sentence, and a second if the parser leaves measures out."""
        size, measures = self.matched.size, self.matched.measures
        if self.different:
            beyond = sum(measure.differs for measure in measures.values())
            extent = f"on {beyond} of {len(measures)} measures" if beyond else "in some details"
            answer = f"The synthetic text is different: {extent} it lies outside the range of human text."
        elif self.different is None:
            answer = "There are too few rows to tell whether the synthetic text differs from the human text."
        else:
            answer = (
                f"As far as samples of {size:,} sentences can show, the synthetic text is not "
                "different from the human text: no measure exceeds what two human samples show."
            ) + " Samples this small hide all but large differences." * (size < _SMALL_SAMPLE)
        return " ".join([answer, *not_measured_note(self.not_measured, self.settings["spacy_model"])])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A figure that is not defined is None.

        Beside the fields above, it has these keys:
            ttr.original, ttr.synthetic: For the whole files. So are `mattr`, `mtld`, `structure`, `marks`,
                `rows`, `sentences`, `tokens` and `types`.
            jaccard.LABEL, jaccard_overall, pos_jsd.bigram, pos_jsd.trigram: For the whole files.
            ted: The `mean`, `std`, `median`, `q1`, `q3`, `pairs` and `histogram` of random pairs.
            nearest_ted, source_ted: The same with `examples`, for the nearest human trees and for the rows
                that rewrites were made from.
            measures.KEY: A `Measure`, taken on samples of `sample_size` sentences.
            by_label.LABEL: One label's figures for the whole files, and its `measures`.
            overused, giveaways: Words and patterns that mark the synthetic text, with example sentences.
        """
        matched = self.matched
        data = {
            "different": self.different,
            "verdict": self.verdict,
            "findings": self.findings,
            "notes": self.notes,
            **_by_figure(self.whole),
            "jaccard": {label: own.jaccard for label, own in self.labels.items()},
            "jaccard_overall": self.whole.jaccard,
            "sample_size": matched.size,
            "measures": matched.measures | dict.fromkeys(self.not_measured, _NOT_MEASURED),
            "not_measured": self.not_measured,
            "by_label": {
                label: _by_figure(own)
                | {"measures": matched.by_label.get(label, {}), "sample_size": matched.sizes.get(label, 0)}
                for label, own in self.labels.items()
            },
            "pos_ngrams": {
                name: {ngram: {"original": h, "synthetic": s} for ngram, (h, s) in shares.items()}
                for name, shares in self.pos_ngrams.items()
            },
            "duplicates": self.duplicates,
            "copies": self.copies,
            "overused": matched.overused,
            "giveaways": matched.giveaways,
            "nearest_ted": matched.nearest,
            "source_ted": self.rewrites,
            "settings": self.settings,
        }
        return dict(to_jsonable_python(data))


def _by_figure(figures: SideBySide) -> dict[str, Any]:
    """The JSON has "ttr.original" for `original.ttr`."""
    data = asdict(figures)
    human, synthetic = data.pop("original"), data.pop("synthetic")
    return {key: {"original": human[key], "synthetic": synthetic[key]} for key in human} | data


def _findings(result: Comparison) -> Iterator[str]:
    matched, rows, sentences = result.matched, result.whole.synthetic.rows, result.whole.synthetic.sentences
    # A sample misses the repeats whose other row was not drawn.
    in_whole_file = {
        "repeated_rows": f"{result.duplicates.repeated_rows:,} of {rows:,} rows",
        "copied_rows": f"{result.copies.rows:,} of {rows:,} rows",
        "near_duplicates": f"{result.duplicates.near_duplicates:,} of {sentences:,} distinct sentences",
    }
    for key, measure in matched.measures.items():
        if measure.differs:
            each = MEASURES[key]
            yield (
                f"{getattr(each, measure.verdict)}. {each.name}: {measure.synthetic:{each.style}}, against "
                f"{measure.human:{each.style}} for human text (human range {human_range(key, measure)})."
            ) + (f" In the whole file: {in_whole_file[key]}." if key in in_whole_file else "")
    for kind, patterns in matched.overused.items():
        shown = [f'"{p.pattern}" ({p.share:.1%} of sentences, against {p.human_share:.1%})' for p in patterns]
        if shown:
            yield f"It overuses some {PATTERN_NAMES[kind]}: {', '.join(shown[:_NAMED_PATTERNS])}."
    # Labels are named only where the whole is within its range.
    within = [key for key, measure in matched.measures.items() if not measure.differs]
    for key, side in itertools.product(within, ("lower", "higher")):
        labels = [name for name, own in matched.by_label.items() if key in own and own[key].verdict == side]
        if labels:
            yield f"{getattr(MEASURES[key], side)}, in {listed(labels)} only ({MEASURES[key].name})."


def human_range(key: str, measure: Measure) -> str:
    low, high = (None if bound is None else format(bound, MEASURES[key].style) for bound in measure.interval)
    return f"{low} – {high}" if low and high else f"≥ {low}" if low else f"≤ {high}"


def not_measured_note(keys: list[str], model: str) -> Iterator[str]:
    if names := listed(MEASURES[key].name.lower() for key in keys):
        yield f"Not measured, since the spaCy model {model} has no label for them: {names}."


def listed(labels: Iterable[str]) -> str:
    names = list(labels)
    more = f" and {len(names) - _NAMED_LABELS} more" if len(names) > _NAMED_LABELS else ""
    return ", ".join(names[:_NAMED_LABELS]) + more
