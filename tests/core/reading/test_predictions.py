"""What `trainer predict` needs of the reader, and the reading of the tables that it writes."""

from pathlib import Path

import pytest

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.reading import Options, free_prefix, iter_rows, records_and_rows


def file(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return Path(name)


def test_every_record_comes_as_it_stands_with_the_titles_as_they_are_spelled():
    path = file("a.csv", ",Satz,note,note,split", "1,Gut.,a,b,dev", "2,,c,d,test", "3,Oh.,e,f,später")
    titles, pairs = records_and_rows(path, Options())
    records, rows = zip(*pairs, strict=True)
    assert list(titles.values()) == ["", "Satz", "note", "note", "split"]
    assert [[record.get(column) for column in titles] for record in records] == [
        ["1", "Gut.", "a", "b", "dev"],
        ["2", None, "c", "d", "test"],
        ["3", "Oh.", "e", "f", "später"],
    ]
    # A row without text has none, and a cell that fits no field does not keep a text from being labelled.
    assert [row and (row.text, row.split) for row in rows] == [("Gut.", "validation"), None, ("Oh.", None)]


def test_a_json_row_that_breaks_the_contract_is_refused_with_its_line():
    with pytest.raises(TruegainError, match="line 2"):
        list(records_and_rows(file("a.jsonl", '{"text": "Gut."}', '{"text": ["Gut."]}'), Options())[1])


@pytest.mark.parametrize(
    ("columns", "field", "prefix"),
    [
        (["text", "pred"], "prediction", ""),
        (["text", "Prediction"], "prediction", "truegain_"),
        (["prediction", "truegain_prediction"], "prediction", "truegain2_"),
        (["Satz", "Zitat"], "text", "truegain_"),
        (["p_value"], "probabilities", "truegain_"),
    ],
)
def test_a_name_that_is_taken_gets_a_prefix(columns, field, prefix):
    assert free_prefix(columns, field) == prefix


def test_the_newest_columns_are_the_predictions():
    header = "text,truegain_text,prediction,truegain_prediction,truegain2_prediction,p_value"
    header += ",truegain_p_a,truegain_p_b,model_split,synthetic_check"
    [row] = iter_rows(file("a.csv", header, "Titel,Gut.,x,y,a,17,0.75,0.25,train,untraced"))
    assert (row.text, row.prediction, row.probabilities) == ("Gut.", "a", {"a": 0.75, "b": 0.25})
    assert (row.model_split, row.synthetic_check) == ("train", "untraced")
    assert sorted(row.model_extra.values()) == ["17", "Titel", "x", "y"]


def test_short_texts_are_found_beside_long_probabilities():
    path = file("a.csv", "tweet,prediction,p_a,p_b", "Gut.,a,0.7512345678901234,0.2487654321098766")
    assert [row.text for row in iter_rows(path)] == ["Gut."]


def test_the_guard_against_formulas_is_taken_off_predictions_only():
    [row] = iter_rows(file("a.csv", "text,label,prediction", "'@anna gut,'+,'-ve"))
    assert (row.text, row.label, row.prediction) == ("@anna gut", "+", "-ve")
    [row] = iter_rows(file("b.csv", "text,label", "'@anna gut,a"))
    assert row.text == "'@anna gut"


@pytest.mark.parametrize(
    ("number", "expected"), [("0.25", 0.25), ("1", 1), ("2.5e-7", 2.5e-7), ("1.5", None), ("5e-00", None)]
)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.csv", "text,prediction,p_a,p_b\nJa,a,0.5,0.5\nNein,a,NUMBER,0"),
        (
            "p.jsonl",
            '{"text":"Ja","probabilities":{"a":1}}\n{"text":"Nein","probabilities":{"a":NUMBER,"b":0}}',
        ),
    ],
)
def test_probabilities_that_are_read_by_the_column_are_still_checked(name, content, number, expected):
    Path(name).write_text(content.replace("NUMBER", number))
    if expected is None:
        with pytest.raises(TruegainError, match="less than or equal to 1"):
            Corpus.load(name)
    else:
        assert Corpus.load(name).rows[1].probabilities == {"a": expected, "b": 0}
