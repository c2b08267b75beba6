"""Scripts that put no space between words, such as Chinese, Japanese and Thai."""

from collections.abc import Sequence

import regex

LOGOGRAPHIC = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
THAI_OR_ALIKE = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"

UNSPACED = LOGOGRAPHIC + THAI_OR_ALIKE
"""Their characters, for use inside a character class."""
UNSPACED_RUN = regex.compile(f"[{UNSPACED}]+")

_NGRAM = regex.compile(f"[{LOGOGRAPHIC}]{{2}}|[{THAI_OR_ALIKE}]{{4}}")


def ngrams(text: str) -> list[str]:
    """The character n-grams of a text's unspaced parts, each about as long as a word."""
    return _NGRAM.findall(text, overlapped=True)


def is_unspaced(texts: Sequence[str]) -> bool:
    """Whether most letters are of such a script, judged on about 300 evenly spaced texts."""
    seen = "".join(text[:200] for text in texts[:: max(1, len(texts) // 300)])
    others = sum(map(str.isalpha, UNSPACED_RUN.sub("", seen)))
    return sum(map(len, UNSPACED_RUN.findall(seen))) > others
