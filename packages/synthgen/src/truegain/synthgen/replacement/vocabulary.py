"""What a corpus's own word counts say: which words carry content, and which give a class away."""

import math
from collections import Counter

import regex

from truegain.core.text.keys import canonical
from truegain.core.text.scripts import UNSPACED, ngrams
from truegain.synthgen.filters.sources import SourceRows

WORD = regex.compile(rf"(?<![\w@#/'’-])(?=\p{{L}})[\p{{L}}\p{{M}}--{UNSPACED}]+(?![\w/'’-])", regex.VERSION1)

_MIN_CONTENT_LENGTH = 4
_FUNCTION_SHARE = 0.012
_MIN_FUNCTION_COUNT = 5
_STEM_LENGTH = 5
# In how many of a class's rows a stem must stand, and how many times likelier it must be there.
_CUE, _CLEAR_CUE = (2, 4.0), (3, 10.0)


def words_of(text: str) -> list[str]:
    """A text's words. In a script without spaces, character n-grams stand for them."""
    text = canonical(text).lower()
    return [*WORD.findall(text), *ngrams(text)]


def stem(word: str) -> str:
    return word.lower()[:_STEM_LENGTH]


def stems_of(text: str) -> set[str]:
    return set(map(stem, words_of(text)))


class Vocabulary:
    """Word statistics of the training rows. It needs no word list, and so serves any language."""

    def __init__(self, sources: SourceRows) -> None:
        self._label_set = sources.corpus.label_set
        self._sizes = {label: len(rows) for label, rows in sources.training.items()}
        self.counts: Counter[str] = Counter()
        self._stems: dict[str, Counter[str]] = {label: Counter() for label in sources.training}
        for label, rows in sources.training.items():
            for row in rows:
                words = set(words_of(row.text))
                self.counts.update(words)
                self._stems[label].update(set(map(stem, words)))
        self._all_stems = sum(self._stems.values(), Counter[str]())
        self._total = sum(self._sizes.values())
        self.alphabet = set("".join(self.counts))

    def is_content(self, word: str) -> bool:
        """Whether a word is too long and too rare to be an article, a pronoun or the like."""
        common = max(_MIN_FUNCTION_COUNT, _FUNCTION_SHARE * self._total)
        parts = ngrams(word) or [word.lower()] * (len(word) >= _MIN_CONTENT_LENGTH)
        return any(self.counts[part] < common for part in parts)

    def cues(self, label: str, *, clear: bool = False) -> set[str]:
        """Stems of the label's names, and stems that are several times likelier in its rows than elsewhere.

        With `clear`, only those that are so by a wide margin and in more than a few rows.
        """
        definition = self._label_set.resolve(label, place="The label set")
        named = words_of(" ".join([definition.name, *definition.aliases]))
        size, rest = self._sizes[label], self._total - self._sizes[label]
        fewest, odds = _CLEAR_CUE if clear else _CUE
        found = {stem(word) for word in named if len(word) > 2 or ngrams(word)}
        for key, count in self._stems[label].items():
            expected = size * (self._all_stems[key] - count + 0.5) / (rest + 1)
            if count >= fewest and count - math.sqrt(count) / 2 > odds * expected:
                found.add(key)
        return found
