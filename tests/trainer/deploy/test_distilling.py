import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from truegain import trainer
from truegain.classifier import Classifier
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.jsonl import write_rows
from truegain.core.project import SAMPLE
from truegain.trainer.cli import app
from truegain.trainer.deploy import distilling
from truegain.trainer.deploy.lessons import Lessons

NEW = [f"Dieser Antrag hat {number} Fehler." for number in range(40)]


def unlabelled(rows):
    write_rows(Path("more.jsonl"), rows)
    return Path("more.jsonl")


def lessons(corpus, rows, *, multi_label=False, limit=1000):
    return Lessons.of(corpus, [unlabelled(rows)], multi_label=multi_label, limit=limit, seed=0)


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
    assert not Path(".student.distilling").exists()


def test_an_exported_multi_label_teacher_is_asked_only_once(multi_label, trained, monkeypatch):
    options = {"data": SAMPLE, "encoder": str(trained), "steps": 40, "learning_rate": 0.002}

    def stop(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(distilling, "train", stop)
        trainer.distill(multi_label, "student", **options)
    asked, real = [], Classifier.logits
    monkeypatch.setattr(Classifier, "logits", lambda self, texts: asked.extend(texts) or real(self, texts))
    result = trainer.distill(multi_label, "student", **options)
    assert len(asked) == result.validation_sentences
    assert Classifier.load("student").manifest.multi_label


def test_no_held_out_sentence_is_taught_in_any_spelling(sample):
    rows = sample.split().rows
    test, validation, train = (next(r for r in rows if r.split == s) for s in ("test", "validation", "train"))
    offered = [
        Row(text=test.text.upper()),
        Row(text=validation.text.rstrip(".!?") + " …"),
        Row(text="Umformuliert.", origin="synthetic", provenance={"source": test.id}),
        Row(text="Anderswo zurückgehalten.", split="test"),
        *(Row(text=text) for text in (train.text, " ", NEW[0], NEW[0].lower())),
    ]
    found = lessons(sample, offered)
    assert (found.held_out, [row.text for row in found.unlabelled]) == (4, [NEW[0].lower()])
    assert {row.text for row in rows if row.split != "train"}.isdisjoint(found.texts)


def test_a_large_file_is_sampled_from_end_to_end(sample):
    found = lessons(sample, [Row(text=text) for text in NEW], limit=10)
    places = [NEW.index(row.text) for row in found.unlabelled]
    assert len(places) == 10
    assert min(places) < 20 < max(places)


def test_a_labelled_sentence_is_taught_half_by_its_coders():
    rows = [
        Row(text="Angst.", label="fear", split="train"),
        Row(text="Schön.", label="joy", split="train"),
        Row(text="Furcht.", label="fear", split="validation"),
    ]
    taught = lessons(Corpus.of(rows), [Row(text="Neu.")]).answered(np.array([[0.6, 0.4]] * 3)).rows
    assert [row.votes for row in taught[:3]] == [
        pytest.approx({"fear": fear, "joy": 1 - fear}) for fear in (0.8, 0.3, 0.6)
    ]
    assert taught[3].label == "fear"


def test_a_corpus_that_is_not_the_teachers_is_refused(trained, exported, sample):
    write_rows(Path("edited.jsonl"), sample.rows[:700])
    with pytest.raises(TruegainError, match="other validation sentences"):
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
