"""Every measure on matched samples, set beside its human reference."""

from dataclasses import dataclass, field

import numpy as np

from truegain.lingmetrics import resampled, trees
from truegain.lingmetrics.catalogue import MEASURES
from truegain.lingmetrics.detector import Giveaway, detect
from truegain.lingmetrics.material import Material
from truegain.lingmetrics.reference import MIN_SAMPLE, Measure, judge
from truegain.lingmetrics.repetition import Pattern, near_duplicate_estimate, overused, pattern_kinds
from truegain.lingmetrics.sampling import ALL_ROWS, sentence_strata
from truegain.lingmetrics.terms import Integers


@dataclass(frozen=True)
class Matched:
    """What samples of equal size and label mix show. Too few sentences leave most of it empty.

    `sizes` is each label's sample size, and `available` its numbers of human and of synthetic sentences.
    """

    sizes: dict[str, int]
    available: dict[str, tuple[int, int]]
    measures: dict[str, Measure] = field(default_factory=dict)
    by_label: dict[str, dict[str, Measure]] = field(default_factory=dict)
    overused: dict[str, list[Pattern]] = field(default_factory=dict)
    giveaways: list[Giveaway] = field(default_factory=list)
    nearest: list[trees.TreePair] = field(default_factory=list)

    @property
    def size(self) -> int:
        """The number of sentences in each sample."""
        return sum(self.sizes.values())

    @property
    def enough(self) -> bool:
        """Whether the samples are large enough for a human reference."""
        return self.size >= MIN_SAMPLE


def measure_matched(
    material: Material, near_pairs: Integers, *, pairs: int, random: np.random.Generator, cache: bool
) -> Matched:
    """`near_pairs` are the near-duplicates of the synthetic corpus."""
    sentences = sentence_strata(material, random)
    available = {label: (len(h), len(s)) for label, (h, s) in sentences.groups.items()}
    estimates = resampled.row_estimates(material, random)
    if sentences.size < MIN_SAMPLE:
        # Many rows of one sentence are a finding too.
        return Matched(sentences.sizes, available, judge(estimates, tests=len(MEASURES)))
    # The costly measures take a single draw.
    order = random.permutation(sentences.size)
    draw = sentences.draw(random).at(order)
    estimates |= resampled.overall_estimates(material, sentences, random)
    estimates["near_duplicates"] = near_duplicate_estimate(material, near_pairs, draw, cache=cache)
    estimates["nearest_ted"], nearest = trees.nearest_human_trees(material, draw)
    estimates["detector_auc"], aucs, giveaways = detect(material, draw, sentences.members[order], random)
    estimates["ted"], teds = trees.pair_estimates(material.forest, sentences, pairs, random)
    by_label = {
        label: resampled.label_estimates(material, sentences, label, random)
        | ({"detector_auc": aucs[number]} if number in aucs else {})
        | ({"ted": teds[label]} if label in teds else {})
        for number, (label, size) in enumerate(sentences.sizes.items())
        if label != ALL_ROWS and size >= MIN_SAMPLE
    }
    measures = judge(estimates, tests=len(MEASURES))
    label_tests = max(len(MEASURES), sum(map(len, by_label.values())))
    return Matched(
        sentences.sizes,
        available,
        measures,
        {label: judge(own, tests=label_tests) for label, own in by_label.items()},
        {kind: overused(material, terms, sentences) for kind, terms in pattern_kinds(material).items()},
        giveaways if "detector_auc" in measures and measures["detector_auc"].differs else [],
        nearest,
    )
