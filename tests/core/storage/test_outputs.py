import os
import shutil
from pathlib import Path

import pytest

from truegain.core.cli import app
from truegain.core.commands.option_groups import Reporting
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.report.blocks import Figure, IntervalCell, Section, Table
from truegain.core.report.drawing import drawing
from truegain.core.report.formats import write_blocks
from truegain.core.report.page import write_page
from truegain.core.storage.jsonl import write_rows

TEXTS = [f"Satz {word} {number}" for number in range(10) for word in ("eins", "zwei")]
COMMANDS = [["import"], ["split"], ["balance", "--variant", "1"]]


@pytest.fixture(autouse=True)
def corpus(isolated):
    Path("a.csv").write_text("text,label\n" + "".join(f"{text},{text[5:9]}\n" for text in TEXTS))


def rows(texts=TEXTS, **fields):
    return [Row(**{"id": str(n), "text": t, "label": t[5:9]} | fields) for n, t in enumerate(texts)]


@pytest.mark.parametrize("arguments", COMMANDS)
@pytest.mark.parametrize(
    "theirs",
    [
        rows(["Etwas ganz anderes"]),
        rows([*TEXTS, "Noch ein Satz"]),
        rows(label="berichtigt"),
        rows(prediction="eins"),
        rows(comment="von Hand"),
        rows(origin="synthetic"),
        '{"text": "Satz eins 0", "label": "eins"}\n',
        '{"request":"a1","reply":"bezahlt"}\n',
        "kein JSON",
    ],
)
def test_rows_replace_no_file_of_the_users(command, arguments, theirs):
    out = Path("theirs.jsonl")
    out.write_text(theirs) if isinstance(theirs, str) else write_rows(out, theirs)
    before = out.read_bytes()
    done = command(app, *arguments, "a.csv", "--out", out)
    assert (done.returncode, out.read_bytes()) == (1, before)
    assert "theirs.jsonl exists" in done.stderr


@pytest.mark.parametrize("arguments", COMMANDS)
@pytest.mark.parametrize("receipt", [True, False])
@pytest.mark.parametrize("edited", [True, False])
def test_a_rerun_replaces_its_own_rows(command, arguments, receipt, edited):
    command(app, *arguments, "a.csv", "--out", "o.jsonl" if receipt else "elsewhere.jsonl")
    if not receipt:
        shutil.move("elsewhere.jsonl", "o.jsonl")
    if edited:
        os.utime("o.jsonl", (0, 0))
        Path("a.csv").write_text(Path("a.csv").read_text().replace("Satz eins 0,eins", "Anders,zwei"))
    assert command(app, *arguments, "a.csv", "--out", "o.jsonl").returncode == 0


def test_a_receipt_holds_for_one_command_and_until_the_file_is_edited(command):
    Path("b.csv").write_text("text,label\nAnders,eins\n")
    command(app, "import", "b.csv", "--out", "o.jsonl")
    assert command(app, "split", "a.csv", "--out", "o.jsonl").returncode == 1
    assert command(app, "import", "a.csv", "--out", "o.jsonl").returncode == 0
    Path("o.jsonl").write_text(Path("o.jsonl").read_text().replace('"eins"', '"zwei"', 1))
    assert command(app, "import", "a.csv", "--out", "o.jsonl").returncode == 1


@pytest.mark.parametrize("name", ["a.csv", "labels.toml", "index.html"])
def test_a_report_replaces_only_a_report(name):
    Path("labels.toml").write_text('[[labels]]\nname = "eins"')
    Path("index.html").write_text("<!doctype html><title>Meine Seite</title>")
    with pytest.raises(TruegainError, match="not an earlier report"):
        Reporting(report=Path(name)).protect([], tables=[])
    for title in ("Erst", "Dann"):
        write_page(Path("r.html"), title, [Section("A", ["b"])])
    assert "Dann" in Path("r.html").read_text()


@pytest.mark.parametrize("name", ["t.csv", "t.md", "t.tex", "f.svg", "f.pdf"])
@pytest.mark.parametrize("length", [1, 41])
def test_a_folder_keeps_the_users_files_and_renews_ours(name, length):
    with drawing(1, 1) as figure:
        pass
    table = Table("T", ["=Größe", "F1"], [["a\nb", IntervalCell(0.5, 0, 1)]] * length, "Note")
    blocks = {"T": table, "F": Figure("F", figure)}
    write_blocks(Path("first"), blocks)
    folder = Path(shutil.move("first", "moved"))
    (folder / "paper.tex").write_text("mine")
    write_blocks(folder, blocks)
    figure.savefig(folder / name) if name[0] == "f" else (folder / name).write_text("text,label\nJa,eins\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(TruegainError, match=f"{name} exists"):
        Reporting(out=folder).protect([], tables=["T"], figures=["F"])
    with pytest.raises(TruegainError, match=f"{name} exists"):
        write_blocks(folder, blocks)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
