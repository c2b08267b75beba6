"""The paper's measures, taken as it takes them: on all rows of both corpora, whatever their sizes."""

from dataclasses import dataclass

import numpy as np

from truegain.lingmetrics.description import Description, defined
from truegain.lingmetrics.lexical import jaccard
from truegain.lingmetrics.material import Material
from truegain.lingmetrics.sampling import shared_labels
from truegain.lingmetrics.syntax import jsd
from truegain.lingmetrics.terms import Integers
from truegain.lingmetrics.trees import pair_distances

_LISTED_NGRAMS = 15


@dataclass(frozen=True)
class Distances:
    """Tree edit distances in summary. `histogram[d]` is the number of pairs at distance `d`."""

    pairs: int
    mean: float | None = None
    std: float | None = None
    median: float | None = None
    q1: float | None = None
    q3: float | None = None
    histogram: tuple[int, ...] = ()

    @classmethod
    def of(cls, distances: Integers | list[int]) -> "Distances":
        if not len(distances):
            return cls(0)
        std = float(np.std(distances, ddof=1)) if len(distances) > 1 else None
        median, q1, q3 = np.percentile(distances, [50, 25, 75]).tolist()
        histogram = tuple(np.bincount(distances).tolist())
        return cls(len(distances), float(np.mean(distances)), std, median, q1, q3, histogram)


@dataclass(frozen=True)
class Contrast:
    """Human and synthetic rows side by side: all of them, or those of one label."""

    original: Description
    synthetic: Description
    jaccard: float | None
    pos_jsd: dict[str, float | None]
    ted: Distances

    @classmethod
    def of(
        cls, material: Material, human: Integers, synthetic: Integers, ted: Integers | list[int]
    ) -> "Contrast":
        words, ngrams = material.parses.words, material.parses.pos_ngrams
        return cls(
            Description.of(material, human),
            Description.of(material, synthetic),
            defined(jaccard(words.take(human), words.take(synthetic))),
            {name: defined(jsd(each.counts(human), each.counts(synthetic))) for name, each in ngrams.items()},
            Distances.of(ted),
        )


def contrasts(
    material: Material, pairs: int, random: np.random.Generator
) -> tuple[Contrast, dict[str, Contrast]]:
    """All rows, and those of each label that both corpora have."""
    human, synthetic = material.sides
    ted = pair_distances(material, pairs, random)
    by_label = {
        label: Contrast.of(material, human.by_label[label], synthetic.by_label[label], ted.get(label, []))
        for label in shared_labels(material)
    }
    all_ted = np.concatenate([np.empty(0, dtype=int), *ted.values()])
    return Contrast.of(material, human.text, synthetic.text, all_ted), by_label


def commonest_ngrams(material: Material) -> dict[str, dict[str, list[float]]]:
    """The POS bigrams and trigrams with the largest shares, and their share of each corpus."""
    found = {}
    for name, ngrams in material.parses.pos_ngrams.items():
        counts = np.array([ngrams.counts(side.text) for side in material.sides])
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        found[name] = {
            ngrams.name(term): shares[:, term].tolist()
            for term in np.argsort(-shares.sum(axis=0), kind="stable")[:_LISTED_NGRAMS]
        }
    return found
