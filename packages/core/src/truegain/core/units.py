"""Which rows belong together, in a split and in a resample: copies, near copies and the rows of a group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from truegain.core.contract import Row
from truegain.core.near_copies import CopyIndex
from truegain.core.text import match_key

FORMULA_GROUPS = 5
"""A sentence that stands in this many groups is a formula, such as "Thank you.", and ties none of them."""

# A group's name sorts after every match key, so that a sentence names the unit.
_GROUP = "\U0010ffff"
_LARGEST_CHAIN = 0.15
_TEMPLATE_SAMPLE = 2_000


def generation_unit(row: Row) -> str | None:
    """What a synthetic row shares with those made along with it: its source's id, else its request."""
    return (row.provenance.source or row.provenance.request or None) if row.provenance else None


def families(rows: Sequence[Row]) -> list[str]:
    """For each row, the smallest match key among the rows that a chain of near copies leads to."""
    keys = [match_key(row.text) for row in rows]
    if is_templated(rows):
        return keys
    roots = _near_roots(_sentences(rows))
    return [roots.get(key, key) for key in keys]


def is_templated(rows: Sequence[Row]) -> bool:
    """Whether most rows are near copies of most of their class, so that no split can part them."""
    sentences = _sentences(rows)
    sample = dict(list(sentences.items())[:: len(sentences) // _TEMPLATE_SAMPLE + 1])
    roots = _near_roots(sample)
    classes = {key: min(row.counts, default="") for key, row in sample.items()}
    sizes, shared = Counter(classes.values()), Counter((root, classes[key]) for key, root in roots.items())
    return 2 * sum(n for (_, label), n in shared.items() if 2 * n > sizes[label]) > len(sample)


def units(rows: Sequence[Row], sentences: Sequence[str] | None = None) -> list[str]:
    """For each row, a name shared by all rows that a group or a sentence ties to it.

    `sentences` says which rows count as one sentence; by default, a family of near copies does. A formula
    ties no groups. Nor does any sentence, if shared sentences would chain many groups into one large unit.
    """
    sentences = families(rows) if sentences is None else sentences
    groups: dict[str, set[str]] = defaultdict(set)
    for row, sentence in zip(rows, sentences, strict=True):
        if row.group:
            groups[sentence].add(row.group)
    if not groups:
        return list(sentences)

    def tied(formula_groups: int) -> list[str]:
        # A formula's row goes with its group alone.
        nodes = [
            _GROUP + row.group if row.group and len(groups[sentence]) >= formula_groups else sentence
            for row, sentence in zip(rows, sentences, strict=True)
        ]
        links = {(node, _GROUP + row.group) for row, node in zip(rows, nodes, strict=True) if row.group}
        roots = _roots(links)
        return [roots.get(node, node) for node in nodes]

    names = tied(FORMULA_GROUPS)
    largest, size = Counter(names).most_common(1)[0]
    chained = {row.group for row, name in zip(rows, names, strict=True) if name == largest}
    return tied(2) if size > _LARGEST_CHAIN * len(rows) and len(chained) >= FORMULA_GROUPS else names


def _sentences(rows: Iterable[Row]) -> dict[str, Row]:
    """A row of each match key, in the keys' order, so that the order of the rows does not matter."""
    ordered = sorted(rows, key=lambda row: (match_key(row.text), row.text, min(row.counts, default="")))
    return {match_key(row.text): row for row in ordered}


def _near_roots(sentences: dict[str, Row]) -> dict[str, str]:
    keys, pairs = list(sentences), CopyIndex(row.text for row in sentences.values()).pairs()
    return _roots((keys[one], keys[other]) for one, other in pairs.tolist())


def _roots(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each name in a link, the smallest name of its connected component (union-find)."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while (up := parent.setdefault(name, name)) != name:
            parent[name] = parent[up]
            name = up
        return name

    for one, other in links:
        low, high = sorted((root(one), root(other)))
        parent[high] = low
    return {name: root(name) for name in parent}
