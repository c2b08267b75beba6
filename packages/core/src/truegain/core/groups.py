"""Taking a column that names documents, speeches or authors as the rows' `group`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from truegain.core.errors import TruegainError
from truegain.core.reading import cells
from truegain.core.reading.table import quoted
from truegain.core.rows.columns import GROUP, HUMAN, is_labelled
from truegain.core.rows.frame import FIELDS, KEY, LINE, to_values
from truegain.core.runtime.console import notice

# With fewer groups, or one that holds most rows, no split comes near 70/15/15.
MIN_GROUPS = 10
_LARGEST_SHARE = 0.5

_SOURCES = (
    "doc|document|dokument|speech|speeche|rede|article|artikel|thread|conversation|conv|dialog|dialogue"
    "|gespräch|interview|transcript|transkript|manifesto|debate|debatte|file|datei|url"
    "|author|autor|writer|verfasser|speaker|redner|sprecher|user|nutzer|benutzer|account|screenname"
    "|respondent|participant|teilnehmer|befragte|befragter"
)
# These name a source only with "id" or the like: a bare "post" or "review" is as often a text or a kind.
_NUMBERED_SOURCES = (
    "post|tweet|comment|review|message|text|beitrag|kommentar|paragraph|absatz|story|essay|book|paper"
    "|video|submission|sitzung|person|patient|student|customer|reviewer|politician|mp"
)
_KEYS = (
    "id|ids|uid|uuid|nr|no|num|number|nummer|idx|index|key|name|fullname|screenname|handle|title|titel|url"
)
_GROUP_COLUMN = re.compile(
    f"(own|source|src|parent|orig|original)?(({_SOURCES})(s|n|en|in|innen)?({_KEYS}|email)?"
    f"|({_NUMBERED_SOURCES})s?({_KEYS})|(id|nr|name)({_SOURCES}|{_NUMBERED_SOURCES}))(str)?"
)
_NOBODY = {"[deleted]", "[removed]", "unknown", "anonymous", "unbekannt", "anonym", "none", "-"}


@dataclass(frozen=True)
class _Column:
    name: str
    values: list[str | None]

    @property
    def splittable(self) -> bool:
        sizes = Counter(filter(None, self.values))
        count = len(sizes) + self.values.count(None)
        return count >= MIN_GROUPS and max(sizes.values()) <= _LARGEST_SHARE * len(self.values)

    def holds(self, other: "_Column") -> bool:
        """Whether rows that agree in the other column agree in this one, as a speaker holds a speech."""
        pairs = {pair for pair in zip(other.values, self.values, strict=True) if pair[0]}
        return len(pairs) == len(dict(pairs))


def names_groups(column: str) -> bool:
    """Whether a column's name, such as "doc_id", "SpeakerName" or "Rede-Nr.", is that of a text's source."""
    return bool(_GROUP_COLUMN.fullmatch(re.sub(r"[\W_]", "", column.casefold())))


def with_groups(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """The rows with a `group`, where one column plainly gives it. Of nested columns the widest counts."""
    columns = _candidates(frame)
    if not columns or not (chosen := _choose(columns)):
        return frame
    outer = chosen[0]
    # A speech whose speaker is not known still stays together.
    inner = (f"{column.name} " + pl.Series(column.values, dtype=pl.String) for column in chosen[1:])
    few = [column.name for column in columns if not column.splittable]
    notice(
        f'{name}: rows that agree in "{outer.name}" form a group, and stay in one split. '
        + (f"{quoted(few)} has too few values for that. " if few else "")
        + "`corpus import` takes another column with --group-column, or none with --ungrouped."
    )
    return frame.with_columns(group=pl.coalesce(pl.Series(outer.values, dtype=pl.String), *inner, "group"))


def group_values(frame: pl.DataFrame, *, like: pl.DataFrame) -> pl.Series:
    """Each row's group, taken where it has none from the column that gives the corpus `like` its groups."""
    known = like.select(GROUP).to_series().drop_nulls().unique()
    found, most = frame.select(GROUP).to_series(), 0
    for name in frame.drop(*FIELDS, LINE, KEY, strict=False).columns if len(known) else ():
        # `--group-column` uses its column up, and then only the name and the values can tell.
        if _gives_groups(like, name) if name in like else names_groups(name):
            values = _values(frame[name])
            if (shared := int(known.is_in(values.implode()).sum()) + (name in like)) > most:
                found, most = frame.select(pl.coalesce(GROUP, values)).to_series(), shared
    return found


def require_settled(frame: pl.DataFrame) -> None:
    """Refuse to split rows that have a column of documents or authors, but no group."""
    if not (columns := _candidates(frame)):
        return
    usable = [column.name for column in columns if column.splittable]
    problem = (
        f"The rows may be grouped by {quoted(usable)}, and a split must keep each group together"
        if usable
        else f"{quoted(column.name for column in columns)} seems to name documents or authors, "
        "but has too few values, or too common a one, for a split that keeps each of them together"
    )
    possible = usable or [column.name for column in columns if len(set(column.values)) >= 3]
    keep = f'`corpus import --group-column "{possible[0]}"` keeps them together, and ' if possible else ""
    raise TruegainError(
        f"{problem}. {keep}`corpus import --ungrouped` lets a model be tested on the documents or authors "
        "that it was trained on. Import the file with one of these options, and use the result."
    )


def _choose(columns: Sequence[_Column]) -> list[_Column]:
    """The columns that allow a split, the one that holds the others first. Empty if none holds them all."""
    usable = sorted((c for c in columns if c.splittable), key=lambda column: column.values.count(None))
    for outer in usable:
        inner = [column for column in usable if column is not outer]
        if all(map(outer.holds, inner)):
            return [outer, *inner]
    return []


def _candidates(frame: pl.DataFrame) -> list[_Column]:
    """The columns that name sources and tie different texts together, unless the rows need no groups."""
    if not (names := list(filter(names_groups, frame.columns))):
        return []
    human = frame.filter(HUMAN)
    settled = human["split"].is_not_null() | (human["prediction"].is_not_null() & ~is_labelled(human))
    if settled.all() or human["group"].count():
        return []
    own = frame.select(pl.when(HUMAN).then(frame[name]).alias(name) for name in names)
    columns = (_Column(column.name, list(map(_value, to_values(column)))) for column in own)
    return [column for column in columns if _ties_texts(column, frame["text"])]


def _gives_groups(frame: pl.DataFrame, name: str) -> bool:
    agrees = _values(frame[name]) == frame["group"]
    return 2 * agrees.sum() > agrees.count()


def _values(column: pl.Series) -> pl.Series:
    distinct = column.unique()
    names = pl.Series(map(_value, to_values(distinct)), dtype=pl.String)
    return column.replace_strict(distinct, names, return_dtype=pl.String)


def _value(cell: object) -> str | None:
    if cells.is_missing(cell) or str(cell).strip().lower() in _NOBODY:
        return None
    return str(cell).strip().removesuffix(".0") or None


def _ties_texts(column: _Column, written: pl.Series) -> bool:
    pairs = {(value, text) for value, text in zip(column.values, written.rank("dense"), strict=True) if value}
    values, texts = {value for value, _ in pairs}, Counter(text for _, text in pairs)
    # Where most texts stand under several values, as in a file with a row a vote, these are the coders.
    coders = 2 * sum(count > 1 for count in texts.values()) > len(texts)
    return 1 < len(values) < len(pairs) and not coders
