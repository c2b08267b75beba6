"""The files of annotation tools, survey services and statistics programs, and lists of labelled lines."""

import json
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from tests.core.reading.test_kinds import delimited, lines, read, saved, workbook
from truegain.core.cli import app
from truegain.core.errors import TruegainError

TEXTS = ["Der Zug fällt aus.", "Die Brücke ist fertig.", "Das Amt ist zu.", "Der Park blüht."]
LABELS = ["Klage", "Lob", "Klage", "Lob"]
PAIRS = list(zip(TEXTS, LABELS, strict=True))
CLEAN = [{"text": text, "label": label} for text, label in PAIRS]


def targets(path, **options):
    return [row.get("label", row.get("labels", row.get("votes"))) for row in read(path, **options)]


@pytest.mark.parametrize(
    "form",
    [
        *("{0}@{1}", "{0};{1}", "{0} ||| {1}", "{0},{1}", "{1};{0}", "{1}::{0}", "[{1}] {0}"),
        *("__label__{1} {0}", "{0} __label__{1}", "__label__{1}\t{0}", "__label__{1} , {0}"),
    ],
)
def test_a_line_with_its_label_is_labelled(form):
    rows = read(saved("a.txt", "\n".join(form.format(*pair) for pair in PAIRS)))
    assert rows == CLEAN


def test_a_list_may_have_a_header_and_numbers_are_labels_only_if_they_repeat():
    assert read(saved("a.txt", "\n".join(map("@".join, [("text", "label"), *PAIRS])))) == CLEAN
    assert targets(saved("b.txt", "1 Gut so\n0 Schlimm\n1 Fein")) == ["1", "0", "1"]
    assert targets(saved("c.txt", "1 Gut so\n2 Schlimm\n3 Fein")) == [None] * 3


def test_the_sign_before_a_label_may_stand_in_the_text_too():
    saved("a.txt", "@amt: zu; schon wieder@Klage\nMail an a@b.de@Klage\nSchön!@Lob")
    assert [row["text"] for row in read("a.txt")] == ["@amt: zu; schon wieder", "Mail an a@b.de", "Schön!"]
    assert targets("a.txt", unlabelled=True) == [None] * 3


def test_sentences_that_end_alike_have_no_labels():
    assert targets(saved("a.txt", "Ich komme, danke\nEs geht, danke\nGut so, bitte")) == [None] * 3


def test_fasttext_may_give_several_labels():
    assert targets(saved("a.txt", "__label__a __label__b Eins\n__label__b Zwei")) == [["a", "b"], ["b"]]


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (("t.txt", "\n".join(TEXTS)), ("l.txt", "\n".join(LABELS))),
        (("t.txt", "\n".join(TEXTS)), ("l.csv", "\n".join(["Kategorie", *LABELS]))),
        (("t.csv", "\n".join(["Satz", *TEXTS])), ("l.csv", "\n".join(LABELS))),
        (
            ("t.jsonl", lines({"id": n, "text": text} for n, text in enumerate(TEXTS))),
            ("l.csv", delimited([["ID", "Art"], *list(enumerate(LABELS))[::-1]])),
        ),
    ],
)
def test_a_file_of_labels_is_joined_in_order_or_by_id(texts, labels):
    assert read(saved(*texts), labels_from=Path(saved(*labels))) == CLEAN


def test_a_blank_line_does_not_shift_the_labels_and_a_missing_one_is_refused():
    saved("t.txt", "Eins\n\nDrei\nVier")
    assert targets("t.txt", labels_from=Path(saved("l.txt", "a\nb\n\nd"))) == ["a", None, "d"]
    with pytest.raises(TruegainError, match=r"t.txt has 3 rows, and l.txt has 2"):
        read("t.txt", labels_from=Path(saved("l.txt", "a\nb")))
    with pytest.raises(TruegainError, match=r'l.csv, line 3: no row of t.csv has this "id"'):
        read(
            saved("t.csv", "id,text\n1,Eins\n2,Zwei"), labels_from=Path(saved("l.csv", "id,label\n1,a\n3,b"))
        )


def test_doccano_joins_labels_with_a_hash_that_may_also_be_part_of_a_name():
    assert targets(saved("a.csv", "id,text,label\n1,Eins,Bahn#Preis\n2,Zwei,Bahn")) == [
        ["Bahn", "Preis"],
        ["Bahn"],
    ]
    assert targets(saved("c.csv", "text,label\nEins,a#b\nZwei,b#c")) == [["a", "b"], ["b", "c"]]
    names = ["C#", "C", "ESSEN#PREIS"]
    assert targets(saved("b.csv", delimited([["text", "label"], *zip("xyz", names, strict=True)]))) == names


