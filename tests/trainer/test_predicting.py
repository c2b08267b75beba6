import csv
import json
import os
import shutil
from contextlib import nullcontext
from pathlib import Path

import openpyxl
import pytest

from truegain import trainer
from truegain.classifier import Classifier
from truegain.core.errors import TruegainError
from truegain.core.reading import iter_rows
from truegain.trainer.cli import app
from truegain.trainer.folder.files import model_fingerprint

TEXTS = [f"Wir haben {number} Gründe zur Sorge." for number in range(25)]


def write(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


@pytest.fixture
def interrupted(exported, monkeypatch):
    """A run on TEXTS that stopped after 20 rows, in the middle of a line."""
    monkeypatch.setattr("truegain.classifier.model.CHUNK_TEXTS", 10)
    write("in.jsonl", [{"text": text} for text in TEXTS])
    real = Classifier.logits

    def stop(self, texts):
        if TEXTS[20] in (texts := list(texts)):
            raise KeyboardInterrupt
        return real(self, texts)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Classifier, "logits", stop)
        trainer.predict(exported, "in.jsonl", "out.jsonl")
    assert not Path("out.jsonl").exists()
    with next(Path().glob(".out.jsonl.*.partial")).open("ab") as file:
        file.write(b'[1234, {"pre')


def test_rows_keep_their_fields_and_get_the_classifiers_answer(exported, command):
    rows = [{"id": "a", "text": "Wir sind stolz.", "label": "pride", "more": {"n": [1, None]}}, {"text": ""}]
    done = command(app, "predict", exported, write("in.jsonl", rows), "--out", "out.jsonl", "--json")
    answers = Classifier.load(exported).predict([row["text"] for row in rows])
    name = f"truegain-{model_fingerprint(exported)[:8]}"
    assert read("out.jsonl") == [
        row | {"prediction": answer.label, "probabilities": answer.probabilities, "predicted_by": name}
        for row, answer in zip(rows, answers, strict=True)
    ]
    summary = json.loads(done.stdout)
    assert (summary["rows"], summary["blank"], sum(summary["counts"].values())) == (2, 1, 2)


def test_a_multi_label_model_writes_lists(multi_label):
    trainer.predict(multi_label, write("in.jsonl", [{"text": text} for text in TEXTS]), "out.jsonl")
    expected = [answer.labels for answer in Classifier.load(multi_label).predict(TEXTS)]
    assert [row["prediction"] for row in read("out.jsonl")] == expected


def test_a_spreadsheet_comes_back_as_csv_with_its_columns(exported, command):
    Path("in.csv").write_text(
        "Nr;Zitat;Notiz\n007;Wir fürchten uns.;=1+1\n008;Gut, gut.;\n", encoding="cp1252"
    )
    assert (
        command(app, "predict", exported, "in.csv", "--text-column", "Zitat", "--out", "o.csv").returncode
        == 0
    )
    with Path("o.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["Nr"], row["Zitat"], row["Notiz"]) for row in rows] == [
        ("007", "Wir fürchten uns.", "'=1+1"),
        ("008", "Gut, gut.", ""),
    ]
    answers = Classifier.load(exported).predict(["Wir fürchten uns.", "Gut, gut."])
    for row, answer in zip(iter_rows(Path("o.csv")), answers, strict=True):
        assert (row.prediction, row.probabilities) == (answer.label, answer.probabilities)


def test_excel_gets_text_as_text_and_a_row_without_text_keeps_its_place(exported):
    texts = ["=1+1", "", "{=A1}", "http://example.org/ä"]
    Path("in.csv").write_text(
        "Nr;Satz\n" + "".join(f"{n};{t}\n" for n, t in enumerate(texts)), encoding="utf-8"
    )
    result = trainer.predict(exported, "in.csv", "o.xlsx")

    header, *rows = openpyxl.load_workbook("o.xlsx").active.iter_rows()
    assert [cell.value for cell in header[:3]] == ["Nr", "Satz", "prediction"]
    assert [(row[1].value, row[1].data_type) for row in rows if row[1].value] == [
        (t, "s") for t in texts if t
    ]
    labels = [answer.label for answer in Classifier.load(exported).predict(texts)]
    assert [row[2].value for row in rows] == [labels[0], None, *labels[2:]]
    assert sum(cell.value for cell in rows[0][3:-1]) == pytest.approx(1, abs=1e-4)
    assert (result.rows, result.blank, result.counts.total()) == (4, 1, 3)
    assert [row.prediction for row in iter_rows(Path("o.xlsx"))] == [labels[0], *labels[2:]]


