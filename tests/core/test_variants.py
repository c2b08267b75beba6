from collections import Counter

import pytest

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.variants import balance, fills


def rows(label, count, split="train", prefix="Satz", **fields):
    return [
        Row(text=f"{prefix} {label} {split} {i}", label=label, split=split, **fields) for i in range(count)
    ]


@pytest.fixture
def corpus():
    sizes = {"fear": 2, "joy": 5, "anger": 8, "no emotion": 20}
    train = [row for label, size in sizes.items() for row in rows(label, size)]
    tie = Row(text="Na ja.", votes={"joy": 2, "fear": 2}, split="train")
    return Corpus.of([*train, tie, *rows("fear", 1, "test", id="held")])


@pytest.mark.parametrize(
    ("variant", "expected"),
    [("baseline", [2, 5, 8, 20]), ("1", [2, 5, 5, 5]), ("2a", [5, 5, 5, 5]), ("2b", [5, 5, 5, 10])],
)
def test_each_variant_has_the_papers_sizes(corpus, variant, expected):
    balanced = balance(corpus, variant, synthetic=Corpus.of(rows("fear", 9, prefix="Neu")).rows)
    counts = Counter(row.label for row in balanced.train)
    assert [counts[name] for name in corpus.label_set.names] == expected
    assert balanced.ties == 1


def test_leaking_rows_are_dropped_and_the_shortfall_is_told(corpus):
    synthetic = rows("fear", 1, prefix="Neu") + rows("fear", 4, prefix="Leck", provenance={"source": "held"})
    balanced = balance(corpus, "2a", synthetic=Corpus.of(synthetic).rows)
    assert (balanced.leaks, balanced.short, balanced.synthetic["fear"]) == (4, {"fear": 2}, 1)


def test_with_under_four_classes_the_largest_sets_the_size():
    assert fills({"pro": 10, "contra": 4, "open": 7}) == {"contra": 6, "open": 3}


def test_a_row_made_from_a_leaking_row_is_dropped_with_it(corpus):
    child = Row(id="child", text="Kind", label="fear", provenance={"source": "held"})
    grandchild = Row(id="grandchild", text="Enkel", label="fear", provenance={"examples": ["child"]})
    balanced = balance(corpus, "2a", synthetic=[grandchild, child])
    assert (balanced.leaks, balanced.synthetic["fear"]) == (2, 0)
