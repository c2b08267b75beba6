"""The sentences that synthetic data fixed and broke, and those whose human label is probably wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from truegain.core.contract import Row, Split
from truegain.core.corpus import Corpus
from truegain.core.scores import Floats
from truegain.evalkit.gold import Gold
from truegain.evalkit.matching import Run, match
from truegain.evalkit.neighbours import Neighbour, nearest
from truegain.evalkit.results import Result

_OUTSIDE = "(other)"
# How much more probable than the human label another one must be to cast doubt on it.
_MARGIN = 0.5
# How often the labels must agree with the models where these are as sure as on the row in doubt.
_TRUSTED = 0.75


@dataclass(frozen=True)
class Change(Result):
    """A sentence that most seeds of one side get right, and most of the other side get wrong.

    With several labels a row, each class is judged alone: "fear" is mistaken for "not fear", or the reverse.
    """

    id: str
    text: str
    label: str
    """The class that it counts for."""
    gold: str
    mistaken_for: str
    nearest: Sequence[Neighbour] = ()
    """The synthetic training rows that are most like it."""


@dataclass(frozen=True)
class Balance(Result):
    fixed: int
    broken: int


@dataclass(frozen=True)
class Confusion(Balance):
    gold: str
    mistaken_for: str


@dataclass(frozen=True)
class Suspect(Result):
    """A sentence to label again: every run is sure of another answer."""

    id: str
    text: str
    gold: str
    suggested: str
    margin: float
    """The mean probability of the suggested label, less that of the gold one."""


@dataclass(frozen=True)
class Errors(Result):
    """How the augmented model's mistakes on human rows differ from the baseline's."""

    summary: str
    per_class: dict[str, Balance]
    pairs: list[Confusion]
    fixed: list[Change]
    broken: list[Change]
    suspects: list[Suspect]
    notes: list[str]


def errors(
    baseline: Sequence[Corpus],
    augmented: Sequence[Corpus],
    *,
    synthetic: Corpus | None = None,
    split: Split | None = None,
) -> Errors:
    """List what changed between two sides' predictions, a corpus for each seed.

    `synthetic` holds the augmented side's synthetic training rows. Without it, those that the first
    augmented file marks as training rows are used.
    """
    matched = match(baseline, augmented, split)
    gold, notes = matched.gold, matched.notes
    before, after = (
        np.mean([run.answers.chosen for run in side], axis=0)
        for side in (matched.baseline, matched.augmented)
    )
    fixed, broken = _changes(gold, wrong=before, right=after), _changes(gold, wrong=after, right=before)

    if sources := _training_rows(synthetic, augmented[0]):
        found = nearest([change.text for change in fixed + broken], sources)
        changes = [replace(change, nearest=rows) for change, rows in zip(fixed + broken, found, strict=True)]
        fixed, broken = changes[: len(fixed)], changes[len(fixed) :]
    else:
        notes.append("To see the nearest synthetic rows, give those used in training with --synthetic.")
    suspects = _suspects(gold, [*matched.baseline, *matched.augmented])
    if suspects is None:
        notes.append("Human labels were not checked: that takes probabilities in every file.")

    by_class = [Counter(change.label for change in side) for side in (fixed, broken)]
    by_pair = [Counter((change.gold, change.mistaken_for) for change in side) for side in (fixed, broken)]
    pairs = [Confusion(by_pair[0][p], by_pair[1][p], *p) for p, _ in (by_pair[0] + by_pair[1]).most_common()]
    summary = (
        f"On {gold.size:,} human rows, synthetic data fixed {len(fixed):,} answers and broke {len(broken):,}."
    )
    return Errors(
        summary=summary + (f" Human labels that are probably wrong: {len(suspects):,}." if suspects else ""),
        per_class={label: Balance(by_class[0][label], by_class[1][label]) for label in gold.classes},
        pairs=pairs,
        fixed=fixed,
        broken=broken,
        suspects=suspects or [],
        notes=notes,
    )


def _training_rows(synthetic: Corpus | None, augmented: Corpus) -> list[Row]:
    if synthetic is None:
        return [row for row in augmented.rows if row.origin == "synthetic" and row.split == "train"]
    # A file that marks no row as synthetic holds nothing else.
    rows = [row for row in synthetic.rows if row.origin == "synthetic"] or synthetic.rows
    return [row for row in rows if row.split in ("train", None)]


def _listed(gold: Gold) -> list[int]:
    """The rows that are scored. With votes, the first row stands for its sentence."""
    scored = np.flatnonzero(gold.weight).tolist()
    return [i for i in scored if not gold.sentences or gold.sentences[i].row is gold.rows[i]]


def _changes(gold: Gold, *, wrong: Floats, right: Floats) -> list[Change]:
    """`wrong` and `right` give, for each row and class, the share of a side's seeds that chose it."""
    truth = gold.positive > 0
    flipped = (np.abs(wrong - truth) > 0.5) & (np.abs(right - truth) < 0.5)
    changes = []
    for i in _listed(gold):
        for k in np.flatnonzero(flipped[i] if gold.kind == "multi" else flipped[i] & truth[i]):
            label = gold.classes[k]
            if gold.kind == "multi":
                answers = _presence(label, truth[i, k])
            else:
                rivals = wrong[i] * ~truth[i]
                answers = label, gold.classes[rivals.argmax()] if rivals.any() else _OUTSIDE
            changes.append(Change(gold.rows[i].id, gold.rows[i].text, label, *answers))
    return changes


