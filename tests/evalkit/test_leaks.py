import random

import pytest

from tests.evalkit.predictions import corpus
from truegain import evalkit
from truegain.core.contract import Row, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError

WINTER = "Ich habe große Angst vor dem kommenden Winter und den hohen Preisen."
HUMAN = [
    {"id": "train", "text": "Wir sind stolz auf unser Land.", "split": "train"},
    {"id": "validation", "text": "Der Ausschuss tagt am Montag.", "split": "validation"},
    {"id": "test", "text": WINTER, "split": "test"},
]


def synthetic(**provenances):
    return [
        {"id": id_, "text": f"Erfunden: {id_}", "origin": "synthetic", "provenance": provenance}
        for id_, provenance in provenances.items()
    ]


def test_exact_and_near_copies_are_told_apart():
    train = corpus([{"text": "Wir sind stolz auf unser Land!"}, {"text": WINTER.replace("große", "viel")}])
    found = evalkit.leakage(train, corpus({"text": row["text"].lower()} for row in HUMAN))
    assert [(copy.test_id, copy.train_id) for copy in found.exact] == [("r0", "r0")]
    assert [(copy.test_id, copy.train_id) for copy in found.near] == [("r2", "r1")]
    assert found.exact_share == pytest.approx(1 / 3)
    assert "too high" in found.summary


def test_votes_split_at_random_leak_and_a_split_by_sentence_does_not(sample):
    votes = [Row(text=row.text, label=row.label) for row in sample.rows[:400] for _ in range(6)]
    random.Random(0).shuffle(votes)
    whole = Corpus.of(votes)
    train, test = (Corpus(rows, whole.label_set) for rows in (votes[:1680], votes[-360:]))
    seen = {row.text for row in train.rows}
    assert evalkit.leakage(train, test).exact_share == sum(row.text in seen for row in test.rows) / 360 > 0.98
    split = whole.split()
    assert evalkit.leakage(split, split).exact == []


def test_synthetic_rows_are_traced_to_held_out_rows():
    made = synthetic(
        clean={"examples": ["train"]},
        shown={"examples": ["train", "test"]},
        rewritten={"source": "validation"},
        by_text={"source": derived_id(WINTER)},
        grandchild={"source": "shown"},
        bare=None,
        method_only={"method": "llm"},
    )
    split = corpus(HUMAN)
    found = evalkit.leakage(split, split, synthetic=corpus(made))
    assert {each.id: each.through for each in found.from_held_out} == {
        "shown": "example",
        "rewritten": "source",
        "by_text": "source",
        "grandchild": "source",
    }
    assert found.unchecked == ["bare", "method_only"]
    assert "2 are unchecked" in found.summary


def test_a_row_made_from_a_synthetic_copy_of_a_test_row_is_traced():
    copy = {"id": "copy", "text": WINTER.upper(), "origin": "synthetic"}
    rows = corpus([*HUMAN, copy, *synthetic(child={"source": "copy"})])
    assert [(each.id, each.parent) for each in evalkit.leakage(rows, rows).from_held_out] == [
        ("child", "copy")
    ]


def test_provenance_under_other_ids_is_unchecked_and_not_clean():
    rows = corpus(HUMAN + synthetic(lost={"examples": ["2019-17"]}))
    assert evalkit.leakage(rows, rows).unchecked == ["lost"]


def test_files_that_both_count_from_one_raise_no_false_alarm():
    train = corpus([{"id": "1", "text": "Wir sind stolz."}, *synthetic(made={"source": "1"})])
    assert evalkit.leakage(train, corpus([{"id": "1", "text": WINTER}])).from_held_out == []


def test_a_group_on_both_sides_is_listed():
    rows = corpus(row | {"group": "Rede 1"} for row in HUMAN)
    assert evalkit.leakage(rows, rows).shared_groups == ["Rede 1"]


def test_one_file_without_test_rows_is_refused():
    rows = corpus([{"text": WINTER}])
    with pytest.raises(TruegainError, match="marks no test rows"):
        evalkit.leakage(rows, rows)
