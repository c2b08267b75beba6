import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from truegain import trainer
from truegain.classifier import Classifier
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.project import SAMPLE
from truegain.core.storage.jsonl import write_rows
from truegain.trainer import distilling
from truegain.trainer.cli import app

NEW = [f"Dieser Antrag hat {number} Fehler." for number in range(40)]


def unlabelled(rows):
    write_rows(Path("more.jsonl"), rows)
    return Path("more.jsonl")


def test_the_student_is_smaller_and_its_reported_loss_is_right(trained, exported, sample, command):
    more = unlabelled(Row(text=text) for text in NEW)
    options = ["--unlabelled", more, "--steps", 120, "--learning-rate", 0.002, "--json"]
    done = command(app, "distill", trained, "--out", "student", *options)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["shape"]["layers"], report["unlabelled_sentences"]) == (1, 40)

    rows = [row for row in sample.split().rows if row.split == "validation"]
    texts, gold = [row.text for row in rows], [row.label for row in rows]
    theirs, ours = ([a.label for a in Classifier.load(m).predict(texts)] for m in (exported, "student"))
    assert report["student"]["macro_f1"] == pytest.approx(f1_score(gold, ours, average="macro"))
    assert report["teacher"]["macro_f1"] == pytest.approx(f1_score(gold, theirs, average="macro"), abs=0.02)
    assert report["loss"]["macro_f1"] == report["teacher"]["macro_f1"] - report["student"]["macro_f1"]
    assert report["student"]["macro_f1"] > 0.5 * report["teacher"]["macro_f1"]
    assert Classifier.load("student").manifest.offsets != Classifier.load(exported).manifest.offsets
    assert "distilling" not in Path("student", "README.md").read_text(encoding="utf-8")
    assert not list(Path().glob(".student.*"))


def test_an_exported_multi_label_teacher_is_asked_only_once(multi_label, trained, monkeypatch):
    options = {"data": SAMPLE, "encoder": str(trained), "steps": 40, "learning_rate": 0.002}

    def stop(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(distilling, "FineTuning", stop)
        trainer.distill(multi_label, "student", **options)
    asked, real = [], Classifier.logits
    monkeypatch.setattr(Classifier, "logits", lambda self, texts: asked.extend(texts) or real(self, texts))
    result = trainer.distill(multi_label, "student", **options)
    assert len(asked) == result.validation_sentences
    assert Classifier.load("student").manifest.multi_label


def test_leaking_rows_are_counted_and_coders_keep_half_of_a_target(exported, trained, sample, monkeypatch):
    rows = sample.split().rows
    test = next(row for row in rows if row.split == "test")
    made = Row(text="Umformuliert.", origin="synthetic", provenance={"source": test.id})
    more = unlabelled([Row(text=test.text.upper()), made, Row(text=NEW[0])])
    taught, real = [], distilling.FineTuning
    monkeypatch.setattr(
        distilling, "FineTuning", lambda data, *more: taught.append(data) or real(data, *more)
    )
    options = {"encoder": str(trained), "layers": 2, "steps": 30, "learning_rate": 0.002}
    result = trainer.distill(exported, "student", data=SAMPLE, unlabelled=[more], **options)

    assert (result.held_out, result.unlabelled_sentences) == (2, 1)
    assert "much worse" in replace(result, student=distilling.MacroF1(-1, -1)).scores.note
    assert "much worse" not in replace(result, student=result.teacher).scores.note
    [data] = taught
    label = next(row.label for row in rows if row.text == data.texts[0])
    first, last = (one.probabilities for one in Classifier.load(exported).predict([data.texts[0], NEW[0]]))
    halves = [(share + (name == label)) / 2 for name, share in first.items()]
    assert data.targets[[0, -1]].toarray() == pytest.approx(np.array([halves, list(last.values())]))


def test_a_corpus_that_is_not_the_teachers_is_refused(trained, exported, sample):
    write_rows(Path("edited.jsonl"), sample.rows[:700])
    with pytest.raises(TruegainError, match="has learned from the"):
        trainer.distill(trained, "student", data="edited.jsonl")
    write_rows(Path("fewer.jsonl"), [row for row in sample.rows if row.label != "joy"])
    with pytest.raises(TruegainError, match="other labels"):
        trainer.distill(trained, "student", data="fewer.jsonl")
    with pytest.raises(TruegainError, match="--data"):
        trainer.distill(exported, "student", encoder=str(trained))


def test_the_teacher_is_never_overwritten(trained, command):
    teacher = shutil.copytree(trained, Path("teacher"))
    assert "also an input" in command(app, "distill", teacher, "--out", teacher).stderr
    assert "has 2 layers" in command(app, "distill", teacher, "--out", "student", "--layers", 3).stderr


def test_several_teachers_teach_the_mean_of_their_logits(exported, trained, monkeypatch):
    other = trainer.train(SAMPLE, "other", settings=trainer.Settings(encoder=trained, linear=True)).model
    taught = []

    def stop(data, *more):
        taught.append(data)
        raise KeyboardInterrupt

    monkeypatch.setattr(distilling, "FineTuning", stop)
    more = unlabelled([Row(text=NEW[0])])
    with pytest.raises(KeyboardInterrupt):
        trainer.distill([exported, other], "student", data=SAMPLE, unlabelled=[more], encoder=str(trained))
    each = [list(Classifier.load(m).predict(NEW[:1])[0].probabilities.values()) for m in (exported, other)]
    geometric = np.sqrt(np.prod(each, axis=0))
    assert taught[0].targets.toarray()[-1] == pytest.approx(geometric / geometric.sum(), abs=1e-5)
