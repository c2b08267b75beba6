"""The share of each class in groups of a corpus, corrected for the classifier's errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from truegain.core.console import progress
from truegain.core.contract import Row, Split
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import REMEDY
from truegain.core.scores import Floats, ratio
from truegain.core.text import match_key
from truegain.evalkit.answers import Answers
from truegain.evalkit.bootstrap import Bootstrap, Ints
from truegain.evalkit.correction import Correction
from truegain.evalkit.counts import FEW
from truegain.evalkit.gold import Gold, numbered
from truegain.evalkit.grouping import group_rows
from truegain.evalkit.results import Estimate, Result
from truegain.evalkit.selection import select
from truegain.evalkit.untraced import FAILURE, synthetic_check

MAX_CLASSES = 100
_RESAMPLES = 2_000
# Fewer gold sentences than this say next to nothing about the errors on a class.
_FEWEST = 5


@dataclass(frozen=True)
class Share(Result):
    corrected: Estimate | None
    """None for a class on which the classifier's errors cannot be measured or undone."""
    predicted: float
    """The share of rows that the classifier puts in the class."""


@dataclass(frozen=True)
class GroupShares(Result):
    group: dict[str, str]
    rows: int
    shares: dict[str, Share]


@dataclass(frozen=True)
class Shares(Result):
    """Shares from 0 to 1. With one label a row, a group's corrected shares sum to 1."""

    by: list[str]
    groups: list[GroupShares]
    based_on: Literal["probabilities", "predictions"]
    gold_rows: int
    notes: list[str]


def shares(
    predictions: Corpus,
    gold: Corpus,
    *,
    by: Sequence[str] = (),
    split: Split | None = None,
    resamples: int = _RESAMPLES,
    seed: int = 0,
) -> Shares:
    """Estimate each class's share of the human rows of `predictions`, for each value of the fields `by`.

    `gold` holds the same model's predictions on labelled rows that it was not trained on. The correction
    assumes that the model errs on each class as it does there, in every group.
    """
    if synthetic_check([gold]) == "failed":
        raise TruegainError(f"{gold.name} cannot show the model's errors: {FAILURE}. {REMEDY}")
    chosen = select(gold, split)
    for corpus, rows in ((predictions, predictions.human), (gold, chosen.human)):
        if not rows:
            raise TruegainError(f"{corpus.name} has only synthetic rows. Shares are those of human text.")
    known = Gold.of(chosen.human, gold.label_set, name=gold.name)
    rows, several = predictions.human, known.kind == "multi"
    groups = group_rows(rows, by, predictions.name)
    tested = Answers.of(known.rows, known.label_set, several=several, name=gold.name)
    said = Answers.of(rows, known.label_set, several=several, name=predictions.name)
    soft = tested.probabilities is not None and said.probabilities is not None
    on_gold, on_rows = (
        a.probabilities if soft and a.probabilities is not None else a.chosen for a in (tested, said)
    )

    bootstrap = Bootstrap(known.units, resamples, seed)
    problems = []
    measurable = (known.weight @ on_gold > 0).tolist()
    for classes, positive, sentences, outputs, applied in _problems(known, on_gold, on_rows, said.chosen):
        scarce = sentences < _FEWEST
        correction = Correction.measure(positive, outputs, bootstrap, scarce=scarce, applied=applied)
        problems.append((classes, correction, applied))
        for k, unknown in zip(classes, [scarce.any()] if several else scarce, strict=False):
            measurable[k] &= not unknown
    measurable = [can and support > 0 for can, support in zip(measurable, known.support, strict=True)]
    results = []
    with progress("Correcting shares", len(groups)) as advance:
        for values, members in groups.items():
            own = Bootstrap(_units([rows[i] for i in members]), resamples, (seed, 1))
            corrected = {
                k: share
                for classes, correction, outputs in problems
                for k, share in zip(classes, correction.shares(outputs[members], own), strict=False)
                if measurable[k]
            }
            predicted = said.chosen[members].mean(axis=0).tolist()
            each = {label: Share(corrected.get(k), predicted[k]) for k, label in enumerate(known.classes)}
            results.append(GroupShares(dict(zip(by, values, strict=True)), len(members), each))
            advance()

    notes = [*chosen.notes, *tested.notes, *said.notes, *_class_notes(known, measurable, gold.name)]
    if left_out := len(predictions.rows) - len(rows):
        notes.append(f"{predictions.name}: synthetic rows are left out ({left_out:,}).")
    return Shares(list(by), results, "probabilities" if soft else "predictions", known.size, notes)


