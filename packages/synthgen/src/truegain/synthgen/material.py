"""The part of a corpus that may be shown to a model or rewritten: its human training rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from truegain.core.console import notice
from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.provenance import HeldOut
from truegain.core.splits import seeded_rank
from truegain.core.text import canonical
from truegain.core.votes import pool
from truegain.synthgen.wording import counted

MAX_SOURCE_LENGTH = 2_000
_ENOUGH_TO_VARY = 20


class Material:
    def __init__(self, corpus: Corpus) -> None:
        # Decomposed umlauts would reach the prompts, and count towards lengths and costs.
        rows = [
            row if (text := canonical(row.text)) == row.text else row.replace(text=text)
            for row in corpus.rows
        ]
        self.corpus = corpus = replace(corpus, rows=rows).split(need_validation=True)
        self.rows = {row.id: row for row in corpus.rows}
        self.guard = HeldOut.within(corpus.rows)
        self.training: dict[str, list[Row]] = defaultdict(list)
        """For each label, one row of each training sentence that has it. Ties are left out."""
        self._sources: dict[str, list[Row]] = {}
        sentences = pool(row for row in corpus.human if row.split == "train")
        for sentence in sorted(sentences, key=lambda sentence: seeded_rank(sentence.key, 0)):
            if sentence.key not in self.guard.keys:
                for label in sentence.labels if corpus.kind == "multi" else filter(None, [sentence.label]):
                    self.training[label].append(sentence.row)

    def sources(self, label: str) -> list[Row]:
        """A label's training rows, without very long ones and those that resemble or quote a held-out row."""
        if label not in self._sources:
            rows = (
                row for row in self.training.get(label, []) if 0 < len(row.text.strip()) <= MAX_SOURCE_LENGTH
            )
            self._sources[label] = [row for row in rows if not self.guard.echoed_by(row.text)]
        return self._sources[label]

    def require(self, labels: Iterable[str]) -> None:
        """Refuse a class with no training row, and warn of one with few."""
        for label in labels:
            found = len(self.sources(label))
            unfit = len(self.training.get(label, [])) - found
            left_out = bool(unfit) * (
                f" Left out: {counted(unfit, 'row')} with no text or over {MAX_SOURCE_LENGTH:,} characters, "
                "or nearly the same as a validation or test row."
            )
            if not found:
                raise TruegainError(
                    f'{self.corpus.name} has no human training row of "{label}" to serve as an example.'
                    f"{left_out} Add a few that are worded in their own way."
                )
            if found < _ENOUGH_TO_VARY:
                few = counted(found, "training row")
                notice(f'Warning: "{label}" has only {few} to vary examples with.{left_out}')

    def source_of(self, provenance: Provenance) -> Row | None:
        return self.rows.get(provenance.source or "")

    def has_parents(self, provenance: Provenance) -> bool:
        """Whether a request was made from this corpus, and not from one that the output served earlier."""
        return any(parent in self.rows for parent in [provenance.source, *provenance.examples])
