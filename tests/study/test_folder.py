"""A study's folder after something else has damaged or replaced a part of it, or after an upgrade."""

import json
import shutil
from pathlib import Path

import pytest

from tests.study.conftest import results_of
from truegain import trainer
from truegain.classifier import Classifier
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.jsonl import write_rows
from truegain.study.folder import StudyFolder, files_in
from truegain.study.preparing import prepare

DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "first line": lambda path: path.write_bytes(path.read_bytes().splitlines(keepends=True)[0]),
    "empty": lambda path: path.write_bytes(b""),
    "missing": Path.unlink,
    "other JSON": lambda path: path.write_text('{"format": 1, "steps": {"model": 7}}\n'),
}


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


@pytest.fixture
def started(human):
    """A folder with a split that is not the corpus's own, and with paid rows."""
    folder = StudyFolder(Path("study"))
    turned = {"train": "train", "validation": "test", "test": "validation"}
    folder.open(
        Corpus.of(row.replace(split=turned[row.split]) for row in human.rows), protocol="true", keyless=False
    )
    folder.synthetic.mkdir()
    (folder.synthetic / "paid.jsonl.journal").touch()
    return Corpus.of(row.replace(split=None) for row in human.rows)


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_record_is_refused_with_a_way_to_keep_the_paid_rows(started, how):
    DAMAGE[how](Path("study/study.json"))
    with pytest.raises(TruegainError, match=r"--synthetic \S+paid\.jsonl in place of"):
        StudyFolder(Path("study")).check(started, protocol="true", keyless=False)


@pytest.mark.parametrize("how", sorted(DAMAGE.keys() - {"missing"}))
def test_a_damaged_split_that_cannot_be_made_again_is_not_silently_redrawn(started, how):
    DAMAGE[how](Path("study/split.jsonl"))
    with pytest.raises(TruegainError, match="Restore it, or delete it"):
        prepare(started, None, "study")

    Path("study/split.jsonl").unlink()
    assert prepare(started, None, "study")[0].rows == started.split().rows


def as_released(path):
    """Version 0.1 recorded no digests of files, and its inputs said nothing of the rules."""
    record = json.loads(path.read_text(encoding="utf-8"))
    steps = {name: step for name, step in record["steps"].items() if name.startswith(("arms", "model"))}
    record["steps"] = {name: {"inputs": "of 0.1", "result": step["result"]} for name, step in steps.items()}
    path.write_text(json.dumps(record), encoding="utf-8")


def test_a_released_folders_predictions_are_made_anew_and_its_model_is_kept(finished, again):
    as_released(Path("study/study.json"))
    shutil.copy("study/arms/mixed/seed-0/test.jsonl", "study/arms/baseline/seed-0/test.jsonl")

    assert again().returncode == 0
    assert scores("study") == scores(finished)
    assert contents("study/earlier/1/model") == contents(finished / "model")


def released_with(rows):
    """The corpus of a folder that version 0.1 split like this."""
    released = Corpus.of(rows)
    write_rows(Path("study/split.jsonl"), released.rows)
    Path("study/study.json").write_text('{"format": 1, "protocol": "true", "keyless": false, "steps": {}}')
    return Corpus.of(row.replace(split=None) for row in released.rows)


def test_a_released_folder_keeps_a_split_that_parts_near_copies_and_documents(human):
    reposts = [row.replace(id="", text=f"{row.text} #1234", split="train") for row in human.rows[::20]]
    rows = [row.replace(doc_id=number // 2) for number, row in enumerate([*human.rows, *reposts])]

    kept, _ = prepare(released_with(rows), None, "study")
    assert all(row.group for row in kept.rows)
    assert [row.split for row in kept.rows] == [row.split for row in rows]


def test_a_released_split_that_parts_every_document_is_refused_with_the_remedy(human):
    corpus = released_with([row.replace(doc_id=number % 30) for number, row in enumerate(human.rows)])
    with pytest.raises(TruegainError, match=r"Delete study.split\.jsonl"):
        prepare(corpus, None, "study")

    Path("study/split.jsonl").unlink()
    assert len({(row.group, row.split) for row in prepare(corpus, None, "study")[0].rows}) == 30