def _problems(
    gold: Gold, on_gold: Floats, on_rows: Floats, chosen: Floats
) -> Iterator[tuple[list[int], Floats, Ints, Floats, Floats]]:
    """Sets of classes that exclude each other: their gold weights and sentences, and both files' outputs."""
    if gold.kind == "multi":
        weights = np.dstack([gold.positive, gold.negative])
        for k in np.flatnonzero(gold.positive.any(axis=0)).tolist():
            sentences = np.array([gold.sentence_counts[k], np.count_nonzero(weights[:, k, 1])])
            yield [k], weights[:, k], sentences, *_with_rest(on_gold[:, [k]], on_rows[:, [k]])
        return
    # Rows of a class that the gold rows lack must not be shared out among the others.
    kept = np.flatnonzero(gold.positive.any(axis=0) | chosen.any(axis=0)).tolist()
    if len(kept) > MAX_CLASSES:
        raise TruegainError(
            f"There are {len(kept):,} classes, and shares can correct {MAX_CLASSES}. Merge some."
        )
    # Answers outside the gold file's label set stand for one more such class.
    outside = int(not chosen.any(axis=1).all())
    positive, sentences = np.pad(gold.positive[:, kept], [(0, 0), (0, outside)]), gold.sentence_counts[kept]
    outputs = _with_rest(on_gold[:, kept], on_rows[:, kept], always=bool(outside))
    yield kept, positive, np.pad(sentences, (0, outside)), *outputs


def _with_rest(on_gold: Floats, on_rows: Floats, *, always: bool = False) -> tuple[Floats, Floats]:
    """Outputs that sum to 1 in each row, with a column for what the classes leave, if they leave any."""
    rests = [np.maximum(1 - outputs.sum(axis=1), 0) for outputs in (on_gold, on_rows)]
    # Rounded probabilities leave a little too, which is only noise.
    if always or on_gold.shape[1] == 1 or rests[0].max() > 0.05:
        on_gold, on_rows = np.column_stack([on_gold, rests[0]]), np.column_stack([on_rows, rests[1]])
    return ratio(on_gold, on_gold.sum(axis=1, keepdims=True)), ratio(
        on_rows, on_rows.sum(axis=1, keepdims=True)
    )


def _units(rows: Sequence[Row]) -> Ints:
    """Rows are resampled by their `group`, and by sentence if they have none or all have the same.

    A sentence does not tie groups together here, or "Vielen Dank" would make all speeches one.
    """
    grouped = len({row.group for row in rows}) > 1
    return numbered((row.group,) if grouped and row.group else match_key(row.text) for row in rows)


def _class_notes(gold: Gold, measurable: list[bool], name: str) -> list[str]:
    notes = []
    if lost := [label for label, can in zip(gold.classes, measurable, strict=True) if not can]:
        notes.append(
            f"No share is given for {', '.join(lost)}: {name} has fewer than {_FEWEST} sentences of the "
            "class, or the model never gives it there. The other intervals allow for that. Add gold rows."
        )
    counts = zip(gold.classes, gold.sentence_counts, strict=True)
    if few := [f"{label} ({count})" for label, count in counts if _FEWEST <= count < FEW]:
        notes.append(f"Intervals are wide where {name} has few sentences: {', '.join(few)}.")
    return notes
