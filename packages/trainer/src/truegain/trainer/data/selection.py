"""Which sentences a model is trained and validated on, and what it is taught about each."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from truegain.classifier import Manifest
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.gold import GoldMatrix
from truegain.core.leaks import Route
from truegain.core.marks import match_marks
from truegain.core.scores import Floats, ratio
from truegain.core.text.spelling import Spelling
from truegain.core.variants import target_size
from truegain.core.votes import Sentence, pool
from truegain.trainer.folder.files import model_errors
from truegain.trainer.folder.seen import Seen
from truegain.trainer.settings import Settings

# A model folder gets passed around, so it keeps none of the user's other columns.
_KEPT = {"text", "label", "labels", "votes", "coders", "split"}


@dataclass(frozen=True)
class ValidationGold:
    """What coders said about the validation sentences. With several labels a text, the two are the same."""

    by_label: GoldMatrix
    by_vote: GoldMatrix
    multi_label: bool

    @classmethod
    def of(cls, sentences: Sequence[Sentence], labels: list[str], *, multi_label: bool) -> "ValidationGold":
        by_label = GoldMatrix.by_label(sentences, labels, multi_label=multi_label)
        return cls(by_label, by_label if multi_label else GoldMatrix.by_vote(sentences, labels), multi_label)


@dataclass(frozen=True)
class ModelAnswers:
    """What the record says of the answers of other models that are taught."""

    sources: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    combined: int = 0
    """How many sentences have both a label of their own and an answer."""


@dataclass(frozen=True)
class TrainingData:
    """The training sentences, each once, and the human validation rows."""

    sources: tuple[str, str | None]
    """The files, or else the names, of the corpus and of the synthetic rows."""
    labels: list[str]
    multi_label: bool
    spelling: Spelling
    texts: list[str]
    targets: csr_array
    """A row a sentence: a distribution over the labels or, with several labels, a probability for each."""
    weights: NDArray[np.float32]
    repeats: NDArray[np.intp]
    """How often an epoch holds each sentence."""
    synthetic: NDArray[np.bool_]
    model_labelled: NDArray[np.bool_]
    """Whether a sentence's target is a model's answer alone."""
    class_weights: Floats
    """Each label's factor in `weights`."""
    validation_lines: str
    """The validation rows as JSONL. As objects, they would keep the other rows' memory from being freed."""
    validation_texts: list[str]
    gold: ValidationGold
    seen: Seen
    dropped: dict[str, int]
    """Training rows that were left out, by reason."""
    marks_matched: int
    """How many synthetic sentences were given other mentions, hashtags, links, emoji or placeholders."""
    answers: ModelAnswers = field(default_factory=ModelAnswers)
    test: list[Sentence] = field(default_factory=list)
    """For a refit alone: the test sentences, on which the model that made its choices is scored."""

    @property
    def coded(self) -> NDArray[np.bool_]:
        """Whether people wrote and labelled a sentence."""
        return ~(self.synthetic | self.model_labelled)

    @property
    def partial(self) -> NDArray[np.bool_]:
        """Whether a sentence says nothing of the labels that it lacks, which the loss then leaves out.

        With several labels a text, a generated sentence was written to have a label, and not to lack the
        others. Without any human sentence, though, no label could be learned to be absent.
        """
        if not self.multi_label or self.synthetic.all():
            return np.zeros_like(self.synthetic)
        return np.asarray(self.synthetic & ~self.model_labelled & (self.targets.sum(axis=1) > 0))

    @property
    def prior(self) -> NDArray[np.float64]:
        """Each label's share of what is taught. It is 0 for a label with no training row."""
        weights = self.weights.astype(np.float64) * self.repeats
        return label_shares(self.targets, weights, self.partial)

    def manifest(self, max_length: int = 1, offsets: list[float] | None = None) -> Manifest:
        return Manifest(self.labels, self.multi_label, offsets or [0.0] * len(self.labels), max_length)


def label_shares(targets: csr_array, weights: Floats, partial: NDArray[np.bool_]) -> Floats:
    """Each label's weighted mean target. A `partial` row counts only for the labels that it has."""
    return np.asarray(weights @ targets / (weights[~partial].sum() + (weights * partial) @ (targets > 0)))


