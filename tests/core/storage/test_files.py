import pytest

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.report.blocks import Figure, Section, Table
from truegain.core.report.drawing import drawing
from truegain.core.report.page import write_page
from truegain.core.storage.files import exclusive
from truegain.core.storage.jsonl import write_rows


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        yield Row(text="neu")
        raise KeyboardInterrupt

    path = tmp_path / "rows.jsonl"
    path.write_text("alt")
    with pytest.raises(KeyboardInterrupt):
        write_rows(path, interrupted())
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("rows.jsonl", "alt")]


def test_a_second_writer_is_refused(tmp_path):
    with exclusive(tmp_path / "out"), pytest.raises(TruegainError, match="Another command"):
        exclusive(tmp_path / "out").__enter__()


def test_text_in_a_page_stays_text(tmp_path):
    text = r"<script>$\nosuch$</script>"
    with drawing() as figure:
        figure.subplots().bar([text], [1])
    blocks = [text, Table(text, [text], [[text]], text), Figure(text, figure, text)]
    write_page(tmp_path / "page.html", text, [Section(text, blocks)], lead=[text])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
