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


def test_each_damaged_file_is_made_again_and_no_figure_changes(finished, again, no_report):
    victims = {
        "split.jsonl": "first line",
        "results.json": "cut",
        "report.html": "other JSON",
        "model/onnx/model.onnx": "cut",
        "arms/baseline/seed-0/test.jsonl": "first line",
        "arms/model-1/seed-0/validation.jsonl": "empty",
        "arms/oversampled/linear-0/test.jsonl": "missing",
        "arms/model-2a/seed-0/model/model.safetensors": "cut",
    }
    for name, how in victims.items():
        DAMAGE[how](Path("study", name))
    shutil.copy("study/arms/mixed/linear-0/test.jsonl", "study/arms/TF-IDF/seed-0/test.jsonl")
    done = again()

    assert done.returncode == 0, done.stderr
    assert scores("study") == scores(finished)
    assert contents("study/model") == contents(finished / "model")
    for name in (name for name in victims if name not in ("results.json", "report.html")):
        assert Path("study", name).read_bytes() == (finished / name).read_bytes()
    assert Path("study/earlier/1/report.html").read_text().startswith('{"format"')


def test_a_model_trained_into_the_folder_is_kept_and_the_winner_is_exported_anew(
    finished, again, human, counted_encoder, no_report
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
    Path("study/paper/methods.tex").write_text("My wording")
    Path("study/paper/draft.tex").write_text("My draft")

    assert again().returncode == 0
    assert Path("study/earlier/1/report.html").read_text() == "Mine"
    assert Path("study/model/notes.txt").read_text() == "Mine too"
    assert Path("study/report.html").stat().st_size > 10_000
    assert contents("study/earlier/1/paper") == {Path("methods.tex"): b"My wording"}
    assert Path("study/paper/draft.tex").read_text() == "My draft"
    assert contents("study/paper")[Path("methods.tex")] == (finished / "paper/methods.tex").read_bytes()


def test_the_files_for_a_paper_are_kept_with_their_results_and_none_stays_behind():
    def conclude(results, **files):
        folder = StudyFolder(Path("study"))
        folder.check()
        folder.conclude(results, lambda: {"report.html": b""} | {f"paper/{n}": files[n] for n in files})
        return {str(path): data for path, data in contents("study/paper").items()}

    conclude({"run": 1}, both=b"1", first=b"1")
    Path("study/paper/mine").write_bytes(b"0")

    assert conclude({"run": 2}, both=b"2", second=b"2") == {"both": b"2", "second": b"2", "mine": b"0"}
    assert contents("study/earlier/1/paper") == {Path("both"): b"1", Path("first"): b"1"}
    assert conclude({"run": 2}, both=b"3") == {"both": b"3", "mine": b"0"}
    assert not Path("study/earlier/2").exists()


def test_a_manuscript_is_not_taken_for_the_folder_of_a_new_study():
    Path("paper").mkdir()
    with pytest.raises(TruegainError, match="paper would be overwritten"):
        StudyFolder(Path()).check()


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_record_is_refused_with_a_way_to_keep_the_paid_rows(started, how):
    DAMAGE[how](Path("study/study.json"))
    with pytest.raises(TruegainError, match=r"--synthetic \S+paid\.jsonl in place of"):
        StudyFolder(Path("study")).check()
