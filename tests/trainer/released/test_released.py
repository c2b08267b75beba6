"""What commit 87e7b27 wrote (see make.py) opens whole, and gives the same answers."""

import json
import shutil
from pathlib import Path

import pytest

from truegain import trainer
from truegain.core.corpus import Corpus

SETTINGS = trainer.Settings(encoder="encoder", steps=60, epochs=3, learning_rate=4e-3)


@pytest.fixture(autouse=True)
def unpacked(isolated, float32):
    shutil.unpack_archive(Path(__file__).with_name("folders.zip"))


def assert_same_answers(rows, name, tolerance):
    for row, then in zip(rows, Corpus.load(name).rows, strict=True):
        assert row.prediction == then.prediction
        assert row.probabilities == pytest.approx(then.probabilities, abs=tolerance)


def with_weights(model):
    return trainer.predict_with_weights(model, Corpus.load("corpus.jsonl").rows)


@pytest.mark.parametrize("model", ["model", "copy", "again"])
def test_an_export_predicts_the_same(model):
    if model == "again":
        trainer.export("model", out=model)
    trainer.predict(model, "corpus.jsonl", "now.jsonl")
    # int8 rounds differently on other processors.
    assert_same_answers(Corpus.load("now.jsonl").rows, "exported.jsonl", 0.02)


def test_the_weights_predict_the_same_and_mark_the_rows_that_they_learned():
    rows = with_weights("model")
    assert_same_answers(rows, "weights.jsonl", 1e-4)
    assert [row.model_split for row in rows] == [row.split for row in rows]


def test_the_record_is_read_whole_and_the_model_is_not_trained_again(capsys):
    then = json.loads(Path("model/training/record.json").read_text(encoding="utf-8"))
    assert trainer.Training.read(Path("model")).to_dict().items() >= then.items()
    trainer.train("corpus.jsonl", "model", settings=SETTINGS, export=False)
    assert "already holds the model" in capsys.readouterr().err


def test_a_checkpoint_resumes_to_the_model_of_the_unbroken_run(capsys):
    run = trainer.train("corpus.jsonl", "resumed", settings=SETTINGS, export=False)
    assert "Resuming after step 25 of 60" in capsys.readouterr().err
    for now, then in zip(run.rounds, trainer.Training.read(Path("model")).rounds, strict=True):
        assert {name: now[name] for name in then} == pytest.approx(then, abs=1e-4)
    assert_same_answers(with_weights("resumed"), "weights.jsonl", 1e-3)


def test_a_model_teaches_a_student():
    result = trainer.distill("model", "student", data="corpus.jsonl", layers=2, steps=60, learning_rate=4e-3)
    assert result.agreement > 0.9
