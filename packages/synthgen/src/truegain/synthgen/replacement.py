"""Contextual word replacement: the generator that needs no key."""

import math
import os.path
import random
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from truegain.core.contract import Provenance, Row
from truegain.core.errors import TruegainError
from truegain.core.splits import seeded_rank
from truegain.core.text import canonical
from truegain.synthgen.harvest import Harvest
from truegain.synthgen.settings import Settings
from truegain.synthgen.words import WORD, Vocabulary, stem

if TYPE_CHECKING:
    from truegain.synthgen.masked_words import MaskedWords, Span

_SOURCES_AT_ONCE = 64
_CHOICES = 5
_MIN_SCORE = -6.0
_ATTEMPTS = 60
_ATTEMPTS_PER_SIZE = 10
_FIRST_SHARE, _LARGEST_SHARE = 0.15, 0.4

# A masked model finds a word's opposite as fitting as its synonym, so these are never taken out or put in.
_POLAR = frozenset(
    map(
        stem,
        """nicht nichts kein keine niemand niemals kaum ohne gegen mehr weniger immer endlich leider gut gute
        guten guter gutes besser beste schlecht schlimm schön richtig falsch leicht schwer früher später
        stark schwach sicher positiv negativ gewinnen gewonnen verlieren verloren steigen sinken erfolg
        not never nothing nobody hardly without against more less always good better best great nice bad
        worse worst right wrong easy hard love hate like happy glad sorry miss lose lost""".split(),
    )
)


@dataclass(frozen=True)
class _Gap:
    span: "Span"
    choices: dict[str, float]
    """Words and their weights."""


def replace_words(harvest: Harvest, settings: Settings) -> None:
    """Rewrite each class's training rows in turn, until it is full or they yield nothing new."""
    model, vocabulary = _load(settings.mask_model), Vocabulary(harvest.material)
    for label in harvest.output.lacking:
        _Rewriter(label, harvest, model, vocabulary, settings).run()


def _load(name: str) -> "MaskedWords":
    try:
        from truegain.synthgen.masked_words import MaskedWords
    except ModuleNotFoundError as error:
        raise TruegainError(
            f'Word replacement needs {error.name}. Install synthgen\'s "offline" extra, or set OPENAI_API_KEY.'
        ) from None
    return MaskedWords(name)


class _Rewriter:
    def __init__(
        self, label: str, harvest: Harvest, model: "MaskedWords", vocabulary: Vocabulary, settings: Settings
    ) -> None:
        self._label, self._harvest, self._model, self._settings = label, harvest, model, settings
        self._vocabulary = vocabulary
        self._kept = vocabulary.cues(label) | _POLAR
        self._random = random.Random(f"{settings.seed}:{label}:{len(harvest.output.texts[label])}")

    def run(self) -> None:
        output, sources = self._harvest.output, self._harvest.material.sources[self._label]
        uses = Counter(row.provenance.source for row in output.rows if row.provenance)
        unread = sorted(sources, key=lambda row: (uses[row.id], seeded_rank(row.id, self._settings.seed)))
        ready: deque[tuple[Row, list[_Gap]]] = deque()
        while (lack := output.lacking.get(self._label, 0)) and (unread or ready):
            size = min(lack, _SOURCES_AT_ONCE)
            turn, unread = self._read(unread[:size]) if unread else [ready.popleft()], unread[size:]
            ready.extend(entry for entry in turn if self._rewrite(*entry))
        if self._label in output.lacking:
            self._harvest.give_up(
                self._label,
                f"its {len(sources):,} training rows cannot yield more distinct rewrites. "
                "Give a larger corpus with --data, or generate with a language model",
            )

    def _read(self, sources: Sequence[Row]) -> list[tuple[Row, list[_Gap]]]:
        """Each source with its gaps. Every other gap is masked at a time, so that the context remains."""
        texts = [canonical(source.text) for source in sources]
        tasks = [(text, self._spans(text)[half::2]) for text in texts for half in (0, 1)]
        gaps: dict[str, list[_Gap]] = {text: [] for text in texts}
        tasks = [(text, spans) for text, spans in tasks if spans]
        for (text, spans), proposals in zip(tasks, self._model.propose(tasks), strict=True):
            for span, proposal in zip(spans, proposals, strict=True):
                if choices := self._choices(text, span, proposal):
                    gaps[text].append(_Gap(span, choices))
        return [(source, gaps[text]) for source, text in zip(sources, texts, strict=True) if gaps[text]]

    def _spans(self, text: str) -> list["Span"]:
        return [word.span() for word in WORD.finditer(text) if self._free(word[0])]

    def _free(self, word: str) -> bool:
        return self._vocabulary.is_content(word) and stem(word) not in self._kept

    def _choices(self, text: str, span: "Span", proposal: dict[str, float]) -> dict[str, float]:
        old, present = text[slice(*span)], set(map(stem, WORD.findall(text)))
        choices: dict[str, float] = {}
        for word, score in proposal.items():
            word = self._harvest.material.corpus.spelling.apply(word)
            fresh = stem(word) not in present and not _inflects(word, old)
            if fresh and self._free(word) and word[0].isupper() == old[0].isupper() and score >= _MIN_SCORE:
                choices.setdefault(word, math.exp(score / 2))
        return dict(list(choices.items())[:_CHOICES])

    def _rewrite(self, source: Row, gaps: list[_Gap]) -> bool:
        """Try for one new row, changing more words the longer it takes. Tell whether there was one."""
        text = canonical(source.text)
        words = len(text.split())
        most = min(len(gaps), math.ceil(_LARGEST_SHARE * words))
        for attempt in range(_ATTEMPTS):
            size = min(most, math.ceil(_FIRST_SHARE * words) + attempt // _ATTEMPTS_PER_SIZE)
            row = self._row(source, text, self._draw(gaps, size))
            reason = self._harvest.filter.check(row, source=source.text)
            # Drawing a repeat is how the search goes, and no reject worth keeping.
            if reason not in ("copy", "near copy"):
                self._harvest.take(row, reason)
                return reason is None
        return False

    def _draw(self, gaps: list[_Gap], size: int) -> list[tuple["Span", str]]:
        """Changes to `size` gaps, favouring those that have good choices."""
        order = sorted(gaps, key=lambda gap: self._random.expovariate(max(gap.choices.values())))
        return sorted(
            (gap.span, self._random.choices(list(gap.choices), list(gap.choices.values()))[0])
            for gap in order[:size]
        )

    def _row(self, source: Row, text: str, changes: list[tuple["Span", str]]) -> Row:
        replaced = [[text[slice(*span)], word] for span, word in changes]
        for (start, end), word in reversed(changes):
            text = text[:start] + word + text[end:]
        provenance = {"method": "replace", "model": self._settings.mask_model, "source": source.id}
        return self._harvest.row(
            text, self._label, Provenance.model_validate(provenance | {"replaced": replaced})
        )


def _inflects(word: str, old: str) -> bool:
    """Whether two words differ only in their endings, so that swapping them would break the grammar."""
    shared = os.path.commonprefix([word.lower(), old.lower()])
    return len(shared) >= min(len(word), len(old)) - 1
