import csv
import json
from itertools import pairwise
from pathlib import Path

import openpyxl
import pytest

from tests.core.picking.pools import CLASSES, coded_rows, pool_rows, predicted, text
from truegain.core.cli import app
from truegain.core.corpus import Corpus
from truegain.core.storage.jsonl import write_rows

AWKWARD = ["=1+1", "+49 30 1234", "@anna hallo", "{=SUM(A1)}", "<r>a & b</r>", "007", "NA", "Zwei\nZeilen 😀"]


@pytest.fixture
def run(command):
    def call(line, *, fails=None):
        done = command(app, *line.split(), "--json")
        assert done.returncode == bool(fails) and (fails or "") in done.stderr, done.stderr
        return None if fails else json.loads(done.stdout)

    return call


@pytest.fixture
def picked(run):
    """Pick from these rows into s.xlsx, and give the sheet's rows."""

    def call(rows, options="--for rare --n 20"):
        write_rows(Path("p.jsonl"), rows)
        run(f"pick p.jsonl {options} --out s.xlsx")
        header, *lines = openpyxl.load_workbook("s.xlsx")["Coding"].values
        return [dict(zip(header, line, strict=True)) for line in lines]

    return call


def save(name, rows, **dialect):
    Path(name).parent.mkdir(exist_ok=True)
    if name.endswith(".csv"):
        with Path(name).open(
            "w", encoding=dialect.pop("encoding", "utf-8"), errors="replace", newline=""
        ) as f:
            csv.writer(f, **dialect).writerows([rows[0], *(row.values() for row in rows)])
        return
    book = openpyxl.Workbook()
    for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(row)
    book.save(name)


def filled(rows, code=lambda row: row["truth"]):
    return [row | {"label": code(row)} for row in rows]


def test_the_sheet_has_a_drop_down_and_nothing_of_the_models_answers(picked):
    rows = [row.replace(own_prediction="art", own_p_art=0.5, predicted_by="m") for row in pool_rows(300)]
    lines = picked(rows, "--for audit --n 60")
    shown = ["ref", "text", "label", "note", "truth", "party"]
    assert list(lines[0]) == [*shown, "picked", "sampling_weight", "stratum"]
    assert not any(name in line["stratum"] or line["label"] for line in lines for name in CLASSES)
    answers = {row.text: row.prediction for row in rows}
    order = [answers[line["text"]] for line in lines]
    assert sum(a != b for a, b in pairwise(order)) > 20
    book = openpyxl.load_workbook("s.xlsx")
    (rule,) = book["Coding"].data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("C2:C61", "Classes!$A$2:$A$6")
    assert sorted(cell.value for cell in book["Classes"]["A"][1:]) == sorted(CLASSES)


def test_text_stays_text_in_both_kinds_of_sheet(picked, run):
    rows = [predicted(each, [0.6, 0.4], classes=["=a", "b"], **{"=x": each}) for each in AWKWARD]
    lines = picked(rows, "--for doubt --n 8")
    assert sorted(line["text"] for line in lines) == sorted(AWKWARD)
    assert not any(
        cell.data_type == "f" for s in openpyxl.load_workbook("s.xlsx") for row in s for cell in row
    )
    run("pick p.jsonl --for doubt --n 8 --out s.csv")
    with Path("s.csv").open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    assert not any(cell.startswith(("=", "@", "+")) for line in lines for cell in [*line, *line.values()])
    save("back.csv", filled(lines, lambda _: "'=a"))
    run("add back.csv --out o.jsonl")
    back = {(row.text, row.model_extra["=x"], row.label) for row in Corpus.load("o.jsonl").rows}
    assert back == {(each, each, "=a") for each in AWKWARD}


@pytest.mark.parametrize(
    ("name", "dialect"),
    [("anna.xlsx", {}), ("back/anna.csv", {}), ("anna.csv", {"delimiter": ";", "encoding": "cp1252"})],
)
def test_a_sheet_comes_back_sorted_cut_and_retyped(picked, run, name, dialect):
    rows = [r.replace(text=f"{r.text} süß, 好", tweet=10**18 + n) for n, r in enumerate(pool_rows(200))]
    lines = sorted(picked(rows), key=lambda line: line["text"])[2:]
    lines = [line | {"tweet": 1e18} for line in filled(lines, lambda line: f" {line['truth'].upper()}")]
    lines[0]["label"], lines[1]["note"] = None, "unsure"
    save(name, lines, **dialect)
    write_rows(Path("c.jsonl"), coded_rows(100))
    found = run(f"add {name} --to c.jsonl --out o.jsonl")
    assert (found["rows"], found["coded"], found["uncoded"]) == (117, 17, 3)
    corpus, given = Corpus.load("o.jsonl"), {row.text: row for row in rows}
    assert corpus.rows[:100] == Corpus.load("c.jsonl").rows
    marks = {line["text"]: (line["picked"], line["note"]) for line in lines[1:]}
    for row in corpus.rows[100:]:
        assert (row.label, row.tweet, row.prediction) == (row.truth, given[row.text].tweet, None)
        assert (row.picked, row.model_extra.get("coder_note")) == marks[row.text]


