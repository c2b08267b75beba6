"""Which rows offered for training would carry a validation or test row into it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from truegain.core.contract import Row
from truegain.core.near_copies import CopyIndex
from truegain.core.provenance import HeldOut, Leak, parents

Route = Leak | Literal["near copy", "descendant"]


def leaks(offered: Sequence[Row], corpus: Sequence[Row]) -> list[Route | None]:
    """How each row copies a held-out row of the split `corpus` or was made from one, at any remove."""
    guard = HeldOut.within(corpus)
    found: list[Route | None] = [guard.leak(row) for row in offered]
    made = [index for index, row in enumerate(offered) if row.origin == "synthetic"]
    if not made:
        return found
    # A rewritten row need not name its source.
    held_out = CopyIndex(row.text for row in corpus if row.origin == "original" and row.split != "train")
    children = defaultdict(list)
    for index in made:
        if not found[index] and held_out.matches(offered[index].text, limit=1):
            found[index] = "near copy"
        for parent in parents(offered[index]):
            children[parent].append(index)
    # Where both files use an id, provenance means the human row.
    for row, leak in zip(offered, found, strict=True):
        if row.origin == "original" and not leak:
            children.pop(row.id, None)
    pending = [index for index, leak in enumerate(found) if leak]
    while pending:
        for child in children.pop(offered[pending.pop()].id, []):
            found[child] = found[child] or "descendant"
            pending.append(child)
    return found
