"""The measures that are taken on many draws of matched samples."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import loky
import numpy as np

from truegain.lingmetrics.lexical import jaccard, mattr, mtld, ttr
from truegain.lingmetrics.material import Material
from truegain.lingmetrics.reference import MIN_SAMPLE, Estimate
from truegain.lingmetrics.sampling import Draw, Strata, repeat_strata
from truegain.lingmetrics.surface import SURFACE
from truegain.lingmetrics.syntax import jsd
from truegain.lingmetrics.terms import Integers, Terms, tally

DRAWS = 40
# Counts that can be zero in all of a small human corpus.
_COUNTS = ("subordination", "passives", "repeated_rows", "copied_rows", "openings", *SURFACE)

Values = Mapping[str, Sequence[float]]
"""For each measure: its value on the three samples, or the anchor's distance to the other two."""


def overall_estimates(
    material: Material, sentences: Strata, random: np.random.Generator
) -> dict[str, Estimate]:
    return _resample(sentences, partial(_all_measures, material), random)


def row_estimates(material: Material, random: np.random.Generator) -> dict[str, Estimate]:
    """The measures of exact repeats, which alone need every row."""
    return _resample(repeat_strata(material), partial(_repeats, material), random)


def label_estimates(
    material: Material, sentences: Strata, label: str, random: np.random.Generator
) -> dict[str, Estimate]:
    return _resample(Strata({label: sentences.groups[label]}), partial(_main_measures, material), random)


def length_spread(lengths: Integers) -> float:
    """The mean absolute deviation from the mean."""
    return float(np.abs(lengths - lengths.mean()).mean())


def _resample(
    strata: Strata, measure: Callable[[Draw], Values], random: np.random.Generator
) -> dict[str, Estimate]:
    size = strata.size
    if size < MIN_SAMPLE:
        return {}

    def once(own: np.random.Generator) -> Values:
        # Shuffled, so that neither a moving window nor a cut at a token count sees the labels in order.
        return measure(strata.draw(own).at(own.permutation(size)))

    first, *others = random.spawn(DRAWS)
    # The first draw fills the caches that the others share.
    draws = [once(first)]
    with ThreadPoolExecutor(loky.cpu_count()) as threads:
        draws += threads.map(once, others)
    estimates = {}
    for key, values in draws[0].items():
        summarise = Estimate.of_samples if len(values) == len(Draw._fields) else Estimate.of_distances
        estimates[key] = summarise(
            np.array([draw[key] for draw in draws]), size, step=(key in _COUNTS) / size
        )
    return estimates


def _equally_long(terms: Terms, draw: Draw) -> list[Integers]:
    samples = [terms.take(texts) for texts in draw]
    shortest = min(map(len, samples))
    return [sample[:shortest] for sample in samples]


def _main_measures(material: Material, draw: Draw) -> Values:
    anchor, *others = words = _equally_long(material.parses.words, draw)
    values = {
        "ttr": [ttr(sample) for sample in words],
        "jaccard": [jaccard(anchor, other) for other in others],
        "row_length": [float(material.parses.words.lengths[texts].mean()) for texts in draw],
    }
    for name, ngrams in material.parses.pos_ngrams.items():
        anchor, *others = (tally(s, ngrams.size) for s in _equally_long(ngrams, draw))
        values[f"pos_jsd_{name}"] = [jsd(anchor, other) for other in others]
    return values


def _all_measures(material: Material, draw: Draw) -> Values:
    parses = material.parses
    words, rates = _equally_long(parses.words, draw), material.structure | material.surface
    return {
        **_main_measures(material, draw),
        **{key: [rate.over(texts) for texts in draw] for key, rate in rates.items() if rate},
        "mattr": [mattr(sample) for sample in words],
        "mtld": [mtld(sample) for sample in words],
        "openings": [ttr(sample) for sample in _equally_long(parses.openings, draw)],
        "templates": [ttr(sample) for sample in _equally_long(parses.templates, draw)],
        "length_spread": [length_spread(parses.words.lengths[texts]) for texts in draw],
    }


def _repeats(material: Material, draw: Draw) -> Values:
    human, synthetic = (side.sentence for side in material.sides)
    anchor, *others = samples = human[draw.anchor], human[draw.human], synthetic[draw.synthetic]
    return {
        "repeated_rows": [1 - ttr(sample) for sample in samples],
        "copied_rows": [float(np.isin(other, anchor, kind="table").mean()) for other in others],
    }
