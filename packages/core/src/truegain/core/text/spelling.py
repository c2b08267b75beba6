"""Whether a corpus was lower-cased or stripped of its punctuation, and doing the same to other text."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from truegain.core.text.keys import canonical
from truegain.core.text.words import has_case

# What an unpunctuated corpus lacks: punctuation and signs such as € or +, but not emoji.
# The class reads the same in Python's `regex` and in a `tokenizer.json` normaliser.
PUNCTUATION = r"[\p{P}\p{Sm}\p{Sc}\p{Sk}]"

_PUNCTUATION = regex.compile(PUNCTUATION)
# A corpus has a trait when nearly all of its rows do; a few stray rows do not undo it.
_TRAIT_SHARE = 0.98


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
