"""Measures of grammar: the divergence of POS n-grams, and the structure of sentences."""

import math
from dataclasses import dataclass

import numpy as np

from truegain.lingmetrics.models import Model
from truegain.lingmetrics.parsing import Parses
from truegain.lingmetrics.terms import Floats, Integers, Mask

# English models use ClearNLP's labels, German ones TIGER's, and most others Universal Dependencies.
_CLAUSES = ("advcl", "ccomp", "csubj", "csubjpass")
_RELATIVE_CLAUSES = ("relcl", "acl:relcl")
# A passive without an auxiliary, as in Swedish or Russian, shows in its subject.
_PASSIVE_DEPENDENTS = ("auxpass", "aux:pass", "nsubj:pass", "csubj:pass")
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


def structure(parses: Parses, model: Model) -> dict[str, Rate | None]:
    """The structural measures of each text. A sentence is a root of the parse with all below it.

    A measure is None if the model has no label for it.
    """
    owners, texts = parses.dep.owners(), len(parses.dep.lengths)
    heads = parses.heads + parses.dep.offsets[owners]
    distances = np.abs(heads - np.arange(len(heads)))
    attached_words = parses.is_word & (distances > 0)

    def total(of_token: Mask | Integers) -> Floats:
        return np.bincount(owners, of_token, texts).astype(float)

    words, sentences = total(parses.is_word), total(distances == 0)
    # A pipeline may list its labels under a component of another name.
    relations = model.relations | set(map(parses.dep.name, range(parses.dep.size)))
    if relations.isdisjoint(_TIGER_ONLY):
        clauses, passives = _universal(parses, heads, relations)
    else:
        clauses, passives = _tiger(parses, heads, model)
    return {
        "row_length": Rate(words, np.ones(texts)),
        "sentence_length": Rate(words, sentences),
        "tree_depth": Rate(total(_heights(heads)), sentences),
        "dependency_distance": Rate(total(distances * attached_words), total(attached_words)),
        "subordination": None if clauses is None else Rate(total(clauses), sentences),
        "passives": None if passives is None else Rate(total(passives), sentences),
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


def _universal(parses: Parses, heads: Integers, relations: frozenset[str]) -> tuple[Mask | None, Mask | None]:
    """The heads of subordinate clauses, and the verbs in the passive."""
    # Without a label of their own, relative clauses are among the clauses that modify a noun.
    relative = _with_subtypes(_RELATIVE_CLAUSES, relations) or _with_subtypes(("acl",), relations)
    clauses = _with_subtypes(_CLAUSES, relations)
    passive = _with_subtypes(_PASSIVE_DEPENDENTS, relations)
    return (
        parses.dep.among(*clauses, *relative) if clauses and relative else None,
        _governing(parses.dep.among(*passive), heads) if passive else None,
    )


def _with_subtypes(names: tuple[str, ...], relations: frozenset[str]) -> list[str]:
    """The relations that are one of `names`, or a subtype of one, as "ccomp:obj" is of "ccomp"."""
    return [relation for relation in relations if any(f"{relation}:".startswith(f"{n}:") for n in names)]


def _tiger(parses: Parses, heads: Integers, model: Model) -> tuple[Mask, Mask | None]:
    """As `_universal`. TIGER labels neither, so they are read from complementisers and participles."""
    dep, tag = parses.dep, parses.tag
    # A subject marks a finite verb better than its tag: a clause-final plural passes for an infinitive.
    embedded = _governing(dep.among("sb"), heads) & dep.among("oc", "re", "sb", "mo")
    clauses = dep.among("rc") | embedded | _governing(dep.among("cp"), heads)
    passives = tag.among("VVPP") & dep.among("oc") & parses.lemma.among("werden")[heads]
    return clauses, passives if "VVPP" in model.tags and model.lemmatises else None


def _governing(dependents: Mask, heads: Integers) -> Mask:
    marked = np.zeros(len(heads), dtype=bool)
    marked[heads[dependents]] = True
    return marked
