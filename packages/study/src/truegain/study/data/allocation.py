"""Dividing synthetic rows between training and the mixed test set, on which the apparent effect is taken."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from truegain.core.contract import Row, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.rows.units import generation_unit
from truegain.core.splits import seeded_rank
from truegain.core.text.keys import match_key
from truegain.core.variants import class_sizes, distinct_ids, fills
from truegain.core.votes import Sentence
from truegain.study.data.split import sentence_counts

LEAKS = {
    "near copy": "a near copy of a validation or test row",
    "quote": "quoting a validation or test row",
    "close": "too close to a validation or test row",
    "group": "in the group of a validation or test row",
}


@dataclass(frozen=True)
class Demand:
    """What each class to be filled needs."""

    train: dict[str, int]
    test_per_train: dict[str, float]
    """Human test sentences for each human training sentence. Synthetic rows keep this proportion."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Demand":
        sizes = class_sizes(corpus)
        # A multi-label study has no mixed test set, since it lacks the paper's models.
        tested = Counter[str | None]() if corpus.kind == "multi" else sentence_counts(corpus)["test"]
        train = fills(sizes)
        return cls(train, {label: tested[label] / sizes[label] for label in train})

    def test(self, train: Mapping[str, float]) -> dict[str, int]:
        """The test rows that give each class the synthetic share that `train` rows give it in training."""
        return {label: round(train[label] * share) for label, share in self.test_per_train.items()}

    @property
    def total(self) -> dict[str, int]:
        return {label: self.train[label] + count for label, count in self.test(self.train).items()}


@dataclass(frozen=True)
class Allocation:
    """Where the synthetic rows went."""

    usable: list[Row] = field(default_factory=list)
    """All that may be trained on. The trainer's own methods get them all."""
    train: list[Row] = field(default_factory=list)
    """Those that fill the classes of the paper's models."""
    test: list[Row] = field(default_factory=list)
    """Those that the paper's models are tested on as well."""
    short: dict[str, int] = field(default_factory=dict)
    """Training rows that a class still lacks."""
    short_in_test: dict[str, int] = field(default_factory=dict)
    """Rows that a class lacks in the mixed test set, as when all its rows are of one request."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Rows that cannot be used, by reason."""
    check: SyntheticCheck | None = None
    """How the whole file fared in the test of independence. None if all its rows are traced."""

    def to_dict(self) -> dict[str, Any]:
        train, test = map(rows_by_label, (self.train, self.test))
        return vars(self) | {"usable": len(self.usable), "train": train, "test": test}


def rows_by_label(rows: Iterable[Row]) -> Counter[str]:
    """A row with several labels counts for each."""
    return Counter(label for row in rows for label in row.counts)


def allocate(corpus: Corpus, synthetic: Sequence[Row], *, seed: int = 0) -> Allocation:
    """Hold out whole requests or sources for the mixed test set, and fill the classes from the rest."""
    demand = Demand.of(corpus)
    usable, dropped, check = _usable(corpus, synthetic)
    if corpus.kind == "multi":
        train = [row for row in usable if row.counts.keys() & demand.train.keys()]
        short = dict(Counter(demand.train) - rows_by_label(train))
        return Allocation(usable, train, short=short, dropped=dropped, check=check)
    units: dict[str, list[Row]] = defaultdict(list)
    for row in usable:
        if row.label in demand.train:
            units[generation_unit(row) or row.id].append(row)

    left = Counter(row.label for unit in units.values() for row in unit)
    affordable = {c: min(n, left[c] / (1 + demand.test_per_train[c])) for c, n in demand.train.items()}
    lacking = Counter[str | None](demand.test(affordable))
    held: list[Row] = []
    rest: list[Row] = []
    for name in sorted(units, key=lambda name: seeded_rank(name, seed)):
        counts = Counter(row.label for row in units[name])
        if any(lacking[c] > 0 for c in counts) and all(n < left[c] for c, n in counts.items()):
            held += units[name]
            lacking -= counts
            left -= counts
        else:
            rest += units[name]

    filled = {label: min(count, left[label]) for label, count in demand.train.items()}
    tested = _draw(held, demand.test(filled), "test", seed)
    untested = Counter(demand.test(filled)) - Counter(str(row.label) for row in tested)
    return Allocation(
        usable=usable,
        train=_draw(rest, filled, "train", seed),
        test=tested,
        short=dict(Counter(demand.train) - Counter(filled)),
        short_in_test=dict(untested),
        dropped=dropped,
        check=check,
    )


def _usable(
    corpus: Corpus, synthetic: Sequence[Row]
) -> tuple[list[Row], dict[str, int], SyntheticCheck | None]:
    rows = [row.replace(origin="synthetic") for row in distinct_ids(synthetic, corpus.rows)]
    found = corpus.guard.audit(rows)
    seen = {match_key(row.text) for row in corpus.rows}
    usable, several = [], corpus.kind == "multi"
    dropped: Counter[str] = Counter()
    for row, leak in zip(rows, found.routes, strict=True):
        key = match_key(row.text)
        if several and not row.counts:
            dropped["without a label"] += 1
        elif not several and len(row.counts) != 1:
            dropped["without exactly one label"] += 1
        elif leak:
            dropped[LEAKS.get(leak, "made from a validation or test row")] += 1
        elif key in seen:
            dropped["a repeat of another row"] += 1
        else:
            seen.add(key)
            target: dict[str, Any] = dict.fromkeys(("label", "labels", "votes"))
            target |= {"labels": Sentence.of([row]).labels} if several else {"label": next(iter(row.counts))}
            usable.append(row.replace(**target, split="train", synthetic_check=found.check))
    return usable, dict(dropped), found.check


def _draw(rows: Sequence[Row], quota: Mapping[str, int], split: str, seed: int) -> list[Row]:
    shuffled = sorted(rows, key=lambda row: seeded_rank(row.id, seed))
    by_label = ([row for row in shuffled if row.label == label][:count] for label, count in quota.items())
    return [row.replace(split=split) for chosen in by_label for row in chosen]
