"""A comparison in plain words: what exceeds the human reference."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from truegain.lingmetrics.catalogue import MEASURES
from truegain.lingmetrics.description import Description
from truegain.lingmetrics.matched import Matched
from truegain.lingmetrics.reference import Measure
from truegain.lingmetrics.repetition import Duplicates

PATTERN_NAMES = {"words": "words", "openings": "openings", "templates": "POS templates"}
_NAMED_PATTERNS = 3
_NAMED_LABELS = 12


def human_range(key: str, measure: Measure) -> str:
    low, high = (
        None if bound is None else MEASURES[key].format(bound) for bound in (measure.low, measure.high)
    )
    return f"{low} – {high}" if low and high else f"≥ {low}" if low else f"≤ {high}"


def findings(matched: Matched, in_whole_file: Mapping[str, str]) -> Iterator[str]:
    """A sentence for each measure beyond its range, with its count in the whole file where that is given."""
    for key, measure in matched.measures.items():
        if measure.differs:
            definition = MEASURES[key]
            synthetic, human = definition.format(measure.synthetic), definition.format(measure.human)
            yield (
                f"{_meaning(key, measure.verdict)}. {definition.name}: {synthetic}, against {human} for "
                f"human text (human range {human_range(key, measure)})."
            ) + (f" In the whole file: {in_whole_file[key]}." if key in in_whole_file else "")
    for kind, patterns in matched.overused.items():
        if patterns:
            shown = [
                f'"{each.pattern}" ({each.share:.1%} of sentences, against {each.human_share:.1%})'
                for each in patterns[:_NAMED_PATTERNS]
            ]
            yield f"It overuses some {PATTERN_NAMES[kind]}: {', '.join(shown)}."
    yield from _label_findings(matched)


def _label_findings(matched: Matched) -> Iterator[str]:
    """Labels are named only where the whole is within its range."""
    within = [key for key, measure in matched.measures.items() if not measure.differs]
    for key, verdict in itertools.product(within, ("lower", "higher")):
        labels = [
            name for name, own in matched.by_label.items() if key in own and own[key].verdict == verdict
        ]
        if labels:
            yield f"{_meaning(key, verdict)}, in {listed(labels)} only ({MEASURES[key].name})."


def _meaning(key: str, verdict: str) -> str | None:
    return MEASURES[key].lower if verdict == "lower" else MEASURES[key].higher


def not_measured_in_words(keys: Iterable[str], model: str) -> str:
    names = listed(MEASURES[key].name.lower() for key in keys)
    return f"Not measured, since the spaCy model {model} has no label for them: {names}."


def listed(labels: Iterable[str]) -> str:
    names = list(labels)
    more = f" and {len(names) - _NAMED_LABELS} more" if len(names) > _NAMED_LABELS else ""
    return ", ".join(names[:_NAMED_LABELS]) + more


def duplicates_in_words(duplicates: Duplicates, corpus: Description, rows: str) -> str:
    return (
        f"{duplicates.repeated_rows:,} of {corpus.rows:,} {rows} repeat an earlier one, apart from case "
        f"and punctuation. Of the {corpus.sentences:,} distinct ones, {duplicates.near_duplicates:,} have a "
        "near-duplicate."
    )
