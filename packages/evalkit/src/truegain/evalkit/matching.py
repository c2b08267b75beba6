"""Lining up several models' prediction files on the same human rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from truegain.core.contract import Row, Split, has_derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.text import match_key
from truegain.evalkit.answers import Answers
from truegain.evalkit.gold import Columns, Gold
from truegain.evalkit.selection import select

_SAME_ROWS = "Let every model predict the same test file."


@dataclass(frozen=True)
class Run:
    """One model's answers on the shared human rows, and the held-out synthetic rows of its file."""

    name: str
    answers: Answers
    synthetic: list[Row]


@dataclass(frozen=True)
class Matched:
    gold: Gold
    baseline: list[Run]
    augmented: list[Run]
    notes: list[str]


def match(baseline: Sequence[Corpus], augmented: Sequence[Corpus], split: Split | None) -> Matched:
    """Bring all files into the order of the first, whose label set holds for all of them."""
    if not baseline or not augmented:
        raise TruegainError("Give at least one prediction file a side: --baseline and --augmented.")
    corpora = [*baseline, *augmented]
    selections = [select(corpus, split) for corpus in corpora]
    for corpus, chosen in zip(corpora, selections, strict=True):
        if not chosen.human:
            raise TruegainError(f"{corpus.name} has no human test rows, and only they show a true effect.")
    first = corpora[0]
    gold = Gold.of(selections[0].human, first.label_set, name=first.name)
    runs, notes = [], []
    for corpus, chosen in zip(corpora, selections, strict=True):
        rows = chosen.human if corpus is first else _aligned(gold, first.name, chosen.human, corpus.name)
        answers = Answers.of(rows, gold.label_set, several=gold.kind == "multi", name=corpus.name)
        runs.append(Run(corpus.name, answers, chosen.synthetic))
        notes += [*chosen.notes, *answers.notes]
    return Matched(
        gold, runs[: len(baseline)], runs[len(baseline) :], list(dict.fromkeys(notes + gold.notes))
    )


def _aligned(gold: Gold, first: str, rows: Sequence[Row], name: str) -> list[Row]:
    columns = Columns(gold.label_set)
    by_id = {row.id: row for row in rows}
    pairs = [(row, by_id[row.id]) for row in gold.rows if row.id in by_id]
    differing = [pair for pair in pairs if not _same(*pair, columns)]
    if len(pairs) == len(gold.rows) == len(rows) and not differing:
        return [other for _, other in pairs]
    if _lack_ids(gold.rows) or _lack_ids(rows):
        # A derived id counts a sentence's occurrences, which another order of the rows changes.
        keys, by_content = (
            _contents(gold.rows, columns),
            dict(zip(_contents(rows, columns), rows, strict=True)),
        )
        if by_content.keys() == set(keys):
            return [by_content[key] for key in keys]
    if differing:
        one, other = differing[0]
        what = "gold label" if match_key(one.text) == match_key(other.text) else "text"
        raise TruegainError(
            f'The id "{one.id}" has another {what} in {name} than in {first} '
            f"(rows that differ: {len(differing):,}). {_SAME_ROWS}"
        )
    alone = {
        first: {row.id for row in gold.rows} - by_id.keys(),
        name: by_id.keys() - {r.id for r in gold.rows},
    }
    causes = [
        f'{len(ids):,} only in {file}, such as the id "{min(ids)}"' for file, ids in alone.items() if ids
    ]
    raise TruegainError(
        f"{first} and {name} do not cover the same human rows: {'; '.join(causes)}. "
        f'{_SAME_ROWS} Synthetic rows need "origin": "synthetic".'
    )


def _lack_ids(rows: Sequence[Row]) -> bool:
    """Whether the rows' ids were derived from their text, for want of ids of their own."""
    return all(map(has_derived_id, rows))


def _same(one: Row, other: Row, columns: Columns) -> bool:
    if (one.text, one.label, one.labels, one.votes) == (other.text, other.label, other.labels, other.votes):
        return True
    return _content(one, columns) == _content(other, columns)


def _content(row: Row, columns: Columns) -> Hashable:
    return match_key(row.text), frozenset((columns[label], count) for label, count in row.counts.items())


def _contents(rows: Sequence[Row], columns: Columns) -> list[Hashable]:
    seen: Counter[Hashable] = Counter()
    keys: list[Hashable] = []
    for row in rows:
        content = _content(row, columns)
        seen[content] += 1
        keys.append((content, seen[content]))
    return keys
