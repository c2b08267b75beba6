from collections import Counter, defaultdict

from hypothesis import given
from hypothesis import strategies as st

from truegain.core.contract import Row
from truegain.core.provenance import HeldOut
from truegain.core.splits import assign_splits, with_validation

ROWS = st.lists(
    st.builds(
        Row,
        text=st.builds("{} {}".format, st.sampled_from(["Satz", "satz!"]), st.integers(0, 40)),
        label=st.sampled_from(["fear", "joy"]),
        group=st.sampled_from([None, None, None, "a", "b", "c"]),
    ),
    min_size=20,
    max_size=80,
)


def numbered(count, label="fear", **fields):
    return [Row(text=f"{label} {i}", label=label, **fields) for i in range(count)]


def by_text(rows):
    return {row.text: row.split for row in rows}


def test_each_class_is_split_70_15_15():
    counts = Counter((row.label, row.split) for row in assign_splits(numbered(20) + numbered(200, "joy")))
    assert [counts["fear", split] for split in ("train", "validation", "test")] == [14, 3, 3]
    assert [counts["joy", split] for split in ("train", "validation", "test")] == [140, 30, 30]


@given(ROWS)
def test_no_sentence_or_group_straddles_two_splits(rows):
    splits = defaultdict(set)
    for row in assign_splits(rows):
        splits[row.text.split()[1]].add(row.split)
        splits[row.group].add(row.split)
    assert all(len(found) == 1 for name, found in splits.items() if name)


@given(ROWS, st.randoms())
def test_the_order_of_the_rows_does_not_matter(rows, random):
    assert by_text(assign_splits(random.sample(rows, len(rows)))) == by_text(assign_splits(rows))


def test_editing_a_few_rows_moves_only_a_few(sample):
    before = by_text(assign_splits(sample.rows))
    after = by_text(assign_splits(sample.rows[5:] + numbered(5)))
    assert sum(before[text] != after[text] for text in before.keys() & after.keys()) <= 10


def test_a_given_split_is_kept_and_passes_to_the_same_sentence():
    rows = assign_splits([Row(text="Fear 0!", label="fear", split="test"), *numbered(20)])
    assert [row.split for row in rows[:2]] == ["test", "test"]
    assert Counter(row.split for row in rows[2:]) == {"train": 16, "validation": 3}


def test_synthetic_rows_train_and_move_no_human_row():
    rows = assign_splits(numbered(20) + numbered(30, "joy", origin="synthetic"))
    assert rows[:20] == assign_splits(numbered(20))
    assert {row.split for row in rows[20:]} == {"train"}


def test_missing_validation_rows_come_from_training_alone():
    rows = with_validation(numbered(20, split="train") + numbered(5, "joy", split="test"))
    assert Counter(row.split for row in rows) == {"train": 17, "validation": 3, "test": 5}


def test_rows_made_from_a_held_out_row_are_traced():
    guard = HeldOut.within(
        [Row(id="t", text="Mir graut.", split="test"), Row(id="a", text="Ja", split="train")]
    )
    assert guard.leak(Row(text="mir graut")) == "copy"
    assert guard.leak(Row(text="Neu", provenance={"source": "t"})) == "source"
    assert guard.leak(Row(text="Neu", provenance={"examples": ["a", "t"]})) == "example"
    assert guard.leak(Row(text="Neu", provenance={"examples": ["a"], "source": "a"})) is None
