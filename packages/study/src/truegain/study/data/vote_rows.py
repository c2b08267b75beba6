"""The paper's data as we read it: a row for each vote, split and balanced with no regard to sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from truegain.core.contract import SPLITS, Row
from truegain.core.splits import held_out_size, seeded_rank
from truegain.core.variants import Variant, quotas


def votes_as_rows(rows: Sequence[Row]) -> list[Row]:
    """A row for each vote, in the split of its sentence."""
    return [
        row.replace(id=f"{row.id}#{label}#{number}", label=label, votes=None, coders=None)
        for row in rows
        for label, count in row.counts.items()
        for number in range(round(count))
    ]


def split_by_row(rows: Sequence[Row], seed: int) -> dict[str, list[Row]]:
    """70/15/15 within each class and origin. The rows of one sentence can land in different splits."""
    strata = defaultdict(list)
    parts: dict[str, list[Row]] = {split: [] for split in SPLITS}
    for row in sorted(rows, key=lambda row: seeded_rank(row.id, seed)):
        if row.purposive:
            parts["train"].append(row.replace(split="train"))
        else:
            strata[row.label, row.origin].append(row)
    for members in strata.values():
        held = held_out_size(len(members))
        splits = ["test"] * held + ["validation"] * held + ["train"] * (len(members) - 2 * held)
        for row, split in zip(members, splits, strict=True):
            parts[split].append(row.replace(split=split))
    return parts


def draw_variant(
    rows: Sequence[Row], variant: Variant, neutral: str | None, seed: int
) -> tuple[list[Row], int]:
    """One split's rows as a variant has them, and how many synthetic rows its classes still lack."""
    human, synthetic = quotas(
        Counter(str(row.label) for row in rows if row.origin == "original"), variant, neutral
    )
    room = {"original": human, "synthetic": synthetic}
    taken = []
    for row in sorted(rows, key=lambda row: seeded_rank(row.id, seed)):
        if room[row.origin].get(str(row.label)):
            room[row.origin][str(row.label)] -= 1
            taken.append(row)
    return taken, sum(synthetic.values())
