"""Rewriting training rows with the words that a masked language model proposes."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

import regex

from truegain.core.contract import Provenance, Row
from truegain.core.errors import TruegainError
from truegain.core.splits import seeded_rank
from truegain.core.text.scripts import ngrams
from truegain.core.text.words import word_count
from truegain.synthgen.output.rows import Output
from truegain.synthgen.replacement.vocabulary import WORD, Vocabulary, stems_of
from truegain.synthgen.text.plurals import counted

if TYPE_CHECKING:
    from truegain.synthgen.replacement.masked_lm import MaskedWords, Span

_SOURCES_AT_ONCE = 96
_MIN_WORD_LENGTH = 4
_CHOICES = 5
_ATTEMPTS_PER_SIZE = 10
_FIRST_SHARE, _LARGEST_SHARE = 0.15, 0.5
# The lowest score that a new word may have. Each is tried only when the one before gives no more rows.
_THRESHOLDS = (-2.5, -4.0, -6.0, -8.0)
_LOWEST_WITHOUT_CUE = -4.0

# Never taken out or put in: a masked model finds a word's opposite as fitting as its synonym, and these
# verbs and pronouns have only other forms of themselves to offer.
_FIXED_WORDS = """nicht nichts kein keine niemand niemals kaum ohne gegen mehr weniger immer endlich leider
noch wieder gute guten guter gutes besser beste schlecht schlimm schön richtig falsch leicht schwer früh
früher spät später stark schwach sicher positiv negativ gewinnen gewonnen verlieren verloren steigen sinken
erfolg voll leer kalt warm alte alten neue neuen klein oben unten nach herr frau mich dich sich weil wenn
dass beim dessen deren wird werden wurde worden sind waren haben habe hatte hätte müssen will
never nothing nobody hardly without against more less always good better best great nice worse worst right
wrong easy hard love hate like happy glad sorry miss lose lost dont cant wont have were been does
nie nein weder not no nor none neither cannot"""
_NEGATIONS = {
    "fr": "ne pas non ni jamais rien aucun personne sans plus moins contre",
    "es": "ni nunca jamás nada nadie ningún ninguno tampoco sin menos contra",
    "pt": "não nem nunca jamais nada ninguém nenhum sem menos contra",
    "it": "non né mai niente nulla nessuno senza meno contro",
    "nl": "niet geen nooit niets niemand zonder minder tegen",
    "pl": "ani nigdy nic nikt żaden żadna bez mniej przeciw",
    "tr": "değil yok hiç hiçbir asla hayır",
    "ru": "не ни нет никогда ничего никто нельзя без против",
    "ar": "لا ولا لم ولم لن ولن ما ليس ليست وليس لست غير دون بدون بلا عدم أبدا ضد",
    "ko": "안",
    "hi": "न ना नहीं नही मत बिना कभी खिलाफ",
    "sv": "inte ej icke ingen inget inga aldrig utan varken",
    "da": "ikke ingen intet aldrig uden hverken",
    "no": "ikke ikkje ingen intet aldri uten verken",
    "fi": "ei en et emme ette eivät eikä älä koskaan ilman",
    "cs": "ne není nejsou ani nic nikdo nikdy žádný žádná bez proti",
    "hu": "ne nem sem nincs soha semmi senki nélkül ellen",
    "ro": "nu nici nimic nimeni fără contra",
    "el": "δεν μη μην όχι ούτε ποτέ τίποτα χωρίς",
    "uk": "не ні немає ніколи нічого ніхто без проти",
    "id": "tak tidak bukan belum jangan tanpa",
    "vi": "không chưa chẳng đừng",
    "he": "לא ולא אין ואין אל בלי ללא",
    "fa": "نه نیست هیچ هرگز بدون",
}
# Negations that stand inside words, and hiragana, in which Japanese inflects and negates.
_FIXED_CHARACTERS = regex.compile(r"[不没沒无無非未别別否勿莫않없못\p{Hiragana}]|ไม่|ไร้|ห้าม|아니|อย่า(?!ง)")


@dataclass(frozen=True)
class _Sentence:
    row: Row
    gaps: dict["Span", dict[str, float]]
    """For each word that may go, the words that may come and their scores."""
    anchored: bool
    """Whether it has a word that clearly marks its class, and so keeps that class under bolder changes."""

    def gaps_at(self, threshold: float) -> dict["Span", dict[str, float]]:
        lowest = threshold if self.anchored else max(threshold, _LOWEST_WITHOUT_CUE)
        weights = {
            span: {word: math.exp(min(score, 0) / 2) for word, score in choices.items() if score >= lowest}
            for span, choices in self.gaps.items()
        }
        return {span: choices for span, choices in weights.items() if choices}


def replace_words(output: Output) -> None:
    """Rewrite each class's training rows in turn, until `output` is full or they give nothing new."""
    _require_libraries()
    from truegain.synthgen.replacement.masked_lm import MaskedWords

    vocabulary = Vocabulary(output.sources)
    model = MaskedWords(output.settings.mask_model, vocabulary.alphabet)
    for label in output.lacking:
        _Rewriter(label, output, model, vocabulary).run()


