"""What is taught, and what is kept out."""

import numpy as np
import pytest

from tests.trainer.corpora import easy, easy_rows
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.trainer import Settings
from truegain.trainer.data.selection import select

SECRET = "Die Regierung hat den ganzen Winter über keinen einzigen Plan für die Pflege vorgelegt."


def chosen(*rows, synthetic=(), **settings):
    corpus = easy([*easy_rows(), *rows])
    extra = Corpus.of(synthetic, label_set=corpus.label_set) if synthetic else None
    return select(corpus, extra, Settings(**settings))


def target(selection, text):
    return selection.targets.toarray()[selection.texts.index(text)].tolist()


def test_a_repeated_sentence_is_taught_once_with_its_votes_pooled():
    selection = chosen(
        Row(text="Das reicht.", votes={"zorn": 4, "angst": 1}, split="train"),
        Row(text="das reicht", votes={"zorn": 2, "mut": 3}, split="train"),
    )
    assert len(selection.texts) == 73
    assert target(selection, "Das reicht.") == pytest.approx([0.6, 0.1, 0.3])


def test_with_several_labels_each_gets_its_share_of_the_coders():
    row = Row(text="Das reicht.", votes={"zorn": 4, "angst": 3}, coders=5, split="train")
    assert target(chosen(row, multi_label=True), row.text) == pytest.approx([0.8, 0.6, 0])


def test_the_papers_recipe_takes_the_plurality_and_counts_ties():
    clear = Row(text="Das reicht.", votes={"zorn": 2, "angst": 3}, split="train")
    tied = Row(text="Mal sehen.", votes={"zorn": 2, "mut": 2}, split="train")
    selection = chosen(clear, tied, recipe="paper")
    assert target(selection, clear.text) == [0, 1, 0]
    assert selection.dropped == {"tied": 1}
    assert target(chosen(clear, tied), tied.text) == [0.5, 0, 0.5]


def test_weights_count_in_the_prior_and_rows_without_use_are_counted():
    selection = chosen(
        Row(text="Das reicht.", label="zorn", weight=28, split="train"),
        Row(text="Egal.", label="mut", weight=0, split="train"),
        Row(text="Ohne Etikett.", split="train"),
    )
    assert selection.prior == pytest.approx([0.52, 0.24, 0.24])
    assert selection.dropped == {"weightless": 1, "unlabelled": 1}


def test_oversampling_repeats_a_small_class_evenly_up_to_the_largest():
    rows = easy_rows()[:-18]
    selection = select(easy(rows), None, Settings(oversample=True))
    # Nine training sentences make 24.
    assert selection.repeats[:48].tolist() == [1] * 48
    assert sorted(selection.repeats[48:]) == [2] * 3 + [3] * 6
    assert selection.prior == pytest.approx([1 / 3] * 3)
    with pytest.raises(TruegainError, match="one label a text"):
        chosen(oversample=True, multi_label=True)


@pytest.mark.parametrize("split", ["validation", "test"])
def test_whatever_derives_from_a_held_out_row_is_dropped_and_counted(split):
    synthetic = [
        Row(text="Enkel.", provenance={"source": "child"}),
        Row(text="Umgeschrieben.", id="child", provenance={"source": "secret"}),
        Row(text="Nach Beispiel.", provenance={"examples": ["open", "secret"]}),
        Row(text="Nach der Kopie.", provenance={"source": "twin"}),
        Row(text=SECRET.upper()),
        Row(text=SECRET.replace("Pflege", "Rente"), id="open"),
        Row(text="Erlaubt.", provenance={"examples": ["open"]}),
    ]
    selection = chosen(
        Row(id="secret", text=SECRET, label="zorn", split=split),
        Row(id="twin", text=SECRET.lower(), label="zorn", split="train"),
        Row(id="open", text="Das darf jeder sehen.", label="mut", split="train"),
        synthetic=[row.replace(label="zorn") for row in synthetic],
    )
    assert np.array(selection.texts)[selection.synthetic].tolist() == ["Erlaubt."]
    assert selection.dropped == {"leaking": 7}


def test_synthetic_rows_never_validate_whatever_they_say():
    inside = Row(text="Erfunden.", label="mut", origin="synthetic", split="validation")
    outside = Row(text="Auch erfunden.", label="mut", origin="original", split="validation")
    selection = chosen(inside, synthetic=[outside])
    assert selection.validation_texts == chosen().validation_texts
    assert np.array(selection.texts)[selection.synthetic].tolist() == [outside.text]


def test_test_rows_are_neither_taught_nor_validated_on():
    selection = chosen(Row(text=SECRET, label="zorn", split="test"))
    assert SECRET not in selection.texts + selection.validation_texts


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([Row(text="Eins."), Row(text="Zwei.")], "no labelled training rows"),
        (easy_rows({"zorn": "Skandal"}), 'every training row has the label "zorn"'),
        ([Row(text="Eins.", label="zorn"), Row(text="Zwei.", label="mut")], "no human validation row"),
    ],
)
def test_a_corpus_that_cannot_be_trained_on_says_why(rows, message):
    with pytest.raises(TruegainError, match=message):
        select(easy(rows), None, Settings())
