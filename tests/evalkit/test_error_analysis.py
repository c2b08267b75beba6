import pytest

from tests.evalkit.predictions import corpus
from truegain import evalkit
from truegain.core.text.independence import nearest

TEXTS = ["Ich fürchte den kalten Winter.", "Das ist eine Frechheit.", "Wir freuen uns sehr."]
NAMES = ["fear", "anger", "joy"]


def run(*said):
    return corpus(
        {"text": t, "label": g, "prediction": s} for t, g, s in zip(TEXTS, NAMES, said, strict=True)
    )


def test_fixed_and_broken_sentences_come_with_their_pair_and_nearest_synthetic_row():
    made = corpus(
        [{"text": "Welch eine FRECHHEIT!", "label": "joy"}, {"text": "Kalter Winter.", "label": "fear"}]
    )
    found = evalkit.errors([run("anger", "anger", "joy")], [run("fear", "joy", "joy")], synthetic=made)
    assert [(c.id, c.gold, c.mistaken_for, c.nearest[0].id) for c in found.fixed + found.broken] == [
        ("r0", "fear", "anger", "r1"),
        ("r1", "anger", "joy", "r0"),
    ]
    assert [(c.fixed, c.broken) for c in found.per_class.values()] == [(1, 0), (0, 0), (0, 1)]
    assert [(p.gold, p.mistaken_for, p.fixed) for p in found.pairs] == [
        ("fear", "anger", 1),
        ("anger", "joy", 0),
    ]


def test_the_nearest_rows_are_found_among_many_that_share_a_template(sample):
    texts = [f"Meine Damen und Herren, {row.text}" for row in sample.rows]
    found, unlike = nearest([texts[700].lower(), "qqq"], texts)
    assert (found[0], len(found), unlike) == ((700, pytest.approx(1)), 4, [])
    assert nearest([], texts) == [] and nearest(["!"], ["?"]) == [[]]


def test_a_change_takes_most_seeds_of_each_side():
    wrong, right = run("joy", "anger", "joy"), run(*NAMES)
    assert len(evalkit.errors([wrong, wrong, right], [right, right, wrong]).fixed) == 1
    assert evalkit.errors([wrong, right, right], [right] * 3).fixed == []


def test_with_several_labels_each_class_is_judged_alone():
    gold = [{"labels": ["fear"]}, {"labels": ["joy"]}]
    before, after = ([corpus(row | {"prediction": [said]} for row in gold)] for said in ("joy", "fear"))
    found = evalkit.errors(before, after)
    assert [(c.id, c.gold) for c in found.fixed] == [("r0", "fear"), ("r0", "not joy")]