@pytest.mark.parametrize(
    ("given", "expected"), [([["a"], ["b"], []], ["a", "b", None]), ([["a", "b"], []], [["a", "b"], None])]
)
@pytest.mark.parametrize("key", ["label", "cats"])
def test_in_doccano_an_empty_list_is_a_text_that_nobody_coded(key, given, expected):
    records = ({"id": n, "text": TEXTS[n], key: names, "Comments": []} for n, names in enumerate(given))
    assert targets(saved("a.jsonl", lines(records))) == expected


def annotation(cancelled=False, **questions):
    results = [{"from_name": q, "type": "choices", "value": {"choices": c}} for q, c in questions.items()]
    return {"result": results, "was_cancelled": cancelled}


def tasks(*annotations):
    listed = [{"id": n, "data": {"text": TEXTS[n]}, "annotations": a} for n, a in enumerate(annotations)]
    return saved("a.json", json.dumps(listed))


def test_label_studio_gives_labels_and_leaves_out_what_was_skipped():
    tasks([annotation(art=["Lob"])], [annotation(art=["Klage"]), annotation(True, art=["Lob"])], [])
    assert targets("a.json") == ["Lob", "Klage", None]
    assert targets(tasks([annotation(art=["Lob", "Klage"])])) == [["Lob", "Klage"]]
    assert targets(tasks([{"result": [{"from_name": "note", "value": {"rating": 4}}]}])) == ["4"]


def test_several_annotations_in_label_studio_are_votes():
    rows = read(tasks([annotation(art=[label]) for label in LABELS[:3]], [annotation(art=["Lob"])]))
    assert [(row["votes"], row["coders"]) for row in rows] == [({"Klage": 2, "Lob": 1}, 3), ({"Lob": 1}, 1)]


def test_of_two_questions_in_label_studio_one_is_asked_for():
    tasks([annotation(art=["Lob"], ton=["laut"])])
    with pytest.raises(TruegainError, match=r'"art", "ton".*--label-column'):
        read("a.json")
    assert targets("a.json", label_columns=["ton"]) == ["laut"]
    with pytest.raises(TruegainError, match="row 1: this is not a task"):
        read(tasks([{"result": [7]}]))


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_label_studios_flat_exports_have_a_row_a_vote(name):
    rows = [
        {
            "id": n // 2,
            "text": TEXTS[n // 2],
            "art": label,
            "annotator": n % 2,
            "annotation_id": n,
            "lead_time": 2,
        }
        for n, label in enumerate(LABELS)
    ]
    saved("a.json", json.dumps(rows))
    pd.DataFrame(rows).to_csv("a.csv", index=False)
    assert targets(name) == LABELS
    assert targets(saved("b.csv", 'text,label\nEins,"{""choices"":[""a"",""b""]}"\nZwei,a')) == [
        ["a", "b"],
        ["a"],
    ]


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        ("label", ["a", "b", "b"], ["a", None, None]),
        ("label", ["a", "a", "a"], [["a"], [], None]),
        ("accept", [["a"], ["b"], []], ["a", None, None]),
        ("accept", [["a", "b"], ["b"], ["b"]], [["a", "b"], None, None]),
    ],
)
def test_only_what_prodigy_accepted_is_a_label_and_stays_so(command, key, given, expected):
    answers = zip(TEXTS, given, ["accept", "reject", "ignore"], strict=False)
    saved(
        "a.jsonl", lines({"text": t, key: label, "answer": a, "_session_id": "s"} for t, label, a in answers)
    )
    assert command(app, "import", "a.jsonl", "--out", "b.jsonl").returncode == 0
    assert targets("a.jsonl") == targets("b.jsonl") == expected


def test_the_further_header_lines_of_qualtrics_are_no_rows():
    header = [["ResponseId", "Q1", "Q2"], ["Response ID", "Kommentar", "Kategorie"]]
    ids = [json.dumps({"ImportId": name}) for name in ("_recordId", "QID1_TEXT", "QID2")]
    rows = [[f"R_{n}", *pair] for n, pair in enumerate([*PAIRS, ("Nun ja.", "-99")])]
    saved("a.csv", delimited([*header, ids, *rows]))
    saved("a.tsv", delimited([*header, ids, *rows], delimiter="\t").encode("utf-16"))
    workbook(Sheet0=[*header, *rows]).save("a.xlsx")
    for name in ("a.csv", "a.tsv", "a.xlsx"):
        assert targets(name, text_column="Q1", label_columns=["Q2"]) == [*LABELS, None]


