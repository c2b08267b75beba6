"""The paper's data as we read it: a row a vote, split and balanced with no regard to sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from truegain.core.contract import Row
from truegain.core.splits import held_out_size, seeded_rank
from truegain.core.variants import fills, target_size


@dataclass(frozen=True)
class Drawn:
    rows: list[Row]
    short: int
    """Synthetic rows that the classes still lack."""


def votes_as_rows(rows: Sequence[Row]) -> list[Row]:
    """A row for each vote, in the split of its sentence."""
    return [
        row.replace(id=f"{row.id}#{label}#{number}", label=label, votes=None, coders=None)
        for row in rows
        for label, count in row.counts.items()
        for number in range(round(count))
    ]


def split_by_row(rows: Sequence[Row], seed: int) -> list[Row]:
    """70/15/15 within each class and origin. The rows of one sentence land wherever they fall."""
    strata = defaultdict(list)
    for row in sorted(rows, key=lambda row: seeded_rank(row.id, seed)):
        strata[row.label, row.origin].append(row)
    split = []
    for members in strata.values():
        held = held_out_size(len(members))
        names = ["test"] * held + ["validation"] * held + ["train"] * (len(members) - 2 * held)
        split += [row.replace(split=name) for row, name in zip(members, names, strict=True)]
    return split


def variant(rows: Sequence[Row], name: Literal["1", "2b"], neutral: str | None, seed: int) -> Drawn:
    """One split's rows as the paper's model 1 or 2b has them. The second holds the rows of the first."""
    sizes = Counter(str(row.label) for row in rows if row.origin == "original")
    target = target_size(sizes)
    room = Counter({(label, "original"): target for label in sizes})
    if name == "2b":
        room.update({(label, "synthetic"): count for label, count in fills(sizes).items()})
        room[str(neutral), "original"] *= 2
    taken = []
    for row in sorted(rows, key=lambda row: seeded_rank(row.id, seed)):
        if room[str(row.label), row.origin] > 0:
            room[str(row.label), row.origin] -= 1
            taken.append(row)
    return Drawn(taken, sum(count for (_, origin), count in room.items() if origin == "synthetic"))
