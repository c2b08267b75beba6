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

    Words are lemmas in lower case. A sentence is a root of the parse with all below it, so a row may hold
    several. Typographic variants, such as curly quotation marks and German gender marks, change no figure.
    Overused words and patterns are at least 1.5 times as frequent as in human text, and pass a binomial test.

    The measures, by their keys:
        ttr: Distinct words divided by words, with the samples cut to equal token counts.
        mattr: The mean TTR of all windows of 100 words.
        mtld: The mean length of the runs of words whose TTR stays above 0.72, forwards and backwards.
        jaccard: Words in both samples divided by words in either, at equal token counts.
        pos_jsd_bigram, pos_jsd_trigram: The Jensen-Shannon divergence (base 2, and not its square root) of
            the universal part-of-speech n-grams within a row.
        repeated_rows, copied_rows: The share of rows that repeat another of their sample, or a human row.
        near_duplicates: The share of sentences that are at least 85% alike to another of their sample.
        openings, templates: The share of distinct ones among the first two words of the rows, and among the
            runs of five parts of speech.
        mentions, hashtags, links, emoji, placeholders, capitals, punctuation: The share of rows that have
            any. A placeholder is a mark such as `RT` or `[NAME]`.
        row_length, length_spread, sentence_length: The mean number of words in a row, its mean absolute
            deviation, and the mean number of words in a sentence.
        tree_depth: The mean number of arcs from a sentence's root to its deepest token.
        dependency_distance: The mean distance in tokens from a word to its head.
        subordination: Subordinate clauses in a sentence. In German these are relative clauses, verbs with a
            complementiser, and embedded verbs with their own subject. Otherwise they are `advcl`, `ccomp`,
            `csubj` and relative clauses.
        passives: Passives in a sentence. In German these are past participles under "werden", and otherwise
            verbs with a passive auxiliary or subject.
        ted: The mean tree edit distance of random pairs within a label, with ordered trees and unit costs.
        nearest_ted: The mean distance from each of 200 sentences to the nearest other human tree.
        detector_auc: The five-fold ROC AUC of a ridge classifier on the TF-IDF of words, word pairs, openings
            and part-of-speech n-grams, in samples of up to 3,000. Rows of one request stay in one fold.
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
