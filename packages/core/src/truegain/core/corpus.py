"""A corpus: rows that have ids, and labels that belong to one label set."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, cast

import polars as pl

from truegain.core.contract import ID_PREFIXES, Row, SyntheticCheck, derived_id, free_ids
from truegain.core.errors import TruegainError
from truegain.core.groups import with_groups
from truegain.core.labels import LabelSet, infer_label_set
from truegain.core.leaks import Audit, HeldOut
from truegain.core.project import Project
from truegain.core.reading import Options, read_frame
from truegain.core.rows.columns import (
    HUMAN,
    TARGET,
    TRAINING,
    distinct,
    keyed,
    label_counts,
    per_row,
    per_text,
    spread,
)
from truegain.core.rows.frame import JSON, LINE, from_rows, to_rows, to_values
from truegain.core.splits import assign_splits, with_validation
from truegain.core.text.language import dominant_language
from truegain.core.text.spelling import Spelling
from truegain.core.votes import Sentence, pool

Kind = Literal["single", "multi", "votes", "unlabelled"]


class _LazyRows:
    """A field that takes rows or a frame, and gives rows. It makes them when they are first asked for."""

    def __set__(self, corpus: "Corpus", rows: list[Row] | pl.DataFrame) -> None:
        vars(corpus)["frame" if isinstance(rows, pl.DataFrame) else "_rows"] = rows

    def __get__(self, corpus: "Corpus", owner: type) -> list[Row]:
        # On the class this raises AttributeError, which tells `dataclass` that there is no default.
        return corpus._rows


@dataclass(frozen=True)
class Corpus:
    """Checked rows with their label set. `name` is what messages call it, usually its file.

    A corpus keeps whatever is worked out about it, such as its split and its leaks. So its rows must not be
    changed in place: make another with `Corpus.of(rows)`. It holds them in a polars table, and polars hangs
    in a forked process, so give `multiprocessing` the start method "spawn".
    """

    rows: _LazyRows = _LazyRows()
    label_set: LabelSet  # type: ignore[misc]
    name: str = "the corpus"

    @classmethod
    def of(
        cls, rows: Iterable[Row], *, label_set: LabelSet | None = None, name: str = "the corpus"
    ) -> "Corpus":
        """Make a corpus of `rows`. They are given any missing ids and the label set's names, in place."""
        if not (rows := list(rows)):
            raise TruegainError(f"{name} has no rows.")
        given = from_rows(rows)
        corpus = cls._checked(given, label_set, name, "row")
        for column in corpus.frame.select("id", *TARGET, "group"):
            changed = column.ne_missing(given[column.name])
            for number, value in zip(changed.arg_true(), to_values(column.filter(changed)), strict=True):
                setattr(rows[number], column.name, value)
        vars(corpus)["_rows"] = rows
        return corpus

    @classmethod
    def load(
        cls,
        path: Path | str,
        *,
        label_set: LabelSet | None = None,
        synthetic: bool = False,
        options: Options | None = None,
    ) -> "Corpus":
        """Read a file of any kind. With `synthetic`, its rows are synthetic whatever they say.

        What a column holds is judged by the first 1,000 rows, and the header must be among the first 30
        lines. A line may have 20 million characters, and a JSON file 5,000 different keys and 200 levels.
        A pipe is refused, since the file is read more than once.
        """
        frame, unit = read_frame(Path(path), options or Options())
        if synthetic:
            frame = frame.with_columns(origin=pl.lit("synthetic"), split=pl.lit(None, pl.String))
        return cls._checked(frame, label_set, str(path), unit)

    @classmethod
    def _checked(cls, frame: pl.DataFrame, label_set: LabelSet | None, name: str, unit: str) -> "Corpus":
        frame = with_ids(frame, name, unit)
        used = label_counts(frame, lambda row: row.votes or row.counts)
        label_set = label_set or infer_label_set(used, predicted=_predicted_labels(frame))
        frame = _with_own_names(frame, label_set, used, lambda line: f"{name}, {unit} {line}")
        return cls(with_groups(frame, name), label_set, name)

    def split(self, *, need_validation: bool = False) -> "Corpus":
        """The corpus with the split that every command gives it.

        Copies, near copies and the rows of a group form a unit. A formula that stands in five or more groups,
        such as "Thank you.", joins none of them. The units are stratified by plurality label, or with groups
        or several labels by their rarest label, and ordered by a seeded hash of their text. The first 15% of
        each stratum are test rows and the last 15% validation rows. If some rows are already marked as test
        or as validation rows, no more are drawn for that split.

        With `need_validation`, a corpus that marks only training and test rows gets validation rows too.
        """
        split = self._split or self
        return (split._with_validation or split) if need_validation else split

    def with_training(
        self, rows: Sequence[Row], *, check: SyntheticCheck | None = None, name: str | None = None
    ) -> "Corpus":
        """This split corpus with other training rows, which are not audited again.

        Its own rows keep what its `audit` found. Any others must have passed `guard.audit`, and `check` is
        what that found for them as a whole.
        """
        own = {row.id: leak for row, leak in zip(self.training, self.audit.leaks, strict=True) if leak}
        held_out = (row for row in self.rows if row.split != "train")
        corpus = Corpus([*rows, *held_out], self.label_set, name or self.name)
        leaks = [own.get(row.id) for row in corpus.training]
        vars(corpus)["audit"] = Audit(leaks, [False] * len(leaks), set(), check)
        return corpus

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The rows in columns; see `truegain.core.rows.frame`."""
        return from_rows(self._rows)

    @cached_property
    def keyed(self) -> pl.DataFrame:
        """The frame with each text's match key: its letters, digits and emoji, in lower case."""
        return keyed(self.frame)

    @cached_property
    def human(self) -> list[Row]:
        return [row for row in self.rows if row.origin == "original"]

    @cached_property
    def training(self) -> list[Row]:
        """The rows that are marked as training rows, whether they leak or not."""
        return [row for row in self.rows if row.split == "train"]

    @cached_property
    def sentences(self) -> list[Sentence]:
        """The labelled sentences, each with its rows' votes pooled."""
        return pool(self.rows, self.keyed)

    @cached_property
    def guard(self) -> HeldOut:
        """The held-out rows of a split corpus, to check further rows against."""
        return HeldOut(self.keyed)

    @cached_property
    def audit(self) -> Audit:
        """Which of the `training` rows of a split corpus leak."""
        return self.guard.audit(self.keyed.filter(TRAINING))

    @cached_property
    def kind(self) -> Kind:
        return kind_of(distinct(self.frame, TARGET)[0])

    @cached_property
    def language(self) -> str:
        """The label set's language, else that of the text."""
        return self.label_set.language or dominant_language(self._texts)

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling.of(self._texts)

    @property
    def _texts(self) -> Sequence[str]:
        human = self.frame.filter(HUMAN)
        return cast("Sequence[str]", (human if len(human) else self.frame)["text"])

    @cached_property
    def _rows(self) -> list[Row]:
        rows, texts = [], dict[str, str]()
        for row in to_rows(self.frame):
            # With a row for each vote, a sentence's rows share one text.
            vars(row)["text"] = texts.setdefault(row.text, row.text)
            rows.append(row)
        return rows

    @cached_property
    def _split(self) -> "Corpus | None":
        return self._other(assign_splits(self.frame))

    @cached_property
    def _with_validation(self) -> "Corpus | None":
        return self._other(with_validation(self.frame))

    def _other(self, frame: pl.DataFrame) -> "Corpus | None":
        """The corpus of `frame`, or None if that is its own, since a cycle would keep it in memory."""
        return None if frame is self.frame else Corpus(frame, self.label_set, self.name)


