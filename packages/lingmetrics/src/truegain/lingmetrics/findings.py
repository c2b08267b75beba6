"""A comparison in plain words: what exceeds the human reference, and what was done to the rows."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from truegain.core.text import Spelling
from truegain.lingmetrics.catalogue import MEASURES
from truegain.lingmetrics.description import Description
from truegain.lingmetrics.matched import Matched
from truegain.lingmetrics.material import Material
from truegain.lingmetrics.reference import MIN_SAMPLE, Measure
from truegain.lingmetrics.repetition import Copies, Duplicates
from truegain.lingmetrics.sampling import ALL_ROWS, shared_labels
from truegain.lingmetrics.trees import MAX_NODES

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
            yield f"{_meaning(key, verdict)}, in {_listed(labels)} only ({MEASURES[key].name})."


def _meaning(key: str, verdict: str) -> str | None:
    return MEASURES[key].lower if verdict == "lower" else MEASURES[key].higher


def _listed(labels: Iterable[str]) -> str:
    names = list(labels)
    more = f" and {len(names) - _NAMED_LABELS} more" if len(names) > _NAMED_LABELS else ""
    return ", ".join(names[:_NAMED_LABELS]) + more


def notes(material: Material, matched: Matched, copies: Copies) -> Iterator[str]:
    """What a reader must know about the rows behind the figures."""
    if material.spelling != Spelling():
        yield (
            f"One corpus or both are {material.spelling}, so both were compared in that spelling. The parser "
            "is less accurate on such text, on both sides alike. Examples are shown as written."
        )
    yield from _label_notes(material)
    for side in material.sides:
        if repeats := len(side.rows) - len(side.distinct):
            yield (
                f"{repeats:,} of the {len(side.rows):,} rows of {side.name} repeat a sentence. Beside the "
                "human reference each sentence counts once, except in the two measures of rows."
            )
        if large := int((material.forest.sizes[side.text] > MAX_NODES).sum()):
            yield (
                f"Tree edit distance leaves out {large:,} of the rows of {side.name}, for having over "
                f"{MAX_NODES} tokens. Split long texts into sentences to include them."
            )
    human, synthetic = material.sides
    if copies.rows:
        yield (
            f"{copies.rows:,} of the {len(synthetic.rows):,} rows of {synthetic.name} stand in {human.name} "
            "too, apart from case and punctuation."
        )
    rewritten = sum(bool(row.provenance and row.provenance.source) for row in synthetic.rows)
    if lost := rewritten - int((material.sources >= 0).sum()):
        yield f"{lost:,} of the rewritten rows have no source in {human.name}, and so no distance to it."
    if not matched.enough:
        counts = [
            f"{h:,} human and {s:,} synthetic" + (f" for {label}" if label != ALL_ROWS else "")
            for label, (h, s) in matched.available.items()
        ]
        yield (
            f"A human reference needs {2 * MIN_SAMPLE} human and {MIN_SAMPLE} synthetic sentences, all "
            f"distinct and with the same labels. These files have {_listed(counts) or 'none'}."
        )
    elif small := [label for label in shared_labels(material) if label not in matched.by_label]:
        yield (
            "These labels have too few sentences for a reference of their own, and weigh little in the "
            f"verdict: {_listed(small)}."
        )


def _label_notes(material: Material) -> Iterator[str]:
    shared = shared_labels(material)
    if not shared:
        if material.labels:
            yield (
                "The corpora share no label, so all rows were compared as one class. A difference may come "
                "from what the rows are about."
            )
        return
    for side in material.sides:
        if alone := [label for label in material.labels if label in side.by_label and label not in shared]:
            yield f"Only {side.name} has {_listed(alone)}. Those rows count in the whole-file figures alone."
        if unlabelled := sum(not labels for labels in side.labels):
            yield (
                f"{unlabelled:,} of the rows of {side.name} have no label or tied votes. "
                "They count in the whole-file figures alone."
            )


def duplicates_in_words(duplicates: Duplicates, corpus: Description, rows: str) -> str:
    return (
        f"{duplicates.repeated_rows:,} of {corpus.rows:,} {rows} repeat an earlier one, apart from case "
        f"and punctuation. Of the {corpus.sentences:,} distinct ones, {duplicates.near_duplicates:,} have a "
        "near-duplicate."
    )
