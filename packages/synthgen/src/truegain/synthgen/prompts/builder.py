"""The prompt of each method, and how many sentences it asks for."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

import numpy as np

from truegain.core.contract import Provenance, Row
from truegain.core.errors import TruegainError
from truegain.core.labels import emotions
from truegain.core.splits import seeded_rank
from truegain.core.text.scripts import is_unspaced
from truegain.core.text.words import word_count
from truegain.synthgen.filters.sources import SourceRows
from truegain.synthgen.output.rows import SentenceRequest
from truegain.synthgen.prompts.rendering import Templates, language_name, quoted
from truegain.synthgen.settings import Settings

Prompt = tuple[str, dict[str, Any]]
"""A prompt, and what the provenance of its rows will say about it."""

_EXAMPLES, _MAX_RIVALS = 10, 12
_REWRITES = 3
_FEWEST, _MOST = 20, 40
_BYTES_PER_TOKEN = 2.5
_MAX_REPLY_TOKENS = 4_000
_WRITTEN_WITHOUT_PUNCTUATION = ("th", "lo")
_CONTROLS = (
    "change the sentence's structure",
    "use other words for the main ideas",
    "make it shorter",
    "make it longer, adding no new fact",
    "make it more colloquial",
    "make it more formal",
    "begin with what it now ends with",
)


class PromptBuilder:
    """Prompts from `sources`. Rows that the `earlier` requests have rewritten come last."""

    def __init__(self, sources: SourceRows, settings: Settings, earlier: Iterable[SentenceRequest]) -> None:
        self._sources, self._corpus, self._settings = sources, sources.corpus, settings
        self._templates = Templates(settings.templates)
        self._uses = Counter(request.provenance.source for request in earlier if not request.follows)
        self._heaps: dict[str, list[tuple[int, bytes, int]]] = {}
        self._language = language_name(self._corpus.language)
        meanings = {
            label.name: " ".join(label.description.split()) for label in self._corpus.label_set.labels
        }
        self._descriptions = {
            name: meaning
            for name, meaning in meanings.items()
            if not sources.screen.objection(f"{name}: {meaning}")
        }
        self.tokens_each = cache(self._tokens_each)

    def per_request(self, label: str, wanted: int, need: int) -> int:
        """How many sentences to ask for, when `need` of the `wanted` rows of `label` are lacking."""
        if self._settings.method != "few-shot":
            usual = _REWRITES
        elif self._settings.recipe == "paper":
            return 1
        else:
            # A study holds out whole requests, so a class gets ten or more where that is cheap.
            usual = min(max(wanted // 10, _FEWEST), _MOST)
        fitting = max(1, int(_MAX_REPLY_TOKENS / self.tokens_each(label)))
        # A spare sentence or two cost far less than another request.
        return min(self._settings.per_request or min(usual, fitting), need + 2)

    def build(self, label: str, count: int, position: str) -> Prompt:
        """A prompt for `count` sentences of `label`. Its `position` in the run seeds its random draws."""
        rng = random.Random(f"{self._settings.seed}:{label}:{position}")
        if self._settings.method == "back-translation":
            return self._translate_out(label)
        if self._settings.method == "paraphrase":
            source, controls = self._least_used(label), rng.sample(_CONTROLS, min(count, len(_CONTROLS)))
            prompt = self._render("paraphrase", label, count, source=quoted(source.text), controls=controls)
            return prompt, {"source": source.id, "controls": controls}
        rows, recipe = self._sources.of(label), self._settings.recipe
        examples = rng.sample(rows, min(_EXAMPLES, len(rows)))
        others = self._others(label)
        drawn = rng.sample(others, min(_MAX_RIVALS, len(others)))
        rivals = {name: self._descriptions[name] for name in others if name in drawn}
        prompt = self._render(
            recipe, label, count, examples=[quoted(r.text) for r in examples], rivals=rivals
        )
        return prompt, {"recipe": recipe, "examples": [row.id for row in examples]}

    def translate_back(self, label: str, count: int, translation: str, first: Provenance) -> Prompt:
        """The second half of a back-translation. It shows the `translation` that `first` got, and no more."""
        prompt = self._render("translate", label, count, source=quoted(translation))
        return prompt, first.model_dump(include={"source", "pivot"})

    def use_source(self, label: str, provenance: Provenance) -> None:
        """Count the source in the `provenance` of a request that is sent, so that the next takes another."""
        if provenance.source:
            self._uses[provenance.source] += 1
            uses, rank, position = self._heaps[label][0]
            heapq.heapreplace(self._heaps[label], (uses + 1, rank, position))

    def _translate_out(self, label: str) -> Prompt:
        """The first half of a back-translation. Each time a source is used, it takes the next pivot."""
        source = self._least_used(label)
        pivots = [pivot for pivot in self._settings.pivots if language_name(pivot) != self._language]
        if not pivots:
            raise TruegainError(f"Give --pivot a language other than the corpus's own, {self._language}.")
        pivot = pivots[(self._uses[source.id] + sum(source.id.encode())) % len(pivots)]
        prompt = self._render(
            "translate", label, 1, source=quoted(source.text), language=language_name(pivot)
        )
        return prompt, {"source": source.id, "pivot": pivot}

    def _tokens_each(self, label: str) -> float:
        """A generous token limit for one sentence. A larger one would use up more of the rate limit."""
        sizes = [len(row.text.encode()) for row in self._sources.of(label)]
        return float(np.percentile(sizes, 75)) / _BYTES_PER_TOKEN + 6

    def _others(self, label: str) -> list[str]:
        return [name for name in self._descriptions if name != label]

    def _least_used(self, label: str) -> Row:
        rows, seed = self._sources.of(label), self._settings.seed
        if label not in self._heaps:
            ranks = ((self._uses[row.id], seeded_rank(row.id, seed), n) for n, row in enumerate(rows))
            self._heaps[label] = sorted(ranks)
        return rows[self._heaps[label][0][2]]

    def _render(self, name: str, label: str, count: int, **values: object) -> str:
        others = self._others(label)
        of_class = {
            "label": label,
            "description": self._corpus.label_set.resolve(label, place=self._corpus.name).description,
            "others": others if len(others) <= _MAX_RIVALS else [],
            "count": count,
        }
        return self._templates.render(name, **(of_class | self._corpus_variables | values))

    @cached_property
    def _corpus_variables(self) -> dict[str, object]:
        corpus, spelling = self._corpus, self._corpus.spelling
        known = map(emotions().find, corpus.label_set.names)
        unpunctuated = spelling.unpunctuated and corpus.language not in _WRITTEN_WITHOUT_PUNCTUATION
        texts = [row.text for rows in self._sources.training.values() for row in rows]
        words, characters = (
            max(10, round(np.percentile([size(text) for text in texts], 95))) for size in (word_count, len)
        )
        return {
            "emotional": any(label and label.name != emotions().neutral for label in known),
            "domain": corpus.label_set.domain,
            "language": self._language,
            "reduced": " and ".join(["capitals"] * spelling.lowercased + ["punctuation"] * unpunctuated),
            "max_words": words,
            # Without spaces, a model can count characters but not words.
            "max_length": f"{characters} characters" if is_unspaced(texts) else f"{words} words",
        }
