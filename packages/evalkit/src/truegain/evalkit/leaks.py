"""What the leak check finds between training and test rows, as a report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Literal

from truegain.core.contract import Row, Split, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import FAILURE, REMEDY, Route, audit
from truegain.core.near_copies import CopyIndex
from truegain.core.provenance import parents
from truegain.core.variants import distinct_ids
from truegain.evalkit.inputs.selection import held_out_split
from truegain.evalkit.results import Result


class Copy(Result):
    """A test row and the training row that is most like it."""

    test_id: str
    test_text: str
    train_id: str
    train_text: str
    train_origin: str
    similarity: float


class Descendant(Result):
    """A synthetic training row that was made from a held-out row."""

    id: str
    text: str
    through: Literal["source", "example"]
    parent: str
    """The id that its provenance names."""


class LeakingRow(Result):
    """A training row that every command leaves out."""

    id: str
    text: str
    origin: str
    route: Route
    through: str
    """The id of the row that it resembles, was made from, or shares a group with."""


class Leakage(Result, kw_only=True):
    """What the test rows share with the training rows."""

    summary: str = ""
    train_rows: int
    test_rows: int
    synthetic_rows: int
    leaking: list[LeakingRow]
    """All training rows that leak a validation or test row, by whatever route."""
    exact_share: float
    """The share of test rows that stand in training, apart from letter case, punctuation and spacing."""
    exact: list[Copy]
    near: list[Copy]
    from_held_out: list[Descendant]
    unchecked: list[str]
    """Ids of synthetic rows whose provenance is missing, or cannot be traced."""
    synthetic_check: SyntheticCheck | None
    """Whether those rows, as a whole, passed ("untraced") or "failed" the test of independence."""
    shared_groups: list[str]
    notes: list[str]


def leakage(
    train: Corpus, test: Corpus, *, synthetic: Corpus | None = None, split: Split | None = None
) -> Leakage:
    """Find the training rows that leak a held-out row, and the test rows that have copies among them.

    Args:
        train: Its training and unmarked rows are checked, against the validation rows of both files too.
        test: The held-out rows. It may be the same split corpus as `train`.
        synthetic: Further training rows, all of them synthetic.
        split: The rows of `test` to look for. By default the test rows.
    """
    split = split or held_out_split(test.human or test.rows)
    tested = [row for row in test.rows if row.split == split]
    trained = [row for row in train.rows if row.split in ("train", None)]
    marked = [row for row in train.human if trained and row.split in ("validation", "test")]
    trained = trained or [row.replace(split="train") for row in train.rows]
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
        added = [row.replace(origin="synthetic", split=None) for row in synthetic.rows]
        trained += distinct_ids(added, trained)
    if train is not test:
        marked += (row for row in test.human if row.split in ("validation", "test") and row.split != split)
        # The rows that are asked about count as test rows, whatever their file calls them.
        marked += (row.replace(split="test", origin="original") for row in tested)
    found = audit(trained, [*trained, *marked])
    leaking = [(row, leak) for row, leak in zip(trained, found.leaks, strict=True) if leak]
    # The check guards human rows, so a synthetic test row's copy may be any training row.
    suspects = trained if any(row.origin == "synthetic" for row in tested) else [row for row, _ in leaking]
    exact, near = _copies(suspects, tested)
    descendants = [descent for row, _ in leaking if (descent := _descent(row, found.tainted))]
    traced, groups = {each.id for each in descendants}, {row.group for row in trained}
    result = Leakage(
        train_rows=len(trained),
        test_rows=len(tested),
        synthetic_rows=sum(row.origin == "synthetic" or bool(row.provenance) for row in trained),
        leaking=[LeakingRow(row.id, row.text, row.origin, leak.route, leak.through) for row, leak in leaking],
        exact_share=len(exact) / len(tested),
        exact=exact,
        near=near,
        from_held_out=descendants,
        unchecked=[row.id for row in compress(trained, found.untraced) if row.id not in traced],
        synthetic_check=found.check,
        shared_groups=sorted({row.group for row in tested if row.group and row.group in groups}),
        notes=notes,
    )
    return replace(result, summary=_summary(result))


def _copies(trained: Sequence[Row], tested: Sequence[Row]) -> tuple[list[Copy], list[Copy]]:
    """Exact copies in the order of the test rows, and near ones with the nearest first."""
    texts = list(dict.fromkeys(row.text for row in tested))
    matches = dict(zip(texts, CopyIndex(row.text for row in trained).search(texts), strict=True))
    exact: list[Copy] = []
    near: list[Copy] = []
    for row in tested:
        if match := matches[row.text]:
            other = trained[match.index]
            copy = Copy(row.id, row.text, other.id, other.text, other.origin, match.similarity)
            (exact if match.exact else near).append(copy)
    return exact, sorted(near, key=lambda copy: -copy.similarity)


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
    if found.synthetic_check == "failed":
        parts += [FAILURE, REMEDY]
    elif found.synthetic_check:
        parts.append("As a whole, these lie no nearer to the held-out rows than independent text would.")
    if found.shared_groups:
        parts.append(f"Groups with both training and test rows: {len(found.shared_groups):,}.")
    if found.leaking:
        parts.append(
            f"Training rows that leak a validation or test row: {len(found.leaking):,}. "
            "`trainer train` leaves them out when one corpus holds both sides; the scores of a model that "
            "learned them are likely too high."
        )
    return " ".join(parts)
