"""`truegain init` leaves a folder in which the other commands need no arguments."""

import csv
import json
import random
import shlex
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from truegain.core.cli import app as corpus_app
from truegain.core.labels import LabelDefinition, LabelSet, emotions
from truegain.core.project import Project
from truegain.study.cli import app
from truegain.study.init import label_set_toml, likely_neutral
from truegain.synthgen.cli import app as synthgen_app

OPENINGS = {
    "Praise": ("The staff were kind and helpful when we asked about", 12),
    "Complaint": ("Nobody answered the phone, and we are still waiting for", 12),
    "Other": ("Please tell me where I can find the form for", 30),
}
THINGS = ["parcel", "invoice", "refund", "ticket", "account", "password", "booking", "delivery", "contract"]
_RNG = random.Random(0)
ROWS = [
    [f"{text} the {', the '.join(_RNG.sample(THINGS, 6))}.", label]
    for label, (text, size) in OPENINGS.items()
    for _ in range(size)
]


def table(name, header, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return name


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_after_init_the_short_forms_use_the_users_file_and_descriptions(command):
    book = Workbook()
    for row in [["Message", "Category"], *ROWS]:
        book.active.append(row)
    book.save("my codings.xlsx")
    done = command(app, "init", "my codings.xlsx")
    assert done.returncode == 0
    assert "truegain study --quick" in done.stdout
    assert "truegain study --model" in done.stdout
    assert set(files()) == {"my codings.xlsx", "truegain.toml", "labels.toml"}
    # Naming an endpoint would make the study spend money.
    assert Project.load() == Project(corpus=Path("my codings.xlsx"), labels=Path("labels.toml"))
    assert LabelSet.load(Path("labels.toml")) == LabelSet(
        language="en",
        domain="",
        neutral="Other",
        labels=[LabelDefinition(name=name) for name in ("Complaint", "Other", "Praise")],
    )

    stats = json.loads(command(corpus_app, "stats", "--json").stdout)["per_class"]
    assert {name: found["sentences"] for name, found in stats.items()} == {
        name: size for name, (_, size) in OPENINGS.items()
    }
    text = Path("labels.toml").read_text().replace('description = ""', 'description = "Says what failed."', 1)
    Path("labels.toml").write_text(text)
    prompt = command(synthgen_app, "fill", "--model", "gpt-4o", "--dry-run").stdout
    assert "Says what failed." in prompt
    assert "English" in prompt
    assert "emotion" not in prompt.lower()


def test_column_options_hold_for_later_commands(command):
    table("a.csv", ["text", "first", "second", "desk"], [[*row, "x", n // 3] for n, row in enumerate(ROWS)])
    done = command(app, "init", "a.csv", "--label-column", "first", "--group-column", "desk", "--json")
    assert json.loads(done.stdout)["written"] == ["truegain.toml", "labels.toml", "imported.jsonl"]
    assert command(corpus_app, "split", "--out", "split.jsonl").returncode == 0
    rows = [json.loads(line) for line in Path("split.jsonl").read_text().splitlines()]
    assert [(row["label"], row["group"]) for row in rows] == [(r[1], str(n // 3)) for n, r in enumerate(ROWS)]


def test_the_command_that_init_prints_imports_the_file_again(command):
    lines = (f"Das ist der Satz {n};{'ab'[n % 2]};{'cd'[n % 3 > 0]}" for n in range(12))
    Path("Kodierung März.csv").write_text("\n".join(["Satz;Erste Wahl;Zweite", *lines]), encoding="utf-8")
    done = command(app, "init", "Kodierung März.csv", "--label-column", "Erste Wahl", "--label-separator", "")
    first = Path("imported.jsonl").read_bytes()
    Path("imported.jsonl").unlink()

    [line] = [line for line in done.stdout.splitlines() if "corpus import" in line]
    assert command(corpus_app, *shlex.split(line)[1:]).returncode == 0
    assert Path("imported.jsonl").read_bytes() == first


def test_init_has_every_option_by_which_corpus_import_reads_a_file(command):
    def options(*arguments):
        return {word for word in command(*arguments, "--help").stdout.split() if word.startswith("--")}

    assert options(corpus_app, "import") - options(app, "init") == {"--out"}


@pytest.mark.parametrize("there", ["truegain.toml", "labels.toml", "imported.jsonl"])
def test_nothing_is_replaced_without_force(command, there):
    arguments = ["init", table("a.csv", ["text", "label"], ROWS), "--text-column", "text"]
    Path(there).write_text("mine")
    before = files()
    done = command(app, *arguments)
    assert (done.returncode, files()) == (1, before)
    assert there in done.stderr
    assert command(app, *arguments, "--force").returncode == 0
    assert Path(there).read_text() != "mine"


def test_a_label_set_that_is_given_is_kept_even_with_force(command):
    names = "".join(f'[[labels]]\nname = "{n}"\naliases = ["{name}"]\n' for n, name in enumerate(OPENINGS))
    Path("labels.toml").write_text(names)
    table("a.csv", ["text", "label"], ROWS)
    done = command(app, "init", "a.csv", "--labels", "labels.toml", "--force")
    assert "give it a name in words" in done.stdout
    assert Path("labels.toml").read_text() == names


def test_the_users_file_is_not_replaced_by_its_copy(command):
    Path("imported.jsonl").write_text("".join(json.dumps({"t": t, "label": c}) + "\n" for t, c in ROWS))
    before = files()
    assert command(app, "init", "imported.jsonl", "--text-column", "t", "--force").returncode == 1
    assert files() == before


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (["text"], [row[:1] for row in ROWS], "no labelled human sentences"),
        (["text", "label"], ROWS[:12], 'only the class "Praise"'),
        (["a", "b", "label"], [[row[0], *row] for row in ROWS], "`truegain init --text-column"),
    ],
)
def test_a_file_that_cannot_start_a_project_gets_a_message_and_nothing_is_written(
    command, header, rows, message
):
    done = command(app, "init", table("a.csv", header, rows))
    assert (done.returncode, list(files())) == (1, ["a.csv"])
    assert message in done.stderr


def test_a_typing_slip_that_would_become_a_class_is_pointed_out(command):
    table("a.csv", ["text", "label"], [*ROWS, ["It came late again.", "Compliant"]])
    assert "Compliant / Complaint" in command(app, "init", "a.csv").stdout


def test_the_built_in_emotions_keep_their_descriptions_and_aliases(command, sample):
    command(app, "init", table("a.csv", ["Satz", "Emotion"], [[r.text, r.label] for r in sample.rows]))
    assert LabelSet.load(Path("labels.toml")).model_dump() == emotions().model_dump()


def test_a_neutral_stance_is_not_described_as_lacking_emotion(command):
    names = {"Praise": "for", "Complaint": "against", "Other": "neutral"}
    command(app, "init", table("a.csv", ["text", "label"], [[text, names[label]] for text, label in ROWS]))
    label_set = LabelSet.load(Path("labels.toml"))
    assert (label_set.neutral, {label.description for label in label_set.labels}) == ("neutral", {""})


@pytest.mark.parametrize(
    ("sizes", "neutral"),
    [
        ({"hate": 5, "not_hate": 50}, "not_hate"),
        ({"Wirtschaft": 50, "Sonstiges": 5}, "Sonstiges"),
        ({"no confidence": 50, "Other": 20, "None": 5}, "None"),
        ({"other": 5, "irrelevant": 9}, "irrelevant"),
        ({"nostalgia": 5, "notice": 9, "mother": 3, "no": 2}, None),
    ],
)
def test_the_neutral_class_is_told_by_its_name(sizes, neutral):
    assert likely_neutral(sizes) == neutral


@given(
    st.text(st.sampled_from("a\"'\\#=[]\n\r\t\x00\x1b\x7f\x85ä😀") | st.characters(codec="utf-8"), min_size=1)
)
def test_any_name_is_read_back_as_it_was_written(name):
    label_set = LabelSet(
        language="de", domain=name, neutral=name, labels=[LabelDefinition(name=name, aliases=[name])]
    )
    assert tomllib.loads(label_set_toml(label_set)) == label_set.model_dump()
