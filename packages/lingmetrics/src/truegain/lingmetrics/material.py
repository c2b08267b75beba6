"""From corpora to what is measured: texts in one spelling, parsed, with their sentences and labels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, reduce
from operator import or_
from pathlib import PurePath

import numpy as np

from truegain.core.contract import Row, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.text import Spelling, match_key, signs
from truegain.core.votes import plurality
from truegain.lingmetrics.cache import remembered
from truegain.lingmetrics.models import Model, ensure_model
from truegain.lingmetrics.parsing import Parses, parse
from truegain.lingmetrics.spelling import respelled, tidy
from truegain.lingmetrics.surface import surface
from truegain.lingmetrics.syntax import Rate, structure
from truegain.lingmetrics.terms import Integers
from truegain.lingmetrics.tree_distance import Forest

MAX_ROW_CHARACTERS = 200_000
_DISAGREEING = 0.05

Labels = tuple[str, ...]


@dataclass(frozen=True)
class Side:
    """One corpus, row by row: which parsed text it has, which sentence it is, and its labels.

    Rows are the same sentence when they share a match key and signs. `labels` are a row's own, except that
    votes give the plurality of their sentence. `pooled` are the labels of each sentence, over all its rows.
    """

    name: str
    rows: list[Row]
    text: Integers
    sentence: Integers
    labels: list[Labels]
    pooled: dict[int, Labels]

    @cached_property
    def distinct(self) -> Integers:
        """The first row of each sentence."""
        return np.sort(np.unique(self.sentence, return_index=True)[1])

    @property
    def distinct_texts(self) -> Integers:
        return self.text[self.distinct]

    @cached_property
    def has_row_per_vote(self) -> bool:
        """Whether most sentences stand in several rows, and some of them with different labels."""
        repeated = np.count_nonzero(np.bincount(self.sentence) > 1)
        disagreements = len(set(zip(self.sentence.tolist(), self.labels, strict=True))) - len(self.distinct)
        return bool(2 * repeated > len(self.distinct) and disagreements >= _DISAGREEING * repeated)

    @cached_property
    def by_label(self) -> dict[str, Integers]:
        """The texts of each label's rows."""
        texts: dict[str, list[int]] = {}
        for text, labels in zip(self.text.tolist(), self.labels, strict=True):
            for label in labels:
                texts.setdefault(label, []).append(text)
        return {label: np.array(members) for label, members in texts.items()}


@dataclass(frozen=True)
class Material:
    """Corpora in the spelling that all of them can be brought to, with each distinct text parsed once.

    `written`, `sentence_of` and `parses` have an entry for each distinct text.
    """

    sides: list[Side]
    labels: list[str]
    written: list[str]
    sentence_of: Integers
    parses: Parses
    spelling: Spelling
    model: Model
    surface: dict[str, Rate]

    @classmethod
    def of(cls, corpora: Sequence[Corpus], model: Model, *, cache: bool) -> "Material":
        """The first corpus decides the names of the labels."""
        spelling = reduce(or_, (corpus.spelling for corpus in corpora))
        numbering = _Numbering(spelling, model.language)
        names = [_label_names(corpus.label_set, corpora[0].label_set) for corpus in corpora]
        sides = [_side(*each, numbering) for each in zip(corpora, _titles(corpora), names, strict=True)]
        labels = list(dict.fromkeys(name for own in names for name in own.values()))
        used = [label for label in labels if any(label in side.by_label for side in sides)]
        parses = parse(numbering.texts, model, cache=cache)
        written, sentences = list(numbering.written), np.array(numbering.sentences)
        return cls(
            sides, used, written, sentences, parses, spelling, model, surface(written, corpora[0].spelling)
        )

    @property
    def settings(self) -> dict[str, object]:
        return {"spacy_model": f"{self.model.name} {self.model.version}", "spelling": asdict(self.spelling)}

    @cached_property
    def structure(self) -> dict[str, Rate | None]:
        return structure(self.parses, self.model)

    @property
    def not_measured(self) -> list[str]:
        """The measures that the model has no label for."""
        return [key for key, rate in self.structure.items() if rate is None]

    @cached_property
    def forest(self) -> Forest:
        """The dependency trees, each node labelled by its relation."""
        return Forest.of(self.parses.dep.values, self.parses.heads, self.parses.dep.offsets)

    @cached_property
    def sources(self) -> Integers:
        """For each synthetic row, the human text that it rewrites, or -1."""
        human, synthetic = self.sides
        wanted = [row.provenance.source if row.provenance else None for row in synthetic.rows]
        known: dict[str, int] = {}
        if any(wanted):
            rows = list(zip(human.rows, human.text.tolist(), strict=True))
            known = {derived_id(row.text): text for row, text in rows} | {row.id: text for row, text in rows}
        return np.array([known.get(source, -1) if source else -1 for source in wanted])

    @cached_property
    def family_of(self) -> Integers:
        """For each text, a number that it shares with its source and with the rest of its request."""
        synthetic, families = self.sides[1], self.sentence_of.copy()
        requests: dict[str, int] = {}
        for row, text, source in zip(synthetic.rows, synthetic.text, self.sources, strict=True):
            if source >= 0:
                families[text] = self.sentence_of[source]
            elif row.provenance and (request := row.provenance.source or row.provenance.request):
                families[text] = requests.setdefault(request, len(families) + len(requests))
        return families


