"""Every measure on matched samples, set beside its human reference."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import loky
import numpy as np

from truegain.lingmetrics.measures import repetition, trees
from truegain.lingmetrics.measures.catalogue import MEASURES
from truegain.lingmetrics.measures.detector import Giveaway, detect
from truegain.lingmetrics.parsing.corpora import ParsedCorpora
from truegain.lingmetrics.parsing.terms import Integers
from truegain.lingmetrics.reference.ranges import MIN_SAMPLE, MeanDifference, Measure
from truegain.lingmetrics.reference.sampling import ALL_ROWS, Strata, row_strata, sentence_strata

DRAWS = 40


@dataclass(frozen=True)
class MatchedSamples:
    """What samples of equal size and label mix show. Too few sentences leave most of it empty.

    `size` is the number of sentences in each sample, and `sizes` that of each label. `available` has each
    label's numbers of human and of synthetic sentences.
    """

    size: int
    sizes: dict[str, int]
    available: dict[str, tuple[int, int]]
    measures: dict[str, Measure]
    by_label: dict[str, dict[str, Measure]] = field(default_factory=dict)
    overused: dict[str, list[repetition.Pattern]] = field(default_factory=dict)
    giveaways: list[Giveaway] = field(default_factory=list)
    nearest: trees.ListedDistances = field(default_factory=trees.ListedDistances)


def measure_matched(corpora: ParsedCorpora, pairs: int, random: np.random.Generator) -> MatchedSamples:
    """Take all measures, with `pairs` random pairs for the tree edit distance."""
    sentences = sentence_strata(corpora, random)
    available = {label: (len(h), len(s)) for label, (h, s) in sentences.groups.items()}
    # Exact repeats are measured on all rows, so many rows of one sentence are a finding too.
    of_rows = [key for key, each in MEASURES.items() if each.terms == "sentences"]
    found = _resample(corpora, of_rows, row_strata(corpora, pool_votes=True), random)
    if sentences.size < MIN_SAMPLE:
        return MatchedSamples(sentences.size, sentences.sizes, available, _judge(found))
    # The costly measures take a single draw.
    order = random.permutation(sentences.size)
    draw = sentences.draw(random)[:, order]
    found |= _resample(corpora, [key for key in MEASURES if key not in of_rows], sentences, random)
    found["near_duplicates"] = repetition.near_duplicate_shares(corpora, draw)
    found["nearest_ted"], nearest = trees.nearest_human_trees(corpora, draw)
    found["detector_auc"], aucs, detector = detect(corpora, draw, sentences.members[order], random)
    found["ted"], teds = trees.matched_pairs(corpora, sentences, pairs, random)
    of_labels = [key for key, each in MEASURES.items() if each.by_label]
    by_label = {
        label: _resample(corpora, of_labels, Strata({label: sentences.groups[label]}), random)
        | ({"detector_auc": aucs[number]} if number in aucs else {})
        | ({"ted": teds[label]} if label in teds else {})
        for number, (label, size) in enumerate(sentences.sizes.items())
        if label != ALL_ROWS and size >= MIN_SAMPLE
    }
    measures, label_tests = _judge(found), max(len(MEASURES), sum(map(len, by_label.values())))
    return MatchedSamples(
        sentences.size,
        sentences.sizes,
        available,
        measures,
        {label: _judge(own, label_tests) for label, own in by_label.items()},
        {kind: repetition.overused(corpora, kind, sentences) for kind in repetition.PATTERN_NAMES},
        detector.giveaways() if "detector_auc" in measures and measures["detector_auc"].differs else [],
        nearest,
    )


def _resample(
    corpora: ParsedCorpora, keys: list[str], strata: Strata, random: np.random.Generator
) -> dict[str, MeanDifference]:
    """Take these measures on many draws."""
    if strata.size < MIN_SAMPLE:
        return {}

    def once(own: np.random.Generator) -> dict[str, list[float]]:
        # Shuffled, so that neither a moving window nor a cut at a token count sees the labels in order.
        return _values(corpora, keys, strata.draw(own).take(own.permutation(strata.size), axis=1))

    first, *others = random.spawn(DRAWS)
    # The first draw fills the caches that the others share.
    draws = [once(first)]
    with ThreadPoolExecutor(loky.cpu_count()) as threads:
        draws += threads.map(once, others)
    return {
        key: MeanDifference.of_draws(np.array([d[key] for d in draws]), strata.size, MEASURES[key].is_count)
        for key in draws[0]
    }


def _values(corpora: ParsedCorpora, keys: list[str], draw: Integers) -> dict[str, list[float]]:
    """For each measure, its value on the three samples, or the anchor's distance to the other two."""
    tokens, values = {}, {}
    for kind in {MEASURES[key].terms for key in keys}:
        samples = [corpora.terms[kind].take(texts) for texts in draw]
        tokens[kind] = [sample[: min(map(len, samples))] for sample in samples]
    for key in keys:
        each = MEASURES[key]
        anchor, *others = tokens[each.terms]
        if each.statistic:
            values[key] = [each.statistic(sample) for sample in (anchor, *others)]
        elif each.distance:
            values[key] = [each.distance(anchor, other) for other in others]
        elif each.rate and (rate := corpora.once(each.rate)):
            values[key] = [rate.over(texts) for texts in draw]
    return values


def _judge(found: dict[str, MeanDifference], tests: int = len(MEASURES)) -> dict[str, Measure]:
    judged = {
        key: found[key].judge(tests, lower=bool(each.lower), higher=bool(each.higher), ceiling=each.ceiling)
        for key, each in MEASURES.items()
        if key in found
    }
    return {key: measure for key, measure in judged.items() if measure}
