"""The words of a text, in scripts with and without spaces or capitals."""

import math
import unicodedata
from collections.abc import Sequence

import regex

from truegain.core.text.keys import without_addresses
from truegain.core.text.scripts import LOGOGRAPHIC, THAI_OR_ALIKE

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_STEM_LENGTH = 5
# Scripts that put no space between words, each with the usual number of characters in a word.
_UNSPACED = ((regex.compile(f"[{LOGOGRAPHIC}]+"), 1.7), (regex.compile(f"[{THAI_OR_ALIKE}]+"), 4.5))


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
