"""`trainer train --model-labelled`, from the command to the predictions."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import log_loss

from tests.trainer.corpora import PEOPLE, TIMES, easy, easy_rows
from truegain import trainer
from truegain.core.contract import Row
from truegain.core.storage.jsonl import write_rows
from truegain.trainer.cli import app
from truegain.trainer.loop.steps import Progress
from truegain.trainer.loop.validation import Round

WORDS = {"mut": "Europa", "zorn": "Deutschland"}


def test_a_word_that_only_the_answers_hold_is_learned_and_its_rows_are_marked(quick, command):
    pool = [
        Row(text=f"{who} {word} {when}", label="angst", prediction=label, predicted_by="llm")
        for label, word in WORDS.items()
        for who in PEOPLE
        for when in TIMES
    ]
    write_rows(Path("corpus.jsonl"), easy_rows())
    write_rows(Path("a.jsonl"), pool[:30])
    write_rows(Path("b.jsonl"), [*pool[30:], easy_rows()[1].replace(prediction="zorn")])
    options = [
        "--encoder",
        quick.encoder,
        "--steps",
        120,
        "--epochs",
        1,
        "--learning-rate",
        0.002,
        "--no-export",
    ]
    files = ["--model-labelled", "a.jsonl", "--model-labelled", "b.jsonl"]
    record = json.loads(
        command(app, "train", "corpus.jsonl", "--out", "m", *files, *options, "--json").stdout
    )

    counts = [record[f"{kind}_sentences"] for kind in ("human", "model_labelled", "combined", "validation")]
    assert (counts, record["predicted_by"]) == ([72, 60, 1, 18], ["llm"])
    card = Path("m/README.md").read_text(encoding="utf-8")
    assert "72 original, 60 model-labelled and 0 synthetic" in card and "a.jsonl, b.jsonl" in card
    rows = trainer.predict_with_weights(Path("m"), pool)
    assert np.mean([row.prediction == given.prediction for row, given in zip(rows, pool, strict=True)]) > 0.9
    assert {(row.model_split, row.predicted_by) for row in rows} == {
        ("train", f"truegain-{record['fingerprint'][:8]}")
    }


def test_the_recorded_log_loss_is_that_of_the_predicted_probabilities(quick):
    rows = [row.replace(label="mut") if number % 15 == 0 else row for number, row in enumerate(easy_rows())]
    run = trainer.train(easy(rows), "m", settings=quick, export=False)
    held = trainer.predict_with_weights(run.model, [row for row in rows if row.split == "validation"])
    probabilities = np.array([[row.probabilities[name] for name in sorted(run.labels)] for row in held])
    assert run.validation_log_loss == pytest.approx(
        log_loss([row.label for row in held], probabilities), abs=0.01
    )
    assert run.validation_log_loss == min(one["log_loss"] for one in run.rounds)


def test_the_round_with_the_least_log_loss_is_kept_whatever_its_macro_f1():
    rounds = [
        Round(step, 1, f1, f1, [], 1, True, 1, [], [], loss)
        for step, f1, loss in [(1, 0.6, 1.3), (2, 0.5, 1.2)]
    ]
    assert Progress(1, rounds=rounds).best.step == 2
