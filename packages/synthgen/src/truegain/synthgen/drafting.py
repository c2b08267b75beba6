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
from truegain.synthgen.journal import Order
from truegain.synthgen.material import Material
from truegain.synthgen.output import Output
from truegain.synthgen.prompts import Prompts, language_name, quoted
from truegain.synthgen.settings import Settings
from truegain.synthgen.steering import Brief, Steering
from truegain.synthgen.words import Vocabulary

EXAMPLES = 10
_MAX_OTHERS = 12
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
    brief: Brief | None = None


class Drafter:
    def __init__(
        self, material: Material, output: Output, settings: Settings, earlier: Iterable[Order]
    ) -> None:
        self._material, self._output, self._settings = material, output, settings
        self._prompts = Prompts(settings.templates)
        self._steering: dict[str, Steering] = {}
        self._uses = Counter(order.provenance.source for order in earlier if not order.follows)
        self._queues: dict[str, list[tuple[int, bytes, int]]] = {}
        self._language = language_name(material.corpus.language)

    def few_shot(self, label: str, count: int, rng: random.Random) -> Draft:
        """Ten examples, drawn afresh. The diverse recipe adds a brief."""
        sources, recipe = self._material.sources(label), self._settings.recipe
        examples = rng.sample(sources, min(EXAMPLES, len(sources)))
        brief = None
        if recipe == "diverse":
            brief = self.steering(label).brief(count, self._output.texts[label], rng)
        shown = [quoted(row.text) for row in examples]
        prompt = self._render(recipe, label, count, examples=shown, **(vars(brief) if brief else {}))
        return Draft(prompt, {"recipe": recipe, "examples": [row.id for row in examples]}, brief)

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

    def steering(self, label: str) -> Steering:
        if label not in self._steering:
            human = [row.text for row in self._material.sources(label)]
            self._steering[label] = Steering(self._material.corpus, self._vocabulary, label, human)
        return self._steering[label]

    def _least_used(self, label: str) -> Row:
        sources, seed = self._material.sources(label), self._settings.seed
        if label not in self._queues:
            ranks = ((self._uses[row.id], seeded_rank(row.id, seed), n) for n, row in enumerate(sources))
            self._queues[label] = sorted(ranks)
        return sources[self._queues[label][0][2]]

    def _render(self, name: str, label: str, count: int, **values: object) -> str:
        corpus = self._material.corpus
        others = [other for other in corpus.label_set.names if other != label]
        common = {
            "label": label,
            "description": corpus.label_set.resolve(label, place=corpus.name).description,
            "others": others if len(others) <= _MAX_OTHERS else [],
            "emotional": self._emotional,
            "domain": corpus.label_set.domain,
            "language": self._language,
            "reduced": corpus.spelling.lowercased or corpus.spelling.unpunctuated,
            "max_words": self._max_words,
            "count": count,
        }
        return self._prompts.render(name, **(common | values))

    @cached_property
    def _emotional(self) -> bool:
        known = map(emotions().find, self._material.corpus.label_set.names)
        return any(label and label.name != emotions().neutral for label in known)

    @cached_property
    def _max_words(self) -> int:
        lengths = [len(row.text.split()) for rows in self._material.training.values() for row in rows]
        return max(10, round(np.percentile(lengths, 95)))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._material)