def require_mask_model(name: str) -> None:
    """Look for the libraries and for the configuration of the model `name`, without loading any weights."""
    _require_libraries()
    from transformers.utils.hub import cached_file

    with suppress(OSError, ValueError):
        if cached_file(name, "config.json"):
            return
    raise TruegainError(
        f'The masked language model "{name}" cannot be loaded. Check --mask-model and the connection.'
    )


def _require_libraries() -> None:
    for library in ("torch", "transformers"):
        if not find_spec(library):
            raise TruegainError(
                f'Word replacement needs {library}. Install the "offline" extra, or set OPENAI_API_KEY.'
            )


def _is_free(word: str, taken: set[str]) -> bool:
    stems = stems_of(word)
    return bool(stems) and stems.isdisjoint(taken) and not _FIXED_CHARACTERS.search(word)


class _Rewriter:
    def __init__(self, label: str, output: Output, model: "MaskedWords", vocabulary: Vocabulary) -> None:
        self._label, self._output, self._model, self._vocabulary = label, output, model, vocabulary
        fixed = stems_of(f"{_FIXED_WORDS} {_NEGATIONS.get(output.sources.corpus.language, '')}")
        self._kept = vocabulary.cues(label) | fixed
        self._anchors = vocabulary.cues(label, clear=True)
        others = [vocabulary.cues(other, clear=True) for other in output.sources.training]
        self._unwanted = fixed | (set[str]().union(*others) - self._anchors)
        self._random = random.Random(f"{output.settings.seed}:{label}:{output.counts[label]}")

    @property
    def _lack(self) -> int:
        return self._output.lacking[self._label]

    def run(self) -> None:
        """Every source is rewritten once before any is rewritten again, and the safest changes come first."""
        rows, seed = self._output.sources.of(self._label), self._output.settings.seed
        uses = Counter(row.provenance.source for row in self._output.rows if row.provenance)
        unread = sorted(rows, key=lambda row: (uses[row.id], seeded_rank(row.id, seed)))
        unread = unread[: self._output.settings.most_sources]
        sources: list[_Sentence] = []
        while unread and self._lack:
            size = min(self._lack + 4, _SOURCES_AT_ONCE)
            read, unread = self._read(unread[:size]), unread[size:]
            sources += read
            self._round(read, _THRESHOLDS[0])
        for threshold in _THRESHOLDS:
            productive = sources
            while productive:
                productive = self._round(productive, threshold)
        if self._lack:
            self._output.stopped.setdefault(
                self._label,
                f"its {counted(len(rows), 'training row')} cannot yield more distinct rewrites. "
                "Give a larger corpus with --data, or generate with a language model",
            )

    def _round(self, sources: Sequence[_Sentence], threshold: float) -> list[_Sentence]:
        """Rewrite each source once, and return those that gave a row."""
        return [source for source in sources if self._lack and self._rewrite(source, threshold)]

    def _read(self, rows: Sequence[Row]) -> list[_Sentence]:
        tasks = [(row.text, self._spans(row.text)) for row in rows]
        sources = []
        for row, (text, spans), proposals in zip(rows, tasks, self._model.propose(tasks), strict=True):
            stems = stems_of(text)
            gaps = {
                span: self._choices(text[slice(*span)], proposal, stems)
                for span, proposal in zip(spans, proposals, strict=True)
            }
            sources.append(_Sentence(row, gaps, anchored=not stems.isdisjoint(self._anchors)))
        return sources

    def _spans(self, text: str) -> list["Span"]:
        """The words that may go. Where no space shows them, they are the model's tokens."""
        words = [word.span() for word in WORD.finditer(text) if len(word[0]) >= _MIN_WORD_LENGTH]
        spans = sorted(words + self._model.unspaced_tokens(text))
        return [span for span in spans if _is_free(text[slice(*span)], self._kept)]

    def _choices(self, old: str, proposal: dict[str, float], present: set[str]) -> dict[str, float]:
        choices: dict[str, float] = {}
        for word, score in proposal.items():
            word = self._output.sources.corpus.spelling.apply(word)
            if _is_free(word, present) and _is_free(word, self._unwanted) and self._alike(word, old):
                choices.setdefault(word, score)
        return dict(list(choices.items())[:_CHOICES])

    def _alike(self, word: str, old: str) -> bool:
        """Whether `word` is the same kind of word as `old`, and more than another ending of it."""
        trunk = min(len(word), len(old)) - 1
        return (
            word[0].isupper() == old[0].isupper()
            and word[1:] == word[1:].lower()
            and bool(ngrams(word)) == bool(ngrams(old))
            and word[:trunk].lower() != old[:trunk].lower()
            and (self._vocabulary.is_content(word) == self._vocabulary.is_content(old))
        )

    def _rewrite(self, source: _Sentence, threshold: float) -> bool:
        """Try for one new row, changing more words the longer it takes."""
        gaps, words = source.gaps_at(threshold), word_count(source.row.text)
        most = min(len(gaps), math.ceil(_LARGEST_SHARE * words))
        for size in range(max(1, min(most, math.ceil(_FIRST_SHARE * words))), most + 1):
            for changes in dict.fromkeys(self._draw(gaps, size) for _ in range(_ATTEMPTS_PER_SIZE)):
                if len({word for _, word in changes}) < size:
                    continue
                row = self._row(source, changes)
                reason = self._output.filter.check(row, source=source.row.text)
                # Random draws often repeat, so copies are not recorded as rejects.
                if reason not in ("copy", "near copy"):
                    self._output.add(row, reason)
                    return reason is None
        return False

    def _draw(self, gaps: dict["Span", dict[str, float]], size: int) -> tuple[tuple["Span", str], ...]:
        """Changes to `size` gaps, favouring those that have good choices."""
        spans = sorted(gaps, key=lambda span: self._random.expovariate(max(gaps[span].values())))[:size]
        return tuple(
            (s, self._random.choices(list(gaps[s]), list(gaps[s].values()))[0]) for s in sorted(spans)
        )

    def _row(self, source: _Sentence, changes: Sequence[tuple["Span", str]]) -> Row:
        text = source.row.text
        for (start, end), word in reversed(changes):
            text = text[:start] + word + text[end:]
        made = {
            "method": "replace",
            "model": self._output.settings.mask_model,
            "source": source.row.id,
            "replaced": [[source.row.text[slice(*span)], word] for span, word in changes],
        }
        return self._output.row(text, self._label, Provenance.model_validate(made))
