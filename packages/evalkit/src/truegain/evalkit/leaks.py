"""Ways in which test rows have reached the training rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from truegain.core.console import progress
from truegain.core.contract import Row, Split, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.memory import no_collection
from truegain.core.near_copies import CopyIndex
from truegain.core.provenance import HeldOut, lineage, parents
from truegain.core.text import match_key
from truegain.core.variants import distinct_ids
from truegain.evalkit.matching import lack_ids
from truegain.evalkit.results import Result
from truegain.evalkit.selection import held_out_split


@dataclass(frozen=True)
class Copy(Result):
    """A test row and the training row that is most like it."""

    test_id: str
    test_text: str
    train_id: str
    train_text: str
    train_origin: str
    similarity: float


@dataclass(frozen=True)
class Descendant(Result):
    """A synthetic training row that was made from a held-out row."""

    id: str
    text: str
    through: Literal["source", "example"]
    parent: str
    """The id that its provenance names."""


@dataclass(frozen=True, kw_only=True)
class Leakage(Result):
    """What the test rows share with the training rows."""

    summary: str = ""
    train_rows: int
    test_rows: int
    synthetic_rows: int
    exact_share: float
    """The share of test rows that stand in training, apart from letter case, punctuation and spacing."""
    exact: list[Copy]
    near: list[Copy]
    from_held_out: list[Descendant]
    unchecked: list[str]
    """Ids of synthetic rows whose provenance is missing, or cannot be traced."""
    shared_groups: list[str]
    notes: list[str]


@no_collection()
def leakage(
    train: Corpus, test: Corpus, *, synthetic: Corpus | None = None, split: Split | None = None
) -> Leakage:
    """Find test rows that have copies in `train`, and synthetic rows made from held-out ones.

    Where a file marks splits, its training rows and its test rows (or those of `split`) are compared, so
    both may be one corpus. Provenance is also checked against validation rows. The rows of `synthetic`
    are further training rows.
    """
    split = split or held_out_split(test.human or test.rows)
    tested = [row for row in test.rows if row.split == split]
    trained = [row for row in train.rows if row.split in ("train", None)] or train.rows
    if train is test and split in ("train", None):
        raise TruegainError(
            f"{test.name} marks no test rows. Give a second file, or run `corpus split` first."
        )
    if not tested:
        raise TruegainError(f"{test.name} has no {split} rows. Choose other rows with --split.")
    notes = []
    if held := len(train.rows) - len(trained):
        notes.append(f"{train.name}: rows marked validation or test do not count as training ({held:,}).")
    if len(tested) < len(test.rows):
        notes.append(f"{test.name}: only the {split or 'unmarked'} rows are looked for in training.")

    if synthetic:
        added = [row.replace(origin="synthetic") for row in synthetic.rows if row.split in ("train", None)]
        trained = trained + distinct_ids(added, trained)
    exact, near = _copies(trained, tested)
    marked = [row for corpus in (train, test) for row in corpus.human if row.split in ("validation", "test")]
    descendants, unchecked = _trace(trained, tested + marked)
    groups = {row.group for row in trained}
    found = Leakage(
        train_rows=len(trained),
        test_rows=len(tested),
        synthetic_rows=sum(row.origin == "synthetic" or bool(row.provenance) for row in trained),
        exact_share=len(exact) / len(tested),
        exact=exact,
        near=near,
        from_held_out=descendants,
        unchecked=unchecked,
        shared_groups=sorted({row.group for row in tested if row.group and row.group in groups}),
        notes=notes,
    )
    return replace(found, summary=_summary(found))


def _copies(trained: Sequence[Row], tested: Sequence[Row]) -> tuple[list[Copy], list[Copy]]:
    """Exact copies in the order of the test rows, and near ones with the nearest first."""
    distinct = list({row.text: row for row in reversed(trained)}.values())[::-1]
    index = CopyIndex(row.text for row in distinct)
    matches = {}
    texts = {row.text for row in tested}
    with progress("Searching for copies", len(texts)) as advance:
        for text in texts:
            matches[text] = index.matches(text, limit=1)
            advance()
    exact: list[Copy] = []
    near: list[Copy] = []
    for row in tested:
        for match in matches[row.text]:
            other = distinct[match.index]
            copy = Copy(row.id, row.text, other.id, other.text, other.origin, match.similarity)
            (exact if match.exact else near).append(copy)
    return exact, sorted(near, key=lambda copy: -copy.similarity)


def _trace(trained: Sequence[Row], held_out: Sequence[Row]) -> tuple[list[Descendant], list[str]]:
    """The synthetic rows that descend from held-out rows, and the ids of those of which it is unknown."""
    made = [row for row in trained if row.origin == "synthetic" or row.provenance]
    if not made:
        return [], []
    guard = HeldOut.of(held_out)
    human = [row for row in trained if row.origin == "original" and not row.provenance]
    texts = {row.text for row in human}
    known = {derived_id(text): text for text in texts} | {row.id: row.text for row in human}
    copied = {text for text in texts if match_key(text) in guard.keys}
    clean = {id_ for id_, text in known.items() if text not in copied}
    leaking = guard.ids | (known.keys() - clean) | {row.id for row in made if guard.leak(row) == "copy"}
    tainted = lineage(leaking, made, clean=clean)
    found = {row.id: descent for row in made if (descent := _descent(row, tainted))}

    # An id that neither file has may be that of a test row, if the files have lost or changed their ids.
    renamed = bool(known) and all(known.keys().isdisjoint(parents(row)) for row in made)
    anonymous = renamed or lack_ids(held_out)
    unchecked = [
        row.id
        for row in made
        if row.id not in found and (not parents(row) or (anonymous and not known.keys() >= set(parents(row))))
    ]
    return list(found.values()), unchecked


def _descent(row: Row, tainted: set[str]) -> Descendant | None:
    parent = next((parent for parent in parents(row) if parent in tainted), None)
    if parent is None or row.provenance is None:
        return None
    return Descendant(row.id, row.text, "source" if parent == row.provenance.source else "example", parent)


def _summary(found: Leakage) -> str:
    parts = [
        f"Of {found.test_rows:,} test rows, {len(found.exact):,} ({found.exact_share:.1%}) have an exact "
        f"copy among the {found.train_rows:,} training rows, and {len(found.near):,} a near copy."
    ]
    if found.synthetic_rows:
        through = Counter(each.through for each in found.from_held_out)
        parts.append(
            f"Of {found.synthetic_rows:,} synthetic rows, {through['source']:,} rewrite a held-out row, "
            f"{through['example']:,} had one among their examples, and {len(found.unchecked):,} are "
            "unchecked (provenance missing or not traceable)."
        )
    if found.shared_groups:
        parts.append(f"Groups with both training and test rows: {len(found.shared_groups):,}.")
    if found.exact or found.from_held_out or found.shared_groups:
        parts.append("Scores on this test set are likely too high. Remove these rows from training.")
    return " ".join(parts)
