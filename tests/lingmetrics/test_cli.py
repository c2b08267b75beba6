import json
import re
import shutil
from pathlib import Path

import pytest

from truegain.lingmetrics import ensure_model
from truegain.lingmetrics.cli import app


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


@pytest.fixture
def rows(halves, alike):
    """Writes orig.jsonl and syn.jsonl, and gives the rows of the latter."""
    human, synthetic = ([{"text": r.text, "label": r.label} for r in half.rows[:200]] for half in halves)
    write("orig.jsonl", human)
    write("syn.jsonl", synthetic)
    return synthetic


@pytest.fixture
def compared(command, rows):
    def call(synthetic, *options, original="orig.jsonl"):
        write("syn.jsonl", synthetic)
        done = command(app, "compare", original, "syn.jsonl", "--json", "--pairs", 100, *options)
        return json.loads(done.stdout) if done.returncode == 0 else done.stderr

    return call


def test_compare_prints_the_measures_and_ends_with_the_verdict(command, rows):
    done = command(app, "compare", "orig.jsonl", "syn.jsonl")
    assert all(name in done.stdout for name in ("Jaccard", "Trigram JSD", "Mean TED", "Human range"))
    assert "not different" in done.stdout.splitlines()[-1]


def test_the_report_stands_alone_and_shows_text_as_text(compared, rows):
    hostile = {"text": rows[0]["text"], "label": "<script>$x^$"}
    write("orig.jsonl", [*rows[100:], hostile])
    compared([*rows[:100], hostile], "--report", "r.html", "--out", "files")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert re.findall(r'src="(\w+)', page) == ["data"] * 5
    names = {path.name for path in Path("files").iterdir()}
    assert {"figure-1.svg", "figure-4.pdf", "table-6.tex", "table-7.csv", "measures.md"} <= names


def test_profile_gives_the_figures_that_compare_gives_for_that_corpus(command, compared, rows):
    both = compared([*rows, rows[0]])
    one = json.loads(command(app, "profile", "syn.jsonl", "--json", "--report", "p.html").stdout)
    assert all(one[key] == both[key]["synthetic"] for key in ("ttr", "mattr", "mtld", "structure"))
    assert one["by_label"]["fear"]["ttr"] == both["by_label"]["fear"]["ttr"]["synthetic"]
    assert one["duplicates"]["clusters"][0] == {"rows": 2, "examples": [rows[0]["text"]]}
    assert "The commonest openings" in Path("p.html").read_text(encoding="utf-8")


def test_no_input_is_overwritten(compared, rows):
    before = Path("orig.jsonl").read_bytes()
    assert "also an input" in compared(rows, "--report", "orig.jsonl")
    assert Path("orig.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("synthetic", "options", "message"),
    [
        ([], [], "syn.jsonl has no rows"),
        ([{"text": "😀😀"}, {"text": "👍"}], [], "syn.jsonl has no words"),
        ([{"text": "Wort " * 50_000}], [], "row 1: the text has 250,000 characters"),
        ([{"text": "Gut."}], ["--pairs", 0], "Give one from 1"),
    ],
)
def test_what_cannot_be_measured_gets_a_message(compared, synthetic, options, message):
    assert message in compared(synthetic, *options)


def test_one_row_gets_the_papers_figures_and_no_verdict(compared, rows):
    result = compared(rows[:1], "--report", "r.html")
    assert (result["different"], result["measures"], result["mattr"]["synthetic"]) == (None, {}, None)
    assert result["ttr"]["synthetic"] == result["types"]["synthetic"] / result["tokens"]["synthetic"]
    assert result["ted"]["pairs"] == 100
    page = Path("r.html").read_text(encoding="utf-8")
    assert page.index("too few rows") < page.index("model-written") < page.index("<nav>")
    assert f"human and 1 synthetic for {rows[0]['label']}." in page


def test_a_label_on_one_side_only_is_named_and_gets_no_index(compared, rows):
    result = compared([row | {"label": "envy"} if row["label"] == "fear" else row for row in rows])
    assert "anger" in result["jaccard"] and not {"fear", "envy"} & result["jaccard"].keys()
    assert (
        "only orig.jsonl has: fear" in result["notes"][0] and "only syn.jsonl has: envy" in result["notes"][1]
    )


def test_german_label_names_meet_english_ones(compared, rows):
    german = [row | {"label": "Angst"} if row["label"] == "fear" else row for row in rows]
    assert compared(german) == compared(rows)


def test_unlabelled_rows_are_one_class_or_are_counted(compared, rows):
    unlabelled = [{"text": row["text"]} for row in rows]
    none, some = compared(unlabelled), compared(unlabelled[:7] + rows[7:])
    assert (none["jaccard"], none["sample_size"], none["different"]) == ({}, 100, False)
    assert none["ttr"] == some["ttr"] == compared(rows)["ttr"]
    assert any(note.startswith("Rows of syn.jsonl with no label or tied votes: 7.") for note in some["notes"])


def test_rows_of_emoji_and_a_whole_speech_are_measured_among_others(compared, rows):
    speech = {"text": " ".join(row["text"] for row in rows), "label": "fear"}
    result = compared([*rows, speech, {"text": "😀", "label": "joy"}, {"text": "…", "label": "joy"}])
    assert result["tokens"]["synthetic"] == pytest.approx(2 * compared(rows)["tokens"]["synthetic"], abs=10)
    assert any("leaves out 1 of the rows of syn.jsonl" in note for note in result["notes"])
    alone = compared([speech], "--report", "r.html")
    assert (alone["ted"]["mean"], alone["different"]) == (None, None)
    assert 10 < alone["structure"]["synthetic"]["sentence_length"] < 16


def test_a_measure_that_the_model_has_no_label_for_is_nowhere_zero(command, compared, rows):
    model = shutil.copytree(ensure_model("de").folder, Path("no-lemmas"))
    meta = json.loads((model / "meta.json").read_bytes())
    meta["pipeline"].remove("lemmatizer")
    (model / "meta.json").write_text(json.dumps(meta))
    result = compared(rows, "--spacy-model", model, "--out", "files")
    assert result["not_measured"] == ["passives"] and "label for them: passives" in result["verdict"]
    assert result["structure"]["original"]["passives"] is result["measures"]["passives"]["human"] is None
    assert result["by_label"]["fear"]["structure"]["synthetic"]["passives"] is None
    assert re.search("Passives.*not measured", Path("files/measures.md").read_text(encoding="utf-8"))
    assert "not measured" in Path("files/overview.svg").read_text(encoding="utf-8")
    described = command(app, "profile", "syn.jsonl", "--spacy-model", model).stdout
    assert re.search("Passives in a sentence +not measured", described)
