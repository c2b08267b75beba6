"""Rows whose targets are a model's probabilities."""

import numpy as np
import pytest

from tests.trainer.corpora import WORDS, easy, easy_rows
from truegain.core.contract import Row
from truegain.trainer import Settings
from truegain.trainer.data.model_labels import with_model_labels, without_doubted
from truegain.trainer.data.selection import select

SECRET = "Die Regierung hat den ganzen Winter über keinen einzigen Plan für die Pflege vorgelegt."


@pytest.fixture
def corpus():
    made = {"origin": "synthetic", "split": "train", "provenance": {"source": "open"}}
    human = [Row(id="open", text="Vorn.", label="angst", split="train"), Row(text=SECRET, split="test")]
    return easy(
        [
            Row(text="Vorn.", label="zorn", **made),
            *human,
            *easy_rows(),
            Row(text="Hinten.", label="mut", **made),
        ]
    )


def answered(text, *probabilities, **fields):
    return Row(text=text, probabilities=dict(zip(WORDS, probabilities, strict=True)), **fields)


def test_a_sentence_keeps_a_share_of_its_own_label_wherever_it_stands(corpus):
    data = select(corpus, None, Settings())
    rows = [
        answered("Hinten.", 0.2, 0.2, 0.6, origin="synthetic"),
        answered("vorn", 0.1, 0.8, 0.1, origin="synthetic"),
    ]
    targets = with_model_labels(data, rows, corpus, own_share=0.4).targets.toarray()
    assert targets[[0, -1]] == pytest.approx(np.array([[0.46, 0.48, 0.06], [0.12, 0.12, 0.76]]))
    assert (targets[1:-1] == data.targets.toarray()[1:-1]).all()


def test_a_new_sentence_gets_the_probabilities_and_is_never_scored_but_one_that_leaks_is_left_out(corpus):
    data = select(corpus, None, Settings())
    rows = [answered(SECRET.replace("Pflege", "Rente"), 1, 0, 0), answered("Ganz neu.", 0.5, 0.3, 0.2)]
    more = with_model_labels(data, rows, corpus, own_share=0.4)
    assert (more.texts, more.dropped) == ([*data.texts, "Ganz neu."], {"leaking": 1})
    assert more.targets.toarray()[-1] == pytest.approx([0.5, 0.3, 0.2])
    assert (more.weights[-1], more.repeats[-1], more.synthetic[-1]) == (1, 1, False)
    assert (data.seen.splits(rows[1:]), more.seen.splits(rows[1:])) == ([None], ["train"])


def test_a_synthetic_sentence_that_the_teacher_labels_otherwise_is_left_out(corpus):
    data = select(corpus, None, Settings())
    filtered = without_doubted(data, np.eye(3, dtype=bool)[[1, 2]])
    assert (filtered.texts, filtered.dropped) == (data.texts[1:], {"doubted": 1})
