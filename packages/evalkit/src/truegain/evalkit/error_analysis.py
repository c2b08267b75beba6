"""The sentences that synthetic data fixed and broke, and those whose human label is probably wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from truegain.core.contract import Row, Split
from truegain.core.corpus import Corpus
from truegain.core.scores import Floats
from truegain.core.text.independence import nearest
from truegain.evalkit.inputs.answers import all_probabilities
from truegain.evalkit.inputs.gold import Gold
from truegain.evalkit.inputs.runs import match
from truegain.evalkit.inputs.selection import failure_notes
from truegain.evalkit.results import Result
from truegain.evalkit.stats.label_noise import suspect_labels

_NEIGHBOURS = 3


class Neighbour(Result):
    id: str
    text: str
    label: str
    similarity: float
    """The cosine between TF-IDF vectors of word stems, from 0 to 1."""


class ChangedAnswer(Result):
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


class Balance(Result):
    fixed: int
    broken: int


class Confusion(Balance):
    gold: str
    mistaken_for: str


class Suspect(Result):
    """A sentence to label again: every run is sure of another answer."""

    id: str
    text: str
    gold: str
    suggested: str
    margin: float
    """The mean probability of the suggested label, less that of the gold one."""


class Errors(Result):
    """How the augmented model's mistakes on human rows differ from the baseline's."""

    summary: str
    per_class: dict[str, Balance]
    pairs: list[Confusion]
    fixed: list[ChangedAnswer]
    broken: list[ChangedAnswer]
    suspects: list[Suspect]
    notes: list[str]


def errors(
    baseline: Sequence[Corpus],
    augmented: Sequence[Corpus],
    *,
    synthetic: Corpus | None = None,
    split: Split | None = None,
) -> Errors:
    """List what changed between two sides' predictions.

    Args:
        baseline, augmented: Predictions without and with synthetic data, a corpus for each seed.
        synthetic: The synthetic training rows. By default, those that the first augmented file marks so.
        split: The rows to judge on. By default the test rows.
    """
    before, after, notes = match(baseline, augmented, split)
    gold, notes = before[0].gold, failure_notes(*baseline, *augmented) + notes
    old, new = (np.mean([run.answers.chosen for run in side], axis=0) for side in (before, after))
    fixed, broken = _changes(gold, wrong=old, right=new), _changes(gold, wrong=new, right=old)
    if sources := _training_rows(synthetic, augmented[0]):
        changes = _with_neighbours(fixed + broken, sources)
        fixed, broken = changes[: len(fixed)], changes[len(fixed) :]
    else:
        notes.append("To see the nearest synthetic rows, give those used in training with --synthetic.")
    suspects = []
    if given := all_probabilities(run.answers for run in before + after):
        suspects = _suspects(gold, np.mean(given, axis=0), (old + new) / 2)
    else:
        notes.append("Human labels were not checked: that takes probabilities in every file.")

    by_class = [Counter(change.label for change in side) for side in (fixed, broken)]
    by_pair = [Counter((change.gold, change.mistaken_for) for change in side) for side in (fixed, broken)]
    pairs = [Confusion(by_pair[0][p], by_pair[1][p], *p) for p, _ in (by_pair[0] + by_pair[1]).most_common()]
    per_class = {label: Balance(by_class[0][label], by_class[1][label]) for label in gold.classes}
    summary = (
        f"On {gold.size:,} human rows, the augmented model fixed {len(fixed):,} of the baseline's answers "
        f"and broke {len(broken):,}."
    )
    summary += f" Human labels that are probably wrong: {len(suspects):,}." if suspects else ""
    return Errors(summary, per_class, pairs, fixed, broken, suspects, notes)


def _training_rows(synthetic: Corpus | None, augmented: Corpus) -> list[Row]:
    if synthetic is None:
        return [row for row in augmented.rows if row.origin == "synthetic" and row.split == "train"]
    # A file that marks no row as synthetic holds nothing else.
    rows = [row for row in synthetic.rows if row.origin == "synthetic"] or synthetic.rows
    return [row for row in rows if row.split in ("train", None)]


def _with_neighbours(changes: list[ChangedAnswer], rows: list[Row]) -> list[ChangedAnswer]:
    def neighbour(index: int, cosine: float) -> Neighbour:
        return Neighbour(rows[index].id, rows[index].text, ", ".join(rows[index].counts), cosine)

    found = nearest([change.text for change in changes], [row.text for row in rows])
    return [
        replace(change, nearest=[neighbour(*each) for each in own[:_NEIGHBOURS]])
        for change, own in zip(changes, found, strict=True)
    ]


def _listed(gold: Gold) -> list[int]:
    """The rows that are scored. With votes, the first row stands for its sentence."""
    scored = np.flatnonzero(gold.weight).tolist()
    return [i for i in scored if not gold.sentences or gold.sentences[i].row is gold.rows[i]]


def _changes(gold: Gold, *, wrong: Floats, right: Floats) -> list[ChangedAnswer]:
    """`wrong` and `right` give, for each row and class, the share of a side's seeds that chose it."""
    truth = gold.positive > 0
    flipped = (np.abs(wrong - truth) > 0.5) & (np.abs(right - truth) < 0.5) & (truth | gold.multi_label)
    changes = []
    for i in _listed(gold):
        for k in np.flatnonzero(flipped[i]):
            label, rivals = gold.classes[k], wrong[i] * ~truth[i]
            if gold.multi_label:
                answers = (label, f"not {label}") if truth[i, k] else (f"not {label}", label)
            else:
                answers = label, gold.classes[rivals.argmax()] if rivals.any() else "(other)"
            changes.append(ChangedAnswer(gold.rows[i].id, gold.rows[i].text, label, *answers))
    return changes


def _suspects(gold: Gold, probabilities: Floats, chosen: Floats) -> list[Suspect]:
    """Rows on which every run gives the same other answer. With votes, a coder must have chosen it too."""
    listed = _listed(gold)
    truth, mean, chosen = gold.positive[listed] > 0, probabilities[listed], chosen[listed]
    if gold.sentences:
        chosen = chosen * (gold.every_vote().positive[listed] > 0)
    problems = [(gold.classes, truth.argmax(axis=1), mean, chosen == 1)]
    if gold.multi_label:
        # Each class against its absence is a problem with one label a row.
        either, agreed = np.dstack([1 - mean, mean]), np.dstack([chosen == 0, chosen == 1])
        problems = [
            ([f"not {label}", label], truth[:, k].astype(int), either[:, k], agreed[:, k])
            for k, label in enumerate(gold.classes)
        ]
    suspects = [
        Suspect(gold.rows[listed[i]].id, gold.rows[listed[i]].text, names[labels[i]], names[k], margin)
        for names, labels, given, unanimous in problems
        for i, k, margin in suspect_labels(labels, given, unanimous)
    ]
    return sorted(suspects, key=lambda suspect: -suspect.margin)
