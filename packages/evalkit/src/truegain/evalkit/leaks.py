"""What the leak check finds between training and test rows, as a report."""

from collections import Counter
from dataclasses import replace
from typing import Literal

import polars as pl

from truegain.core.contract import Row, Split, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import FAILURE, REMEDY, Route, audit
from truegain.core.rows.columns import HELD_OUT, HUMAN, stacked
from truegain.core.rows.frame import KEY, to_rows
from truegain.core.rows.provenance import parents
from truegain.core.text.near_copies import CopyIndex
from truegain.core.variants import prefixed_ids
from truegain.evalkit.inputs.selection import held_out_split
from truegain.evalkit.results import Result

_SHOWN = ["id", "text", pl.col("origin").fill_null("original")]
_HAS_PROVENANCE = pl.col("provenance").is_not_null()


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
    split = split or held_out_split(_marks(test))
    tested = test.keyed.filter(pl.col("split").eq_missing(split))
    trained, marked = train.keyed.filter(~HELD_OUT), train.keyed.filter(HUMAN, HELD_OUT)
    if trained.is_empty():
        trained, marked = train.keyed.with_columns(split=pl.lit("train")), marked.clear()
    if train is test and split in ("train", None):
        raise TruegainError(
            f"{test.name} marks no test rows. Give a second file, or run `corpus split` first."
        )
    if tested.is_empty():
        raise TruegainError(f"{test.name} has no {split} rows. Choose other rows with --split.")
    notes = []
    if held := len(train.frame) - len(trained):
        notes.append(f"{train.name}: rows marked validation or test do not count as training ({held:,}).")
    if len(tested) < len(test.frame):
        notes.append(f"{test.name}: only the {split or 'unmarked'} rows are looked for in training.")

    if synthetic:
        ids = pl.Series(prefixed_ids(synthetic.frame["id"], set(trained["id"])))
        further = synthetic.keyed.with_columns(id=ids, origin=pl.lit("synthetic"), split=pl.lit("train"))
        trained = stacked(trained, further)
    if train is not test:
        others = test.keyed.filter(HUMAN, HELD_OUT, pl.col("split").ne_missing(split))
        # The rows that are asked about count as test rows, whatever their file calls them.
        marked = stacked(marked, others, tested.with_columns(split=pl.lit("test"), origin=pl.lit("original")))
    found = audit(trained, stacked(trained, marked))
    leaking = trained.filter(found.leaking)
    # The check guards human rows, so a synthetic test row's copy may be any training row.
    exact, near = _copies(trained if len(tested.filter(~HUMAN)) else leaking, tested)
    made = to_rows(leaking.filter(_HAS_PROVENANCE))
    descendants = [descent for row in made if (descent := _descent(row, found.tainted))]
    traced, leaks = {each.id for each in descendants}, filter(None, found.leaks)
    result = Leakage(
        train_rows=len(trained),
        test_rows=len(tested),
        synthetic_rows=len(trained.filter(~HUMAN | _HAS_PROVENANCE)),
        leaking=[
            LeakingRow(id_, text, origin, leak.route, leak.through)
            for (id_, text, origin), leak in zip(leaking.select(_SHOWN).iter_rows(), leaks, strict=True)
        ],
        exact_share=len(exact) / len(tested),
        exact=exact,
        near=near,
        from_held_out=descendants,
        unchecked=[id_ for id_ in trained["id"].filter(found.untraced) if id_ not in traced],
        synthetic_check=found.check,
        shared_groups=sorted(set(filter(None, tested["group"].unique())) & set(trained["group"].unique())),
        notes=notes,
    )
    return replace(result, summary=_summary(result))


def _marks(corpus: Corpus) -> set[Split | None]:
    """The splits of the human rows, or of all rows if none is human."""
    return set(corpus.frame.filter(HUMAN)["split"].unique()) or set(corpus.frame["split"].unique())


def _copies(trained: pl.DataFrame, tested: pl.DataFrame) -> tuple[list[Copy], list[Copy]]:
    """Exact copies in the order of the test rows, and near ones with the nearest first."""
    trained, asked = trained.unique(KEY, keep="first", maintain_order=True), tested.unique("text")
    texts, others = asked["text"].to_list(), trained.select(_SHOWN).rows()
    found = CopyIndex(trained["text"], trained[KEY]).search(texts, asked[KEY].to_list())
    matches = dict(zip(texts, found, strict=True))
    exact: list[Copy] = []
    near: list[Copy] = []
    for id_, text in tested.select("id", "text").iter_rows():
        if match := matches[text]:
            other_id, other_text, origin = others[match.index]
            copy = Copy(id_, text, other_id, other_text, origin, match.similarity)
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
