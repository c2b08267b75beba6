"""Bad input and bad luck give one message, and lose nothing."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from truegain.core.cli import app
from truegain.core.contract import MAX_TEXT_LENGTH
from truegain.core.labels import MAX_LABELS
from truegain.core.project import SAMPLE
from truegain.core.reading.encoding import MAX_LINE_LENGTH
from truegain.core.reading.formats.json_files import MAX_NESTING
from truegain.core.storage.files import exclusive, write_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits, modes or links")
OUT = Path("out.jsonl")


def nested(depth):
    return '{"text": "tief", "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def with_labels(count):
    return "text,label\n" + "".join(f"Satz,k{n}\n" for n in range(count))


BAD = {
    "empty.csv": ("", "has no rows"),
    "header.csv": ("text,label\n", "has no rows"),
    "empty.jsonl": ("\n", "has no rows"),
    "empty.json": ("[]", "has no rows"),
    "comma.csv": ("text,label\nJa, gern,joy", "line 2: there are 3 cells for 2 columns"),
    "quote.csv": ('text,label\n"Ja, gern",joy\n"Nein,fear\nNun,joy\n', "line 3: the quotation marks"),
    "slip.csv": ("Titel\n\ntext,label\nJa,Freude\n\nOh,Agnst", 'line 6: the label "Agnst"'),
    "split.csv": ("text,label,split\nJa,joy,train\nOh,fear,tset", 'line 3: "split" is "tset"'),
    "formula.csv": ("text,label\nJa,#BEZUG!", "a formula failed"),
    "share.csv": ("text,pred,p_a,p_b\nJa,a,0.6,0.4\nOh,a,ca. 1,0", 'line 3: "p_a" is "ca. 1"'),
    "one-hot.jsonl": ('{"text": "Ja", "labels": [0, 1, 0]}', "a list of 0 and 1"),
    "cut.jsonl": ('{"text": "Ja"}\n{"text": "Ne', "line 2: this is not JSON"),
    "number.jsonl": ('{"text": "Ja"}\n7\n', "line 2: a row is an object"),
    "textless.jsonl": ('{"text": "Ja"}\n{"label": "joy"}', 'line 2: the field "text" is missing'),
    "both.jsonl": ('{"text": "Ja", "label": "joy", "votes": {"joy": 1}}', "line 1: a row has one of"),
    "votes.jsonl": ('{"text": "Ja", "votes": {"joy": -1}}', '"votes.joy" is -1'),
    "ids.jsonl": ('{"id": 1, "text": "Ja"}\n\n{"id": 1, "text": "Nein"}', "line 3: the id"),
    "cut.csv.gz": (gzip.compress(with_labels(500).encode())[:-30], "not a whole gzip file"),
    "workbook.csv": (b"PK\3\4\x14\0", "not a text file"),
    "no-bom.csv": ("text,label\n".encode("utf-16-le"), "utf-16-le"),
    "notes.docx": ("Ja", "ends in one of .jsonl"),
    **{f"broken{end}": ("text,label\n", f"cannot be read as {end}") for end in (".xlsx", ".parquet", ".rds")},
    "long.csv": (f"text\n{'a' * (MAX_TEXT_LENGTH + 1)}", "line 2: the text has 1,000,001 characters"),
    "endless.jsonl": ('{"text": "' + "a" * MAX_LINE_LENGTH, "the limit for a line"),
    "deep.jsonl": (nested(100_000), "the limit for nesting"),
    "deep.json": ("[" * 100_000, "the limit for nesting"),
    "labels.csv": (with_labels(MAX_LABELS + 1), "1,001 different labels"),
}


@pytest.fixture
def earlier(tmp_path, sample):
    """An output that is there already. Afterwards it is unchanged, and nothing is left beside it."""
    content = sample.rows[0].to_json().encode() + b"\n"
    OUT.write_bytes(content)
    yield
    assert (tmp_path / OUT).read_bytes() == content
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gives_one_message(command, earlier, name):
    content, message = BAD[name]
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    done = command(app, "import", name, "--out", OUT)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", nested(MAX_NESTING)), ("a.csv", with_labels(MAX_LABELS)), ("a.txt", "a" * MAX_TEXT_LENGTH)],
    ids=["nesting", "labels", "text"],
)
def test_a_file_at_a_limit_is_read_and_written(command, name, content):
    Path(name).write_text(content)
    assert command(app, "import", name, "--out", OUT).returncode == 0
    assert json.loads(OUT.read_text().splitlines()[0])["text"] in content


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv", "--out", OUT], "missing.csv: No such file"),
        ([".", "--out", OUT], "is a folder"),
        ([OUT, "--out", OUT], "is also an input"),
        ([SAMPLE, "--out", "codings.xlsx"], "ends in .jsonl"),
        ([SAMPLE, "--out", OUT, "--encoding", "utf-9"], 'no encoding "utf-9"'),
        ([SAMPLE, "--out", OUT, "--text-column", "Satz"], 'no column "Satz". It has "text", "label"'),
        ([SAMPLE, "--out", OUT, "--preset", "widmann"], 'no column "h_anger"'),
    ],
)
def test_a_mistaken_argument_gives_one_message(command, earlier, arguments, message):
    done = command(app, "import", *arguments)
    assert done.returncode == 1
    assert message in done.stderr


@posix
def test_a_full_disk_names_the_output(earlier):
    code = (
        "import resource; from truegain.core.cli import app;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); app()"
    )
    arguments = [sys.executable, "-B", "-c", code, "split", SAMPLE, "--out", OUT]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (1, "Error: out.jsonl: File too large.\n")


def test_ctrl_c_while_writing(command, earlier, monkeypatch):
    def interrupted(frame):
        raise KeyboardInterrupt

    monkeypatch.setattr("truegain.core.storage.jsonl.json_lines", interrupted)
    done = command(app, "split", SAMPLE, "--out", OUT)
    assert (done.returncode, "run the same command" in done.stderr) == (130, True)


def test_a_second_command_does_not_write_the_same_output(command, earlier):
    with exclusive(OUT):
        for _ in range(2):
            assert "Another command is writing" in command(app, "split", SAMPLE, "--out", OUT).stderr


@posix
def test_a_replaced_file_keeps_its_mode_and_its_link():
    OUT.touch(mode=0o600)
    Path("link").symlink_to(OUT)
    write_text(Path("link"), "neu")
    assert (Path("link").is_symlink(), OUT.read_text(), OUT.stat().st_mode & 0o777) == (True, "neu", 0o600)


@posix
def test_a_pipe_is_refused_and_not_half_read(command):
    os.mkfifo("pipe.csv")
    assert "can be read only once" in command(app, "stats", "pipe.csv").stderr
