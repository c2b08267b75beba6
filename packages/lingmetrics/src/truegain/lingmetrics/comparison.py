"""Comparing a synthetic corpus with a human one."""

import numpy as np
from pydantic import TypeAdapter

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.lingmetrics.measures import catalogue, repetition, trees
from truegain.lingmetrics.measures.matched import measure_matched
from truegain.lingmetrics.measures.whole_file import POS_NGRAMS, commonest_ngrams, measure_whole_files
from truegain.lingmetrics.parsing.cache import remembered
from truegain.lingmetrics.parsing.corpora import ParsedCorpora, model_for
from truegain.lingmetrics.parsing.models import SpacyModel
from truegain.lingmetrics.report.notes import comparison_notes
from truegain.lingmetrics.report.results import Comparison
from truegain.lingmetrics.settings import DEFAULT_PAIRS, MAX_PAIRS


def compare(
    original: Corpus,
    synthetic: Corpus,
    *,
    pairs: int = DEFAULT_PAIRS,
    seed: int = 0,
    cache: bool = True,
    spacy_model: str | None = None,
) -> Comparison:
    """Measure how `synthetic` differs from `original`, and how two samples of `original` differ.

    Args:
        original: The human corpus. Synthetic rows among its human ones are left out.
        synthetic: The generated corpus.
        pairs: The number of random pairs for the tree edit distance.
        seed: The seed of all samples.
        cache: Whether parses and finished comparisons are kept in the cache folder and read from it.
        spacy_model: A spaCy model's name or folder. German and English need none.
    """
    if not 1 <= pairs <= MAX_PAIRS:
        raise TruegainError(f"The number of pairs is {pairs:,}. Give one from 1 to {MAX_PAIRS:,}.")
    model, form = model_for([original, synthetic], spacy_model, cache=cache), TypeAdapter(Comparison)
    contents = [(corpus.name, corpus.label_set, corpus.rows) for corpus in (original, synthetic)]
    stored = remembered(
        ["comparison", contents, model.fingerprint, pairs, seed],
        lambda: form.dump_json(_compare(original, synthetic, model, pairs=pairs, seed=seed, cache=cache)),
        enabled=cache,
    )
    return form.validate_json(stored)


def _compare(
    original: Corpus, synthetic: Corpus, model: SpacyModel, *, pairs: int, seed: int, cache: bool
) -> Comparison:
    human = Corpus(original.human or original.rows, original.label_set, original.name)
    corpora = ParsedCorpora([human, synthetic], model, cache=cache)
    for_whole, for_matched = np.random.default_rng(seed).spawn(2)
    whole, labels = measure_whole_files(corpora, pairs, for_whole)
    matched, copies = measure_matched(corpora, pairs, for_matched), repetition.copies(corpora)
    names = {"original": corpora.sides[0].name, "synthetic": corpora.sides[1].name}
    return Comparison(
        whole=whole,
        labels=labels,
        pos_ngrams={name: commonest_ngrams(corpora, name) for name in POS_NGRAMS},
        matched=matched,
        duplicates=repetition.duplicates(corpora),
        copies=copies,
        rewrites=trees.rewrites(corpora),
        not_measured=catalogue.not_measured(corpora),
        notes=list(comparison_notes(corpora, matched, copies.rows, len(original.rows) - len(human.rows))),
        settings={**names, **corpora.settings, "seed": seed},
    )
