"""The one check of which rows would carry a validation or test row into training."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from truegain.core.contract import Row, SyntheticCheck, derived_id
from truegain.core.rows.columns import FAILED, GROUP, HELD_OUT, HUMAN, Rows, keyed
from truegain.core.rows.frame import KEY, to_rows
from truegain.core.rows.provenance import Ancestry, parents
from truegain.core.rows.units import families, is_templated
from truegain.core.text.keys import match_key
from truegain.core.text.near_copies import CopyIndex, bare_key
from truegain.core.text.quotes import QuoteIndex

Route = Literal["copy", "source", "example", "near copy", "quote", "group", "close", "descendant"]

FAILURE = (
    "The synthetic rows lie nearer to particular validation and test rows than independent text would, so "
    "they were probably made from them, and a score on those rows is too high."
)
REMEDY = (
    "Split the corpus first, with `corpus split`, and make the synthetic rows again from its training rows "
    'alone. Or give each row a "provenance" that names the rows it was made from.'
)

_AUDITED = ["id", "text", KEY, "origin", "split", "group", "provenance"]
_TEXTS_AT_ONCE = 10_000
_THREADS = 3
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
    """The parents, by id, that are held-out rows or leak one."""
    check: SyntheticCheck | None
    """Whether the untraced rows passed the test of independence. None if there are none."""

    @property
    def routes(self) -> list[Route | None]:
        return [leak.route if leak else None for leak in self.leaks]

    @property
    def leaking(self) -> pl.Series:
        """Whether each row leaks."""
        return _flags(self.leaks)

    def clean(self, offered: Sequence[Row]) -> list[Row]:
        """Those of the rows that were offered which do not leak."""
        return [row for row, leak in zip(offered, self.leaks, strict=True) if not leak]


class HeldOut:
    """The human validation and test rows of a split corpus, which training must not see."""

    def __init__(self, corpus: Rows) -> None:
        self._corpus = keyed(corpus)
        self._human = self._corpus.filter(HUMAN)
        held = self._human.filter(HELD_OUT)
        self._sentences = held.select("id", "text", KEY).unique(KEY, keep="first").sort(KEY)
        self.keys = set(self._sentences[KEY])
        """The match keys of the held-out rows."""
        self._groups = dict(held.select(GROUP, "id").drop_nulls().unique("group", keep="first").iter_rows())

    def leaks(self, rows: Sequence[Row]) -> list[Leak | None]:
        """How each row leaks by its wording, group or provenance. `audit` also follows descendants."""
        texts = list({row.text for row in rows})
        echoes = self._echoes(texts, list(map(match_key, texts)))
        return [self._first_route(row, echoes.get(row.text)) for row in rows]

    def echoed_by(self, text: str) -> bool:
        """Whether `text` copies a held-out text, exactly or nearly, or quotes one."""
        return bool(self._echoes([text], [match_key(text)]))

    def audit(self, offered: Rows) -> Audit:
        """Check rows that are offered for training.

        A row leaks if it copies, nearly copies or quotes a held-out row, shares its group, or was made from
        one or from a row that leaks. An untraced row also leaks if its wording singles one out; see
        `independence`.
        """
        own = keyed(offered)
        rows, ancestry = self._with_ancestors(own)
        leaks = self._direct_leaks(rows, ancestry)
        untraced = self._untraced(rows, ancestry)
        failed = not own.filter(FAILED, ~HUMAN | pl.col("provenance").is_not_null()).is_empty()
        if untraced.any() and self.keys:
            close, dependent = self._close(rows["text"].filter(untraced))
            failed |= dependent
            for n, leak in zip(untraced.arg_true(), close, strict=True):
                leaks[n] = leaks[n] or leak

        leaking = _flags(leaks)
        clean = ancestry.named(rows.filter(HUMAN, ~leaking)["id"])
        tainted = ancestry.lineage(ancestry.names_of(rows.filter(leaking)), clean=clean)
        tainted |= self._ids.intersection(ancestry.all_named)
        for n, row in _rows_where(rows, ancestry.descends_from(tainted) & ~leaking):
            leaks[n] = Leak("descendant", next(id_ for id_ in parents(row) if id_ in tainted))
        flags = untraced[: len(own)].to_list()
        check: SyntheticCheck | None = "failed" if failed else "untraced" if any(flags) else None
        return Audit(leaks[: len(own)], flags, tainted, check)

    def _with_ancestors(self, offered: pl.DataFrame) -> tuple[pl.DataFrame, Ancestry]:
        """The offered rows, and below them the corpus's rows through which they may descend from a leak."""
        rows, ancestry = offered[_AUDITED], Ancestry(offered)
        if not ancestry.all_named:
            return rows, ancestry
        others = self._corpus[_AUDITED].filter(~HELD_OUT).join(rows, ["id", "text"], "anti")
        ancestors = others.filter(~HUMAN | ancestry.is_parent(others))
        rows = pl.concat([rows, ancestors])
        return rows, Ancestry(rows) if len(ancestors) else ancestry

    def _direct_leaks(self, rows: pl.DataFrame, ancestry: Ancestry) -> list[Leak | None]:
        echoes: dict[str, Leak] = {}
        parts = rows.select("text", KEY).unique("text").iter_slices(_TEXTS_AT_ONCE)
        # NumPy and RapidFuzz let other threads run while they work.
        with ThreadPoolExecutor(_THREADS) as threads:
            for found in threads.map(lambda part: self._echoes(*(each.to_list() for each in part)), parts):
                echoes |= found
        suspect = rows["text"].is_in(list(echoes)) | rows["group"].is_in(list(self._groups))
        leaks: list[Leak | None] = [None] * len(rows)
        for n, row in _rows_where(rows, suspect | ancestry.descends_from(self._ids)):
            leaks[n] = self._first_route(row, echoes.get(row.text))
        return leaks

    def _first_route(self, row: Row, echo: Leak | None) -> Leak | None:
        if echo and echo.route == "copy":
            return echo
        if row.provenance and (parent := next((id_ for id_ in parents(row) if id_ in self._ids), None)):
            return Leak("source" if parent == row.provenance.source else "example", parent)
        if echo and not (row.origin == "original" and self._templated):
            return echo
        return Leak("group", self._groups[row.group]) if row.group in self._groups else None

    def _echoes(self, texts: Sequence[str], keys: Sequence[str]) -> dict[str, Leak]:
        """The texts that copy, nearly copy or quote a held-out sentence."""
        ids, found = self._sentence_ids, {}
        for text, match in zip(texts, self._copies.search(texts, keys), strict=True):
            if match:
                found[text] = Leak("copy" if match.exact else "near copy", ids[match.index])
        for number, quoted in self._quotes.search(list(map(bare_key, texts, keys))):
            if texts[number] not in found and quoted not in self._boilerplate:
                found[texts[number]] = Leak("quote", ids[quoted])
        return found

    def _untraced(self, rows: pl.DataFrame, ancestry: Ancestry) -> pl.Series:
        """The synthetic rows that name no parent or an unknown one, and their descendants."""
        synthetic = rows.select(~HUMAN).to_series()
        if not synthetic.any():
            return synthetic
        human = ancestry.names_of(pl.concat([self._human[_AUDITED], rows.filter(HUMAN)]))
        known = human | ancestry.named(rows["id"].filter(synthetic))
        lost = synthetic & ancestry.has(lambda named: not named or not known.issuperset(named))
        descent = ancestry.lineage(ancestry.named(rows["id"].filter(lost)), clean=human)
        return lost | (synthetic & ancestry.descends_from(descent))

    def _close(self, texts: pl.Series) -> tuple[list[Leak | None], bool]:
        """The held-out row that each text singles out, and whether they fail the test of independence."""
        # SciPy takes a while to load, and most audits do without it.
        from truegain.core.text.independence import judge

        rows, asked = self._families, texts.unique(maintain_order=True).to_list()
        found, ids = judge(asked, rows["text"].to_list(), rows["held"].to_numpy()), rows["id"].to_list()
        leaks = {text: Leak("close", ids[n]) for text, n in zip(asked, found.sources, strict=True) if n >= 0}
        return [leaks.get(text) for text in texts], found.failed

    @cached_property
    def _families(self) -> pl.DataFrame:
        """One human row for each family of near copies, a held-out one if there is any."""
        rows = self._human.select("id", "text", held=HELD_OUT, family=families(self._human))
        return rows.sort("held", "text", maintain_order=True).unique("family", keep="last").sort("family")

    @cached_property
    def _ids(self) -> set[str]:
        """The ids that provenance may call the held-out rows by: their own, and those of their texts."""
        held = self._human.filter(HELD_OUT)
        ids = pl.concat([held["id"], pl.Series(map(derived_id, held["text"].unique()), dtype=pl.String)])
        # Two files may both count from 1. Provenance then means the training row.
        twins = self._human.filter(~HELD_OUT).filter(pl.col("id").is_in(ids.implode()))
        return set(ids).difference(id_ for id_, key in twins[["id", KEY]].iter_rows() if key not in self.keys)

    @cached_property
    def _boilerplate(self) -> set[int]:
        """The held-out sentences, such as a signature, that too much of the corpus quotes for it to count."""
        texts = self._human.filter(~HELD_OUT).select("text", KEY).unique("text").sort("text")
        sample = [bare_key(*row) for row in texts.gather_every(len(texts) // _BOILERPLATE_SAMPLE + 1).rows()]
        quotes = Counter(quoted for _, quoted in set(self._quotes.search(sample)))
        usual = max(_BOILERPLATE_ROWS, _BOILERPLATE_SHARE * len(sample))
        return {quoted for quoted, count in quotes.items() if count >= usual}

    @cached_property
    def _templated(self) -> bool:
        return is_templated(self._human)

    @cached_property
    def _sentence_ids(self) -> list[str]:
        return self._sentences["id"].fill_null("").to_list()

    @cached_property
    def _copies(self) -> CopyIndex:
        return CopyIndex(self._sentences["text"], self._sentences[KEY])

    @cached_property
    def _quotes(self) -> QuoteIndex:
        return QuoteIndex(list(map(bare_key, self._sentences["text"], self._sentences[KEY])))


def audit(offered: Rows, corpus: Rows) -> Audit:
    """`HeldOut.audit`, for split rows that are no `Corpus` and so have no `guard`."""
    return HeldOut(corpus).audit(offered)


def _rows_where(frame: pl.DataFrame, chosen: pl.Series) -> Iterator[tuple[int, Row]]:
    return zip(chosen.arg_true(), to_rows(frame.filter(chosen)), strict=True)


def _flags(leaks: Sequence[Leak | None]) -> pl.Series:
    return pl.Series([leak is not None for leak in leaks], dtype=pl.Boolean)