def _presence(label: str, present: bool) -> tuple[str, str]:
    return (label, f"not {label}") if present else (f"not {label}", label)


def _suspects(gold: Gold, runs: Sequence[Run]) -> list[Suspect] | None:
    """Rows on which every run gives the same other answer, and has earned the trust to do so.

    A model's own confidence is no guide, since a weak one is often sure and wrong. What counts is how often
    the labels agree with it where it is this sure. With votes, a coder must also have chosen its answer.
    """
    given = [run.answers.probabilities for run in runs if run.answers.probabilities is not None]
    if len(given) < len(runs):
        return None
    mean, chosen = np.mean(given, axis=0), np.mean([run.answers.chosen for run in runs], axis=0)
    truth = gold.positive > 0
    frequency = np.column_stack(
        [_frequency(p, own, gold.weight) for p, own in zip(mean.T, truth.T, strict=True)]
    )
    doubted = ~truth & (chosen == 1) & (frequency >= _TRUSTED)
    if gold.kind == "multi":
        # Most rows lack most classes, so saying "absent" is right that often without any skill.
        rarely = (1 - _TRUSTED) * truth.mean(axis=0)
        doubted |= truth & (chosen == 0) & (frequency <= rarely)
        margin = np.where(truth, 1 - 2 * mean, 2 * mean - 1)
    else:
        margin = mean - (mean * truth).sum(axis=1, keepdims=True)
    if gold.kind == "votes":
        doubted &= gold.by_vote().positive > 0
    suspects = []
    for i in _listed(gold):
        for k in np.flatnonzero(doubted[i] & (margin[i] >= _MARGIN)):
            label, own = gold.classes[k], gold.classes[truth[i].argmax()]
            stated, other = _presence(label, truth[i, k]) if gold.kind == "multi" else (own, label)
            suspects.append(Suspect(gold.rows[i].id, gold.rows[i].text, stated, other, float(margin[i, k])))
    return sorted(suspects, key=lambda suspect: -suspect.margin)


def _frequency(probabilities: Floats, present: NDArray[np.bool_], weight: Floats) -> Floats:
    """For each row, how often a class is present at about its probability (isotonic regression)."""
    _, level = np.unique(probabilities, return_inverse=True)
    rows = np.bincount(level, weight) + 1e-12
    fitted: Floats = isotonic_regression(np.bincount(level, weight * present) / rows, weights=rows).x
    return fitted[level]
