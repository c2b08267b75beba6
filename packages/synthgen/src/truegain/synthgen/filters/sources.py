"""The part of a corpus that may be shown to a model or rewritten: its human training rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.core.splits import seeded_rank
from truegain.core.text.keys import canonical, match_key
from truegain.core.votes import pool
from truegain.synthgen.filters.screen import Objection, Screen, why_held_back
from truegain.synthgen.settings import DEFAULTS, Settings
from truegain.synthgen.text.plurals import counted

MAX_SOURCE_LENGTH = 2_000
_ENOUGH_TO_VARY = 20
_FEW_SHARE = 0.25
_FEW_EXAMPLES = 15


def few_of(rows: Sequence[Row]) -> list[Row]:
    """The rows of one class that `few_examples` allows: at random, but of as few groups as will do."""
    ranked = sorted(rows, key=lambda row: seeded_rank(row.group or match_key(row.text), 0))
    return ranked[: math.ceil(_FEW_SHARE * len(rows))]


class SourceRows:
    """The training rows of `corpus` for each label, less those that `settings` bar."""

    def __init__(self, corpus: Corpus, settings: Settings = DEFAULTS) -> None:
        # Decomposed umlauts would reach the prompts, and count towards lengths and costs.
        rows = [
            row if (text := canonical(row.text)) == row.text else row.replace(text=text)
            for row in corpus.rows
        ]
        self.corpus = corpus = replace(corpus, rows=rows).split(need_validation=True)
        self.rows = {row.id: row for row in corpus.rows}
        self.guard = corpus.guard
        if unknown := [id_ for id_ in settings.barred_rows if id_ not in self.rows]:
            raise TruegainError(
                f'{corpus.name} has no row with id "{unknown[0]}", barred by --bar-row or truegain.toml. '
                "Correct or remove that id. --list-rows shows the ids."
            )
        self.screen = Screen(settings.barred_words, (self.rows[id_].text for id_ in settings.barred_rows))
        self.training: dict[str, list[Row]] = defaultdict(list)
        """For each label, one row of each training sentence that has it. Ties are left out."""
        self._sources: dict[str, list[Row]] = {}
        self._held_back: dict[str, Counter[Objection]] = {}
        self._few_only = settings.few_examples and settings.method == "few-shot"
        self._few = cache(lambda label: few_of(self._fit(label))[:_FEW_EXAMPLES])
        sentences = pool(row for row in corpus.human if row.split == "train")
        for sentence in sorted(sentences, key=lambda sentence: seeded_rank(sentence.key, 0)):
            if sentence.key not in self.guard.keys:
                for label in sentence.labels if corpus.kind == "multi" else filter(None, [sentence.label]):
                    self.training[label].append(sentence.row)

    def of(self, label: str) -> list[Row]:
        """The rows of a label that may be shown or rewritten."""
        return self._few(label) if self._few_only else self._fit(label)

    def _fit(self, label: str) -> list[Row]:
        """A label's training rows, but none that is very long, leaks a held-out row or fails the screen."""
        if label not in self._sources:
            training = self.training.get(label, [])
            objections = [self.screen.objection(row.text, subject=label) for row in training]
            passed = [row for row, objection in zip(training, objections, strict=True) if not objection]
            self._held_back[label] = Counter(filter(None, objections))
            rows = [row for row in passed if 0 < len(row.text.strip()) <= MAX_SOURCE_LENGTH]
            leaks = self.guard.leaks(rows)
            self._sources[label] = [row for row, leak in zip(rows, leaks, strict=True) if not leak]
        return self._sources[label]

    def require(self, labels: Iterable[str]) -> None:
        """Refuse a class that fails the screen or has no training row, and warn of one with few."""
        for label in labels:
            description = self.corpus.label_set.resolve(label, place=self.corpus.name).description
            self.screen.require_class(label, description)
            found, held_back = len(self._fit(label)), self._held_back[label]
            for objection, count in sorted(held_back.items()):
                notice(
                    f'{counted(count, "training row")} of "{label}" will not be used to generate sentences, '
                    f"but will stay in your corpus. {why_held_back(objection)}"
                )
            unfit = len(self.training.get(label, [])) - found - held_back.total()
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

    def objection_to_source(self, provenance: Provenance) -> Objection | None:
        """A rewrite says what its source says, in words that the screen may not know."""
        source = self.source_of(provenance)
        return self.screen.objection(source.text) if source else None

    def has_parents(self, provenance: Provenance) -> bool:
        """Whether a request was made from this corpus, and not from one that the output served earlier."""
        return any(parent in self.rows for parent in [provenance.source, *provenance.examples])
