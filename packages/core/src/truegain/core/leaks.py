"""Which rows offered for training would carry a validation or test row into it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from truegain.core.contract import Row, SyntheticCheck
from truegain.core.memory import no_collection
from truegain.core.provenance import HeldOut, Leak, lineage, parents

Route = Leak | Literal["near copy", "descendant"]


@no_collection()
def leaks(offered: Sequence[Row], corpus: Sequence[Row], *, near: bool = True) -> list[Route | None]:
    """How each row copies a held-out row of the split `corpus` or was made from one, at any remove.

    A rewritten row need not name its source. With `near`, one that nearly copies or quotes it is found too.
    """
    guard = HeldOut.within(corpus)
    found: list[Route | None] = [guard.leak(row) for row in offered]
    made = {index: row for index, row in enumerate(offered) if row.origin == "synthetic"}
    for index, row in made.items():
        if near and not found[index] and guard.echoed_by(row.text):
            found[index] = "near copy"
    judged = list(zip(offered, found, strict=True))
    clean = {row.id for row, leak in judged if row.origin == "original" and not leak}
    tainted = lineage((row.id for row, leak in judged if leak), made.values(), clean=clean)
    for index, row in made.items():
        if not found[index] and not tainted.isdisjoint(parents(row)):
            found[index] = "descendant"
    return found


REMEDY = (
    "Split the corpus first, with `corpus split`, and make the synthetic rows again from its training rows "
    'alone. Or give each row a "provenance" that names the rows it was made from.'
)


@dataclass(frozen=True)
class Audit:
    """Which offered rows leak, and what is known of the synthetic ones as a whole."""

    routes: list[Route | None]
    check: SyntheticCheck | None


def audit(offered: Sequence[Row], corpus: Sequence[Row]) -> Audit:
    """Check rows that are offered for training against the held-out rows of the split `corpus`."""
    untraced = [row for row in offered if row.origin == "synthetic" and not parents(row)]
    failed = any(row.synthetic_check == "failed" for row in untraced)
    return Audit(leaks(offered, corpus), "failed" if failed else "untraced" if untraced else None)
