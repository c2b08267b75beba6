"""Views of a text: its canonical form, its match key and signs, its length, and a corpus's spelling."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import regex

# What an unpunctuated corpus lacks: punctuation and signs such as € or +, but not emoji.
# The class reads the same in Python's `regex` and in a `tokenizer.json` normaliser.
PUNCTUATION = r"[\p{P}\p{Sm}\p{Sc}\p{Sk}]"

_PUNCTUATION = regex.compile(PUNCTUATION)
_KEY_PART = regex.compile(r"[\p{L}\p{M}\p{So}]+|\p{N}+(?:[^\p{L}\p{N}]+\p{N}+)*")
_COMMON_MARKS = re.compile(r"""[-.,:;!?'"()/#@*–’„“”]""")
_DIGIT_GAP = regex.compile(r"\P{N}+")
_SIGNS = re.compile(
    r"""(?=[-+−:;=()^<>*_#])(?:
      [:;=] [-'^]? (?: [()\[\]{}\\|*$@] | /(?!/) )  # :) ;-( :/
    | (?<!\S) [()] [-']? [:;=]                      # (:
    | \^_*\^ | [-<>;*]_+[-<>;*]                     # ^^ -_-
    | </?3 | [<>]
    | (?<!\w) [-+−] (?=\d)                          # +1
    | (?<=\w) (?: \++ | \# ) (?!\w)                 # C++ A+ C#
    )""",
    re.VERBOSE,
)
_LINK_OR_MENTION = re.compile(r"https?://\S+|www\.\S+|(?<!\w)(?:RT )?@\w+")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_STEM_LENGTH = 5
_HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]+")
_THAI_OR_ALIKE = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]+")
# Scripts that put no space between words, each with the usual number of characters in a word.
_UNSPACED = ((_HAN_OR_KANA, 1.7), (_THAI_OR_ALIKE, 4.5))
# A corpus has a trait when nearly all of its rows do; a few stray rows do not undo it.
_TRAIT_SHARE = 0.98


def canonical(text: str) -> str:
    """The text with composed umlauts and accents (NFC), as parsers expect it."""
    return unicodedata.normalize("NFC", text)


def match_key(text: str) -> str:
    """What two spellings of one sentence share: letters, digits and emoji, without case or spacing.

    A gap between digits is kept, since "1,5" is not "15".
    """
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\ufe0f", "")
    # Most texts hold nothing but letters, spaces and the commonest marks, and need no closer look.
    if (letters := _COMMON_MARKS.sub("", folded.replace(" ", ""))).isalpha():
        return letters
    parts = _KEY_PART.findall(folded)
    return "".join(_DIGIT_GAP.sub(" ", p) if p[0].isdigit() else p for p in parts) or folded.strip()


def signs(text: str) -> str:
    """The emoticons and signs that the match key drops though they change the meaning, as in ":(" or "-1"."""
    return " ".join(_SIGNS.findall(text))


def without_addresses(text: str) -> str:
    """The text without its links and mentions, which a repost changes."""
    return _LINK_OR_MENTION.sub(" ", text) if "@" in text or "://" in text or "www." in text else text


def stems(text: str) -> list[str]:
    """The distinct words, cut to five letters. A script without spaces gives n-grams of a word's length."""
    found: list[str] = []
    text = unicodedata.normalize("NFKC", without_addresses(text)).casefold()
    for script, word_length in _UNSPACED:
        if runs := script.findall(text):
            size, text = math.ceil(word_length), script.sub(" ", text)
            found += (run[at : at + size] for run in runs for at in range(max(1, len(run) - size + 1)))
    return list(dict.fromkeys([*found, *(word[:_STEM_LENGTH] for word in _WORD.findall(text))]))


def word_count(text: str) -> int:
    """How many words a text has. In a script without spaces, it is estimated from the characters."""
    estimated = 0.0
    for script, word_length in _UNSPACED:
        if runs := script.findall(text):
            estimated += sum(map(len, runs)) / word_length
            text = script.sub(" ", text)
    words = text.split()
    return (
        math.ceil(estimated) + sum(any(map(str.isalnum, word)) for word in words) if estimated else len(words)
    )


def has_case(texts: Sequence[str]) -> bool:
    """Whether most words are in a script that has capitals, judged on about 300 evenly spaced texts."""
    seen = " ".join(text[:200] for text in texts[:: max(1, len(texts) // 300)])
    cased = sum(word.lower() != word.upper() for word in seen.split())
    return cased > word_count(" ".join(regex.findall(r"\p{Lo}[\p{Lo}\p{M}]*", seen)))


@dataclass(frozen=True)
class Spelling:
    """How a corpus was reduced before it was saved. The default is ordinary spelling."""

    lowercased: bool = False
    unpunctuated: bool = False

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Spelling":
        """The profile of a corpus, judged on at most about 20,000 evenly spaced texts."""
        seen = texts[:: max(1, len(texts) // 20_000)]
        if len(seen) == 0:
            return cls()
        needed = _TRAIT_SHARE * len(seen)
        return cls(
            lowercased=sum(text == text.lower() for text in seen) >= needed and has_case(seen),
            unpunctuated=sum(not _PUNCTUATION.search(text) for text in seen) >= needed,
        )

    def __or__(self, other: "Spelling") -> "Spelling":
        """The spelling that both corpora can be brought to."""
        return Spelling(self.lowercased or other.lowercased, self.unpunctuated or other.unpunctuated)

    def __str__(self) -> str:
        traits = ["lower-cased"] * self.lowercased + ["unpunctuated"] * self.unpunctuated
        return " and ".join(traits) or "cased and punctuated"

    def apply(self, text: str) -> str:
        """The canonical text in this spelling. Punctuation is deleted: "EU-Rat" becomes "EURat"."""
        text = canonical(text)
        if self.lowercased:
            text = text.lower()
        if self.unpunctuated:
            text = " ".join(_PUNCTUATION.sub("", text).split())
        return text