def test_a_text_that_excel_would_cut_off_is_refused(exported):
    write("in.jsonl", [{"text": "Gut.", "Anhang": "x" * 40_000}])
    with pytest.raises(TruegainError, match="too large for Excel"):
        trainer.predict(exported, "in.jsonl", "o.xlsx")
    assert not Path("o.xlsx").exists()


def test_a_csv_keeps_the_order_of_the_columns_and_an_empty_one(exported):
    Path("in.csv").write_text("Nr;Notiz;Satz\n1;;Gut.\n2;;Oh weh.\n", encoding="utf-8")
    trainer.predict(exported, "in.csv", "o.csv")
    assert Path("o.csv").read_text(encoding="utf-8-sig").startswith("Nr,Notiz,Satz,prediction,")


@pytest.mark.usefixtures("interrupted")
def test_an_interrupted_run_goes_on_to_the_same_file(exported):
    result = trainer.predict(exported, "in.jsonl", "out.jsonl")
    whole = trainer.predict(exported, "in.jsonl", "whole.jsonl")
    assert (result.resumed, result.counts) == (20, whole.counts)
    assert read("out.jsonl") == read("whole.jsonl")
    assert not list(Path().glob(".*.partial"))


@pytest.mark.usefixtures("interrupted")
@pytest.mark.parametrize(("texts", "kept"), [([*TEXTS[:7], "Neu.", *TEXTS[8:]], 7), (TEXTS[:3], 3)])
def test_only_unchanged_rows_are_resumed(exported, texts, kept):
    result = trainer.predict(exported, write("in.jsonl", [{"text": text} for text in texts]), "out.jsonl")
    assert result.resumed == kept
    assert [row["text"] for row in read("out.jsonl")] == texts


@pytest.mark.usefixtures("interrupted")
def test_another_models_rows_are_not_resumed(multi_label):
    assert trainer.predict(multi_label, "in.jsonl", "out.jsonl").resumed == 0


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("in.jsonl", "in.jsonl", "also an input"),
        ("in.jsonl", ".", "is a folder"),
        ("in.jsonl", "out.xls", ".jsonl, .csv or .xlsx"),
        ("missing.jsonl", "out.jsonl", "missing.jsonl"),
        ("empty.jsonl", "out.jsonl", "empty.jsonl"),
        ("bad.jsonl", "out.jsonl", "line 2"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(exported, command, source, out, message):
    write("in.jsonl", [{"text": "Gut."}])
    write("empty.jsonl", [])
    write("bad.jsonl", [{"text": "Gut."}, {"text": ["Gut."]}])
    done = command(app, "predict", exported, source, "--out", out)
    assert done.returncode == 1
    assert message in done.stderr
    assert len(list(Path().iterdir())) == 3
    assert read("in.jsonl") == [{"text": "Gut."}]


def test_a_model_without_a_graph_names_the_export_command(trained, command):
    done = command(app, "predict", trained, write("in.jsonl", [{"text": "Gut."}]), "--out", "out.jsonl")
    assert done.returncode == 1
    assert "trainer export" in done.stderr


def test_a_cluster_that_loses_a_worker_midway_writes_the_local_file(
    exported, sample, cluster, command, monkeypatch
):
    monkeypatch.setattr("truegain.classifier.model.CHUNK_TEXTS", 25)
    write("in.jsonl", [{"text": row.text, "n": number} for number, row in enumerate(sample.rows)])
    trainer.predict(exported, "in.jsonl", "local.jsonl")
    monkeypatch.delattr(Classifier, "logits")
    # The workers run in another folder, where this path leads nowhere.
    arguments = [os.path.relpath(exported), "in.jsonl", "--out", "out.jsonl", "--scheduler", cluster.address]
    with cluster.killing(when=lambda: any(path.stat().st_size for path in Path().glob(".out.*.partial"))):
        assert command(app, "predict", *arguments).returncode == 0
    assert len(cluster.scheduler.workers) == 1
    assert Path("out.jsonl").read_bytes() == Path("local.jsonl").read_bytes()


def test_a_worker_that_finds_no_model_or_another_one_says_so(exported, multi_label, cluster, monkeypatch):
    write("in.jsonl", [{"text": "Gut."}])
    shutil.copytree(exported, "model")

    def predict_after(change):
        """The model changes once this process has read it."""
        monkeypatch.setattr("truegain.trainer.predicting.exclusive", lambda _: nullcontext(change()))
        trainer.predict("model", "in.jsonl", "out.jsonl", scheduler=cluster.address)

    with pytest.raises(TruegainError, match="worker finds another model"):
        predict_after(lambda: shutil.copytree(multi_label, "model", dirs_exist_ok=True))
    with pytest.raises(TruegainError, match="worker finds no "):
        predict_after(lambda: shutil.rmtree("model"))
    assert not Path("out.jsonl").exists()