@pytest.mark.parametrize("name", ["a.sav", "a.zsav", "a.dta"])
def test_spss_and_stata_give_value_labels_and_no_missing_codes(name):
    declared = "a" if name == "a.dta" else 9
    frame = pd.DataFrame({"text": [*TEXTS, "Nun ja.", "Tja."], "label": [1, 2, 1, 2, declared, 8]})
    labels = {"label": {1: "Klage", 2: "Lob", 8: "unklar", declared: "keine Angabe"}}
    if name == "a.dta":
        pyreadstat.write_dta(frame, name, variable_value_labels=labels, missing_user_values={"label": ["a"]})
    else:
        missing = {"missing_ranges": {"label": [9]}, "compress": name == "a.zsav"}
        pyreadstat.write_sav(frame, name, variable_value_labels=labels, **missing)
    assert read(name) == [*CLEAN, {"text": "Nun ja."}, {"text": "Tja.", "label": "unklar"}]
    assert targets(name, missing=["8"]) == [*LABELS, None, None]


@pytest.mark.parametrize(
    ("titles", "ticks"),
    [
        ("Anna,Tom", ["1,1", "0,1", "1,0", "0,0"]),
        ("Yildiz,Kowal,Okoro", ["1,1,1", "0,0,0", "1,1,0", "0,0,0"]),
    ],
)
def test_columns_of_ticks_that_may_be_coders_are_asked_about(titles, ticks):
    saved("a.csv", "\n".join(map(",".join, [("text", titles), *zip(TEXTS, ticks, strict=True)])))
    with pytest.raises(TruegainError, match=r"may be coders.*--coder-column.*--label-column"):
        read("a.csv")
    assert targets("a.csv", coder_columns=titles.split(","))[0] == {"1": len(titles.split(","))}


def test_columns_of_ticks_that_seldom_coincide_are_labels():
    saved("a.csv", "text,Bahn,Preis\nEins,1,0\nZwei,0,1\nDrei,1,1\nVier,0,0")
    assert targets("a.csv") == [["Bahn"], ["Preis"], ["Bahn", "Preis"], []]


def test_columns_of_ticks_that_coincide_are_labels_if_their_titles_are_no_names():
    assert targets(saved("a.csv", "text,rude,loud\nEins,1,1\nZwei,0,0")) == [["rude", "loud"], []]


def test_a_missing_code_is_pointed_at_and_then_casts_no_vote(command):
    saved("a.csv", "id,text,coder1,coder2,coder3\n99,Eins,1,99,99.0\n7,Zwei,2,2,2\n8,Drei,99,99,99")
    assert "--missing 99" in command(app, "import", "a.csv", "--out", "a.jsonl").stderr
    assert "--missing" in command(app, "check", "a.jsonl").stdout
    assert command(app, "import", "a.csv", "--missing", "99", "--out", "b.jsonl").stderr == ""
    rows = [json.loads(line) for line in Path("b.jsonl").read_text().splitlines()]
    assert [(row["id"], row.get("votes"), row.get("coders")) for row in rows] == [
        ("99", {"1": 1}, 1),
        ("7", {"2": 3}, 3),
        ("8", None, None),
    ]


def test_a_missing_code_does_not_hide_columns_of_ticks():
    assert targets(saved("a.csv", "text,fear,joy\nEins,1,0\nZwei,9,9"), missing=["9"]) == ["fear", None]


def test_labels_with_a_repeated_id_are_not_joined_by_their_order():
    texts = saved("t.csv", "id,text\n1,Eins\n2,Zwei\n3,Drei")
    with pytest.raises(TruegainError, match=r'l.csv, line 4: this "ID" stands further up too'):
        read(texts, labels_from=Path(saved("l.csv", "ID,label\n3,a\n1,b\n1,c")))


def test_a_label_in_full_width_letters_is_the_same_class():
    assert targets(saved("a.csv", "text,label\nEins,Bahn\nZwei,Bahn\nDrei,Ｂａｈｎ")) == ["Bahn"] * 3
