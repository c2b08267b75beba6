from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.study.data.allocation import Demand, allocate


def test_the_demand_keeps_the_human_proportion_of_test_to_training_rows():
    sizes = {"anger": (90, 9), "no emotion": (80, 8), "hope": (50, 5), "fear": (10, 2), "joy": (20, 6)}
    rows = [
        Row(text=f"{label} {split} {number}", label=label, split=split)
        for label, counts in sizes.items()
        for split, count in zip(("train", "test"), counts, strict=True)
        for number in range(count)
    ]
    # Both are filled to 50. Fear: 40 + 40 × 2/10. Joy: 30 + 30 × 6/20.
    assert Demand.of(Corpus.of(rows)).total == {"fear": 48, "joy": 39}


@given(seed=st.integers(0, 1000), supply=st.integers(16, 80))
def test_a_class_has_one_synthetic_share_in_training_and_in_the_mixed_test_set(human, written, seed, supply):
    offered = written.rows[:supply] + written.rows[80 : 80 + supply]
    allocation = allocate(human, offered, seed=seed)

    requests = [{row.provenance.request for row in rows} for rows in (allocation.train, allocation.test)]
    assert requests[0].isdisjoint(requests[1])
    people = Counter((row.label, row.split) for row in human.rows)
    made = Counter((row.label, row.split) for row in allocation.train + allocation.test)
    for label in ("fear", "joy"):
        expected = made[label, "train"] * people[label, "test"] / people[label, "train"]
        assert made[label, "test"] == pytest.approx(expected, abs=1)
        filled = people[label, "train"] + made[label, "train"] + allocation.short.get(label, 0)
        assert filled == people["hope", "train"]


def test_rows_that_would_leak_or_repeat_are_left_out_and_counted(human, written):
    tested, trained = (next(row for row in human.rows if row.split == split) for split in ("test", "train"))
    bad = [
        Row(text=tested.text.upper(), label="fear"),
        Row(text="Uns droht ein harter Winter.", label="fear", provenance=Provenance(examples=[tested.id])),
        Row(text="Uns droht eine lange Dürre.", label="fear", provenance=Provenance(source=tested.id)),
        Row(text=f"Ja, {tested.text}", label="fear"),
        Row(text=trained.text, label="fear"),
        Row(text="Wer weiß das schon?"),
    ]
    allocation = allocate(human, [*written.rows, *Corpus.of(bad).rows])

    assert len(allocation.usable) == len(written.rows)
    assert allocation.dropped == {
        "made from a validation or test row": 3,
        "a near copy of a validation or test row": 1,
        "a repeat of another row": 1,
        "without exactly one label": 1,
    }


def test_a_rewrite_of_a_row_that_was_made_from_a_test_row_is_left_out_too(human):
    tested = next(row for row in human.rows if row.split == "test")
    chain = [
        Row(
            id="a", text="Uns droht ein harter Winter.", label="fear", provenance=Provenance(source=tested.id)
        ),
        Row(
            id="b", text="Der Frost wird uns schwer treffen.", label="fear", provenance=Provenance(source="a")
        ),
    ]
    assert allocate(human, chain).dropped == {"made from a validation or test row": 2}
