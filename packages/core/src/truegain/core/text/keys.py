"""When two texts count as one: their canonical form, match key and signs."""

import re
import unicodedata

import regex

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
