"""A stratified random sample of the pool, from which class shares can be estimated (Cochran 1977, ch. 5).

The strata are the predicted classes, within each of the groups that shares are wanted for.
"""

import bisect
from dataclasses import dataclass

import numpy as np

from truegain.core.picking.pool import Pool
from truegain.core.scores import Floats, Ints

FEWEST = 2
"""A stratum needs this many rows for its variance."""

_Z = 1.96
_ROWS_PER_STRATUM = 10
# This share of a group's rows is spread evenly over its strata, so that small classes get enough.
_EVEN_SHARE = 0.25
# Models are too sure of themselves, so the margin takes this share of their answers to be guesses.
_DISTRUST = 0.5


@dataclass(frozen=True)
class Design:
    """The pool in cells, one for each group and predicted class that occur together."""

    cell: Ints
    """Each row's cell."""
    group: Ints
    size: Ints
    mass: Floats
    """Cells by classes: the sum of the rows' probabilities."""

    @classmethod
    def of(cls, pool: Pool, group: Ints) -> "Design":
        """`group` numbers each row's group, from 0."""
        probabilities, width = pool.probabilities, len(pool.classes) + 1
        predicted = probabilities.argmax(axis=1)
        if pool.multi_label:
            # The rarest of the likely labels counts, and rows with none form a cell of their own.
            predicted = np.full(len(group), width - 1)
            for column in np.argsort(-probabilities.sum(axis=0)):
                predicted[probabilities[:, column] >= 0.5] = column
        codes, cell, size = np.unique(group * width + predicted, return_inverse=True, return_counts=True)
        mass = np.column_stack([np.bincount(cell, column) for column in probabilities.T])
        return cls(cell, codes // width, size, mass.astype(float))

    def plan(self, n: int) -> tuple[Ints, Floats]:
        """Each cell's stratum, and how many of `n` rows each stratum is due. Groups get equal numbers."""
        group_sizes = np.bincount(self.group, self.size)
        quota = _capped(n, np.ones(len(group_sizes)), group_sizes)
        stratum, due = np.empty(len(self.size), np.intp), list[float]()
        for cells, rows in zip(_members(self.group), quota, strict=True):
            # A small sample cannot afford a stratum for every class, so the smallest classes share one.
            rank = np.argsort(np.argsort(-self.size[cells], kind="stable"))
            within = np.minimum(rank, max(0, int(rows // _ROWS_PER_STRATUM) - 1))
            sizes = np.bincount(within, self.size[cells])
            shares = (1 - _EVEN_SHARE) * sizes / sizes.sum() + _EVEN_SHARE / len(sizes)
            stratum[cells] = len(due) + within
            due += _capped(rows, shares, sizes).tolist()
        return stratum, np.array(due)

    def margin(self, n: int) -> float:
        """The expected half-width of the widest 95% interval of a class's share in a group."""
        stratum, due = self.plan(n)
        sizes, group = np.bincount(stratum, self.size), np.empty(len(due), np.intp)
        group[stratum] = self.group
        group_sizes = np.bincount(group, sizes)[group]
        factor = (sizes / group_sizes) ** 2 * np.maximum(1 / due - 1 / sizes, 0)
        worst = 0.0
        for column in self.mass.T:
            own, usual = (
                np.bincount(stratum, column) / sizes,
                np.bincount(self.group, column)[group] / group_sizes,
            )
            share = (1 - _DISTRUST) * own + _DISTRUST * usual
            worst = max(worst, np.bincount(group, factor * share * (1 - share)).max())
        return _Z * float(np.sqrt(worst))

    def rows_for(self, margin: float) -> int:
        """The size of the sample that reaches this margin."""
        sizes = range(min(_ROWS_PER_STRATUM * (self.group.max() + 1), len(self.cell)), len(self.cell) + 1)
        return sizes[min(bisect.bisect(sizes, False, key=lambda n: self.margin(n) <= margin), len(sizes) - 1)]


@dataclass(frozen=True)
class AuditSample:
    """The rows that were drawn, each with its weight and the number of its stratum."""

    rows: Ints
    weight: Floats
    stratum: Ints


def draw(pool: Pool, design: Design, n: int, generator: np.random.Generator) -> AuditSample:
    """Draw rows within the strata until `n` are neither copies of one another nor of a coded row.

    Copies are drawn like any row, since a frequent sentence is a large part of the pool. One of them, chosen
    in proportion to its weight, is then coded for all and takes their weights. So totals stay unbiased.
    """
    of_cell, due = design.plan(n)
    stratum = of_cell[design.cell]
    sizes, order = np.bincount(stratum), _sampling_order(stratum, due, generator)
    length = n + n // 4
    while True:
        rows = order[:length]
        family, is_coded = pool.compare(rows)
        new = np.flatnonzero(~is_coded)
        firsts = np.sort(new[np.unique(family[new], return_index=True)[1]])
        if len(firsts) > n or length >= len(order):
            break
        length *= 2
    end = firsts[n] if len(firsts) > n else len(rows)
    drawn = np.bincount(stratum[rows[:end]], minlength=len(sizes))
    rows, family = rows[new[new < end]], family[new[new < end]]
    weight = sizes[stratum[rows]] / drawn[stratum[rows]]
    race = np.argsort(generator.exponential(size=len(rows)) / weight)
    kept = race[np.unique(family[race], return_index=True)[1]]
    totals = np.bincount(family, weight).astype(float)
    return AuditSample(rows[kept], totals[family[kept]], stratum[rows[kept]])


def _sampling_order(stratum: Ints, due: Floats, generator: np.random.Generator) -> Ints:
    """All rows, so that any first part is a random sample of each stratum in about the due proportions."""
    shuffled = generator.permutation(len(stratum))
    rank = np.empty(len(stratum))
    for members in _members(stratum[shuffled]):
        rank[members] = np.arange(len(members))
    return shuffled[
        np.argsort(np.where(rank < FEWEST, 0, rank + 0.5) / due[stratum[shuffled]], kind="stable")
    ]


def _members(numbers: Ints) -> list[Ints]:
    """The places of each number, from 0 up."""
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])


def _capped(total: float, shares: Floats, limits: Floats | Ints) -> Floats:
    """`total` divided in proportion to `shares`. What exceeds a part's limit goes to the others."""
    parts, left = limits.astype(float), shares.sum()
    for part in np.argsort(limits / shares):
        parts[part] = min(limits[part], total * shares[part] / left)
        total, left = total - parts[part], left - shares[part]
    return parts
