"""Which rows belong together, in a split and in a resample: copies, near copies and the rows of a group."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from truegain.core.contract import Row
from truegain.core.rows.columns import GROUP, TARGET, Rows, keyed, per_row
from truegain.core.rows.frame import KEY
from truegain.core.text.near_copies import CopyIndex

FORMULA_GROUPS = 5
"""A sentence that stands in this many groups is a formula, such as "Thank you.", and ties none of them."""

# A group's name sorts after every match key, so that a sentence names the unit.
_GROUP = "\U0010ffff"
_LARGEST_CHAIN = 0.15
_MOST_REPOSTS = 10
_TEMPLATE_SAMPLE = 2_000


def generation_unit(row: Row) -> str | None:
    """What a synthetic row shares with those made along with it: its source's id, else its request."""
    return (row.provenance.source or row.provenance.request or None) if row.provenance else None


def families(frame: pl.DataFrame) -> pl.Series:
    """For each keyed row, the smallest match key among the rows that a chain of near copies leads to."""
    sentences = _sentences(frame)
    sample = _sample(sentences)
    roots = _near_roots(sample)
    if _is_templated(frame, sample, roots):
        return frame[KEY]
    return _renamed(frame[KEY], roots if len(sample) == len(sentences) else _near_roots(sentences))


def is_templated(frame: pl.DataFrame) -> bool:
    """Whether most keyed rows are in families of near copies so large that no split can part them."""
    sample = _sample(_sentences(frame))
    return _is_templated(frame, sample, _near_roots(sample))


def units(rows: Rows, *, near_copies: bool = True) -> pl.Series:
    """For each row, a name shared by all rows that a group or a sentence ties to it.

    With `near_copies`, a family of them counts as one sentence. A formula ties no groups. Nor does any
    sentence, if shared sentences would chain many groups into one large unit.
    """
    frame = keyed(rows)
    table = frame.select(sentence=families(frame) if near_copies else KEY, group=_GROUP + GROUP)
    if not table["group"].count():
        return table["sentence"]

    def tied(formula_groups: int) -> pl.Series:
        # A formula's row goes with its group alone.
        is_formula = pl.col("group").drop_nulls().n_unique().over("sentence") >= formula_groups
        links = table.select(
            pl.coalesce(pl.when(is_formula).then("group"), "sentence").alias("node"), "group"
        )
        return _renamed(links["node"], _roots(links.drop_nulls().unique().iter_rows()))

    names = tied(FORMULA_GROUPS)
    largest, size = Counter(names).most_common(1)[0]
    chained = frame["group"].filter(names == largest).n_unique()
    return tied(2) if size > _LARGEST_CHAIN * len(frame) and chained >= FORMULA_GROUPS else names


def _sentences(frame: pl.DataFrame) -> pl.DataFrame:
    """A text of each match key, in the keys' order, so that the order of the rows does not matter."""
    ordered = frame.select(KEY, "text").unique("text").sort(KEY, "text")
    return ordered.filter(pl.col(KEY).is_last_distinct())


def _sample(sentences: pl.DataFrame) -> pl.DataFrame:
    return sentences.gather_every(len(sentences) // _TEMPLATE_SAMPLE + 1)


def _is_templated(frame: pl.DataFrame, sample: pl.DataFrame, roots: dict[str, str]) -> bool:
    if not roots:
        return False
    rows = frame.filter(pl.col("text").is_in(sample["text"].implode()))
    labels = per_row(rows, TARGET, lambda row: min(row.counts, default=""), pl.String)
    classes = dict(sorted(zip(rows[KEY], labels, strict=True)))
    sizes, shared = Counter(classes.values()), Counter((root, classes[key]) for key, root in roots.items())
    filling_a_class = sum(n for (_, label), n in shared.items() if 2 * n > sizes[label])
    too_large = max(_LARGEST_CHAIN * len(sample), _MOST_REPOSTS)
    too_large_to_hold_out = sum(n for n in Counter(roots.values()).values() if n > too_large)
    return 2 * max(filling_a_class, too_large_to_hold_out) > len(sample)


def _near_roots(sentences: pl.DataFrame) -> dict[str, str]:
    keys = sentences[KEY].to_list()
    sides = CopyIndex(sentences["text"], keys).pairs().T.tolist()
    return _roots(zip(*(map(keys.__getitem__, side) for side in sides), strict=True))


def _renamed(names: pl.Series, roots: dict[str, str]) -> pl.Series:
    return names.replace(roots) if roots else names


def _roots(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each name in a link, the smallest name of its connected component (union-find)."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while (up := parent.setdefault(name, name)) != name:
            parent[name] = parent[up]
            name = up
        return name

    for one, other in links:
        if parent.setdefault(one, one) != parent.setdefault(other, other):
            low, high = sorted((root(one), root(other)))
            parent[high] = low
    return {name: root(name) for name in parent}