def known_labels(targets: NDArray[np.float32], partial: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Rows by labels: which targets count in the loss."""
    return (targets > 0) | ~partial[:, None]


@model_errors()
def select(corpus: Corpus, synthetic: Corpus | None, settings: Settings) -> TrainingData:
    """Split the corpus, pool repeated sentences, and leave out whatever would leak a held-out row."""
    split = corpus.split(need_validation=True)
    rows = split.rows
    labels = corpus.label_set.names
    multi_label = settings.multi_label or corpus.kind == "multi"
    if multi_label and (settings.oversample or settings.class_weights):
        raise TruegainError(
            "Oversampling and class weights need one label a text. Train without them, or give rows weights."
        )
    offered = split.training + _as_training_rows(synthetic, corpus)
    found = split.guard.audit(offered) if synthetic else split.audit
    routes = [None] * len(offered) if settings.unguarded else found.routes
    if settings.refit:
        further = [row.replace(split="train") for row in split.human if row.split != "train"]
        routes = [
            route if row.origin == "synthetic" else None for row, route in zip(offered, routes, strict=True)
        ]
        offered, routes = offered + further, routes + [None] * len(further)
    reasons = list(map(_reason_to_drop, offered, routes))
    dropped = Counter(filter(None, reasons))
    kept = (row for row, reason in zip(offered, reasons, strict=True) if not reason)
    sentences = [Sentence.of([row]) for row in kept] if settings.unguarded else pool(kept)
    if settings.recipe == "paper" and not multi_label:
        dropped["tied"] = sum(len(sentence.rows) for sentence in sentences if not sentence.label)
        sentences = [sentence for sentence in sentences if sentence.label]

    held = [row for row in rows if row.split == "validation" and row.origin == "original" and row.labelled]
    test = [row for row in rows if row.split == "test" and row.origin == "original"]
    scored = test if settings.refit else []
    if earlier := Seen.read(Path(settings.encoder)):
        # An encoder that is a model of ours may have learned them under another split.
        held = [row for row, met in zip(held, earlier.splits(held), strict=True) if met != "train"]
        scored = [
            row for row, met in zip(scored, earlier.splits(scored), strict=True) if met in (None, "test")
        ]
    validation = pool(held)
    is_synthetic = np.array([sentence.row.origin == "synthetic" for sentence in sentences], dtype=bool)
    targets = _matrix(_targets(sentences, settings, multi_label), labels)
    weights = _weights(sentences) * np.where(is_synthetic, settings.use.weight, 1)
    class_weights = np.ones(len(labels))
    if settings.class_weights:
        class_weights = ratio(class_weights, weights @ targets)
        weights = weights * (targets @ class_weights)
    repeats = _repeats(sentences, settings.seed) if settings.oversample else np.ones(len(sentences), np.intp)
    texts = _texts(sentences, settings.seed)
    selection = TrainingData(
        sources=(source_of(corpus.name), source_of(synthetic.name) if synthetic else None),
        labels=labels,
        multi_label=multi_label,
        spelling=corpus.spelling,
        texts=texts,
        targets=targets,
        weights=(weights / weights.max(initial=0)).astype(np.float32),
        repeats=repeats,
        synthetic=is_synthetic,
        model_labelled=np.zeros(len(sentences), bool),
        class_weights=class_weights,
        validation_lines="".join(
            row.model_dump_json(include=_KEPT, exclude_none=True) + "\n" for row in held
        ),
        validation_texts=[sentence.row.text for sentence in validation],
        gold=ValidationGold.of(validation, labels, multi_label=multi_label),
        seen=Seen.of(
            found.check,
            train=[row for sentence in sentences for row in sentence.rows],
            validation=held,
            test=test,
        ).after(earlier),
        dropped=dict(+dropped),
        test=pool(scored),
        marks_matched=sum(text != each.row.text for text, each in zip(texts, sentences, strict=True)),
    )
    _require_enough(selection, corpus.name)
    return selection


def check_corpus(corpus: Corpus, settings: Settings) -> None:
    """Raise what `train` would raise about `corpus` under `settings`, without loading the encoder."""
    select(corpus, None, settings)


def source_of(name: str) -> str:
    """What the record calls a corpus: its file's full path, or else its name."""
    # Unlike `Path.is_file`, this accepts a name that no file could have.
    return str(Path(name).resolve()) if os.path.isfile(name) else name  # noqa: PTH113


def _as_training_rows(synthetic: Corpus | None, corpus: Corpus) -> list[Row]:
    if synthetic is None:
        return []
    if synthetic.kind == "unlabelled":
        raise TruegainError(f"{synthetic.name} has no labels. Give each synthetic row a label.")
    rows = (row.replace(origin="synthetic", split="train") for row in synthetic.rows)
    return Corpus.of(rows, label_set=corpus.label_set, name=synthetic.name).rows


def _reason_to_drop(row: Row, leak: Route | None) -> str | None:
    if not row.labelled:
        return "unlabelled"
    if not row.weight:
        return "weightless"
    return "leaking" if leak else None


def _texts(sentences: Sequence[Sentence], seed: int) -> list[str]:
    """Human texts as they are, and synthetic ones with the marks of human text."""
    human = [sentence for sentence in sentences if sentence.row.origin == "original"]
    synthetic = [sentence for sentence in sentences if sentence.row.origin == "synthetic"]
    matched = iter(match_marks(synthetic, human, seed=seed))
    return [next(matched) if each.row.origin == "synthetic" else each.row.text for each in sentences]


def _targets(
    sentences: Sequence[Sentence], settings: Settings, multi_label: bool
) -> Iterable[dict[str, float]]:
    target = _hard if settings.recipe == "paper" else _soft
    usual: dict[str | None, Counter[str]] = defaultdict(Counter)
    sizes = Counter[str | None]()
    if settings.use.soft and any(sentence.row.origin == "synthetic" for sentence in sentences):
        for sentence in sentences:
            if sentence.row.origin == "original":
                usual[sentence.label].update(target(sentence, multi_label))
                sizes[sentence.label] += 1
    for sentence in sentences:
        label = sentence.label
        if sentence.row.origin == "synthetic" and len(sentence.votes) == 1 and sizes[label]:
            yield {other: total / sizes[label] for other, total in usual[label].items()}
        else:
            yield target(sentence, multi_label)


def _hard(sentence: Sentence, multi_label: bool) -> dict[str, float]:
    return dict.fromkeys(sentence.labels if multi_label else filter(None, [sentence.label]), 1)


def _soft(sentence: Sentence, multi_label: bool) -> dict[str, float]:
    if multi_label:
        return sentence.shares
    total = sum(sentence.votes.values())
    return {label: count / total for label, count in sentence.votes.items()}


def _weights(sentences: Sequence[Sentence]) -> Floats:
    """Only their ratios matter, so the largest is brought to 1, where none can overflow."""
    weights = np.array([sentence.weight for sentence in sentences])
    return np.asarray(weights / weights.max(initial=0))


def _repeats(sentences: Sequence[Sentence], seed: int) -> NDArray[np.intp]:
    """Every human sentence of a small class is repeated equally often, and a random few once more."""
    classes = defaultdict(list)
    for index, sentence in enumerate(sentences):
        if sentence.label and sentence.row.origin == "original":
            classes[sentence.label].append(index)
    repeats = np.ones(len(sentences), np.intp)
    random = np.random.default_rng(seed)
    size = target_size({label: len(members) for label, members in classes.items()})
    for members in classes.values():
        np.add.at(repeats, np.resize(random.permutation(members), max(0, size - len(members))), 1)
    return repeats


def _matrix(rows: Iterable[Mapping[str, float]], labels: Sequence[str]) -> csr_array:
    """Sparse, since a million rows may meet a thousand labels."""
    column = {label: index for index, label in enumerate(labels)}
    values: list[float] = []
    columns: list[int] = []
    ends = [0]
    for row in rows:
        values += row.values()
        columns += (column[label] for label in row)
        ends.append(len(values))
    return csr_array((values, columns, ends), shape=(len(ends) - 1, len(labels)), dtype=np.float32)


def _require_enough(selection: TrainingData, name: str) -> None:
    taught = [selection.labels[column] for column in np.unique(selection.targets.indices)]
    if not taught and (leaking := selection.dropped.get("leaking")):
        raise TruegainError(
            f"{name}: all {leaking:,} labelled training rows leak a validation or test row. "
            "`corpus check` shows how. Remove the split column, so that the split is drawn anew."
        )
    if not taught:
        raise TruegainError(
            f'{name} has no labelled training rows. Give rows a "label", "labels" or "votes", '
            "and leave some outside the validation and test splits."
        )
    if len(taught) == 1 and not selection.multi_label:
        raise TruegainError(
            f'{name}: every training row has the label "{taught[0]}". Add rows of another class.'
        )
    if not selection.gold.by_label.positive.any():
        raise TruegainError(
            f"{name} has no human validation row with a clear label. Give at least three human sentences "
            'a class, or mark some rows with "split": "validation".'
        )
