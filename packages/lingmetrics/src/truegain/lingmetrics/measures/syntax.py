"""Measures of the structure of sentences. A sentence is a root of the parse with all below it."""

import math
from dataclasses import dataclass

import numpy as np

from truegain.lingmetrics.parsing.corpora import ParsedCorpora
from truegain.lingmetrics.parsing.parses import Parses
from truegain.lingmetrics.parsing.terms import Integers, Mask

# English models use ClearNLP's labels, German ones TIGER's, and most others Universal Dependencies.
_TIGER_ONLY = ("sb", "nk", "mo", "oa", "oc")


@dataclass(frozen=True)
class Rate:
    """For each text, an amount and the number of units (rows, sentences, words) that it is spread over."""

    amount: Integers | Mask
    units: Integers | Mask

    def over(self, texts: Integers) -> float:
        units = self.units[texts].sum()
        return float(self.amount[texts].sum() / units) if units else math.nan


def row_length(corpora: ParsedCorpora) -> Rate:
    words = corpora.terms["words"].lengths
    return Rate(words, np.ones_like(words))


def sentence_length(corpora: ParsedCorpora) -> Rate:
    return _per_sentence(corpora.parses, corpora.parses.is_word)


def arc_length(corpora: ParsedCorpora) -> Rate:
    """The distance in tokens from a word to its head."""
    parses = corpora.parses
    distances = np.abs(parses.head_positions - np.arange(len(parses.heads))) * parses.is_word
    return Rate(parses.dep.totals(distances), parses.dep.totals(distances > 0))


def tree_depth(corpora: ParsedCorpora) -> Rate:
    """The number of arcs from a sentence's root down to its deepest token."""
    heads = corpora.parses.head_positions
    heights, level, depth = np.zeros_like(heads), np.arange(len(heads)), 0
    while len(level):
        at_root = heads[level] == level
        heights[level[at_root]] = depth
        level, depth = heads[level[~at_root]], depth + 1
    return _per_sentence(corpora.parses, heights)


def subordination(corpora: ParsedCorpora) -> Rate | None:
    """Subordinate clauses in a sentence, or None if the model has no label for them."""
    parses, dep = corpora.parses, corpora.parses.dep
    if _relations(parses, *_TIGER_ONLY):
        # A subject marks a finite verb better than its tag: a clause-final plural passes for an infinitive.
        embedded = _governing(parses, "sb") & dep.among("oc", "re", "sb", "mo")
        return _per_sentence(parses, dep.among("rc") | embedded | _governing(parses, "cp"))
    # Without a label of their own, relative clauses are among the clauses that modify a noun.
    relative = _relations(parses, "relcl", "acl:relcl") or _relations(parses, "acl")
    clauses = _relations(parses, "advcl", "ccomp", "csubj", "csubjpass")
    return _per_sentence(parses, dep.among(*clauses, *relative)) if clauses and relative else None


def passives(corpora: ParsedCorpora) -> Rate | None:
    """Verbs in the passive in a sentence, or None if the model has no label for them."""
    parses, model = corpora.parses, corpora.parses.model
    if _relations(parses, *_TIGER_ONLY):
        under_werden = parses.dep.among("oc") & parses.lemma.among("werden")[parses.head_positions]
        verbs = parses.tag.among("VVPP") & under_werden
        return _per_sentence(parses, verbs) if "VVPP" in model.tags and model.lemmatises else None
    # A passive without an auxiliary, as in Swedish or Russian, shows in its subject.
    dependents = _relations(parses, "auxpass", "aux:pass", "nsubj:pass", "csubj:pass")
    return _per_sentence(parses, _governing(parses, *dependents)) if dependents else None


def _per_sentence(parses: Parses, amounts: Integers | Mask) -> Rate:
    is_root = parses.head_positions == np.arange(len(amounts))
    return Rate(parses.dep.totals(amounts), parses.dep.totals(is_root))


def _relations(parses: Parses, *names: str) -> list[str]:
    """The model's relations that are one of `names`, or a subtype of one, as "ccomp:obj" is of "ccomp"."""
    # A pipeline may list its labels under a component of another name.
    known = parses.model.relations | set(map(parses.dep.name, range(parses.dep.size)))
    return [relation for relation in known if any(f"{relation}:".startswith(f"{name}:") for name in names)]


def _governing(parses: Parses, *relations: str) -> Mask:
    """For each token, whether it has a dependent in one of these relations."""
    return np.bincount(parses.head_positions[parses.dep.among(*relations)], minlength=len(parses.heads)) > 0