def model_for(corpora: Sequence[Corpus], spacy_model: str | None, *, cache: bool) -> Model:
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


class _Numbering:
    """Numbers for the distinct texts and the distinct sentences of all corpora."""

    def __init__(self, spelling: Spelling, language: str) -> None:
        self._spelling, self._language = spelling, language
        self._keys: dict[tuple[str, str], int] = {}
        self.texts: list[str] = []
        self.written: dict[str, int] = {}
        self.sentences: list[int] = []

    def number(self, written: str) -> int:
        written = tidy(written)
        if written not in self.written:
            text = respelled(written, self._spelling, self._language)
            self.written[written] = len(self.written)
            self.texts.append(text)
            self.sentences.append(self._keys.setdefault((match_key(text), signs(text)), len(self._keys)))
        return self.written[written]


def _label_names(own: LabelSet, leading: LabelSet) -> dict[str, str]:
    """What the leading label set calls each label of another: "Angst" and "fear" are one."""
    through_alias = {label.name: name for name in leading.names if (label := own.find(name))}
    direct = {name: label.name for name in own.names if (label := leading.find(name))}
    return {name: direct.get(name) or through_alias.get(name, name) for name in own.names}


def _titles(corpora: Sequence[Corpus]) -> list[str]:
    """The files' names. Reports are passed on, so folders are shown only where they tell two files apart."""
    short = [PurePath(corpus.name).name for corpus in corpora]
    return short if len(set(short)) == len(short) else [corpus.name for corpus in corpora]


def _side(corpus: Corpus, title: str, names: dict[str, str], numbering: _Numbering) -> Side:
    rows = corpus.rows
    texts = [numbering.number(row.text) for row in rows]
    sentences = [numbering.sentences[text] for text in texts]
    votes: dict[int, dict[str, float]] = {sentence: {} for sentence in sentences}
    for sentence, row in zip(sentences, rows, strict=True):
        for label, count in row.counts.items():
            votes[sentence][names[label]] = votes[sentence].get(names[label], 0) + count
    if corpus.kind == "multi":
        pooled = {sentence: tuple(counts) for sentence, counts in votes.items()}
    else:
        pooled = {s: (winner,) if (winner := plurality(counts)) else () for s, counts in votes.items()}
    labels = [
        pooled[sentence] if row.votes else tuple(names[label] for label in row.counts)
        for sentence, row in zip(sentences, rows, strict=True)
    ]
    return Side(title, rows, np.array(texts), np.array(sentences, dtype=np.int32), labels, pooled)
