import numpy as np
from apted import APTED
from apted.helpers import Tree
from hypothesis import given, settings
from hypothesis import strategies as st

from truegain.lingmetrics import tree_edit_distance
from truegain.lingmetrics.measures.tree_distance import Forest
from truegain.lingmetrics.measures.trees import nearest
from truegain.lingmetrics.parsing.terms import offsets_of

LABELS = st.sampled_from("abc")
TREES = st.recursive(
    st.tuples(LABELS, st.just([])),
    lambda trees: st.tuples(LABELS, st.lists(trees, max_size=4)),
    max_leaves=12,
)


def for_apted(tree):
    return Tree(tree[0], *map(for_apted, tree[1]))


def random_parses(count, random):
    """Labels and heads of texts that may be empty, have several roots, or have arcs that cross."""
    parses = []
    for length in random.integers(0, 14, count):
        order, heads = random.permutation(length), np.zeros(length, dtype=int)
        for place, token in enumerate(order):
            heads[token] = order[random.integers(place + 1)]
        parses.append((random.integers(0, 4, length), heads))
    return parses


def forest_of(parses):
    labels, heads = zip(*parses, strict=True)
    return Forest(np.concatenate(labels), np.concatenate(heads), offsets_of(np.array([*map(len, heads)])))


def parse_for_apted(labels, heads):
    def below(token):
        return Tree(labels[token], *(below(t) for t, head in enumerate(heads) if head == token != t))

    roots = [below(token) for token, head in enumerate(heads) if head == token]
    return roots[0] if len(roots) == 1 else Tree("virtual", *roots)


def test_the_example_of_zhang_and_shasha():
    first = ("f", [("d", [("a", []), ("c", [("b", [])])]), ("e", [])])
    second = ("f", [("c", [("d", [("a", []), ("b", [])])]), ("e", [])])
    assert tree_edit_distance(first, second) == 2


@settings(max_examples=150)
@given(TREES, TREES)
def test_the_distance_equals_apted(first, second):
    expected = APTED(for_apted(first), for_apted(second)).compute_edit_distance()
    assert tree_edit_distance(first, second) == expected


def test_a_parse_gets_a_virtual_root_only_without_exactly_one_of_its_own():
    parses = random_parses(400, np.random.default_rng(0))
    trees = [parse_for_apted(*parse) for parse in parses]
    expected = [APTED(a, b).compute_edit_distance() for a, b in zip(trees[:200], trees[200:], strict=True)]
    assert forest_of(parses).distances(np.arange(200), np.arange(200, 400)).tolist() == expected


def test_the_nearest_tree_is_that_of_a_full_search_and_never_kin():
    forest = forest_of(random_parses(600, np.random.default_rng(1)))
    queries, pool, kin = np.arange(60), np.arange(600), np.arange(600) % 300
    neighbours, distances = nearest(forest, queries, pool, kin)
    for query in queries:
        others = pool[kin != kin[query]]
        assert distances[query] == forest.distances(np.full(len(others), query), others).min()
    assert (forest.distances(queries, neighbours) == distances).all()
    assert (kin[neighbours] != kin[queries]).all()
