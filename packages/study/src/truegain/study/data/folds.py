"""Cross-validation: the folds of a study's corpus, or its standard split where folds would not do."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from truegain.core.contract import Row, Split, derived_id
from truegain.core.corpus import Corpus
from truegain.core.splits import UNSCORED, deal_folds
from truegain.core.votes import Sentence

# Of each class. Folds are then worth their cost, as they test well over twice what the standard split does.
_LEAST_TESTED = 0.4
# A class of which the standard split tests so few rows is no reason to prefer that split.
_FEW_TEST_ROWS = 3


@dataclass(frozen=True)
class Fold:
    number: int | None
    """From 1. None is the standard split."""
    corpus: Corpus
    unscored: frozenset[str] = frozenset()
    """Ids of test rows whose class has too few sentences or groups for a score. They serve shares alone."""

    def held_out(self, split: Split) -> list[Row]:
        """The labelled rows of a split, as a model is to predict them."""
        rows = [row for row in self.corpus.rows if row.labelled and row.split == split]
        rows = [row for row in rows if row.id not in self.unscored]
        if self.number:
            return [row.replace(fold=self.number) for row in rows]
        # A column of the user's would pass for the mark of a cross-validation.
        return [row.replace(fold=None) if hasattr(row, "fold") else row for row in rows]

    def usable(self, synthetic: Sequence[Row]) -> list[Row]:
        """Of rows that the standard split may train on, those that leak no held-out row of this fold."""
        if not (self.number and synthetic):
            return list(synthetic)
        return self.corpus.guard.audit(synthetic).clean(synthetic)


@dataclass(frozen=True)
class Folds:
    parts: list[Fold]
    why_not: str = ""
    """Why the standard split is the only part, unless that was asked for."""

    @classmethod
    def standard(cls, corpus: Corpus, why_not: str = "") -> "Folds":
        return cls([Fold(None, corpus)], why_not)

    @classmethod
    def draw(cls, corpus: Corpus, count: int, *, examples: Collection[str] = (), seed: int = 0) -> "Folds":
        """`count` folds of a study's split `corpus`, or that split if they would test too few rows.

        Every fold trains on the `examples`, which are named as provenance names rows, and none tests them.
        """
        if count == 1:
            return cls.standard(corpus)
        kept = [row.id in examples or derived_id(row.text) in examples for row in corpus.rows]
        splits = [each.to_list() for each in deal_folds(corpus.frame, count, pl.Series(kept), seed=seed)]
        tested = {row.id for row, *own in zip(corpus.rows, *splits, strict=True) if "test" in own}
        if why := _too_few(corpus, tested):
            return cls.standard(corpus, why)
        weights = _weights(corpus, tested) if any(kept) else {}

        def placed(row: Row, split: str) -> Row:
            split = "test" if split == UNSCORED else split
            weight = (
                {"sampling_weight": weights[row.id]} if weights and split == "test" and row.labelled else {}
            )
            return row.replace(split=split, **weight)

        parts = [
            Fold(
                number,
                replace(corpus, rows=list(map(placed, corpus.rows, own))),
                frozenset(row.id for row, split in zip(corpus.rows, own, strict=True) if split == UNSCORED),
            )
            for number, own in enumerate(splits, 1)
        ]
        if not all(map(_can_be_scored, parts)):
            return cls.standard(corpus, f"The corpus has too few sentences or groups for {count} folds.")
        return cls(parts)

    @property
    def count(self) -> int:
        """1 for the standard split."""
        return len(self.parts)

    @cached_property
    def tested(self) -> list[Row]:
        return [row for part in self.parts for row in part.held_out("test")]

    @cached_property
    def untested(self) -> list[Row]:
        """The coded rows that no part tests."""
        tested = {row.id for row in self.tested}
        return [row for row in self.parts[0].corpus.rows if row.labelled and row.id not in tested]

    def to_dict(self) -> dict[str, Any]:
        sizes = {"tested": len(self.tested), "untested": len(self.untested)}
        return {"count": self.count, **sizes, "why_not": self.why_not or None}


def _classes(corpus: Corpus) -> list[tuple[str | None, Sentence]]:
    """Each sentence that stands for the corpus, with its class: of several labels, the rarest."""
    sentences = [sentence for sentence in corpus.sentences if not sentence.row.purposive]
    if corpus.kind != "multi":
        return [(sentence.label, sentence) for sentence in sentences]
    sizes = Counter(label for sentence in sentences for label in sentence.labels)
    return [(min(each.labels, key=lambda n: (sizes[n], n), default=None), each) for each in sentences]


def _too_few(corpus: Corpus, tested: set[str]) -> str:
    classes = _classes(corpus)
    sizes = Counter(label for label, _ in classes)
    by_folds = Counter(label for label, each in classes if each.row.id in tested)
    by_split = Counter(label for label, each in classes if each.row.split == "test")
    for label in sorted(filter(None, by_split), key=lambda label: by_folds[label] / sizes[label]):
        if by_folds[label] < (
            by_split[label] if by_split[label] < _FEW_TEST_ROWS else _LEAST_TESTED * sizes[label]
        ):
            return (
                f"Folds could test only {by_folds[label]:,} of the {sizes[label]:,} sentences of “{label}”, "
                "since a row that an LLM was shown as an example must always train, and its group with it. "
                "A study that buys its own rows, in a new folder, shows fewer."
            )
    return ""


def _weights(corpus: Corpus, tested: set[str]) -> dict[str, float]:
    """Examples thin out the small classes. So the tested rows of a class stand for its others too."""
    given = [row.sampling_weight for row in corpus.rows if row.sampling_weight]
    # As in evalkit, a row without a weight counts as much as an effective row of the weighted sample.
    usual = sum(weight**2 for weight in given) / sum(given) if given else 1.0
    classes, whole, part = _classes(corpus), Counter[str | None](), Counter[str | None]()
    for label, each in classes:
        whole[label] += (weight := each.row.sampling_weight or usual)  # type: ignore[assignment]
        part[label] += weight * (each.row.id in tested)  # type: ignore[assignment]
    return {
        row.id: (row.sampling_weight or usual) * whole[label] / (part[label] or whole[label])
        for label, each in classes
        for row in each.rows
    }


def _can_be_scored(fold: Fold) -> bool:
    corpus = fold.corpus
    clear = [each for each in corpus.sentences if (each.labels if corpus.kind == "multi" else each.label)]
    return {each.row.split for each in clear if each.row.id not in fold.unscored} == {
        "train",
        "validation",
        "test",
    }
