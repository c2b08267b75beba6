"""The part of a corpus that may be shown to a model or rewritten: its human training rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.near_copies import CopyIndex
from truegain.core.provenance import HeldOut
from truegain.core.splits import seeded_rank
from truegain.core.text import match_key
from truegain.core.votes import pool

MAX_SOURCE_LENGTH = 2_000
_ENOUGH_TO_VARY = 20


@dataclass(frozen=True)
class Material:
    corpus: Corpus
    guard: HeldOut
    sources: dict[str, list[Row]]
    """For each label, one row of each training sentence that has it."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Material":
        """Leave out ties, very long rows, and rows that are or nearly copy a held-out row."""
        corpus = corpus.split(need_validation=True)
        guard = HeldOut.within(corpus.rows)
        held_out = CopyIndex(row.text for row in corpus.human if row.split != "train")
        training = pool(row for row in corpus.human if row.split == "train" and not guard.leak(row))
        sources: dict[str, list[Row]] = defaultdict(list)
        for sentence in sorted(training, key=lambda sentence: seeded_rank(sentence.key, 0)):
            text = sentence.row.text
            if text.strip() and len(text) <= MAX_SOURCE_LENGTH and not held_out.matches(text, limit=1):
                for label in sentence.labels if corpus.kind == "multi" else filter(None, [sentence.label]):
                    sources[label].append(sentence.row)
        return cls(corpus, guard, dict(sources))

    def require(self, labels: Iterable[str]) -> None:
        """Refuse a class with no training row, and warn of one with few."""
        for label in labels:
            found = len(self.sources.get(label, []))
            if not found:
                raise TruegainError(
                    f'{self.corpus.name} has no human training row of "{label}" with at most '
                    f"{MAX_SOURCE_LENGTH:,} characters. Add a few to serve as examples."
                )
            if found < _ENOUGH_TO_VARY:
                notice(f'Warning: "{label}" has only {found} training rows, too few to vary the examples.')

    def distinct_texts(self) -> list[str]:
        """One text for each sentence of the corpus, in every split."""
        return list({match_key(row.text): row.text for row in self.corpus.rows}.values())
