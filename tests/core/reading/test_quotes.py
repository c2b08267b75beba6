"""Delimiters and quotation marks: every row is read, or the file is refused with a line and a remedy."""

import csv
import io
import random
from pathlib import Path

import pytest

from tests.core.reading.test_kinds import delimited, read, saved
from truegain.core.errors import TruegainError
from truegain.core.reading import Options, iter_rows, read_frame
from truegain.core.reading.formats import standard_csv
from truegain.core.rows.frame import LINE


def texts(path, **options):
    return [row["text"] for row in read(path, **options)]


@pytest.mark.parametrize("before", [0, 1500])
@pytest.mark.parametrize("between", [0, 3])
@pytest.mark.parametrize("form", ["{text}\t{label}", "{label},{text}", "{n};{text};{label}", "{n}\t{text}"])
def test_a_quotation_over_several_rows_does_not_join_them(before, between, form):
    written = ["Ein Satz."] * before + ['"Wir warten.', *["Es dauert."] * between, 'Und warten."', "Ende."]
    rows = (form.format(n=n, text=text, label="ab"[n % 2]) for n, text in enumerate(written))
    path = saved("a.csv", "\n".join([form.format(n="id", text="text", label="label"), *rows]))
    assert texts(path) == [row.text for row in iter_rows(Path(path))] == written


def test_joined_rows_in_a_file_that_needs_its_quotes_are_refused():
    saved("a.csv", 'text,label\n"Ja, gern",a\n"Wir warten.,b\nUnd warten.",a\nEnde,b\n')
    with pytest.raises(TruegainError, match=r"line 3: a quotation mark joins 2 rows.*--quote"):
        read("a.csv")
    assert len(read("a.csv", quote='"')) == 3


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_text_of_several_lines_with_delimiters_is_one_row(delimiter):
    written = [f"Erstens{delimiter} so\nzweitens{delimiter} anders", "Ende."]
    table = [["text", "label"], *zip(written, "ab", strict=True)]
    assert texts(saved("a.csv", delimited(table, delimiter=delimiter))) == written


@pytest.mark.parametrize("before", [1, 200])
@pytest.mark.parametrize("columns", ["id,text,label", "text,label", "label,text", "id,text"])
@pytest.mark.parametrize(
    "text",
    ["Hallo, ihr\nDanke, Jo", "Liebe Jo,\nwie geht es,\ndir", "Es sind 1,0\n1,5 Prozent", "So\n2020, nun"],
)
def test_the_commas_in_a_text_of_several_lines_make_no_rows_of_them(before, columns, text):
    written = ["Ein Satz."] * before + [text, "Ende."]
    rows = [{"id": n, "text": cell, "label": n % 2} for n, cell in enumerate(written)]
    titles = columns.split(",")
    assert texts(saved("a.csv", delimited([titles, *(map(row.get, titles) for row in rows)]))) == written


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('"Halt" rief er.,a\nEnde.,b', ['"Halt" rief er.', "Ende."]),
        ('"Halt" und "Stopp",a\nEnde.,b', ['"Halt" und "Stopp"', "Ende."]),
        ('Ein 5" Rohr,a\n"Ja, gern",b', ['Ein 5" Rohr', "Ja, gern"]),
        ("\"Halt\" rief er.,a\n'Ja, gern',b", ['"Halt" rief er.', "Ja, gern"]),
    ],
)
def test_a_stray_quotation_mark_stays_in_its_text(content, expected):
    assert texts(saved("a.csv", f"text,label\n{content}\n")) == expected


def test_a_file_that_is_cut_short_inside_a_cell_is_refused():
    with pytest.raises(TruegainError, match="line 3: the quotation marks"):
        read(saved("a.csv", 'text,label\n"Sie sagte ""Ja""",a\n"Und dann'))


def test_single_quotes_are_found_in_a_file_with_no_header():
    saved("a.csv", "a;Ja, gern, nun.\nb;'Eins; zwei'\nb;\"Halt\"-Ruf, laut.\n")
    assert texts("a.csv", header=["label,text"]) == ["Ja, gern, nun.", "Eins; zwei", '"Halt"-Ruf, laut.']


def test_options_name_the_delimiter_and_the_quotation_mark():
    saved("a.txt", "a~'Eins~zwei'\nb~Drei, vier")
    assert texts("a.txt", header=["label,text"], delimiter="~", quote="'") == ["Eins~zwei", "Drei, vier"]
    assert texts(saved("b.tsv", 'text\tlabel\n"Ja."\ta'), delimiter="tab", quote="none") == ['"Ja."']
    with pytest.raises(TruegainError, match="Give one character"):
        read("a.txt", delimiter="::")


def test_a_cell_too_many_is_refused_though_every_line_ends_in_a_delimiter():
    with pytest.raises(TruegainError, match="line 3: there are 5 cells for 4 columns"):
        read(saved("a.csv", "label|text|land|\na|Eins|DE|\nb|Zwei|und drei|AT|\n"))
    assert read(saved("b.csv", "label|text|\na|Eins|\nb|Zwei|prüfen\n"))[1]["column_3"] == "prüfen"


def test_a_cell_too_many_is_refused_though_the_last_cell_is_empty():
    with pytest.raises(TruegainError, match="line 3: there are 3 cells for 2 columns"):
        read(saved("a.csv", "text,label\nEins,a\nZwei, drei,\n"))


@pytest.mark.parametrize("seed", range(12))
def test_rows_and_lines_are_those_of_the_csv_module_wherever_a_block_ends(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(standard_csv, "BLOCK_BYTES", draw.choice([1, 40, 400]))
    cells = ["x", "ä b", '"a,b"', '"a\nb"', '"a""b"', '"a\r\n"', '""', "", " "]
    rows = [f"t{n},{draw.choice(cells)},{draw.choice(cells)}" for n in range(40)]
    rows.insert(draw.randrange(40), draw.choice(["", ",,", "kurz", 'z,5" Rohr,y', 'z,a "b" c,y', "z,y,x,"]))
    content = draw.choice(["\n", "\r\n"]).join(["text,a,b", *rows])
    reader, expected, line = csv.reader(io.StringIO(content, newline="")), [], 1
    for row in reader:
        if any(row):
            expected.append((line, *(cell or None for cell in [*row, "", ""][:3])))
        line = reader.line_num + 1
    frame, _ = read_frame(Path(saved("a.csv", content)), Options(unlabelled=True))
    assert frame.select(LINE, "text", "a", "b").rows() == expected[1:]
