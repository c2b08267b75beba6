"""From corpora to what is measured: texts in one spelling, parsed, with their sentences and labels."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property, reduce
from operator import or_
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np

from truegain.core.contract import Row, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.text.keys import match_key, signs
from truegain.core.votes import mean_votes, plurality
from truegain.lingmetrics.parsing.cache import remembered
from truegain.lingmetrics.parsing.models import SpacyModel, ensure_model
from truegain.lingmetrics.parsing.parses import parse
from truegain.lingmetrics.parsing.spelling import respelled, tidy
from truegain.lingmetrics.parsing.terms import Integers, Terms, numbered

MAX_ROW_CHARACTERS = 200_000
_DISAGREEING = 0.05

Labels = tuple[str, ...]
_Result = TypeVar("_Result")


class ParsedCorpus:
    """One corpus, row by row: the number of its `text`, the number of its `sentence`, and its labels.

    Rows are one sentence when they share a match key and signs. `pooled` has the labels of a row's sentence.
    `labels` has the row's own, or the pooled ones if it holds votes. `distinct` is each sentence's first row.
    """

    def __init__(self, corpus: Corpus, leading: LabelSet, text: Integers, sentence: Integers) -> None:
        self.name, self.rows, self.text, self.sentence = corpus.name, corpus.rows, text, sentence
        self.label_names = _label_names(corpus.label_set, leading)
        self.distinct = np.sort(np.unique(sentence, return_index=True)[1])
        self.distinct_texts = text[self.distinct]
        rows_of = defaultdict(list)
        for number, row in zip(sentence.tolist(), self.rows, strict=True):
            rows_of[number].append(row)
        pooled = {number: self._pool(rows, corpus.kind == "multi") for number, rows in rows_of.items()}
        self.pooled = [pooled[number] for number in sentence.tolist()]
        self.labels = [
            labels if row.votes else tuple(self.label_names[label] for label in row.counts)
            for row, labels in zip(self.rows, self.pooled, strict=True)
        ]
        texts_of = defaultdict(list)
        for number, labels in zip(text.tolist(), self.labels, strict=True):
            for label in labels:
                texts_of[label].append(number)
        self.by_label: dict[str, Integers] = {label: np.array(own) for label, own in texts_of.items()}

    def _pool(self, rows: list[Row], multi_label: bool) -> Labels:
        if len(rows) == 1 and rows[0].label:
            return (self.label_names[rows[0].label],)
        votes: dict[str, float] = defaultdict(float)
        for label, count in mean_votes(rows).items():
            votes[self.label_names[label]] += count
        return tuple(votes) if multi_label else (winner,) if (winner := plurality(votes)) else ()

    @cached_property
    def has_row_per_vote(self) -> bool:
        """Whether most sentences stand in several rows, and some of them with different labels."""
        repeated = np.count_nonzero(np.bincount(self.sentence) > 1)
        disagreements = len(set(zip(self.sentence.tolist(), self.labels, strict=True))) - len(self.distinct)
        return bool(2 * repeated > len(self.distinct) and disagreements >= _DISAGREEING * repeated)


class ParsedCorpora:
    """One corpus, or a human and a synthetic one, in a common spelling, with each distinct text parsed once.

    `written`, `sentence_of`, `parses` and each of `terms` have an entry for each distinct text. `sides` are
    the corpora, and the first of them decides the names of the labels.
    """

    def __init__(self, corpora: Sequence[Corpus], model: SpacyModel, *, cache: bool) -> None:
        self.cache, self.human_spelling = cache, corpora[0].spelling
        self.spelling = reduce(or_, (corpus.spelling for corpus in corpora))
        self.settings = {"spacy_model": f"{model.name} {model.version}", "spelling": asdict(self.spelling)}
        self.written, text_of_row = numbered(tidy(row.text) for corpus in corpora for row in corpus.rows)
        texts = [respelled(text, self.spelling, model.language) for text in self.written]
        self.sentence_of = numbered((match_key(text), signs(text)) for text in texts)[1]
        self.sides = [
            ParsedCorpus(corpus, corpora[0].label_set, own, self.sentence_of[own])
            for corpus, own in zip(corpora, np.split(text_of_row, [len(corpora[0].rows)]), strict=False)
        ]
        # Reports are passed on, so folders are shown only where they tell two files apart.
        if len({PurePath(corpus.name).name for corpus in corpora}) == len(corpora):
            for side in self.sides:
                side.name = PurePath(side.name).name
        names = dict.fromkeys(name for side in self.sides for name in side.label_names.values())
        self.labels = [name for name in names if any(name in side.by_label for side in self.sides)]
        self.shared_labels = [name for name in names if all(name in side.by_label for side in self.sides)]
        self.parses = parses = parse(texts, model, cache=cache)
        words, one_each = parses.lemma.where(parses.is_word), np.arange(len(texts) + 1)
        self.terms = {
            "words": words,
            "openings": parses.form.where(parses.is_word).ngrams(2, opening=True),
            "templates": parses.pos.ngrams(5),
            "bigram": parses.pos.ngrams(2),
            "trigram": parses.pos.ngrams(3),
            "sentences": Terms(self.sentence_of, one_each, len(texts), str),
            "lengths": Terms(words.lengths.astype(np.int32), one_each, MAX_ROW_CHARACTERS + 1, str),
        }
        self._computed: dict[object, Any] = {}

    def once(self, compute: Callable[["ParsedCorpora"], _Result]) -> _Result:
        """`compute(self)`, which is kept for later calls with the same function."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        result: _Result = self._computed[compute]
        return result

    @cached_property
    def sources(self) -> Integers:
        """For each synthetic row, the human text that it rewrites, or -1."""
        human, synthetic = self.sides
        wanted = [row.provenance.source if row.provenance else None for row in synthetic.rows]
        rows = list(zip(human.rows, human.text.tolist(), strict=True)) if any(wanted) else []
        known = {derived_id(row.text): text for row, text in rows} | {row.id: text for row, text in rows}
        return np.array([known.get(source, -1) if source else -1 for source in wanted])


def model_for(corpora: Sequence[Corpus], spacy_model: str | None, *, cache: bool) -> SpacyModel:
    """The model named, else that of the first corpus's language. Corpora that none can parse are refused."""
    for corpus in corpora:
        _check(corpus)
    if spacy_model:
        return ensure_model("", spacy_model)
    first = corpora[0]
    inputs = ["language", first.label_set.language, [row.text for row in first.human or first.rows]]
    return ensure_model(remembered(inputs, lambda: first.language.encode(), enabled=cache).decode())


def _check(corpus: Corpus) -> None:
    for number, row in enumerate(corpus.rows, 1):
        if len(row.text) > MAX_ROW_CHARACTERS:
            raise TruegainError(
                f"{corpus.name}, row {number}: the text has {len(row.text):,} characters, and the limit for "
                f"parsing is {MAX_ROW_CHARACTERS:,}. Split it into sentences or paragraphs."
            )
    if not any(character.isalpha() for row in corpus.rows for character in row.text):
        raise TruegainError(
            f"{corpus.name} has no words to measure, only emoji, numbers, signs or empty texts. "
            "Check that its text column is the right one."
        )


def _label_names(own: LabelSet, leading: LabelSet) -> dict[str, str]:
    """What the leading label set calls each label of another: "Angst" and "fear" are one."""
    through_alias = {label.name: name for name in leading.names if (label := own.find(name))}
    direct = {name: label.name for name in own.names if (label := leading.find(name))}
    return {name: direct.get(name) or through_alias.get(name, name) for name in own.names}
