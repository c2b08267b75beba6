"""What was done to the rows of a corpus, and what that means for the figures."""

from collections.abc import Iterator

from truegain.core.project import SAMPLE_NOTE, from_sample
from truegain.core.text.spelling import Spelling
from truegain.lingmetrics.measures.catalogue import not_measured
from truegain.lingmetrics.measures.matched import MatchedSamples
from truegain.lingmetrics.measures.trees import MAX_NODES, dependency_trees
from truegain.lingmetrics.parsing.corpora import ParsedCorpora
from truegain.lingmetrics.reference.ranges import MIN_SAMPLE
from truegain.lingmetrics.reference.sampling import ALL_ROWS
from truegain.lingmetrics.report.results import listed, not_measured_note


def profile_notes(corpora: ParsedCorpora) -> Iterator[str]:
    if from_sample(corpora.sides[0].rows):
        yield "These are rows of the bundled sample, which is model-written and model-labelled."
    if corpora.spelling != Spelling():
        yield f"The corpus is {corpora.spelling}. The parser is less accurate on such text."
    yield from not_measured_note(not_measured(corpora), corpora.parses.model.name)


def comparison_notes(
    corpora: ParsedCorpora, matched: MatchedSamples, copies: int, left_out: int
) -> Iterator[str]:
    """`copies` counts the synthetic rows that copy human ones, and `left_out` those in the human file."""
    if corpora.spelling != Spelling():
        yield (
            f"One corpus or both are {corpora.spelling}, so both were compared in that spelling. The parser "
            "is less accurate on such text, on both sides alike. Examples are shown as written."
        )
    yield from _label_notes(corpora)
    for side in corpora.sides:
        if repeats := len(side.rows) - len(side.distinct):
            per_vote = side.has_row_per_vote and corpora.sides[0].has_row_per_vote
            exception = "" if per_vote else ", except in the two measures of rows"
            yield (
                f"{repeats:,} of the {len(side.rows):,} rows of {side.name} repeat a sentence. Beside the "
                f"human reference each sentence counts once{exception}."
            )
        if large := int((corpora.once(dependency_trees).sizes[side.text] > MAX_NODES).sum()):
            yield (
                f"Tree edit distance leaves out {large:,} of the rows of {side.name}, for having over "
                f"{MAX_NODES} tokens. Split long texts into sentences to include them."
            )
    human, synthetic = corpora.sides
    if copies:
        yield (
            f"{copies:,} of the {len(synthetic.rows):,} rows of {synthetic.name} stand in {human.name} "
            "too, apart from case and punctuation."
        )
    rewritten = sum(bool(row.provenance and row.provenance.source) for row in synthetic.rows)
    if lost := rewritten - int((corpora.sources >= 0).sum()):
        yield f"{lost:,} of the rewritten rows have no source in {human.name}, and so no distance to it."
    if matched.size < MIN_SAMPLE:
        counts = [
            f"{h:,} human and {s:,} synthetic" + (f" for {label}" if label != ALL_ROWS else "")
            for label, (h, s) in matched.available.items()
        ]
        yield (
            f"A human reference needs {2 * MIN_SAMPLE} human and {MIN_SAMPLE} synthetic sentences, all "
            f"distinct and with the same labels. These files have {listed(counts) or 'none'}."
        )
    elif small := [label for label in corpora.shared_labels if label not in matched.by_label]:
        yield (
            "These labels have too few sentences for a reference of their own, and weigh little in the "
            f"verdict: {listed(small)}."
        )
    if left_out:
        yield f"{left_out:,} of the rows of {human.name} are synthetic, and were left out."
    if from_sample(human.rows):
        yield SAMPLE_NOTE


def _label_notes(corpora: ParsedCorpora) -> Iterator[str]:
    shared = corpora.shared_labels
    if not shared:
        if corpora.labels:
            yield (
                "The corpora share no label, so all rows were compared as one class. A difference may come "
                "from what the rows are about."
            )
        return
    for side in corpora.sides:
        if alone := [label for label in corpora.labels if label in side.by_label and label not in shared]:
            yield (
                f"Labels that only {side.name} has: {listed(alone)}. "
                "Their rows count in the whole-file figures alone."
            )
        if unlabelled := sum(not labels for labels in side.labels):
            yield (
                f"Rows of {side.name} with no label or tied votes: {unlabelled:,}. "
                "They count in the whole-file figures alone."
            )
