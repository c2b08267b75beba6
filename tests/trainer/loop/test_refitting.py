"""`--refit`: every coded row is learned, and the scores are those of the model that held some out."""

from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from tests.trainer.corpora import TIMES, WORDS, easy, easy_rows
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.trainer import Settings, Training, predict_with_weights, train
from truegain.trainer.loop import checkpoint
from truegain.trainer.model.teacher import require_teacher

# Only test rows hold the word "Europa".
TEST = [
    *(Row(text=f"{word} {when}!", label=label) for label, word in WORDS.items() for when in TIMES[:2]),
    *(Row(text=f"Europa {when} {other}", label="angst") for when in TIMES for other in TIMES[:3]),
    *(Row(text=f"Deutschland {when} {other}", label="mut") for when in TIMES for other in TIMES[:3]),
]
TEST = [row.replace(split="test") for row in TEST]


def macro_f1(model):
    predicted = [row.prediction for row in predict_with_weights(Path(model), TEST)]
    return f1_score([row.label for row in TEST], predicted, average="macro")


@pytest.mark.parametrize("linear", [False, True])
def test_the_held_out_rows_are_learned_and_the_forerunners_test_score_is_inherited(quick, linear):
    settings = Settings(encoder=quick.encoder, linear=True) if linear else quick
    corpus = easy([*easy_rows(), *TEST])
    first = train(corpus, "first", settings=settings, export=False)
    run = train(corpus, "m", settings=replace(settings, refit=True), export=False)

    assert (first.human_sentences, run.human_sentences) == (72, len(corpus.rows))
    assert run.inherited.macro_f1 == pytest.approx(macro_f1("first"))
    assert macro_f1("m") > macro_f1("first") + 0.1
    assert (run.validation_log_loss, run.penalties) == (first.validation_log_loss, first.penalties)
    assert run.steps == pytest.approx(first.best_step * len(corpus.rows) / 72, abs=1)
    assert {row.model_split for row in predict_with_weights(Path("m"), corpus.rows)} == {"train"}
    assert f"inherits the macro-F1 of {macro_f1('first'):.3f} on 42 test" in Path("m/README.md").read_text(
        "utf-8"
    )
    assert Training.read(Path("m")) == run
    with pytest.raises(TruegainError, match="without --refit"):
        require_teacher(Path("m"), corpus, multi_label=False)


def test_an_interrupted_refit_resumes_and_a_finished_one_is_kept(quick, monkeypatch, capsys):
    settings, write = replace(quick, refit=True, steps=20, epochs=1), checkpoint.Checkpoint.write
    whole = train(easy(), "whole", settings=settings, export=False)
    assert "inherits the validation scores" in " ".join(whole.facts)

    def write_and_stop(self, tensors, progress):
        write(self, tensors, progress)
        if progress["step"] == 22:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint, "BYTES_A_SECOND", float("inf"))
        patch.setattr(checkpoint.Checkpoint, "write", write_and_stop)
        train(easy(), "m", settings=settings, export=False)
    monkeypatch.setattr("truegain.trainer.loop.steps.Loop.run", None)
    train(easy(), "m", settings=settings, export=False)
    assert "Resuming after step 22 of 25" in capsys.readouterr().err
    assert Path("m/model.safetensors").read_bytes() == Path("whole/model.safetensors").read_bytes()
    train(easy(), "m", settings=settings, export=False)
    assert "already holds the model" in capsys.readouterr().err
    assert not list(Path().glob(".*.unfinished"))
