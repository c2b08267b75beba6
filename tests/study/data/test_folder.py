"""A study's folder after something else has damaged or replaced a part of it."""

import shutil
from pathlib import Path

import pytest

from tests.study.conftest import DAMAGE, results_of
from truegain import trainer
from truegain.classifier import Classifier
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.study.data.folder import StudyFolder, files_in


def scores(folder):
    results = results_of(folder)
    return results["effects"], results["winner"], [arm["test_macro_f1"] for arm in results["arms"].values()]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in files_in(Path(folder))}


def test_each_damaged_file_is_made_again_and_no_figure_changes(finished, again):
    victims = {
        "split.jsonl": "first line",
        "results.json": "cut",
        "report.html": "other JSON",
        "model/onnx/model.onnx": "cut",
        "arms/baseline/seed-0/test.jsonl": "first line",
        "arms/model-1/seed-0/validation.jsonl": "empty",
        "arms/oversampled/seed-0/test.jsonl": "missing",
        "arms/control/seed-0/model/model.safetensors": "cut",
    }
    for name, how in victims.items():
        DAMAGE[how](Path("study", name))
    shutil.copy("study/arms/mixed/seed-0/test.jsonl", "study/arms/TF-IDF/seed-0/test.jsonl")
    done = again()

    assert done.returncode == 0, done.stderr
    assert scores("study") == scores(finished)
    assert contents("study/model") == contents(finished / "model")
    for name in (name for name in victims if name not in ("results.json", "report.html")):
        assert Path("study", name).read_bytes() == (finished / name).read_bytes()
    assert Path("study/earlier/1/report.html").read_text().startswith('{"format"')


def test_a_model_trained_into_the_folder_is_kept_and_the_winner_is_exported_anew(
    finished, again, human, counted_encoder
):
    two = Corpus.of(row for row in human.rows if row.label in ("anger", "fear"))
    trainer.train(two, "study/model", settings=trainer.Settings(encoder=counted_encoder, steps=20))
    theirs = contents("study/model")

    assert again().returncode == 0
    assert contents("study/model") == contents(finished / "model")
    assert contents("study/earlier/1/model") == theirs
    assert Classifier.load("study/earlier/1/model").predict(["Angst"])


def test_a_users_own_report_and_notes_outlast_a_rerun(finished, again):
    Path("study/report.html").write_text("Mine")
    Path("study/model/notes.txt").write_text("Mine too")

    assert again().returncode == 0
    assert Path("study/earlier/1/report.html").read_text() == "Mine"
    assert Path("study/model/notes.txt").read_text() == "Mine too"
    assert Path("study/report.html").stat().st_size > 10_000


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_record_is_refused_with_a_way_to_keep_the_paid_rows(started, how):
    DAMAGE[how](Path("study/study.json"))
    with pytest.raises(TruegainError, match=r"--synthetic \S+paid\.jsonl in place of"):
        StudyFolder(Path("study")).check()