def test_rows_are_found_by_their_text_when_the_first_column_is_gone(picked, run):
    save("a.csv", [{"Text": line["text"], "Label": line["truth"]} for line in picked(pool_rows(100))])
    assert run("add a.csv --out o.jsonl")["coded"] == 20
    assert all(row.label == row.truth and row.picked for row in Corpus.load("o.jsonl").rows)


def test_several_coders_give_votes(picked, run):
    lines = picked(pool_rows(100))
    save("a.xlsx", filled(lines[:3], lambda _: "art"))
    save("b.csv", filled(lines[1:2], lambda _: "art") + filled(lines[2:4], lambda _: "sport"))
    assert run("add a.xlsx b.csv --out o.jsonl")["disputed"] == 1
    rows = Corpus.load("o.jsonl").rows
    assert [(row.label, row.votes, row.coders) for row in rows] == [
        ("art", None, None),
        (None, {"art": 2}, 2),
        (None, {"art": 1, "sport": 1}, 2),
        ("sport", None, None),
    ]
    assert (rows[2].coder_1, rows[2].coder_2) == ("art", "sport")
    run("add a.xlsx ./a.xlsx --out o.jsonl", fails="given twice")


def test_multi_label_rows_tell_no_label_from_no_answer(picked, run):
    lines = picked([row.replace(prediction=[]) for row in pool_rows(100)])
    lines[0] |= {"label 1": "sport", "label 3": "Art"}
    lines[1] |= {"label 1": "(none)"}
    lines[2] |= {"label 4": "health; weather"}
    save("a.xlsx", lines)
    run("add a.xlsx --out o.jsonl")
    assert [row.labels for row in Corpus.load("o.jsonl").rows] == [
        ["art", "sport"],
        [],
        ["health", "weather"],
    ]


def test_an_audit_keeps_its_weights_strata_and_predictions(picked, run):
    rows = pool_rows(500)
    lines = filled(picked(rows, "--for audit --n 80"))
    save("a.csv", lines)
    run("add a.csv --out o.jsonl")
    design = [(line["picked"], pytest.approx(line["sampling_weight"]), line["stratum"]) for line in lines]
    for name in ("o.jsonl", "a.csv"):
        assert [(row.picked, row.sampling_weight, row.stratum) for row in Corpus.load(name).rows] == design
    answers = {row.text: row.probabilities for row in rows}
    assert all(row.probabilities == answers[row.text] for row in Corpus.load("o.jsonl").rows)


def test_an_audit_that_is_coded_in_two_parts_stands_for_the_pool_each_time(picked, run):
    lines = filled(picked(pool_rows(500), "--for audit --n 80"))
    save("a.csv", lines[:60])
    save("b.csv", lines[50:])
    run("add a.csv --out half.jsonl")
    assert sum(row.sampling_weight for row in Corpus.load("half.jsonl").rows) == pytest.approx(500)
    run("add b.csv --to half.jsonl --out all.jsonl")
    weights = [row.sampling_weight for row in Corpus.load("all.jsonl").rows]
    assert weights == pytest.approx([line["sampling_weight"] for line in lines])
    save("c.csv", filled(lines, lambda _: "art"))
    run("add c.csv --to all.jsonl --out more.jsonl", fails="with other codes")


def test_new_rows_get_free_ids_and_the_corpus_kind_of_group(picked, run):
    old = [row.replace(id=str(n), speaker=f"s{n % 20}") for n, row in enumerate(coded_rows(100))]
    write_rows(Path("c.jsonl"), old)
    pool = [row.replace(id=str(n), speaker=f"s{n % 30}") for n, row in enumerate(pool_rows(100))]
    save("a.csv", filled(picked(pool, "--for doubt --n 10 --data c.jsonl")))
    run("add a.csv --to c.jsonl --out o.jsonl")
    rows = Corpus.load("o.jsonl").rows
    assert all(row.group == row.speaker for row in rows) and all(row.id.endswith("-1") for row in rows[100:])


def test_the_uncoded_rows_of_a_corpus_are_filled_in_and_not_repeated(picked, run):
    pool = pool_rows(50)
    write_rows(
        Path("c.jsonl"), coded_rows(100) + [r.replace(prediction=None, probabilities=None) for r in pool]
    )
    save("a.csv", filled(picked(pool, "--for doubt --n 20 --data c.jsonl")))
    assert run("add a.csv --to c.jsonl --out o.jsonl")["rows"] == 150
    assert sum(row.labelled for row in Corpus.load("o.jsonl").rows) == 120


