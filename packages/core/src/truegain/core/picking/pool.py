"""The rows that may be picked, with a model's answers as a matrix."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.gold import label_matrix
from truegain.core.groups import group_values
from truegain.core.labels import LabelDefinition, LabelSet, infer_label_set
from truegain.core.reading import names
from truegain.core.rows.columns import (
    GROUP,
    HELD_OUT,
    HUMAN,
    TARGET,
    distinct,
    is_labelled,
    keyed,
    label_counts,
)
from truegain.core.rows.frame import FIELDS, KEY, probability_columns, to_values
from truegain.core.runtime.console import notice
from truegain.core.scores import Floats, Ints, Mask
from truegain.core.text.near_copies import CopyIndex
from truegain.core.votes import class_counts, pooled_labels


@dataclass(frozen=True)
class Pool:
    """Uncoded rows that have a model's answer, and the coded rows that they must not repeat."""

    name: str
    frame: pl.DataFrame
    label_set: LabelSet
    """The classes of the model and of the coded rows."""
    probabilities: Floats
    """Rows by classes. A model that gave only predictions has 1 for each."""
    multi_label: bool
    coded: pl.DataFrame

    @classmethod
    def of(cls, predicted: Corpus, coded: Corpus | None, label_set: LabelSet | None) -> "Pool":
        frame = predicted.frame.filter(HUMAN, pl.col("text").str.strip_chars_start() != "")
        answered = frame.filter(pl.col("probabilities").is_not_null() | pl.col("prediction").is_not_null())
        if answered.is_empty():
            raise TruegainError(
                f"{predicted.name} has no predictions on human text. Make them with "
                "`trainer predict MODEL POOL --out predictions.jsonl`, and pick from that file."
            )
        if silent := len(frame) - len(answered):
            notice(f"{predicted.name}: rows without a prediction are not picked ({silent:,}).")
        label_set, probabilities = read_answers(answered, label_set or (coded.label_set if coded else None))
        answered = _without_foreign_labels(answered, label_set)
        is_coded = is_labelled(answered)
        if is_coded.all():
            raise TruegainError(
                f"Every row of {predicted.name} has a label already. Pick from predictions on uncoded text."
            )
        known = [answered.filter(is_coded)]
        if coded:
            known.append(coded.frame.filter(HUMAN, is_labelled(coded.frame)))
        return cls(
            predicted.name,
            answered.filter(~is_coded),
            label_set,
            probabilities[~is_coded.to_numpy()],
            is_multi_label(answered, probabilities) or (coded is not None and coded.kind == "multi"),
            keyed(pl.concat(part[list(FIELDS)] for part in known)),
        )

    @property
    def classes(self) -> list[str]:
        return self.label_set.names

    @property
    def class_sizes(self) -> Floats | None:
        """The coded sentences of each class, without those marked as held out. None if there are none."""
        sentences = pooled_labels(self.coded.filter(~HELD_OUT))
        sizes = np.zeros(len(self.classes))
        for (name, _), count in class_counts(sentences, multi_label=self.multi_label).items():
            if name and (label := self.label_set.find(name)):
                sizes[self.classes.index(label.name)] += count
        return sizes if sizes.any() else None

    def trainable(self, coded: Corpus | None) -> "Pool":
        """Without the rows that training would leave out, since they or their group validate or test."""
        met = pl.col("model_split").cast(pl.String).is_in(['"validation"', '"test"']).fill_null(False)
        held = self.frame.select(HELD_OUT | met).to_series()
        if coded and coded.frame.select(GROUP).to_series().count():
            groups = coded.split().frame.filter(HELD_OUT).select(GROUP).to_series().drop_nulls()
            held |= group_values(self.frame, like=coded.frame).is_in(groups.implode()).fill_null(False)
        if not held.any():
            return self
        notice(f"{self.name}: rows that are held out, or whose group is, are not picked ({held.sum():,}).")
        free = ~held.to_numpy()
        return replace(self, frame=self.frame.filter(free), probabilities=self.probabilities[free])

    def compare(self, rows: Ints) -> tuple[Ints, Mask]:
        """For each of these rows, the number of its family of copies, and whether it copies a coded row."""
        part = keyed(self.frame[["text"]][rows])
        texts, keys = part["text"].to_list(), part[KEY].to_list()
        is_coded = np.array([match is not None for match in self._coded_texts.search(texts, keys)], bool)
        return CopyIndex(texts, keys).families(keys), is_coded

    @cached_property
    def _coded_texts(self) -> CopyIndex:
        return CopyIndex(self.coded["text"], self.coded[KEY])


