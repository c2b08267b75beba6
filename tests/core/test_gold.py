import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from truegain.core.contract import Row
from truegain.core.gold import GoldMatrix
from truegain.core.votes import pool

# No row has the last class, though a model may predict it.
CLASSES = ["fear", "anger", "joy", "pride"]
VOTES = st.lists(st.integers(0, 3), min_size=3, max_size=3).filter(any)


@settings(max_examples=25)
@given(st.lists(st.tuples(VOTES, st.integers(0, 3)), max_size=8))
def test_macro_f1_is_scikit_learns_over_all_classes(rows):
    votes, said = map(np.array, zip(([2, 1, 0], 0), *rows, strict=True))
    sentences = pool(
        Row(id=str(i), text=f"Satz {i}", votes={name: n for name, n in zip(CLASSES, own, strict=False) if n})
        for i, own in enumerate(votes.tolist())
    )
    chosen = np.eye(4, dtype=bool)[said]

    def oracle(gold, said):
        return pytest.approx(f1_score(gold, said, labels=range(4), average="macro", zero_division=0))

    clear = (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) == 1
    plurality = GoldMatrix.by_label(sentences, CLASSES, multi_label=False)
    assert plurality.macro_f1(chosen) == oracle(votes.argmax(axis=1)[clear], said[clear])
    every_vote = np.tile(np.arange(3), len(votes)).repeat(votes.ravel()), said.repeat(votes.sum(axis=1))
    assert GoldMatrix.by_vote(sentences, CLASSES).macro_f1(chosen) == oracle(*every_vote)
    present = np.pad(5 * votes >= votes.sum(axis=1, keepdims=True), [(0, 0), (0, 1)])
    assert GoldMatrix.by_label(sentences, CLASSES, multi_label=True).macro_f1(chosen) == oracle(
        present, chosen
    )
