"""Measures of a text's surface: its marks, capitals and punctuation."""

from collections.abc import Sequence

import numpy as np
import regex

from truegain.core.marks import KINDS, find_marks
from truegain.core.text import PUNCTUATION, Spelling, has_case
from truegain.lingmetrics.syntax import Rate

SURFACE = (*KINDS, "capitals", "punctuation")
_PUNCTUATION = regex.compile(PUNCTUATION)


def surface(written: Sequence[str], spelling: Spelling) -> dict[str, Rate]:
    """Which texts have each trait, as a model reads them that was trained on a corpus in `spelling`.

    A trait is not measured where that spelling, or the script, cannot show it.
    """
    texts = [spelling.apply(text) for text in written]
    kinds = [{mark.kind for mark in find_marks(text)} for text in texts]
    present = {kind: [kind in own for own in kinds] for kind in KINDS}
    present["capitals"] = [text != text.lower() for text in texts]
    present["punctuation"] = [bool(_PUNCTUATION.search(text)) for text in texts]
    lacking = dict.fromkeys(present.keys() - {"emoji"}, spelling.unpunctuated)
    lacking["capitals"] = spelling.lowercased or not has_case(texts)
    return {
        key: Rate(np.array(has, dtype=float), np.full(len(texts), float(not lacking.get(key))))
        for key, has in present.items()
    }
