"""The tags that tie each answer to its text.

A tag is a number, which stands before the text, and a key word from the text, which stands after it. An
answer must repeat both. The numbers are in no order, so a model cannot go on counting without reading them.
None occurs in any text of the request, so no text can hold another's answer.
"""

import random
import unicodedata
from collections.abc import Sequence
from itertools import count, islice, product
from string import ascii_lowercase
from typing import NamedTuple

import regex

from truegain.core.text.scripts import UNSPACED
from truegain.synthgen.prompts.rendering import quoted

_NUMBER = regex.compile(r"\d+")
_LETTER = rf"[\p{{L}}\p{{M}}--{UNSPACED}]"
_WORD = regex.compile(
    rf"(?:[\p{{L}}&&[{UNSPACED}]]\p{{M}}{{0,3}}){{2}}|(?<!{_LETTER})(?=\p{{L}}){_LETTER}{{3,20}}(?!{_LETTER})",
    regex.VERSION1,
)
_SEARCHED_CHARACTERS = 200


class Tag(NamedTuple):
    number: int
    word: str


def draw_tags(texts: Sequence[str], seed: str) -> list[Tag]:
    """A tag for each of a request's `texts`. No two share a number or a key word."""
    taken = set(_NUMBER.findall(unicodedata.normalize("NFKC", " ".join(texts))))
    # Up to three digits are one token.
    free = list(islice((n for n in count(100) if str(n) not in taken), max(800, 2 * len(texts))))
    numbers = random.Random(seed).sample(free, len(texts))
    words: dict[str, str] = {}
    for text in texts:
        # Short words take the fewest tokens.
        own = sorted(_WORD.findall(text[:_SEARCHED_CHARACTERS]), key=len)
        word = next((word for word in own if folded(word) not in words), None) or next(
            word for word in map("".join, product(ascii_lowercase, repeat=2)) if word not in words
        )
        words[folded(word)] = word
    return list(map(Tag, numbers, words.values()))


def tagged_lines(texts: Sequence[str], tags: Sequence[Tag]) -> str:
    """The `texts` as a model is shown them, one a line."""
    return "\n".join(f"{tag.number} {quoted(text)} {tag.word}" for text, tag in zip(texts, tags, strict=True))


def folded(word: str) -> str:
    """What the spellings of one key word share."""
    return unicodedata.normalize("NFKC", word).casefold()
