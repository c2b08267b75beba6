"""A row that the model learned is not scored, whatever split the file claims."""

import pytest

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.evalkit.inputs.selection import select


def predictions(*marks):
    """A row for each pair of the file's split and the model's."""
    return Corpus.of(
        Row(id=str(n), text=f"Satz {n}", label="a", prediction="a", split=split, model_split=met)
        for n, (split, met) in enumerate(marks)
    )


@pytest.mark.parametrize(
    ("marks", "scored"),
    [
        ([("test", "train"), ("test", "validation"), ("test", "test"), ("test", None), (None, "test")], "23"),
        ([(None, "train"), (None, "validation"), (None, None)], "2"),
        ([(None, "train"), (None, "test"), (None, None)], "1"),
        ([("train", "train"), ("validation", "validation"), ("validation", "train")], "1"),
    ],
)
def test_only_rows_that_the_model_did_not_learn_are_scored(marks, scored):
    assert "".join(row.id for row in select(predictions(*marks)).human) == scored


@pytest.mark.parametrize("claimed", [None, "test", "train"])
def test_a_file_of_learned_rows_is_scored_only_on_request(claimed):
    corpus = predictions((claimed, "train"), (claimed, "train"))
    with pytest.raises(TruegainError, match="--split train"):
        select(corpus)
    assert len(select(corpus, "train").human) == 2


def test_rows_that_a_language_model_left_unanswered_are_left_out_with_a_note():
    answered = Row(text="Wir freuen uns.", label="joy", prediction="joy", predicted_by="gpt-4o")
    scored = select(Corpus.of([answered, Row(text="Nie gesendet.", label="fear")]))
    assert scored.human == [answered]
    assert "no answer for 1 of these rows" in scored.notes[-1]