def kind_of(rows: Sequence[Row]) -> Kind:
    """The kind of target. One row with several labels, or with votes, decides for all."""
    if any(row.labels is not None for row in rows):
        return "multi"
    if any(row.votes for row in rows):
        return "votes"
    return "single" if any(row.label for row in rows) else "unlabelled"


def load_label_set(path: Path | None) -> LabelSet | None:
    """The label set that `--labels` or `truegain.toml` names. None means: infer it from the corpus."""
    path = path or Project.load().labels
    return LabelSet.load(path) if path else None


def with_ids(frame: pl.DataFrame, name: str, unit: str = "row") -> pl.DataFrame:
    """Give each row that lacks an id its derived one, and refuse an id that stands twice.

    `name` is what messages call the file, and `unit` what its `LINE` counts.
    """
    lacking = frame["id"].fill_null("") == ""
    given = frame.select(LINE, "id").filter(~lacking)
    for line, id_ in given.filter(~pl.col("id").is_first_distinct()).iter_rows():
        raise TruegainError(
            f'{name}, {unit} {line}: the id "{id_}" is already that of '
            f"{unit} {given.filter(id=id_)[LINE][0]}. Make the ids unique, or leave them out."
        )
    if not lacking.any():
        return frame
    rest = frame.filter(lacking)
    prefixes = per_row(rest, ["origin"], lambda row: ID_PREFIXES[row.origin], pl.String)
    ids = pl.Series(free_ids(prefixes + per_text(rest, derived_id), set(given["id"])), dtype=pl.String)
    return frame.with_columns(id=pl.coalesce(spread(ids, lacking), "id"))


def _predicted_labels(frame: pl.DataFrame) -> set[str]:
    # Without their numbers, most rows' probabilities are the same.
    classes = frame["probabilities"].cast(pl.String).str.replace_all(r'": ?[0-9][0-9.e-]*([,}])', '":0$1')
    answers = to_values(classes.cast(JSON).fill_null(frame["prediction"]).drop_nulls().unique())
    return {label for answer in answers for label in ([answer] if isinstance(answer, str) else answer)}


def _with_own_names(
    frame: pl.DataFrame, label_set: LabelSet, used: Iterable[str], place: Callable[[int], str]
) -> pl.DataFrame:
    names = {name: label.name for name in used if (label := label_set.find(name))}
    if all(names.get(name) == name for name in used):
        return frame
    rows, places = distinct(frame, TARGET)
    for number, row in enumerate(rows):
        for name in row.counts.keys() - names.keys():
            label_set.resolve(name, place=place(frame[LINE].filter(places == number)[0]))
        if row.label is not None:
            row.label = names[row.label]
        elif row.labels is not None:
            row.labels = list(dict.fromkeys(names[name] for name in row.labels))
        elif row.votes is not None:
            votes: dict[str, float] = {}
            for name, count in row.counts.items():
                votes[names[name]] = votes.get(names[name], 0) + count
            row.votes = votes
    return frame.with_columns(from_rows(rows).select(TARGET)[places])
