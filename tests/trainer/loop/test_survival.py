"""Interruptions, collapses, a lack of memory, and several processes."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from tests.trainer.corpora import easy, easy_rows
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.storage.jsonl import write_rows
from truegain.trainer import Collapsed, predict_with_weights, train
from truegain.trainer.loop import checkpoint
from truegain.trainer.loop import steps as loop
from truegain.trainer.loop.optimiser import Optimiser
from truegain.trainer.model.hardware import Hardware
from truegain.trainer.model.network import Network
from truegain.trainer.model.rule import log_loss


def weights(model):
    return Path(model, "model.safetensors").read_bytes()


def probabilities(model):
    rows = predict_with_weights(Path(model), easy_rows())
    return [value for row in rows for value in row.probabilities.values()]


@pytest.fixture
def interrupted(monkeypatch):
    """Train into "m" with a checkpoint after every step, and be interrupted after `steps` more of them."""
    write = checkpoint.Checkpoint.write

    def run(corpus, settings, steps):
        left = iter(range(steps - 1, -1, -1))

        def write_and_stop(*arguments):
            write(*arguments)
            if not next(left):
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(checkpoint, "BYTES_A_SECOND", float("inf"))
            patch.setattr(checkpoint.Checkpoint, "write", write_and_stop)
            train(corpus, Path("m"), settings=settings, export=False)
        assert not Path("m").exists()

    return run


def test_an_interrupted_run_equals_an_unbroken_one(quick, interrupted, capsys, monkeypatch):
    # On so easy a corpus the exact loss falls for ever.
    monkeypatch.setattr(
        "truegain.trainer.loop.validation.log_loss", lambda *given: round(log_loss(*given), 1)
    )
    settings = replace(quick, steps=80, epochs=10)
    unbroken = train(easy(), Path("whole"), settings=settings, export=False)
    # It stops early, so the best weights and the patience must both survive.
    assert unbroken.steps == unbroken.best_step + 16 < 80

    for steps in (3, unbroken.best_step - 3, 11):
        interrupted(easy(), settings, steps)
    resumed = train(easy(), Path("m"), settings=settings, export=False)

    assert f"Resuming after step {unbroken.best_step + 11} of 80" in capsys.readouterr().err
    assert resumed.rounds == unbroken.rounds
    assert weights("m") == weights("whole")
    assert not list(Path().glob(".*.unfinished"))


@pytest.mark.parametrize("method", ["soft-two-stage", "adversarial", "relabelled-two-stage"])
def test_a_run_with_synthetic_rows_and_a_frozen_layer_resumes_to_the_bit(quick, interrupted, method):
    made = [
        row.replace(text=f"Ja, {row.text[::-1]}", origin="synthetic", split="train") for row in easy_rows()
    ]
    corpus, settings = easy([*easy_rows(), *made]), replace(quick, method=method, frozen_layers=1)
    train(corpus, Path("whole"), settings=settings, export=False)
    # With a teacher, the first interruptions fall into its training.
    for steps in (7, 22, 20) if "relabelled" in method else (7, 22):
        interrupted(corpus, settings, steps)
    train(corpus, Path("m"), settings=settings, export=False)
    assert weights("m") == weights("whole")


def test_better_weights_after_the_last_checkpoint_do_not_remove_those_that_it_needs():
    def opened():
        return checkpoint.Checkpoint(Path(), "run", Hardware(torch.device("cpu")))

    first, values = opened(), torch.zeros(1)
    first.write_best(1, torch.tensor([1.0]))
    first.write({"weights": values}, {"step": 2})
    for step in (3, 4):
        first.write_best(step, torch.tensor([float(step)]))

    second = opened()
    assert second.progress() == {"step": 2}
    second.restore_best(1, values)
    assert values.item() == 1
    assert sorted(path.stem for path in Path("run").iterdir()) == ["best-1", "best-4", "state"]


@pytest.mark.parametrize("change", ["label", "text", "weight", "setting", "damage"])
def test_a_run_with_other_data_or_settings_starts_afresh(quick, interrupted, capsys, change):
    rows, settings = easy_rows(), replace(quick, steps=30, epochs=1)
    interrupted(easy(), settings, 3)
    if change == "setting":
        settings = replace(settings, batch_size=15)
    elif change == "damage":
        next(Path().glob(".m.unfinished/*/state.safetensors")).write_bytes(b"cut off")
    else:
        rows[1] = rows[1].replace(**{change: {"label": "mut", "text": "Anders.", "weight": 2}[change]})
    train(easy(rows), Path("m"), settings=settings, export=False)
    assert "afresh" in capsys.readouterr().err
    train(easy(rows), Path("fresh"), settings=settings, export=False)
    assert weights("m") == weights("fresh")


def test_a_run_that_was_interrupted_while_exporting_is_not_trained_again(quick, monkeypatch):
    first = train(easy(), Path("m"), settings=quick, export=False)
    monkeypatch.delattr(loop.Loop, "run")
    second = train(easy(), Path("m"), settings=quick)
    assert replace(second, export=None) == first
    assert second.export


def test_a_model_whose_corpus_has_moved_is_kept_and_records_the_new_place(quick, monkeypatch):
    write_rows(Path("here.jsonl"), easy_rows())
    train("here.jsonl", "m", settings=quick, export=False)
    monkeypatch.delattr(loop.Loop, "run")
    train(Path("here.jsonl").rename("there.jsonl"), "m", settings=quick, export=False)
    assert json.loads(Path("m/training/record.json").read_text())["corpus"] == str(
        Path("there.jsonl").resolve()
    )


def test_a_loss_that_is_not_finite_is_retried_at_a_lower_rate(quick, monkeypatch, interrupted, capsys):
    step = Optimiser.step

    def overflow_at_high_rates(self, rate):
        finite = step(self, rate)
        self.weights *= float("inf") if rate > 2.1e-3 else 1
        return finite

    monkeypatch.setattr(Optimiser, "step", overflow_at_high_rates)
    hasty = replace(quick, learning_rate=8e-3)
    # An interruption of the second attempt does not bring the first one's rate back.
    interrupted(easy(), hasty, 5)
    run = train(easy(), Path("m"), settings=hasty, export=False)
    train(easy(), Path("calm"), settings=quick, export=False)

    assert capsys.readouterr().err.count("not finite at step 3") == 1
    assert run.learning_rate == 2e-3
    assert weights("m") == weights("calm")


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_model_that_collapses_to_one_class_is_reported_and_not_saved(quick, recipe):
    with pytest.raises(Collapsed, match="collapsed 3 times"):
        train(easy(), Path("m"), settings=replace(quick, learning_rate=20, recipe=recipe, steps=20))
    assert not Path("m").exists()


def test_an_attempt_that_has_not_begun_to_learn_by_half_its_budget_is_given_up(quick, monkeypatch):
    steps, step = [], loop.Loop.step
    monkeypatch.setattr(loop, "_SLOWEST_START", 5)
    monkeypatch.setattr(loop.Loop, "step", lambda self, batch, _: steps.append(step(self, batch, 0.0)))
    with pytest.raises(Collapsed, match="the same answer"):
        train(easy(), Path("m"), settings=replace(quick, recipe="paper", steps=20, epochs=4))
    assert len(steps) == 3 * 10


def test_a_collapse_after_a_good_round_is_caught(quick, monkeypatch, capsys):
    step, calls = Optimiser.step, iter(range(1000))

    def forget_late(self, rate):
        finite = step(self, rate)
        self.weights *= next(calls) != 35
        return finite

    monkeypatch.setattr(Optimiser, "step", forget_late)
    run = train(easy(), Path("m"), settings=replace(quick, learning_rate=6e-3), export=False)
    assert "no longer tells texts apart after step 40" in capsys.readouterr().err
    assert run.learning_rate == 1.5e-3


def limit_memory(monkeypatch, tokens):
    """Fail on more tokens than these, and leave a gradient behind as a failing backward pass would."""
    forward = Network.features

    def limited(self, windows, batch):
        logits = forward(self, windows, batch)
        if len(batch) * windows.lengths[batch].max() > tokens:
            if logits.requires_grad:
                logits.sum().backward()
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return logits

    monkeypatch.setattr(Network, "features", limited)


def test_running_out_of_memory_shrinks_the_micro_batch_and_changes_nothing(
    quick, monkeypatch, float32, capsys
):
    settings = replace(quick, steps=30, epochs=1)
    train(easy(), Path("roomy"), settings=settings, export=False)
    with monkeypatch.context() as patch:
        limit_memory(patch, 50)
        train(easy(), Path("tight"), settings=settings, export=False)
    assert "at most 32 tokens" in capsys.readouterr().err
    assert probabilities("tight") == pytest.approx(probabilities("roomy"), abs=1e-3)


def test_too_little_memory_for_one_text_is_a_message(quick, monkeypatch):
    limit_memory(monkeypatch, 1)
    with pytest.raises(TruegainError, match="not enough memory"):
        train(easy(), Path("m"), settings=quick)


def test_two_torchrun_processes_agree_with_one_and_resume_its_run(quick, float32, interrupted):
    # 65 training rows leave a last batch of one, so that the second process has a step with no share.
    corpus = easy(easy_rows()[:-8])
    write_rows(Path("rows.jsonl"), corpus.rows)
    corpus = Corpus.load("rows.jsonl")
    settings = replace(quick, steps=20)
    one = train(corpus, Path("one"), settings=settings, export=False)
    assert one.human_sentences == 65
    interrupted(corpus, settings, 2)

    Path("in_float32.py").write_text(
        "import runpy\nfrom truegain.trainer.model import hardware\n"
        "hardware.has_bf16 = lambda device: False\nrunpy.run_module('truegain.trainer')\n"
    )
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    arguments = "train rows.jsonl --out m --steps 20 --epochs 2 --learning-rate 2e-3 --no-export --json"
    command = f"{torchrun} --local-addr 127.0.0.1 in_float32.py {arguments} --encoder".split()
    result = subprocess.run([sys.executable, *command, quick.encoder], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    two = json.loads(result.stdout)

    assert "Resuming after step 2" in result.stderr
    assert two["hardware"] == "cpu, float32, 2 processes"
    assert two["rounds"] == [pytest.approx(done, abs=1e-4) for done in one.rounds]
    assert probabilities("m") == pytest.approx(probabilities("one"), abs=1e-3)
