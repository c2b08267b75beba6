"""Several coders' codes and several models' answers, brought together text by text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.gold import label_matrix
from truegain.core.labels import LabelSet, infer_label_set
from truegain.core.rows.units import units
from truegain.core.scores import Floats
from truegain.core.text.keys import match_key, signs
from truegain.evalkit.inputs.answers import Answers
from truegain.evalkit.inputs.sampling import out_of_fold, sampling_weights

_Text = tuple[str, str]


@dataclass(frozen=True)
class Codes:
    """The texts that people coded. Arrays have a row for each."""

    rows: list[Row]
    label_set: LabelSet
    votes: Floats
    coders: Floats
    """A column: how many coded the text."""
    multi_label: bool
    """Whether codes are lists of labels."""
    name: str

    @classmethod
    def read(cls, files: Sequence[Corpus], label_set: LabelSet | None = None) -> "Codes":
        """The codes of all files without predictions; if there is none, those of the first that has any.

        A file of predictions only repeats the labels that it was given, which is no further coder.
        """
        coded = [file for file in files if any(row.labelled for row in file.human)]
        sources = [file for file in coded if not has_answers(file)] or coded[:1]
        if not sources:
            raise TruegainError(
                f"{', '.join(file.name for file in files)}: no row is coded. Give a file for each coder, or "
                'one with a column for each, named "coder1", "coder2" and so on.'
            )
        texts = _by_text(sources)
        used = Counter(label for rows in texts for row in rows for label in row.counts)
        label_set = label_set or (sources[0].label_set if len(sources) == 1 else infer_label_set(used))
        name, names = ", ".join(file.name for file in sources), label_set.names
        columns = {label: names.index(label_set.resolve(label, place=name).name) for label in used}
        counts = [sum((Counter(row.counts) for row in rows), Counter[str]()) for rows in texts]
        votes = label_matrix(counts, columns, len(names))
        every = [row for rows in texts for row in rows]
        multi_label = any(row.labels is not None for row in every)
        # Where each coder gives one code, a coder who saw a text and gave none is a missing code.
        several = multi_label or any(row.coders and sum(row.counts.values()) > row.coders for row in every)
        coders = np.array([sum(_coders(row, several) for row in rows) for rows in texts], dtype=float)
        return cls([rows[0] for rows in texts], label_set, votes, coders[:, None], multi_label, name)

    @property
    def units(self) -> list[str]:
        return units(self.rows).to_list()

    @property
    def weight(self) -> Floats:
        """A column of sampling weights."""
        return sampling_weights(self.rows, self.name)[:, None]

    def answers(self, file: Corpus) -> tuple[Floats, Floats, list[str]]:
        """A model's answers on these texts, a column with 1 where it gave one that counts, and notes."""
        answered = [row for row in file.human if row.prediction is not None or row.probabilities]
        learned = {_text(row) for row in answered if _learned(row)}
        new = {_text(row): row for row in answered if not _learned(row)}
        # A text that stands twice may have been answered twice.
        own = {(_text(row), row.id): row for row in answered if not _learned(row)}
        found = {i: own.get((_text(row), row.id)) or new.get(_text(row)) for i, row in enumerate(self.rows)}
        rows = {i: row for i, row in found.items() if row}
        left_out = sum(not found[i] and _text(row) in learned for i, row in enumerate(self.rows))
        if not rows:
            cause = "that is new to the model" if left_out else f"that {self.name} has coded"
            raise TruegainError(f"{file.name} has no answer on a text {cause}. Predict the coded test rows.")
        said = Answers.read(
            Corpus(list(rows.values()), self.label_set, file.name), multi_label=self.multi_label
        )
        chosen, given = np.zeros_like(self.votes), np.zeros_like(self.coders)
        chosen[list(rows)], given[list(rows)] = said.chosen, 1
        notes = [
            f"{file.name}: texts that the model was trained or validated on are left out ({left_out:,})."
        ]
        return chosen, given, [*notes[: bool(left_out)], *(n for n in said.notes if "probabilit" not in n)]


def has_answers(file: Corpus) -> bool:
    return any(row.prediction is not None or row.probabilities for row in file.rows)


def model_name(file: Corpus) -> str:
    """The one name that the rows give their model, or else the file's."""
    names = {row.predicted_by for row in file.rows if row.predicted_by}
    return names.pop() if len(names) == 1 else file.name


def _learned(row: Row) -> bool:
    met = row.model_split in ("train", "validation")
    return met or (row.split in ("train", "validation") and not out_of_fold(row))


def _coders(row: Row, several: bool) -> float:
    if row.votes is None:
        return 1
    return max(row.coders, *row.votes.values()) if several and row.coders else sum(row.votes.values())


def _text(row: Row) -> _Text:
    return match_key(row.text), signs(row.text)


def _by_text(files: Sequence[Corpus]) -> list[list[Row]]:
    """The coded rows of each text.

    In a single file, rows that repeat a text with one label each are its coders. Otherwise a repeated text
    was coded twice, and the files' repeats are paired in order, or by id where the files have the same ids.
    """
    texts: dict[tuple[_Text, int], list[Row]] = defaultdict(list)
    first: dict[tuple[_Text, str], int] = {}
    for file in files:
        for row, repeat in _repeats(file):
            pooled = len(files) == 1 and row.votes is None
            place = -1 if pooled else first.setdefault((_text(row), row.id), repeat)
            if row.labelled:
                texts[_text(row), place].append(row)
    return list(texts.values())


def _repeats(file: Corpus) -> Iterator[tuple[Row, int]]:
    seen = Counter[_Text]()
    for row in file.human:
        yield row, seen[_text(row)]
        seen[_text(row)] += 1
