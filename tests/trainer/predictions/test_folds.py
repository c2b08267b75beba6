import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.trainer.corpora import easy
from truegain import trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.predictions.mean import mean_name
from truegain.core.reading import iter_rows
from truegain.core.storage.jsonl import write_rows


def fit(quick, number, *, multi_label=False):
    """Each head lacks another third of the training rows."""
    corpus = easy().split()
    rows = [row for n, row in enumerate(corpus.rows) if row.split != "train" or n % 3 != number]
    settings = trainer.Settings(encoder=quick.encoder, linear=True, multi_label=multi_label)
    return trainer.train(Corpus.of(rows), f"study/{number}", settings=settings, export=False).model


def probabilities(rows):
    return np.array([list(row.probabilities.values()) for row in rows])


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_folds_answer_with_the_mean_of_their_models(quick, multi_label):
    models = [fit(quick, number, multi_label=multi_label) for number in range(2)]
    rows = [Row(text="Ein ganz neuer Satz."), *(Row(text=row.text) for row in easy().split().training)]
    write_rows(Path("corpus.jsonl"), rows)
    each = [trainer.predict_with_weights(model, rows) for model in models]
    assert np.abs(probabilities(each[0]) - probabilities(each[1])).max() > 0.01
    assert trainer.write_folds(Path("study/folds"), models) == [own[0].predicted_by for own in each]

    shutil.move("study", "moved")
    trainer.predict("moved/folds", "corpus.jsonl", "out.jsonl")
    found = list(iter_rows(Path("out.jsonl")))
    assert probabilities(found) == pytest.approx(np.mean(list(map(probabilities, each)), axis=0), abs=1e-6)
    assert {row.predicted_by for row in found} == {mean_name(own[0].predicted_by for own in each)}
    assert [row.model_split for row in found] == [None, *["train"] * (len(rows) - 1)]
    agreed = [
        (one, mean)
        for one, other, mean in zip(*each, found, strict=True)
        if one.prediction == other.prediction
    ]
    assert np.mean([one.prediction == mean.prediction for one, mean in agreed]) > 0.95


def test_a_model_that_has_changed_or_is_gone_is_named(quick):
    write_rows(Path("corpus.jsonl"), [Row(text="Ein Satz.")])
    trainer.write_folds(Path("study/folds"), [fit(quick, 0), fit(quick, 1)])
    for source in ("study/0", None):
        shutil.rmtree("study/1")
        if source:
            shutil.copytree(source, "study/1")
        with pytest.raises(TruegainError, match=r"study.1, which is missing or has changed"):
            trainer.predict("study/folds", "corpus.jsonl", "out.jsonl")
