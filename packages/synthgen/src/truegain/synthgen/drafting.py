"""What each method asks a language model."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.labels import emotions
from truegain.core.splits import seeded_rank
from truegain.core.text import word_count
from truegain.synthgen.journal import Order
from truegain.synthgen.material import Material
from truegain.synthgen.prompts import Prompts, language_name, quoted
from truegain.synthgen.scripts import is_unspaced
from truegain.synthgen.settings import Settings

EXAMPLES = 10
_MAX_OTHERS = 12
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


@dataclass(frozen=True)
class Draft:
    """A prompt, and what the provenance of its rows will say about it."""

    prompt: str
    provenance: dict[str, Any] = field(default_factory=dict)


class Drafter:
    def __init__(self, material: Material, settings: Settings, earlier: Iterable[Order]) -> None:
        self._material, self._settings = material, settings
        self._prompts = Prompts(settings.templates)
        self._uses = Counter(order.provenance.source for order in earlier if not order.follows)
        self._queues: dict[str, list[tuple[int, bytes, int]]] = {}
        self._language = language_name(material.corpus.language)

    def few_shot(self, label: str, count: int, rng: random.Random) -> Draft:
        """Ten examples, drawn afresh."""
        sources, recipe = self._material.sources(label), self._settings.recipe
        examples = rng.sample(sources, min(EXAMPLES, len(sources)))
        shown = [quoted(row.text) for row in examples]
        prompt = self._render(recipe, label, count, examples=shown, rivals=self._rivals(label, rng))
        return Draft(prompt, {"recipe": recipe, "examples": [row.id for row in examples]})

    def paraphrase(self, label: str, count: int, rng: random.Random) -> Draft:
        source = self._least_used(label)
        controls = rng.sample(_CONTROLS, min(count, len(_CONTROLS)))
        prompt = self._render("paraphrase", label, count, source=quoted(source.text), controls=controls)
        return Draft(prompt, {"source": source.id, "controls": controls})

    def translate_out(self, label: str) -> Draft:
        """The first half of a back-translation. Each time a source is used, it takes the next pivot."""
        source = self._least_used(label)
        pivots = [pivot for pivot in self._settings.pivots if language_name(pivot) != self._language]
        if not pivots:
            raise TruegainError(f"Give --pivot a language other than the corpus's own, {self._language}.")
        pivot = pivots[(self._uses[source.id] + sum(source.id.encode())) % len(pivots)]
        prompt = self._render(
            "translate", label, 1, source=quoted(source.text), language=language_name(pivot)
        )
        return Draft(prompt, {"source": source.id, "pivot": pivot})

    def translate_back(self, first: Order, translation: str, count: int) -> Draft:
        """The second half, which never sees the original."""
        prompt = self._render("translate", first.label, count, source=quoted(translation))
        return Draft(prompt, first.provenance.model_dump(include={"source", "pivot"}))

    def use(self, order: Order) -> None:
        """Count the source of an order that is placed, so that the next one takes another."""
        if order.provenance.source:
            self._uses[order.provenance.source] += 1
            uses, rank, position = self._queues[order.label][0]
            heapq.heapreplace(self._queues[order.label], (uses + 1, rank, position))

    def _rivals(self, label: str, rng: random.Random) -> dict[str, str]:
        """The other classes with their descriptions. Of a large label set, each request shows a few."""
        others = [other for other in self._showable if other != label]
        drawn = rng.sample(others, min(_MAX_OTHERS, len(others)))
        return {name: self._showable[name] for name in others if name in drawn}

    @cached_property
    def _showable(self) -> dict[str, str]:
        labels, screen = self._material.corpus.label_set.labels, self._material.screen
        meanings = {label.name: " ".join(label.description.split()) for label in labels}
        return {
            name: meaning for name, meaning in meanings.items() if not screen.objection(f"{name}: {meaning}")
        }

    def _least_used(self, label: str) -> Row:
        sources, seed = self._material.sources(label), self._settings.seed
        if label not in self._queues:
            ranks = ((self._uses[row.id], seeded_rank(row.id, seed), n) for n, row in enumerate(sources))
            self._queues[label] = sorted(ranks)
        return sources[self._queues[label][0][2]]

    def _render(self, name: str, label: str, count: int, **values: object) -> str:
        corpus = self._material.corpus
        others = [other for other in self._showable if other != label]
        common = {
            "label": label,
            "description": corpus.label_set.resolve(label, place=corpus.name).description,
            "others": others if len(others) <= _MAX_OTHERS else [],
            "emotional": self._emotional,
            "domain": corpus.label_set.domain,
            "language": self._language,
            "reduced": self._lost,
            **self._limits,
            "count": count,
        }
        return self._prompts.render(name, **(common | values))

    @cached_property
    def _emotional(self) -> bool:
        known = map(emotions().find, self._material.corpus.label_set.names)
        return any(label and label.name != emotions().neutral for label in known)

    @cached_property
    def _lost(self) -> str:
        """What the corpus lacks of its language's normal spelling."""
        corpus = self._material.corpus
        unpunctuated = corpus.spelling.unpunctuated and corpus.language not in _WRITTEN_WITHOUT_PUNCTUATION
        return " and ".join(["capitals"] * corpus.spelling.lowercased + ["punctuation"] * unpunctuated)

    @cached_property
    def _limits(self) -> dict[str, object]:
        """The 95th percentile of length. Without spaces, a model can count characters but not words."""
        texts = [row.text for rows in self._material.training.values() for row in rows]
        words, characters = (
            max(10, round(np.percentile([size(text) for text in texts], 95))) for size in (word_count, len)
        )
        length = f"{characters} characters" if is_unspaced(texts) else f"{words} words"
        return {"max_words": words, "max_length": length}
