"""One spelling for what is written in several ways, so that typography changes no figure."""

import re

from truegain.core.text.keys import canonical
from truegain.core.text.spelling import Spelling

# Soft hyphens, zero-width spaces, direction marks and byte order marks come with pasted text.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# spaCy would make words of an emoji's variation selector, skin tone and joiners.
_EMOJI_PARTS = re.compile(
    r"[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]|\u200d(?=[\u2600-\u2bff\U0001f000-\U0001faff])"
)
# What a word processor makes of typed signs. The em dash stays: it is a writer's choice.
_TYPED = {"„": '"', "“": '"', "”": '"', "«": '"', "»": '"', "‚": "'", "‘": "'", "’": "'", "…": "..."}
_TYPED |= dict.fromkeys("–\u2010\u2011", "-")
_TYPESET = re.compile(f"[{''.join(_TYPED)}]")
_GENDER_SUFFIX = re.compile(
    r"(?:[*:_·∗](?<=[a-zäöüß].)(?=[iI]nnen|(?:[iI]n|e[mnrs]?|[mnr])\b)|/(?<=[a-zäöüß].)-?(?=innen|in\b))(.)"
)
_GENDER_JOINT = re.compile(r"[:∗](?<=[a-zäöüß].)(?=[a-zäöü])")
_CAPITAL_I = re.compile(r"I(?<=[a-zäöüß]{3}I)(?=nnen|n\b)")


def tidy(text: str) -> str:
    """The text with composed umlauts, single spaces and no invisible characters."""
    return " ".join(canonical(_INVISIBLE.sub("", text)).split())


def without_gender_marks(text: str) -> str:
    """German text with "Bürger*innen", "Bürger:innen", "BürgerInnen" and their like as "Bürgerinnen"."""
    text = _GENDER_SUFFIX.sub(lambda mark: mark[1].lower(), text)
    return _GENDER_JOINT.sub("*", _CAPITAL_I.sub("i", text))


def respelled(tidied: str, spelling: Spelling, language: str) -> str:
    """The text as the parser gets it."""
    text = " ".join(_EMOJI_PARTS.sub("", tidied).split())
    text = _TYPESET.sub(lambda sign: _TYPED[sign[0]], text)
    return spelling.apply(without_gender_marks(text) if language == "de" else text)
