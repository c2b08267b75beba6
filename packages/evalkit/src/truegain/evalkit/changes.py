"""The sentences that synthetic data fixed and broke, and those whose human label is probably wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from truegain.core.contract import Row, Split
from truegain.core.corpus import Corpus
from truegain.core.scores import Floats
from truegain.evalkit.gold import Gold
from truegain.evalkit.label_noise import mislabelled
from truegain.evalkit.matching import Run, match
from truegain.evalkit.neighbours import Neighbour, nearest
from truegain.evalkit.results import Result
from truegain.evalkit.untraced import failure_notes

_OUTSIDE = "(other)"
# How much more probable than the human label another one must be to cast doubt on it.
_MARGIN = 0.5
# The chance of being mislabelled from which a row is listed.
_LIKELY = 0.75
_TINY = 1e-30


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
    gold, notes = matched.gold, failure_notes([*baseline, *augmented]) + matched.notes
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
        f"On {gold.size:,} human rows, the augmented model fixed {len(fixed):,} of the baseline's answers "
        f"and broke {len(broken):,}."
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
    """Rows on which every run gives the same other answer, and which are more likely mislabelled than missed.

    A model's own confidence is no guide, since a weak one is sure and wrong on many rows of a rare class.
    With votes, a coder must also have chosen its answer.
    """
    given = [run.answers.probabilities for run in runs if run.answers.probabilities is not None]
    if len(given) < len(runs):
        return None
    listed = _listed(gold)
    mean = np.mean(given, axis=0)[listed]
    chosen = np.mean([run.answers.chosen for run in runs], axis=0)[listed]
    truth = gold.positive[listed] > 0
    if gold.kind == "multi":
        margin = np.where(truth, 1 - 2 * mean, 2 * mean - 1)
    else:
        margin = mean - (mean * truth).sum(axis=1, keepdims=True)
    doubted = (chosen == ~truth) & (margin >= _MARGIN)
    if gold.kind == "votes":
        doubted &= gold.by_vote().positive[listed] > 0

    pairs: dict[tuple[int, int], list[int]] = defaultdict(list)
    for i, k in np.argwhere(doubted).tolist():
        pairs[int(truth[i, k] if gold.kind == "multi" else truth[i].argmax()), k].append(i)
    suspects = []
    for (stated, k), rows in pairs.items():
        if gold.kind == "multi":
            names, own = _presence(gold.classes[k], bool(stated)), truth[:, k] == stated
            rival, score = (
                ~own,
                np.log((mean[:, k] + _TINY) / (1 - mean[:, k] + _TINY)) * (-1 if stated else 1),
            )
        else:
            names, own = (gold.classes[stated], gold.classes[k]), truth[:, stated]
            rival, score = truth[:, k], np.log((mean[:, k] + _TINY) / (mean[:, stated] + _TINY))
        chance = np.zeros(len(listed))
        chance[own] = mislabelled(score[own], score[rival])
        found = ((gold.rows[listed[i]], float(margin[i, k])) for i in rows if chance[i] >= _LIKELY)
        suspects += [Suspect(row.id, row.text, *names, lead) for row, lead in found]
    return sorted(suspects, key=lambda suspect: -suspect.margin)
