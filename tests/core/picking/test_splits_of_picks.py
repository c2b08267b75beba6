from pathlib import Path

import pytest

from tests.core.picking.pools import coded_rows, text
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.splits import keep_splits


def picked(count, **fields):
    return [Row(text=text(n), label="art", picked=["rare", "doubt"][n % 2], **fields) for n in range(count)]


def splits(rows):
    return [row.split for row in Corpus.of(rows).split(need_validation=True).rows]


@pytest.mark.parametrize("claimed", [None, "train", "test"])
def test_purposive_rows_train_and_leave_the_other_rows_split_alone(claimed):
    assert splits(coded_rows(200) + picked(100, split=claimed)) == splits(coded_rows(200)) + ["train"] * 100


def test_they_are_not_drawn_for_validation_where_the_file_marks_only_test_rows():
    rows = [row.replace(split="train" if n % 5 else "test") for n, row in enumerate(coded_rows(100))]
    found = splits(rows + picked(100, split="validation"))
    assert "validation" in found[:100] and set(found[100:]) == {"train"}


def test_their_near_copies_and_groups_train_and_other_rows_are_held_out_instead():
    rows = [row.replace(group=str(n // 2) if n < 100 else None) for n, row in enumerate(coded_rows(200))]
    before = splits([row.replace() for row in rows])
    held = [row for row, split in zip(rows, before, strict=True) if split != "train"]
    ties = [
        Row(text=text(n), group=row.group) if row.group else Row(text=row.text + " ja")
        for n, row in enumerate(held)
    ]
    after = splits(rows + [row.replace(label="art", picked="rare") for row in ties])
    assert all("train" in pair for pair in zip(before, after, strict=False))
    assert set(after[200:]) == {"train"} and after.count("test") == before.count("test")


def test_a_marked_test_row_stays_one_and_its_picked_copy_is_a_leak():
    rows = [Row(text=text(0) + " ja", label="art", split="test"), *picked(9)]
    corpus = Corpus.of(rows).split()
    assert [row.split for row in corpus.rows] == ["test"] + ["train"] * 9
    assert corpus.audit.routes == ["near copy"] + [None] * 8
    assert [row.split for row in keep_splits(corpus.rows, corpus.rows[:1])][:2] == ["test", "train"]


def test_random_rows_are_split_like_any_others():
    assert splits([row.replace(picked="random") for row in coded_rows(100)]) == splits(coded_rows(100))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label,picked,sampling_weight\nJa,a,yes,high"),
        ("a.jsonl", '{"text":"Ja","label":"a","picked":"yes","sampling_weight":"high"}'),
    ],
)
def test_a_users_own_column_of_such_a_name_is_kept(name, content):
    Path(name).write_text(content)
    assert Corpus.load(name).rows[0].model_extra == {"own_picked": "yes", "own_sampling_weight": "high"}


def test_a_slip_among_the_marks_is_an_error():
    Path("a.csv").write_text("text,label,picked\nJa,a,Rare\nNein,b,raer")
    with pytest.raises(TruegainError, match=r"line 3.*rare, doubt"):
        Corpus.load("a.csv")