def test_codes_are_never_overwritten(picked, run):
    first = filled(picked(pool_rows(100)))
    save("a.csv", first)
    run("add a.csv --out o.jsonl")
    second = filled(picked(pool_rows(100, seed=1)))
    run("add a.csv --out o.jsonl")
    save("s.xlsx", second)
    run("pick p.jsonl --for rare --n 20 --out s.xlsx", fails="is not replaced")
    run("add s.xlsx --out o.jsonl", fails="is not replaced")
    assert run("add a.csv s.xlsx --out o.jsonl")["rows"] == 40


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: filled(rows, lambda _: None), "has no codes"),
        (lambda rows: filled(rows, lambda _: "helth"), 'line 2: "helth" is not one of'),
        (lambda rows: filled(rows, lambda _: "art, sport"), "exclude each other"),
        (lambda rows: [*rows, rows[0]], "also coded in line 2"),
        (lambda rows: [rows[0] | {"text": rows[1]["text"]}], "sorted or moved"),
        (lambda rows: [row | {"Ben": "art"} for row in rows], "a copy for each coder"),
        (lambda rows: [row | {"label 2": "art"} for row in rows], "a copy for each coder"),
        (lambda rows: [rows[0] | {"ref": "r000000-01"}], "--picked"),
        (lambda rows: [*rows, rows[0] | {"ref": "", "text": text("new")}], "in no known pick"),
        (lambda rows: [*rows, rows[0] | {"ref": "", "text": ""}], "beside no text"),
        (lambda rows: [{"ref": row["ref"], "text": row["text"]} for row in rows], 'no column "label"'),
    ],
)
def test_a_sheet_that_cannot_be_trusted_gets_a_message(picked, run, change, message):
    save("a.csv", change(filled(picked(pool_rows(100)))))
    run("add a.csv --out o.jsonl", fails=message)
    assert not Path("o.jsonl").exists()


def test_a_workbook_may_hold_a_worksheet_for_each_coder(picked, run):
    picked(pool_rows(100))
    book = openpyxl.load_workbook("s.xlsx")
    book["Coding"]["C2"] = "art"
    book.copy_worksheet(book["Coding"])["C2"] = "sport"
    book.save("both.xlsx")
    run("add both.xlsx --out o.jsonl")
    assert [row.votes for row in Corpus.load("o.jsonl").rows] == [{"art": 1, "sport": 1}]


def test_classes_may_look_like_numbers_gaps_or_lists(picked, run):
    classes = ["1", "NA", "None", "law, order", "+"]
    lines = picked([predicted(text(n), [0.2] * 5, classes=classes) for n in range(5)], "--for doubt --n 5")
    typed = [1.0, "NA", "none", "Law, Order", "+"]
    save("a.xlsx", [line | {"label": cell} for line, cell in zip(lines, typed, strict=True)])
    run("add a.xlsx --out o.jsonl")
    assert [json.loads(line)["label"] for line in Path("o.jsonl").read_bytes().splitlines()] == classes


def test_an_audit_names_the_model_whose_answers_it_was_drawn_from(picked, run):
    rows = [row.replace(predicted_by="first", split="train", model_split="train") for row in pool_rows(500)]
    save("a.csv", filled(picked(rows, "--for audit --n 80")))
    run("add a.csv --out o.jsonl")
    assert {(row.picked_from, row.predicted_by) for row in Corpus.load("o.jsonl").rows} == {
        ("first", "first")
    }


def test_a_corpus_whose_label_column_is_missed_is_refused_until_it_is_imported(picked, run):
    rows = [{"text": row.text, "Runde1": row.label, "party": "A"} for row in coded_rows(100)]
    save("c.csv", rows)
    save("a.csv", filled(picked(pool_rows(300))))
    remedy = "corpus import c.csv --label-column NAME --out corpus.jsonl"
    run("pick p.jsonl --for doubt --n 5 --data c.csv --out t.xlsx", fails=remedy)
    run("add a.csv --to c.csv --out o.jsonl", fails=remedy)
    assert not Path("t.xlsx").exists() and not Path("o.jsonl").exists()
    run("import c.csv --label-column Runde1 --out corpus.jsonl")
    run("pick p.jsonl --for doubt --n 5 --data corpus.jsonl --out t.xlsx")
    run("add a.csv --to corpus.jsonl --out o.jsonl")
    assert sum(row.labelled for row in Corpus.load("o.jsonl").rows) == 120


def test_an_uncoded_corpus_takes_the_codes_of_its_own_rows(picked, run):
    pool = pool_rows(100)
    save("c.csv", [{"text": row.text} for row in pool])
    save("a.csv", filled(picked(pool)))
    found = run("add a.csv --to c.csv --out o.jsonl")
    assert (found["rows"], found["coded"]) == (100, 20)
