"""Samples that are alike in size and label mix: two of human text, and one of synthetic text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from truegain.lingmetrics.material import Labels, Material, Side
from truegain.lingmetrics.terms import Integers

ALL_ROWS = ""
"""The one stratum of corpora that share no label. No label has this name."""


class Draw(NamedTuple):
    """Three samples whose members agree in label, position by position. The human two do not overlap."""

    anchor: Integers
    human: Integers
    synthetic: Integers

    def at(self, positions: Integers | slice) -> "Draw":
        return Draw(*(sample[positions] for sample in self))


@dataclass(frozen=True)
class Strata:
    """For each label, its human members and its synthetic members."""

    groups: dict[str, tuple[Integers, Integers]]

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The size of each label's samples: its synthetic members, or half its human ones if fewer."""
        return {label: min(len(s), len(h) // 2) for label, (h, s) in self.groups.items()}

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    @cached_property
    def members(self) -> Integers:
        """For each position of a draw, the number of its label."""
        return np.arange(len(self.sizes)).repeat(list(self.sizes.values()))

    def draw(self, random: np.random.Generator) -> Draw:
        """Fresh samples, one label after the other."""
        parts = [np.empty((3, 0), dtype=np.int64)]
        for (human, synthetic), size in zip(self.groups.values(), self.sizes.values(), strict=True):
            halves = random.choice(human, (2, size), replace=False)
            parts.append(np.vstack([halves, random.choice(synthetic, size, replace=False)]))
        return Draw(*np.hstack(parts))


def shared_labels(material: Material) -> list[str]:
    return [label for label in material.labels if all(label in side.by_label for side in material.sides)]


def row_strata(material: Material) -> Strata:
    """All rows, repeats included, each by its position in its own corpus."""
    return _stratify(material, [(np.arange(len(side.rows)), side.labels) for side in material.sides])


def repeat_strata(material: Material) -> Strata:
    """As `row_strata`. But a row for each coder's vote is no repetition, and would excuse any amount."""

    def members(side: Side) -> tuple[Integers, list[Labels]]:
        if material.sides[0].has_row_per_vote and side.has_row_per_vote:
            return side.distinct, [
                side.pooled[sentence] for sentence in side.sentence[side.distinct].tolist()
            ]
        return np.arange(len(side.rows)), side.labels

    return _stratify(material, [members(side) for side in material.sides])


def sentence_strata(material: Material, random: np.random.Generator) -> Strata:
    """Each sentence once, by its text, so that repeated rows weigh nothing.

    A sentence that stands in both corpora goes to the one that holds a row of it picked at random.
    """
    human, synthetic = material.sides
    sentences = np.concatenate([human.sentence, synthetic.sentence])
    order = random.permutation(len(sentences))
    picked = np.sort(order[np.unique(sentences[order], return_index=True)[1]])
    is_human = picked < len(human.rows)

    def members(side: Side, rows: Integers) -> tuple[Integers, list[Labels]]:
        return side.text[rows], [side.pooled[sentence] for sentence in side.sentence[rows].tolist()]

    return _stratify(
        material, [members(human, picked[is_human]), members(synthetic, picked[~is_human] - len(human.rows))]
    )


def _stratify(material: Material, sides: Sequence[tuple[Integers, list[Labels]]]) -> Strata:
    """Group by shared label. A member with several goes under the one that is rarest in human text."""
    shared = shared_labels(material)
    if not shared:
        return Strata({ALL_ROWS: (sides[0][0], sides[1][0])})
    by_rarity = sorted(shared, key=lambda label: len(material.sides[0].by_label[label]))
    rank = {label: place for place, label in enumerate(by_rarity)}
    grouped = []
    for members, labels in sides:
        rarest = {own: min((rank[name] for name in own if name in rank), default=-1) for own in set(labels)}
        ranks = np.array([rarest[own] for own in labels])
        grouped.append({label: members[ranks == rank[label]] for label in shared})
    human, synthetic = grouped
    return Strata({n: (human[n], synthetic[n]) for n in shared if len(human[n]) and len(synthetic[n])})
