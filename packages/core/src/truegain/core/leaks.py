"""The one check of which rows would carry a validation or test row into training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from unicodedata import east_asian_width

import numpy as np

from truegain.core.contract import Row, SyntheticCheck, derived_id
from truegain.core.memory import no_collection
from truegain.core.near_copies import CopyIndex, bare_key
from truegain.core.provenance import lineage, parents
from truegain.core.text import match_key
from truegain.core.units import families, is_templated

Route = Literal["copy", "source", "example", "near copy", "quote", "group", "close", "descendant"]

FAILURE = (
    "The synthetic rows lie nearer to particular validation and test rows than independent text would, so "
    "they were probably made from them, and a score on those rows is too high."
)
REMEDY = (
    "Split the corpus first, with `corpus split`, and make the synthetic rows again from its training rows "
    'alone. Or give each row a "provenance" that names the rows it was made from.'
)

_SHORTEST_QUOTE = 30
_WIDE_LETTER = 3
_ENDING = _SHORTEST_QUOTE // _WIDE_LETTER
_BOILERPLATE_SAMPLE = 1_000
_BOILERPLATE_SHARE, _BOILERPLATE_ROWS = 0.25, 20


@dataclass(frozen=True, slots=True)
class Leak:
    """How a row leaks, and the id of the row that it resembles or was made from."""

    route: Route
    through: str


@dataclass(frozen=True)
class Audit:
    """What the check found, for each offered row and for the synthetic ones as a whole."""

    leaks: list[Leak | None]
    untraced: list[bool]
    """Whether a row is synthetic, and its provenance does not lead back to rows of the corpus."""
    tainted: set[str]
    """Ids of the held-out rows, and of the rows that leak one."""
    check: SyntheticCheck | None
    """Whether the untraced rows passed the test of independence. None if there are none."""

    @property
    def routes(self) -> list[Route | None]:
        return [leak and leak.route for leak in self.leaks]

    def clean(self, offered: Sequence[Row]) -> list[Row]:
        """Those of the rows that were offered which do not leak."""
        return [row for row, leak in zip(offered, self.leaks, strict=True) if not leak]


class HeldOut:
    """The human validation and test rows of a split corpus, which training must not see."""

    def __init__(self, corpus: Iterable[Row]) -> None:
        self.human = [row for row in corpus if row.origin == "original"]
        self._training = [row for row in self.human if not _is_held_out(row)]
        held = [row for row in self.human if _is_held_out(row)]
        self.keys = {match_key(row.text): row for row in reversed(held)}
        """The first held-out row of each match key."""
        self._rows = [self.keys[key] for key in sorted(self.keys)]
        self._groups = {row.group: row.id for row in reversed(held) if row.group}
        # Two files may both count from 1. Provenance then means the training row.
        self.ids = _ids(held).difference(r.id for r in self._training if match_key(r.text) not in self.keys)

    def leaks(self, rows: Sequence[Row]) -> list[Leak | None]:
        """How each row leaks by its wording, group or provenance. `audit` also follows descendants."""
        texts = list(dict.fromkeys(row.text for row in rows))
        echoes = dict(zip(texts, self._echoes(texts), strict=True))
        return [self._first_route(row, echoes[row.text]) for row in rows]

    def echoed_by(self, text: str) -> bool:
        """Whether `text` copies a held-out text, exactly or nearly, or quotes one."""
        return self._echoes([text])[0] is not None

    def _first_route(self, row: Row, echo: Leak | None) -> Leak | None:
        if echo and echo.route == "copy":
            return echo
        if row.provenance and (parent := next((id_ for id_ in parents(row) if id_ in self.ids), None)):
            return Leak("source" if parent == row.provenance.source else "example", parent)
        if echo and not (row.origin == "original" and self._templated):
            return echo
        return Leak("group", self._groups[row.group]) if row.group in self._groups else None

    def _echoes(self, texts: Sequence[str]) -> list[Leak | None]:
        found: list[Leak | None] = []
        for text, match in zip(texts, self._index.search(texts), strict=True):
            if match:
                found.append(Leak("copy" if match.exact else "near copy", self._rows[match.index].id))
            else:
                quoted = (id_ for id_ in self._quoted(text) if id_ not in self._boilerplate)
                found.append(next((Leak("quote", id_) for id_ in quoted), None))
        return found

    def _quoted(self, text: str) -> list[str]:
        """Ids of the held-out rows that stand whole in `text`."""
        key, (ids, lengths) = bare_key(text), self._quotable
        return [
            ids[key[end - length : end]]
            for end in range(_ENDING, len(key) + 1)
            for length in lengths.get(key[end - _ENDING : end], ())
            if length <= end and key[end - length : end] in ids
        ]

    @cached_property
    def _quotable(self) -> tuple[dict[str, str], dict[str, set[int]]]:
        """Ids by key, and the lengths of the keys that have each ending."""
        ids = {key: row.id for row in self._rows if _is_quotable(key := bare_key(row.text))}
        lengths = defaultdict(set)
        for key in ids:
            lengths[key[-_ENDING:]].add(len(key))
        return ids, lengths

    @cached_property
    def _boilerplate(self) -> set[str]:
        """Ids of held-out rows, such as a signature, that too much of the corpus quotes for it to count."""
        texts = sorted({row.text for row in self._training})
        sample = texts[:: len(texts) // _BOILERPLATE_SAMPLE + 1]
        quotes = Counter(id_ for text in sample for id_ in set(self._quoted(text)))
        return {
            id_ for id_, n in quotes.items() if n >= max(_BOILERPLATE_ROWS, _BOILERPLATE_SHARE * len(sample))
        }

    @cached_property
    def _templated(self) -> bool:
        return is_templated(self.human)

    @cached_property
    def _index(self) -> CopyIndex:
        return CopyIndex(row.text for row in self._rows)


@no_collection()
def audit(offered: Sequence[Row], corpus: Sequence[Row]) -> Audit:
    """Check rows that are offered for training against the held-out rows of the split `corpus`.

    A row leaks if it copies, nearly copies or quotes a held-out row, shares its group, or was made from one
    or from a row that leaks. An untraced row also leaks if its wording singles one out; see `independence`.
    """
    guard = HeldOut(corpus)
    named, present = {id_ for row in offered for id_ in parents(row)}, set(map(id, offered))
    ancestors = [row for row in corpus if named and not _is_held_out(row) and id(row) not in present]
    rows = [*offered, *(row for row in ancestors if row.origin == "synthetic" or _ids([row]) & named)]
    leaks = guard.leaks(rows)
    made = {n: row for n, row in enumerate(rows) if row.origin == "synthetic" or row.provenance}
    human = [row for row in rows if row.origin == "original"]
    untraced = _untraced(made, _ids([*guard.human, *human]) if named else set())

    failed = any(made[n].synthetic_check == "failed" for n in made if n < len(offered))
    if untraced and guard.keys:
        close, dependent = _close([rows[n].text for n in untraced], guard.human)
        failed |= dependent
        for n, leak in zip(untraced, close, strict=True):
            leaks[n] = leaks[n] or leak

    leaking = [row for row, leak in zip(rows, leaks, strict=True) if leak]
    clean = {row.id for row, leak in zip(rows, leaks, strict=True) if row.origin == "original" and not leak}
    tainted = guard.ids | lineage(_ids(leaking), made.values(), clean=clean)
    for n, row in made.items():
        if not leaks[n] and (parent := next((id_ for id_ in parents(row) if id_ in tainted), None)):
            leaks[n] = Leak("descendant", parent)
    flags = np.isin(np.arange(len(offered)), untraced).tolist()
    return Audit(
        leaks[: len(offered)], flags, tainted, "failed" if failed else "untraced" if any(flags) else None
    )


def _is_held_out(row: Row) -> bool:
    return row.split in ("validation", "test")


def _is_quotable(key: str) -> bool:
    """Whether a sentence is too long to recur by chance. An East Asian letter counts as three."""
    if len(key) >= _SHORTEST_QUOTE:
        return True
    return sum(_WIDE_LETTER if east_asian_width(letter) == "W" else 1 for letter in key) >= _SHORTEST_QUOTE


def _ids(rows: Sequence[Row]) -> set[str]:
    """The ids that provenance may call these rows by: their own, and those derived from their text."""
    return {row.id for row in rows}.union(map(derived_id, {row.text for row in rows}))


def _untraced(made: dict[int, Row], human: set[str]) -> list[int]:
    """The synthetic rows that name no parent or an unknown one, and their descendants."""
    known = human.union(row.id for row in made.values())
    synthetic = {n: row for n, row in made.items() if row.origin == "synthetic"}
    lost = {n for n, row in synthetic.items() if not parents(row) or not known.issuperset(parents(row))}
    descent = lineage((made[n].id for n in lost), synthetic.values(), clean=human)
    return [n for n, row in synthetic.items() if n in lost or not descent.isdisjoint(parents(row))]


def _close(texts: Sequence[str], human: Sequence[Row]) -> tuple[list[Leak | None], bool]:
    """The held-out row that each text singles out, and whether the texts fail the test of independence."""
    # SciPy takes a while to load, and most audits do without it.
    from truegain.core.independence import judge

    # One row stands for a family of near copies, a held-out one if there is any.
    ordered = sorted(human, key=lambda row: (_is_held_out(row), row.text))
    rows = [row for _, row in sorted(dict(zip(families(ordered), ordered, strict=True)).items())]
    distinct = list(dict.fromkeys(texts))
    found = judge(distinct, [row.text for row in rows], np.array([_is_held_out(row) for row in rows]))
    leaks = {
        text: Leak("close", rows[n].id) for text, n in zip(distinct, found.sources, strict=True) if n >= 0
    }
    return [leaks.get(text) for text in texts], found.failed
