"""A column that names documents or authors keeps their rows in one split."""

import json
from pathlib import Path

import polars as pl
import pytest

from truegain.core.cli import app
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.reading import Options

ROWS = range(120)
WORDS = [a + b + c for a in "bdfgk" for b in ("ala", "eme", "ini", "oro", "usu") for c in "lmnpr"]


def saved(name="a.csv", **columns):
    frame = pl.DataFrame({"text": WORDS[:120], "label": ["pro", "contra"] * 60} | columns)
    {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[name[2:]](name)
    return name


def runs(length):
    return [n // length for n in ROWS]


def together(corpus, column):
    pairs = {(row.model_extra[column], row.split) for row in corpus.split().rows}
    return len(pairs) == len(dict(pairs)) and len({split for _, split in pairs}) == 3


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize("column", ["doc_id", "DocumentID", "Rede-Nr.", "Rednerin", "user name", "post_id"])
def test_a_column_of_sources_is_the_group_and_stays_a_column(name, column, capsys):
    corpus = Corpus.load(saved(name, **{column: runs(4)}))
    assert [row.group for row in corpus.rows] == list(map(str, runs(4)))
    assert together(corpus, column)
    assert f'agree in "{column}"' in capsys.readouterr().err


@pytest.mark.parametrize(
    "columns",
    [
        {"doc_id": list(ROWS)},
        {"doc_id": [7] * 120},
        {"doc_id": runs(4), "split": ["train", "test"] * 60},
        {"party": runs(4), "speaker_party": runs(4), "document_type": runs(4)},
        {"user": [n % 12 for n in ROWS], "text": [WORDS[n] for n in runs(3)]},
        {"text_id": runs(3), "text": [WORDS[n] for n in runs(3)]},
    ],
    ids=["unique", "one value", "own split", "other names", "coders", "a row a vote"],
)
def test_a_column_that_ties_no_documents_together_changes_nothing(columns, capsys):
    assert {row.group for row in Corpus.load(saved(**columns)).split().rows} == {None}
    assert "group" not in capsys.readouterr().err


def test_of_nested_columns_the_widest_that_allows_a_split_counts():
    assert together(Corpus.load(saved(speech=runs(2), speaker=runs(6))), "speaker")
    assert together(Corpus.load(saved(speech=runs(4), speaker=runs(60))), "speech")
    speakers = [None] * 60 + runs(6)[60:]
    assert together(Corpus.load(saved(speech=runs(3), speaker=speakers)), "speech")


@pytest.mark.parametrize(
    ("columns", "question"),
    [
        ({"thread": runs(4), "author": [n % 15 for n in ROWS]}, r'"thread", "author".*--group-column'),
        ({"author": runs(60)}, r'"author" seems .* too few values'),
    ],
)
def test_a_split_asks_where_the_group_is_unclear_and_the_answer_lasts(command, columns, question):
    corpus = Corpus.load(saved(**columns))
    with pytest.raises(TruegainError, match=f"{question}.*--ungrouped"):
        corpus.split()
    assert command(app, "import", "a.csv", "--ungrouped", "--out", "b.jsonl").returncode == 0
    assert command(app, "import", "b.jsonl", "--out", "c.jsonl").returncode == 0
    assert not together(Corpus.load("c.jsonl"), "author")


def test_a_named_group_settles_the_question():
    saved(thread=runs(4), author=[n % 15 for n in ROWS])
    rows = Corpus.load("a.csv", options=Options(group_column="thread")).split().rows
    assert len({(row.group, row.split) for row in rows}) == 30


def test_two_names_of_one_emotion_stay_two_labels_unless_a_label_set_merges_them(command):
    Path("a.csv").write_text("text,label\nEins,Wut\nZwei,Ärger\nDrei,Angst\nVier,wut\nFünf,Wut", "utf-8")
    assert [row.label for row in Corpus.load("a.csv").rows] == ["Wut", "Ärger", "Angst", "Wut", "Wut"]
    Path("l.toml").write_text(
        '[[labels]]\nname = "Wut"\naliases = ["Ärger"]\n[[labels]]\nname = "Angst"', "utf-8"
    )
    done = command(app, "import", "a.csv", "--labels", "l.toml", "--out", "a.jsonl", "--json")
    assert json.loads(done.stdout)["labels"] == {"Wut": 4, "Angst": 1}


@pytest.mark.parametrize(("other", "names"), [("Ärger", ["Angst", "Wut"]), ("Angst", ["fear", "anger"])])
def test_two_names_that_a_model_tells_apart_are_not_merged_either(other, names):
    Path("a.csv").write_text(f"text,label,prediction\nEins,Wut,Wut\nZwei,Angst,{other}", "utf-8")
    assert Corpus.load("a.csv").label_set.names == names


def test_beside_predictions_a_column_that_may_be_labels_keeps_its_name():
    Path("a.csv").write_text("text,target,prediction\nEins,EU,pro\nZwei,NATO,contra")
    assert [row.target for row in Corpus.load("a.csv").rows] == ["EU", "NATO"]
