"""The screen that keeps texts from being sent to a model or accepted from one. It knows only texts."""

import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

import regex

from truegain.core.errors import TruegainError
from truegain.core.text.near_copies import CopyIndex
from truegain.core.text.scripts import UNSPACED

WORD_LISTS = Path(__file__).parent / "screen.toml"

Objection = Literal["screened", "barred"]

# Where words are not set apart by spaces, or take particles, a word may begin and end anywhere.
_LETTER = rf"[\p{{L}}\p{{M}}--{UNSPACED}\p{{Hangul}}]"
_ARABIC_PARTICLES = "[وف]?(?:[بكل]?(?:ال)?|لل)"
# Invisible characters, and the vowel signs and elongation that Arabic may or may not write.
_OPTIONAL = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u064b-\u0652\u0640]")
_AGE = r"(?<!\d)(?:1[0-7]|[1-9])(?!\d)"
_DASHES = regex.compile(r"[\s\p{Pd}_]+")


def why_held_back(objection: Objection) -> str:
    """A sentence for the user on why texts were "screened" or "barred"."""
    if objection == "barred":
        return "You excluded such rows with --bar-row, --bar-word or truegain.toml."
    return (
        "As a precaution, this applies to any text that has both a word for a child or teenager and a sexual "
        "word, even if it is harmless."
    )


class Screen:
    """Holds back a text that has both a word for a minor and a word for sexual content.

    It also holds back what a user has barred: texts with one of `barred_words`, and copies or near
    copies of `barred_texts`. In a word, `*` stands for any letters.
    """

    def __init__(self, barred_words: Iterable[str] = (), barred_texts: Iterable[str] = ()) -> None:
        self._minors, self._sexual = _word_lists(WORD_LISTS)
        self._barred_words = _pattern(barred_words)
        self._barred_texts = CopyIndex(barred_texts)

    def objection(self, text: str, *, subject: str = "") -> Objection | None:
        """Why `text` is held back, or None. `subject`, such as a class's name, is read as part of it."""
        if self.sexualises_minors(f"{subject}. {text}"):
            return "screened"
        copied = len(self._barred_texts) and self._barred_texts.closest(text)
        return "barred" if copied or self._barred_words.search(_folded(text)) else None

    def require_class(self, name: str, description: str) -> None:
        """Refuse a class whose `name` and `description` fail the screen."""
        if self.sexualises_minors(f"{name}: {description}"):
            raise TruegainError(
                f'The name or description of "{name}" speaks of both minors and sexual content, and no such '
                "text is sent or generated. If the class means something else, reword it in the label set."
            )

    def sexualises_minors(self, text: str) -> bool:
        folded = _folded(text)
        return bool(self._sexual.search(folded) and self._minors.search(folded))


@cache
def _word_lists(path: Path) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    """The words for minors and those for sexual content. Texts mix languages, so all apply at once."""
    languages = tomllib.loads(path.read_text(encoding="utf-8")).values()
    minors, sexual = (
        _pattern(word for language in languages for word in language[kind].split(","))
        for kind in ("minors", "sexual")
    )
    return minors, sexual


def _folded(text: str) -> str:
    return _DASHES.sub(" ", _OPTIONAL.sub("", unicodedata.normalize("NFKC", text).casefold())).strip()


def _pattern(words: Iterable[str]) -> regex.Pattern[str]:
    """Words that begin alike share the test for a word's start, which takes most of the time."""
    by_start = defaultdict(list)
    for word in filter(None, map(_folded, words)):
        particles = _ARABIC_PARTICLES if regex.match(r"\p{Arabic}", word) else ""
        body = regex.escape(word.strip("*")).replace(r"\*", f"{_LETTER}*").replace(r"\ ", " ?")
        by_start[_edge(word[0], "(?<!") + particles].append(
            body.replace("<age>", _AGE) + _edge(word[-1], "(?!")
        )
    groups = (f"{start}(?:{'|'.join(bodies)})" for start, bodies in by_start.items())
    return regex.compile("|".join(groups) or "(?!)", regex.VERSION1)


def _edge(character: str, lookaround: str) -> str:
    """What keeps a word that begins or ends with `character` from matching inside a longer one."""
    if character.isdigit():
        return rf"{lookaround}\d)"
    return f"{lookaround}{_LETTER})" if regex.match(_LETTER, character, regex.VERSION1) else ""
