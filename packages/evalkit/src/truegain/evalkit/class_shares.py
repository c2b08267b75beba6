"""The share of each class in groups of a corpus, corrected for the classifier's errors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from truegain.core.contract import Row, Split
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import FAILURE, REMEDY
from truegain.core.runtime.console import progress
from truegain.core.scores import Floats, Mask, ratio
from truegain.core.text.keys import match_key
from truegain.evalkit.inputs.answers import Answers, all_probabilities
from truegain.evalkit.inputs.gold import FEW, Gold
from truegain.evalkit.inputs.grouping import group_rows
from truegain.evalkit.inputs.selection import select, synthetic_check
from truegain.evalkit.results import Estimate, Result
from truegain.evalkit.stats.bootstrap import Bootstrap
from truegain.evalkit.stats.correction import Correction

MAX_CLASSES = 100
# Fewer gold sentences than this say next to nothing about the errors on a class.
_FEWEST = 5


class Share(Result):
    corrected: Estimate | None
    """None for a class on which the classifier's errors cannot be measured or undone."""
    predicted: float
    """The share of rows that the classifier puts in the class."""


class GroupShares(Result):
    group: dict[str, str]
    rows: int
    shares: dict[str, Share]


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
    resamples: int = 2_000,
    seed: int = 0,
) -> Shares:
    """Estimate each class's share, assuming that the model errs in every group as it does on `gold`.

    Args:
        predictions: The model's answers on the corpus. Only its human rows count.
        gold: The same model's predictions on labelled rows that it was not trained on.
        by: The fields whose values form the groups.
        split: The gold rows to use. By default the test rows.
        resamples, seed: Those of the bootstrap.
    """
    if synthetic_check(gold) == "failed":
        raise TruegainError(f"{gold.name} cannot show the model's errors. {FAILURE} {REMEDY}")
    scored, rows = select(gold, split), predictions.human
    files = Corpus(rows, gold.label_set, predictions.name), replace(gold, rows=scored.human)
    if empty := [corpus.name for corpus in files if not corpus.rows]:
        raise TruegainError(f"{empty[0]} has only synthetic rows. Shares are those of human text.")
    known, groups = Gold.read(files[1]), group_rows(rows, by, predictions.name)
    said, tested = (Answers.read(corpus, multi_label=known.multi_label) for corpus in files)
    probabilities = all_probabilities([tested, said])
    on_gold, on_rows = probabilities or (tested.chosen, said.chosen)

    bootstrap = Bootstrap(known.units, resamples, seed)
    measurable = (known.weight @ on_gold > 0) & (known.sentence_counts >= _FEWEST)
    if known.multi_label:
        measurable &= np.count_nonzero(known.negative, axis=0) >= _FEWEST
    corrections = []
    for classes, positive, scarce in _exclusive_classes(known, said.chosen):
        outputs, applied = _with_rest(on_gold[:, classes], on_rows[:, classes], positive.shape[1])
        corrections.append(
            (classes, Correction.measure(positive, outputs, applied, scarce, bootstrap), applied)
        )
    results = []
    with progress("Correcting shares", len(groups)) as advance:
        for values, members in groups.items():
            own = Bootstrap(_units([rows[i] for i in members]), resamples, (seed, 1))
            corrected = {
                k: share
                for classes, correction, outputs in corrections
                for k, share in zip(classes, correction.shares(outputs[members], own), strict=False)
                if measurable[k]
            }
            predicted = said.chosen[members].mean(axis=0).tolist()
            each = {label: Share(corrected.get(k), predicted[k]) for k, label in enumerate(known.classes)}
            results.append(GroupShares(dict(zip(by, values, strict=True)), len(members), each))
            advance()

    notes = [*scored.notes, *tested.notes, *said.notes, *_class_notes(known, measurable, gold.name)]
    if left_out := len(predictions.rows) - len(rows):
        notes.append(f"{predictions.name}: synthetic rows are left out ({left_out:,}).")
    return Shares(list(by), results, "probabilities" if probabilities else "predictions", known.size, notes)


def _exclusive_classes(gold: Gold, chosen: Floats) -> Iterator[tuple[list[int], Floats, Mask]]:
    """Sets of classes that exclude each other, with their gold weights and which have too few sentences."""
    if gold.multi_label:
        weights = np.dstack([gold.positive, gold.negative])
        for k in np.flatnonzero(gold.positive.any(axis=0)).tolist():
            sentences = np.array([gold.sentence_counts[k], np.count_nonzero(weights[:, k, 1])])
            yield [k], weights[:, k], sentences < _FEWEST
        return
    # Rows of a class that the gold rows lack must not be shared out among the others.
    kept = np.flatnonzero(gold.positive.any(axis=0) | chosen.any(axis=0)).tolist()
    if (number := len(kept)) > MAX_CLASSES:
        raise TruegainError(
            f"There are {number:,} classes, and shares can correct {MAX_CLASSES}. Merge some."
        )
    # Answers outside the gold file's label set stand for one more such class.
    padding = 0, int(not chosen.any(axis=1).all())
    sentences = np.pad(gold.sentence_counts[kept], padding)
    yield kept, np.pad(gold.positive[:, kept], [(0, 0), padding]), sentences < _FEWEST


def _with_rest(on_gold: Floats, on_rows: Floats, classes: int) -> list[Floats]:
    """Both files' outputs, summing to 1 in each row. A last column takes what the `classes` leave, if any."""
    both = [on_gold, on_rows]
    # Rounded probabilities leave a little too, which is only noise.
    if on_gold.shape[1] < max(classes, 2) or on_gold.sum(axis=1).min() < 0.95:
        both = [np.column_stack([outputs, np.maximum(1 - outputs.sum(axis=1), 0)]) for outputs in both]
    return [ratio(outputs, outputs.sum(axis=1, keepdims=True)) for outputs in both]


def _units(rows: Sequence[Row]) -> list[object]:
    """Rows are resampled by their `group`, and by sentence if they have none or all have the same.

    A sentence does not tie groups together here, or "Vielen Dank" would make all speeches one.
    """
    grouped = len({row.group for row in rows}) > 1
    return [(row.group,) if grouped and row.group else match_key(row.text) for row in rows]


def _class_notes(gold: Gold, measurable: Mask, name: str) -> list[str]:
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
