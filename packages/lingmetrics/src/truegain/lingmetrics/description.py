"""The figures of one whole corpus, as they come out of its file: every row, in order."""

import math
from dataclasses import dataclass

from truegain.lingmetrics.lexical import mattr, mtld, ttr
from truegain.lingmetrics.material import Material, Side
from truegain.lingmetrics.resampled import length_spread
from truegain.lingmetrics.terms import Integers


def defined(value: float) -> float | None:
    """None in place of NaN, which JSON lacks."""
    return None if math.isnan(value) else value


@dataclass(frozen=True)
class Description:
    """Counts and measures of some rows. A measure is None where the rows or the model do not define it."""

    rows: int
    sentences: int
    tokens: int
    types: int
    ttr: float | None
    mattr: float | None
    mtld: float | None
    structure: dict[str, float | None]
    marks: dict[str, float | None]

    @classmethod
    def of(cls, material: Material, texts: Integers) -> "Description":
        terms = material.parses.words
        words = terms.take(texts)
        structure = {
            key: defined(rate.over(texts)) if rate else None for key, rate in material.structure.items()
        }
        return cls(
            rows=len(texts),
            sentences=len(set(material.sentence_of[texts].tolist())),
            tokens=len(words),
            types=int((terms.counts(texts) > 0).sum()),
            ttr=defined(ttr(words)),
            mattr=defined(mattr(words)),
            mtld=defined(mtld(words)),
            structure=structure | {"length_spread": length_spread(terms.lengths[texts])},
            marks={key: defined(rate.over(texts)) for key, rate in material.surface.items()},
        )


def describe_labels(material: Material, side: Side) -> dict[str, Description]:
    return {
        name: Description.of(material, side.by_label[name])
        for name in material.labels
        if name in side.by_label
    }
