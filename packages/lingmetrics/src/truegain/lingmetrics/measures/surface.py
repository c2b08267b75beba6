"""Shares of texts with marks, capitals and punctuation, in the spelling of the human corpus.

A trait that this spelling, or the script, cannot show has no units, and so is not measured.
"""

import numpy as np
import regex

from truegain.core.marks import find_marks
from truegain.core.text.spelling import PUNCTUATION
from truegain.core.text.words import has_case
from truegain.lingmetrics.measures.syntax import Rate
from truegain.lingmetrics.parsing.corpora import ParsedCorpora

_PUNCTUATION = regex.compile(PUNCTUATION)


def mark(kind: str, corpora: ParsedCorpora) -> Rate:
    hidden = corpora.human_spelling.unpunctuated and kind != "emoji"
    return _share([kind in own for own in corpora.once(_kinds_of_mark)], hidden)


def capitals(corpora: ParsedCorpora) -> Rate:
    hidden = corpora.human_spelling.lowercased or not has_case(corpora.once(_texts))
    return _share([text != text.lower() for text in corpora.once(_texts)], hidden)


def punctuation(corpora: ParsedCorpora) -> Rate:
    present = [bool(_PUNCTUATION.search(text)) for text in corpora.once(_texts)]
    return _share(present, corpora.human_spelling.unpunctuated)


def _texts(corpora: ParsedCorpora) -> list[str]:
    return [corpora.human_spelling.apply(text) for text in corpora.written]


def _kinds_of_mark(corpora: ParsedCorpora) -> list[tuple[str, ...]]:
    return [tuple(found.kind for found in find_marks(text)) for text in corpora.once(_texts)]


def _share(present: list[bool], hidden: bool) -> Rate:
    return Rate(np.array(present), np.full(len(present), not hidden))
