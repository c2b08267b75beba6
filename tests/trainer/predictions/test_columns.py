"""`trainer predict` leaves a user's table as it is, and evalkit can read the result."""

import csv
import json
import shutil
from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from truegain import evalkit, trainer
from truegain.classifier import Classifier
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError

TEXTS = ["Der Bus kam wieder zu spät.", "Der neue Park ist herrlich."]
TABLES = {
    "ticks": [["text", "urgent", "paid"], [TEXTS[0], "0", "1"], [TEXTS[1], "1", "1"]],
    "coders": [
        ["text", "coder1", "coder2", "prediction"],
        [TEXTS[0], "anger", "fear", "old"],
        [TEXTS[1], "joy", "joy", "old"],
    ],
    "category": [["category", "Satz", "split"], ["Wut", TEXTS[0], "dev"], ["NA", TEXTS[1], "Test"]],
    "fields": [
        ["", "id", "tweet", "weight", "origin", "p_fear", "p_value", "note", "note"],
        ["1", "007", TEXTS[0], "80 kg", "Ulm", "x", "17", "a", "b"],
        ["2", "007", TEXTS[1], "-", "Bonn", "y", "18", "", "c"],
    ],
    "unfit labels": [["text", "label"], [TEXTS[0], "fear, joy"], [TEXTS[1], "#DIV/0!"]],
}


def write(rows, name="in.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


def cells(name):
    if name.endswith(".xlsx"):
        return [[cell or "" for cell in row] for row in openpyxl.load_workbook(name).active.values]
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def lines(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def assert_answers_are_read(model, name):
    expected = Classifier.load(model).predict(TEXTS)
    for row, text, answer in zip(Corpus.load(name).rows, TEXTS, expected, strict=True):
        assert (row.text, row.prediction) == (text, answer.label)
        assert row.probabilities == pytest.approx(answer.probabilities)


@pytest.mark.parametrize("out", ["o.csv", "o.xlsx"])
@pytest.mark.parametrize("kind", TABLES)
def test_every_column_keeps_its_name_place_and_cells(exported, kind, out):
    table = TABLES[kind]
    trainer.predict(exported, write(table), out)
    assert [row[: len(table[0])] for row in cells(out)] == table
    if kind != "unfit labels":
        assert_answers_are_read(exported, out)


def test_a_second_models_answers_stand_beside_the_firsts(exported, multi_label):
    trainer.predict(multi_label, write(TABLES["ticks"]), "first.csv")
    trainer.predict(exported, "first.csv", "second.csv")
    first = cells("first.csv")
    assert [row[: len(first[0])] for row in cells("second.csv")] == first
    assert_answers_are_read(exported, "second.csv")


@pytest.mark.parametrize("kind", ["ticks", "coders", "category", "fields"])
def test_jsonl_keeps_every_column_and_is_a_file_of_the_contract(exported, kind):
    header, first, _ = TABLES[kind]
    trainer.predict(exported, write(TABLES[kind]), "o.jsonl")
    row = lines("o.jsonl")[0]
    assert list(row.values())[: len(first)] == first
    moved = {"prediction", "id", "weight", "origin"}
    for name, title in list(zip(row, header, strict=False))[:-1]:
        assert name == (f"own_{title}" if title in moved else title or "column_1")
    assert_answers_are_read(exported, "o.jsonl")


def test_json_values_keep_their_type_and_a_row_without_text_its_place(exported):
    rows = [{"n": None, "id": 7, "text": TEXTS[0], "split": "dev"}, {"text": None, "late": [1]}]
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    trainer.predict(exported, "in.jsonl", "o.jsonl")
    first, second = lines("o.jsonl")
    assert list(first.items())[:4] == list(rows[0].items())
    assert second == rows[1] | {"prediction": None}


def test_excel_gets_dates_as_dates_and_long_ids_whole(exported):
    values = {"text": TEXTS[0], "day": date(2024, 5, 17), "tweet_id": 1234567890123456789, "n": 3}
    pl.DataFrame([values]).write_parquet("in.parquet")
    trainer.predict(exported, "in.parquet", "o.xlsx")
    _, day, number, n = cells("o.xlsx")[1][:4]
    assert (day.date(), number, n) == (values["day"], "1234567890123456789", 3)


@pytest.mark.parametrize("out", ["o.csv", "o.jsonl"])
@pytest.mark.parametrize("titles", [("text", "Zitat"), ("Satz", "Zitat"), ("Titel", "Satz"), ("a", "b")])
def test_evalkit_finds_the_column_that_was_labelled(exported, titles, out):
    table = [[*titles, "label"], ["Erster Titel", TEXTS[0], "fear"], ["Zweiter", TEXTS[1], "joy"]]
    trainer.predict(exported, write(table), out, text_column=titles[1])
    assert_answers_are_read(exported, out)
    assert "Erster Titel" in Path(out).read_text(encoding="utf-8")


def test_labels_that_look_like_formulas_stay_text_and_are_read_back(trained):
    model, labels = shutil.copytree(trained, Path("model")), ["+", "-", "=x", "@a", "-ve", *"bcde"]
    manifest = model / "truegain.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"labels": labels}))
    trainer.export(model)
    rows = [[f"={number}+1 ist Satz {number}", label] for number, label in enumerate(labels)]
    trainer.predict(model, write([["text", "label"], *rows]), "o.csv")
    assert [row[1] for row in cells("o.csv")[1:6]] == ["+", "-", "'=x", "'@a", "'-ve"]
    corpus = Corpus.load("o.csv")
    assert [[row.text, row.label] for row in corpus.rows] == rows
    assert {row.prediction for row in corpus.rows} <= set(labels) == set(corpus.rows[0].probabilities)
    evalkit.score(corpus, resamples=100)


@pytest.mark.parametrize("out", ["o.jsonl", "o.csv", "o.xlsx"])
def test_a_private_output_stays_private(exported, out):
    Path(out).touch(mode=0o600)
    trainer.predict(exported, write(TABLES["ticks"]), out)
    assert Path(out).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx"])
def test_an_earlier_output_is_replaced_even_after_it_was_moved(exported, multi_label, suffix):
    trainer.predict(multi_label, write(TABLES["category"]), f"o{suffix}")
    trainer.predict(exported, "in.csv", Path(f"o{suffix}").rename(f"moved{suffix}"))
    assert_answers_are_read(exported, f"moved{suffix}")


def test_a_corpus_or_an_output_that_was_coded_since_is_not_replaced(exported):
    trainer.predict(exported, write([["text"], *([text] for text in TEXTS)]), "o.csv")
    write([[*row, cell] for row, cell in zip(cells("o.csv"), ["check", "ok", "no"], strict=True)], "o.csv")
    for name in ("o.csv", write(TABLES["coders"], "corpus.csv")):
        before = Path(name).read_bytes()
        with pytest.raises(TruegainError, match="not replaced"):
            trainer.predict(exported, "in.csv", name)
        assert Path(name).read_bytes() == before
