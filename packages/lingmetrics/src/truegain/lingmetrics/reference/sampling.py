"""Samples that are alike in size and label mix: two of human text, and one of synthetic text."""

import numpy as np

from truegain.lingmetrics.parsing.corpora import Labels, ParsedCorpora, ParsedCorpus
from truegain.lingmetrics.parsing.terms import Integers

ALL_ROWS = ""
"""The one stratum of corpora that share no label. No label has this name."""

_Members = tuple[Integers, list[Labels]]


class Strata:
    """For each label that both sides have, its human texts and its synthetic texts.

    `sizes` is each label's sample size, and `members` the label's number for each column of a draw.
    """

    def __init__(self, groups: dict[str, tuple[Integers, Integers]]) -> None:
        self.groups = {label: (h, s) for label, (h, s) in groups.items() if len(h) and len(s)}
        self.sizes = {label: min(len(s), len(h) // 2) for label, (h, s) in self.groups.items()}
        self.size = sum(self.sizes.values())
        self.members = np.arange(len(self.sizes)).repeat(list(self.sizes.values()))

    def draw(self, random: np.random.Generator) -> Integers:
        """Three rows: a human anchor, other human texts, and synthetic texts. A column has one label."""
        parts = [np.empty((3, 0), dtype=np.int64)]
        for (human, synthetic), size in zip(self.groups.values(), self.sizes.values(), strict=True):
            halves = random.choice(human, (2, size), replace=False)
            parts.append(np.vstack([halves, random.choice(synthetic, size, replace=False)]))
        return np.hstack(parts)


def row_strata(corpora: ParsedCorpora, *, pool_votes: bool = False) -> Strata:
    """All rows, repeats included. With `pool_votes`, rows that are coders' votes count once a sentence."""
    pool = pool_votes and corpora.sides[0].has_row_per_vote
    human, synthetic = (
        _sentences(side, side.distinct) if pool and side.has_row_per_vote else (side.text, side.labels)
        for side in corpora.sides
    )
    return _stratify(corpora, human, synthetic)


def sentence_strata(corpora: ParsedCorpora, random: np.random.Generator) -> Strata:
    """Each sentence once. One that stands in both corpora goes to the side of a random one of its rows."""
    human, synthetic = corpora.sides
    sentences = np.concatenate([human.sentence, synthetic.sentence])
    order = random.permutation(len(sentences))
    picked = np.sort(order[np.unique(sentences[order], return_index=True)[1]])
    first, second = np.split(picked, [picked.searchsorted(len(human.rows))])
    return _stratify(corpora, _sentences(human, first), _sentences(synthetic, second - len(human.rows)))


def _sentences(side: ParsedCorpus, rows: Integers) -> _Members:
    return side.text[rows], [side.pooled[row] for row in rows.tolist()]


def _stratify(corpora: ParsedCorpora, human: _Members, synthetic: _Members) -> Strata:
    """Group by shared label. A member with several goes under the one that is rarest in human text."""
    if not corpora.shared_labels:
        return Strata({ALL_ROWS: (human[0], synthetic[0])})
    by_rarity = sorted(corpora.shared_labels, key=lambda label: len(corpora.sides[0].by_label[label]))
    rank = {label: place for place, label in enumerate(by_rarity)}
    grouped = []
    for members, labels in (human, synthetic):
        rarest = {own: min((rank[name] for name in own if name in rank), default=-1) for own in set(labels)}
        ranks = np.array([rarest[own] for own in labels])
        grouped.append({label: members[ranks == rank[label]] for label in rank})
    return Strata({label: (grouped[0][label], grouped[1][label]) for label in corpora.shared_labels})
