"""Steering a request towards what a class's human rows have and its accepted rows still lack."""

import bisect
import random
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from truegain.core.corpus import Corpus
from truegain.synthgen.words import Vocabulary, stem, words_of

_TOPICS = 8
_MIN_TOPIC_LENGTH = 6
_MAX_MEASURED = 5_000

_STANCES = ("speaking as 'I'", "speaking as 'we'", "addressing someone", "about third parties or events")
_PRONOUNS = {
    "de": (
        r"(?i)\b(ich|mi(r|ch)|mein\w{0,2})\b",
        r"(?i)\b(wir|uns(er\w{0,2})?)\b",
        r"(?<=.)\b(Sie|Ihnen)\b|(?i:\b(du|dir|dich|euch|eure?|herr|frau)\b)",
    ),
    "en": (r"(?i)\b(i|im|me|my)\b", r"(?i)\b(we|us|our)\b", r"(?i)\b(you|your|u)\b"),
}
_FORMS = ("questions", "exclamations", "statements with several clauses", "statements with one clause")
_OPENNESS = ("naming it or using its typical words", "implying it by the content alone")


@dataclass
class _Facet:
    """One way in which sentences differ, such as their length."""

    classify: Callable[[str], str] | None
    """None where the human rows cannot show it. Then what has been asked for is counted."""
    shares: Mapping[str, float]
    seen: Counter[str] = field(default_factory=Counter)
    """Accepted rows, and sentences on order."""

    @classmethod
    def measured(cls, classify: Callable[[str], str], human: Sequence[str]) -> "_Facet":
        return cls(classify, {value: n / len(human) for value, n in Counter(map(classify, human)).items()})

    def allot(self, count: int) -> dict[str, int]:
        """Give each of `count` sentences the value that is furthest below its share."""
        have, quota = self.seen, Counter[str]()
        total = have.total() + count
        for _ in range(count):
            quota[max(self.shares, key=lambda v: self.shares[v] * total - have[v] - quota[v])] += 1
        return dict(quota.most_common())


@dataclass(frozen=True)
class Brief:
    """What one request should contain: topic words, and for each facet how many sentences of each kind."""

    topics: list[str]
    mix: dict[str, dict[str, int]]


class Steering:
    """The briefs for one class."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, label: str, human: Sequence[str]) -> None:
        human, cues = human[:_MAX_MEASURED], vocabulary.cues(label)
        self._facets = {
            "length": _Facet.measured(_length_bands(human), human),
            "form": _form(corpus, human),
            "stance": _stance(corpus, human),
            "openness": _Facet.measured(lambda t: _OPENNESS[cues.isdisjoint(map(stem, words_of(t)))], human),
        }
        self._topics = Counter(
            word
            for text in human
            for word in dict.fromkeys(vocabulary.topic_words(text))
            if len(word) >= _MIN_TOPIC_LENGTH and stem(word) not in cues
        )
        self._covered: Counter[str] = Counter()
        self._read = 0

    def brief(self, count: int, accepted: Sequence[str], rng: random.Random) -> Brief:
        """The next brief, given the class's accepted rows."""
        for text in accepted[self._read :]:
            self._covered.update(set(words_of(text)))
            for facet in self._facets.values():
                if facet.classify:
                    facet.seen[facet.classify(text)] += 1
        self._read = len(accepted)
        mix = {name: facet.allot(count) for name, facet in self._facets.items()}
        return Brief(self._draw_topics(rng), mix)

    def expect(self, brief: Brief) -> None:
        """Count a brief's sentences as there, so that requests in flight complement each other."""
        self._covered.update(topic.lower() for topic in brief.topics)
        for name, quota in brief.mix.items():
            self._facets[name].seen.update(quota)

    def write_off(self, brief: Brief) -> None:
        """Undo `expect`: from now on, what really came is counted."""
        for name, quota in brief.mix.items():
            if self._facets[name].classify:
                self._facets[name].seen.subtract(quota)

    def _draw_topics(self, rng: random.Random) -> list[str]:
        """Words that human rows use often and accepted rows seldom."""
        weights = [count / (1 + self._covered[word.lower()]) ** 2 for word, count in self._topics.items()]
        drawn = rng.choices(list(self._topics), weights, k=2 * _TOPICS) if weights else []
        return list(dict.fromkeys(drawn))[:_TOPICS]


def _length_bands(human: Sequence[str]) -> Callable[[str], str]:
    """Sorts texts by the quartiles of the human rows' lengths: in words, or without spaces in characters."""
    spaced = sum(" " in text for text in human) > len(human) / 2
    unit = "words" if spaced else "characters"

    def size(text: str) -> int:
        return len(text.split() if spaced else text)

    low, *tops = (round(n) for n in np.percentile([size(text) for text in human], [5, 25, 50, 75, 97]))
    tops = sorted(set(tops))
    starts = [low, *(top + 1 for top in tops[:-1])]
    names = [f"{a}-{b} {unit}" if a < b else f"{b} {unit}" for a, b in zip(starts, tops, strict=True)]
    return lambda text: names[min(bisect.bisect_left(tops, size(text)), len(names) - 1)]


def _form(corpus: Corpus, human: Sequence[str]) -> _Facet:
    if corpus.spelling.unpunctuated:
        return _Facet(None, dict(zip(_FORMS, (0.05, 0.1, 0.45, 0.4), strict=True)))
    return _Facet.measured(_first_match((r"[?？]", r"[!！]", r"[,;:，]"), _FORMS), human)


def _stance(corpus: Corpus, human: Sequence[str]) -> _Facet:
    if corpus.language not in _PRONOUNS:
        return _Facet(None, dict(zip(_STANCES, (0.25, 0.2, 0.15, 0.4), strict=True)))
    return _Facet.measured(_first_match(_PRONOUNS[corpus.language], _STANCES), human)


def _first_match(patterns: Sequence[str], names: Sequence[str]) -> Callable[[str], str]:
    """Names a text after the first pattern found in it. The last name is for a text with none."""
    compiled = list(zip(map(re.compile, patterns), names, strict=False))
    return lambda text: next((name for pattern, name in compiled if pattern.search(text)), names[-1])
