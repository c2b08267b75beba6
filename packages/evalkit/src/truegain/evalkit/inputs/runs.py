"""A model's run on the scored rows, and several runs lined up on the same human rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from truegain.core.contract import Row, Split, has_derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.scores import Ints
from truegain.core.text.keys import match_key
from truegain.evalkit.inputs.answers import Answers
from truegain.evalkit.inputs.folds import folds_of
from truegain.evalkit.inputs.gold import Gold
from truegain.evalkit.inputs.selection import select

_SAME_ROWS = "Let every model predict the same test file."


@dataclass(frozen=True)
class Run:
    """One model's answers on the rows of `gold`, and the held-out synthetic rows of its file."""

    name: str
    gold: Gold
    answers: Answers
    synthetic: Sequence[Row] = ()
    folds: Ints | None = None
    """For the pooled predictions of a cross-validation, each row's fold."""


def match(
    baseline: Sequence[Corpus], augmented: Sequence[Corpus], split: Split | None
) -> tuple[list[Run], list[Run], list[str]]:
    """Each side's runs and the notes on them, all in the order and with the label set of the first file."""
    if not baseline or not augmented:
        raise TruegainError("Give at least one prediction file a side: --baseline and --augmented.")
    runs: list[Run] = []
    notes = []
    for corpus in (*baseline, *augmented):
        scored = select(corpus, split)
        if not scored.human:
            raise TruegainError(f"{corpus.name} has no human test rows, and only they show a true effect.")
        human = Corpus(scored.human, baseline[0].label_set, corpus.name)
        gold = runs[0].gold if runs else Gold.read(human)
        if runs:
            human = replace(human, rows=_aligned(human, runs[0]))
        answers = Answers.read(human, multi_label=gold.multi_label)
        runs.append(Run(corpus.name, gold, answers, scored.synthetic, folds_of(human.rows)))
        notes += [*scored.notes, *answers.notes]
    return runs[: len(baseline)], runs[len(baseline) :], list(dict.fromkeys(notes + gold.notes))


def _aligned(corpus: Corpus, first: Run) -> list[Row]:
    """The corpus's rows in the order of the first run's."""
    wanted, label_set = first.gold.rows, corpus.label_set
    by_id = {row.id: row for row in corpus.rows}
    pairs = [(row, by_id[row.id]) for row in wanted if row.id in by_id]
    differing = [pair for pair in pairs if not _same(*pair, label_set)]
    if len(pairs) == len(wanted) == len(by_id) and not differing:
        return [other for _, other in pairs]
    # A derived id counts a sentence's occurrences, which another order of the rows changes.
    if any(all(map(has_derived_id, rows)) for rows in (wanted, corpus.rows)):
        theirs, ours = _by_content(wanted, label_set), _by_content(corpus.rows, label_set)
        if theirs.keys() == ours.keys():
            return [ours[key] for key in theirs]
    if differing:
        one, other = differing[0]
        what = "gold label" if match_key(one.text) == match_key(other.text) else "text"
        raise TruegainError(
            f'The id "{one.id}" has another {what} in {corpus.name} than in {first.name} '
            f"(rows that differ: {len(differing):,}). {_SAME_ROWS}"
        )
    wanted_ids = {row.id for row in wanted}
    alone = {first.name: wanted_ids - by_id.keys(), corpus.name: by_id.keys() - wanted_ids}
    causes = [f'{len(ids):,} only in {f}, such as the id "{min(ids)}"' for f, ids in alone.items() if ids]
    raise TruegainError(
        f"{first.name} and {corpus.name} do not cover the same human rows: {'; '.join(causes)}. "
        f'{_SAME_ROWS} Synthetic rows need "origin": "synthetic".'
    )


def _same(one: Row, other: Row, label_set: LabelSet) -> bool:
    if (one.text, one.label, one.labels, one.votes) == (other.text, other.label, other.labels, other.votes):
        return True
    return _content(one, label_set) == _content(other, label_set)


def _content(row: Row, label_set: LabelSet) -> Hashable:
    labels = ((label_set.find(name), count) for name, count in row.counts.items())
    return match_key(row.text), frozenset((label and label.name, count) for label, count in labels)


def _by_content(rows: Sequence[Row], label_set: LabelSet) -> dict[Hashable, Row]:
    """Each row under its text and labels, and the number of earlier rows that have the same."""
    seen: Counter[Hashable] = Counter()
    keyed: dict[Hashable, Row] = {}
    for row in rows:
        content = _content(row, label_set)
        keyed[content, seen[content]] = row
        seen[content] += 1
    return keyed
