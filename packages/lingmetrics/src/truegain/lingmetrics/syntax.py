"""Measures of grammar: the divergence of POS n-grams, and the structure of sentences."""

import math
from dataclasses import dataclass

import numpy as np

from truegain.lingmetrics.parsing import Parses
from truegain.lingmetrics.terms import Floats, Integers, Mask

# English models use ClearNLP's labels, German ones TIGER's, and most others Universal Dependencies.
_CLAUSES = ("advcl", "advcl:relcl", "ccomp", "csubj", "csubjpass", "csubj:pass", "relcl", "acl:relcl")
_PASSIVE_AUXILIARIES = ("auxpass", "aux:pass")
_TIGER_ONLY = ("sb", "nk", "mo", "oa", "oc")


def jsd(first: Integers, second: Integers) -> float:
    """Jensen-Shannon divergence of two count vectors in bits, from 0 to 1 (Lin 1991). Not its square root."""
    if not first.any() or not second.any():
        return math.nan
    p, q = first / first.sum(), second / second.sum()
    return max(0.0, _entropy((p + q) / 2) - (_entropy(p) + _entropy(q)) / 2)


def _entropy(shares: Floats) -> float:
    present = shares[shares > 0]
    return float(-(present * np.log2(present)).sum())


@dataclass(frozen=True)
class Rate:
    """For each text, an amount and the number of units (rows, sentences, words) that it is spread over."""

    amount: Floats
    units: Floats

    def over(self, texts: Integers) -> float:
        units = self.units[texts].sum()
        return float(self.amount[texts].sum() / units) if units else math.nan


def structure(parses: Parses) -> dict[str, Rate]:
    """The structural measures of each text. A sentence is a root of the parse with all below it."""
    owners, texts = parses.dep.owners(), len(parses.dep.lengths)
    heads = parses.heads + parses.dep.offsets[owners]
    distances = np.abs(heads - np.arange(len(heads)))
    attached_words = parses.is_word & (distances > 0)

    def total(of_token: Mask | Integers) -> Floats:
        return np.bincount(owners, of_token, texts).astype(float)

    words, sentences = total(parses.is_word), total(distances == 0)
    clauses, passives = (_tiger if parses.dep.among(*_TIGER_ONLY).any() else _universal)(parses, heads)
    return {
        "row_length": Rate(words, np.ones(texts)),
        "sentence_length": Rate(words, sentences),
        "tree_depth": Rate(total(_heights(heads)), sentences),
        "dependency_distance": Rate(total(distances * attached_words), total(attached_words)),
        "subordination": Rate(total(clauses), sentences),
        "passives": Rate(total(passives), sentences),
    }


def _heights(heads: Integers) -> Integers:
    """At each root, the number of arcs down to its deepest token. Elsewhere zero."""
    heights = np.zeros(len(heads), dtype=np.int32)
    level = np.arange(len(heads))
    for depth in range(len(heads)):
        at_root = heads[level] == level
        heights[level[at_root]] = depth
        level = heads[level[~at_root]]
        if not len(level):
            break
    return heights


def _universal(parses: Parses, heads: Integers) -> tuple[Mask, Mask]:
    """The heads of subordinate clauses, and the verbs in the passive."""
    return parses.dep.among(*_CLAUSES), _governing(parses.dep.among(*_PASSIVE_AUXILIARIES), heads)


def _tiger(parses: Parses, heads: Integers) -> tuple[Mask, Mask]:
    """As `_universal`. TIGER labels neither, so they are read from complementisers and participles."""
    dep, tag = parses.dep, parses.tag
    # A subject marks a finite verb better than its tag: a clause-final plural passes for an infinitive.
    embedded = _governing(dep.among("sb"), heads) & dep.among("oc", "re", "sb", "mo")
    clauses = dep.among("rc") | embedded | _governing(dep.among("cp"), heads)
    return clauses, tag.among("VVPP") & dep.among("oc") & parses.lemma.among("werden")[heads]


def _governing(dependents: Mask, heads: Integers) -> Mask:
    marked = np.zeros(len(heads), dtype=bool)
    marked[heads[dependents]] = True
    return marked
