"""A corpus: rows that have ids, and labels that belong to one label set."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from truegain.core.contract import Row, assign_ids
from truegain.core.errors import TruegainError
from truegain.core.frame import LINE, to_rows
from truegain.core.groups import infer_groups
from truegain.core.labels import LabelSet, infer_label_set
from truegain.core.language import dominant_language
from truegain.core.memory import no_collection
from truegain.core.project import Project
from truegain.core.reading import Options, read_frame
from truegain.core.splits import assign_splits, with_validation
from truegain.core.text import Spelling

Kind = Literal["single", "multi", "votes", "unlabelled"]


@dataclass(frozen=True)
class Corpus:
    """Checked rows with their label set. `name` is what messages call it, usually its file."""

    rows: list[Row]
    label_set: LabelSet
    name: str = "the corpus"

    @classmethod
    def of(
        cls,
        rows: Iterable[Row],
        *,
        label_set: LabelSet | None = None,
        name: str = "the corpus",
        position: Callable[[int], str] = "row {}".format,
    ) -> "Corpus":
        """Take over `rows`: derive missing ids, and bring labels to the label set's names, in place."""
        rows = list(rows)
        if not rows:
            raise TruegainError(f"{name} has no rows.")
        assign_ids(rows, place=name, position=position)
        used = _label_counts(rows)
        label_set = label_set or infer_label_set(used, predicted=_predicted_labels(rows))
        _rename_labels(rows, label_set, used, lambda number: f"{name}, {position(number)}")
        infer_groups(rows, name)
        return cls(rows, label_set, name)

    @classmethod
    def load(
        cls,
        path: Path | str,
        *,
        label_set: LabelSet | None = None,
        synthetic: bool = False,
        options: Options | None = None,
    ) -> "Corpus":
        """Read a file of any kind. With `synthetic`, its rows are synthetic whatever they say."""
        frame, unit = read_frame(Path(path), options or Options())
        if synthetic:
            frame = frame.with_columns(origin=pl.lit("synthetic"), split=pl.lit(None, pl.String))
        rows, lines, texts = [], frame[LINE], dict[str, str]()
        with no_collection():
            for row in to_rows(frame):
                # With a row for each vote, a sentence's rows share one text.
                vars(row)["text"] = texts.setdefault(row.text, row.text)
                rows.append(row)
            return cls.of(
                rows, label_set=label_set, name=str(path), position=lambda n: f"{unit} {lines[n - 1]}"
            )

    def split(self, *, need_validation: bool = False) -> "Corpus":
        """The corpus with the split that every command gives it.

        With `need_validation`, a corpus that marks only training and test rows gets validation rows too.
        """
        rows = self._split_rows
        return Corpus(with_validation(rows) if need_validation else rows, self.label_set, self.name)

    @cached_property
    def _split_rows(self) -> list[Row]:
        return assign_splits(self.rows)

    @cached_property
    def human(self) -> list[Row]:
        return [row for row in self.rows if row.origin == "original"]

    @cached_property
    def kind(self) -> Kind:
        """The kind of target. One row with several labels, or with votes, decides for the corpus."""
        if any(row.labels is not None for row in self.rows):
            return "multi"
        if any(row.votes for row in self.rows):
            return "votes"
        return "single" if any(row.label for row in self.rows) else "unlabelled"

    @cached_property
    def language(self) -> str:
        """The label set's language, else that of the text."""
        return self.label_set.language or dominant_language(self._texts)

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling.of(self._texts)

    @property
    def _texts(self) -> list[str]:
        return [row.text for row in self.human or self.rows]


def load_label_set(path: Path | None) -> LabelSet | None:
    """The label set that `--labels` or `truegain.toml` names. None means: infer it from the corpus."""
    path = path or Project.load().labels
    return LabelSet.load(path) if path else None


def _label_counts(rows: Iterable[Row]) -> Counter[str]:
    return Counter(label for row in rows for label in row.votes or row.counts)


def _predicted_labels(rows: Iterable[Row]) -> set[str]:
    answers = (row.probabilities or row.prediction or () for row in rows)
    return {label for answer in answers for label in ([answer] if isinstance(answer, str) else answer)}


def _rename_labels(
    rows: Sequence[Row], label_set: LabelSet, used: Iterable[str], place: Callable[[int], str]
) -> None:
    names = {name: label.name for name in used if (label := label_set.find(name))}
    if all(names.get(name) == name for name in used):
        return
    for number, row in enumerate(rows, 1):
        for name in row.counts.keys() - names.keys():
            label_set.resolve(name, place=place(number))
        if row.label is not None:
            row.label = names[row.label]
        elif row.labels is not None:
            row.labels = list(dict.fromkeys(names[name] for name in row.labels))
        elif row.votes is not None:
            votes: dict[str, float] = {}
            for name, count in row.counts.items():
                votes[names[name]] = votes.get(names[name], 0) + count
            row.votes = votes