def require_codes(corpus: Corpus, option: str) -> None:
    """Refuse a corpus that was given as coded and has no label, since its label column was likely missed."""
    if corpus.kind == "unlabelled":
        command = shlex.join(["corpus", "import", corpus.name, "--label-column", "NAME"])
        raise TruegainError(
            f"No labels were found in {corpus.name}, so none of its codes would count. If their column has a "
            f"name that is not recognised, run `{command} --out corpus.jsonl`, and give {option} that file. "
            "If you gave --label-column to `truegain init`, it has written such a file, imported.jsonl. "
            f"If nothing is coded yet, leave out {option}."
        )


def read_answers(frame: pl.DataFrame, known: LabelSet | None) -> tuple[LabelSet, Floats]:
    """The `known` classes with any further ones of the model, and its answers as rows by those classes."""
    given = probability_columns(frame["probabilities"])
    bare = frame["probabilities"].is_null()
    rows, places = distinct(frame.filter(bare), ["prediction"])
    chosen = [[row.prediction] if isinstance(row.prediction, str) else row.prediction or [] for row in rows]
    used = list(dict.fromkeys([*given.columns, *(name for labels in chosen for name in labels)]))
    label_set = _with_classes(known or infer_label_set(dict.fromkeys(used, len(frame))), used)
    places_of = {name: place for place, name in enumerate(label_set.names)}
    columns = {name: places_of[label_set.resolve(name, place="The predictions").name] for name in used}
    matrix = np.zeros((len(frame), len(places_of)), order="F")
    for column in given:
        matrix[:, columns[column.name]] += column.fill_null(0).to_numpy()
    hard = label_matrix([dict.fromkeys(labels, 1.0) for labels in chosen], columns, len(places_of))
    matrix[bare.to_numpy()] = hard[places.to_numpy()]
    return label_set, matrix


def is_multi_label(frame: pl.DataFrame, probabilities: Floats) -> bool:
    """Whether the predictions are lists, or without any, whether the probabilities add up to more than 1."""
    if frame["prediction"].count():
        return any(isinstance(answer, list) for answer in to_values(frame["prediction"].unique()))
    return bool(probabilities.sum(axis=1).max() > 1.1)


def _with_classes(label_set: LabelSet, wanted: Sequence[str]) -> LabelSet:
    further = infer_label_set({name: 3 for name in wanted if not label_set.find(name)}).labels
    labels = [*label_set.labels, *(LabelDefinition(name=label.name) for label in further)]
    return LabelSet(labels=labels, neutral=label_set.neutral)


def _without_foreign_labels(frame: pl.DataFrame, label_set: LabelSet) -> pl.DataFrame:
    """A column such as "category" is read as the label, but codes no row unless it holds the classes."""
    used = label_counts(frame)
    if not used or any(map(label_set.find, used)):
        return frame
    target = [frame[field] for field in TARGET if frame[field].count()]
    further = frame.drop(FIELDS)
    kept = (column for column in target if not any(map(column.equals, further)))
    return frame.with_columns(
        *(column.alias(names.own(column.name, frame.columns)) for column in kept),
        **{field: pl.lit(None, FIELDS[field]) for field in TARGET},
    )
