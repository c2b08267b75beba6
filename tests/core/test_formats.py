import csv
import io
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from truegain.core.errors import TruegainError
from truegain.core.report.blocks import Figure, IntervalCell, Table
from truegain.core.report.drawing import drawing, render
from truegain.core.report.formats import to_csv, to_latex, to_markdown, write_blocks

TABLE = Table(
    "Scores & more",
    ["=Class", "F1"],
    [["<script>", 0.12345], ["=1+1", -0.5], ["50% & _x_", None], ["[a]\n\n\\input{b}", "+0.25"]],
    note="95% intervals",
)


def test_a_negative_number_stays_a_number_however_it_is_written():
    numbers = ["-0,5", "-1.234,50", "-1e-05", "-.5", " -3", "-2,5 %"]
    written = to_csv(Table("", ["Score"], [[cell] for cell in [*numbers, "-1+A1"]]))
    assert [cell for (cell,) in csv.reader(io.StringIO(written))] == ["Score", *numbers, "'-1+A1"]


def test_csv_keeps_numbers_whole_and_formulas_inert():
    assert list(csv.reader(io.StringIO(to_csv(TABLE)))) == [
        ["'=Class", "F1"],
        ["<script>", "0.12345"],
        ["'=1+1", "-0.5"],
        ["50% & _x_", ""],
        ["[a]\n\n\\input{b}", "+0.25"],
    ]


def test_an_interval_is_one_cell_to_read_and_three_numbers_to_compute_with():
    table = Table("T", ["Class", "Effect"], [["fear", IntervalCell(0.25, -0.125, 0.5, True)], ["joy", None]])
    assert "+0.250 {[}$-$0.125, +0.500{]}" in to_latex(table)
    assert to_csv(table).splitlines() == [
        'Class,Effect,"Effect, from","Effect, to"',
        "fear,0.25,-0.125,0.5",
        "joy,,,",
    ]


@pytest.mark.parametrize("rows", [[["Angst", 1]] * 41, [["Ich habe Angst vor dem Winter. " * 2, 1]] * 21])
def test_a_long_table_or_one_of_long_sentences_can_break_in_latex(rows):
    assert r"\begin{longtable}" in to_latex(Table("T", ["Text", "Rows"], rows))


def test_latex_keeps_text_as_text():
    lines = to_latex(TABLE).splitlines()
    assert [lines[2], lines[4]] == [r"\caption{Scores \& more}", r"\begin{tabular}{lr}"]
    assert lines[8:12] == [
        r"\textless{}script\textgreater{} & 0.123 \\",
        r"=1+1 & $-$0.500 \\",
        r"50\% \& \_x\_ & – \\",
        r"{[}a{]} \textbackslash{}input\{b\} & +0.25 \\",
    ]
    assert r"95\% intervals" in lines[-2]


@given(st.text("a<>|*_`[]()!&;#\\~$", min_size=1))
def test_a_markdown_cell_renders_as_its_own_text(text):
    html = MarkdownIt("js-default", {"html": True}).render(to_markdown(Table("T", ["c"], [["a" + text]])))
    assert f"<td>a{escape(text)}</td>" in html


def test_a_folder_gets_every_format(tmp_path):
    with drawing() as figure:
        figure.subplots().plot([0, 1])
    files = write_blocks(tmp_path / "out", {"Table 4": TABLE, "Figure 5": Figure("A line", figure)})
    names = ["table-4.tex", "table-4.csv", "table-4.md", "figure-5.svg", "figure-5.pdf"]
    assert [file.name for file in files] == names
    assert b"<svg" in files[3].read_bytes()
    assert files[4].read_bytes().startswith(b"%PDF")


def test_an_input_in_the_folder_is_not_overwritten(tmp_path):
    source = tmp_path / "scores.csv"
    source.write_text("text,label")
    with pytest.raises(TruegainError, match="also an input"):
        write_blocks(tmp_path, {"Scores": TABLE}, inputs=[source])
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_text() == "text,label"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["投诉", "苦情です", "불만", "ٹھیک ہے", "शिकायत", "ร้องเรียน", "🤬❤️"])
def test_a_figure_has_a_glyph_for_every_script(name):
    # Matplotlib warns of each glyph that it draws as a box.
    with drawing(2, 2) as figure:
        axes = figure.subplots()
        axes.bar([name], [1], label=name)
        axes.legend(title=name)
    assert b"LastResort" not in render(figure, "svg") + render(figure, "pdf")


def test_an_interval_that_only_just_excludes_zero_does_not_seem_to_reach_across_it():
    assert IntervalCell(-0.014, -0.029, -0.0002, signed=True) == "-0.014 [-0.029, -0.000]"
    assert IntervalCell(0, -1e-17, 0, signed=True) == "+0.000 [+0.000, +0.000]"
