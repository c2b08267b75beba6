"""What was done to the rows of a comparison, and what that means for its figures."""

from collections.abc import Iterator

from truegain.core.text import Spelling
from truegain.lingmetrics.findings import listed
from truegain.lingmetrics.matched import Matched
from truegain.lingmetrics.material import Material
from truegain.lingmetrics.reference import MIN_SAMPLE
from truegain.lingmetrics.repetition import Copies
from truegain.lingmetrics.sampling import ALL_ROWS, shared_labels
from truegain.lingmetrics.trees import MAX_NODES


def notes_on(material: Material, matched: Matched, copies: Copies) -> Iterator[str]:
    """What a reader must know about the rows behind the figures."""
    if material.spelling != Spelling():
        yield (
            f"One corpus or both are {material.spelling}, so both were compared in that spelling. The parser "
            "is less accurate on such text, on both sides alike. Examples are shown as written."
        )
    yield from _label_notes(material)
    for side in material.sides:
        if repeats := len(side.rows) - len(side.distinct):
            per_vote = side.has_row_per_vote and material.sides[0].has_row_per_vote
            exception = "" if per_vote else ", except in the two measures of rows"
            yield (
                f"{repeats:,} of the {len(side.rows):,} rows of {side.name} repeat a sentence. Beside the "
                f"human reference each sentence counts once{exception}."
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
            f"distinct and with the same labels. These files have {listed(counts) or 'none'}."
        )
    elif small := [label for label in shared_labels(material) if label not in matched.by_label]:
        yield (
            "These labels have too few sentences for a reference of their own, and weigh little in the "
            f"verdict: {listed(small)}."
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
            yield (
                f"Labels that only {side.name} has: {listed(alone)}. "
                "Their rows count in the whole-file figures alone."
            )
        if unlabelled := sum(not labels for labels in side.labels):
            yield (
                f"Rows of {side.name} with no label or tied votes: {unlabelled:,}. "
                "They count in the whole-file figures alone."
            )
