import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from truegain.core.checks import check
from truegain.core.cli import app
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.core.stats import describe
from truegain.core.storage.jsonl import write_rows


@pytest.fixture
def result(command):
    def call(*arguments):
        done = command(app, *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return call


def written(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def spread(label, count=1):
    splits = ["train"] * count + ["validation", "test"]
    return [Row(text=f"{label} {n}", label=label, split=split) for n, split in enumerate(splits)]


def test_import_writes_the_contract_and_is_stable(result):
    Path("a.csv").write_text("Nr;Satz;Gefühl;Rede\n7;Oh weh;Angst;A\n8;Offen;;B", encoding="cp1252")
    found = result("import", "a.csv", "--out", "a.jsonl", "--id-column", "Nr", "--group-column", "Rede")
    assert found == {"out": "a.jsonl", "rows": 2, "kind": "single", "unlabelled": 1, "labels": {"fear": 1}}
    assert written("a.jsonl") == [
        {"id": "7", "text": "Oh weh", "label": "fear", "group": "A"},
        {"id": "8", "text": "Offen", "group": "B"},
    ]
    result("import", "a.jsonl", "--out", "b.jsonl")
    assert Path("b.jsonl").read_bytes() == Path("a.jsonl").read_bytes()


def test_split_writes_the_split_that_every_command_uses(result, sample):
    found = result("split", SAMPLE, "--out", "a.jsonl")
    splits = [row["split"] for row in written("a.jsonl")]
    assert splits == [row.split for row in sample.split().rows]
    assert found["splits"] == Counter(splits)
    assert result("split", "a.jsonl", "--out", "b.jsonl", "--seed", 1)["kept"] == 1500
    assert written("b.jsonl") == written("a.jsonl")
    result("split", SAMPLE, "--out", "b.jsonl", "--seed", 1)
    assert written("b.jsonl") != written("a.jsonl")


def test_balance_fills_what_stats_asks_for_and_leaves_held_out_rows(result, sample):
    fills = {label: found["fill"] for label, found in result("stats", SAMPLE)["per_class"].items()}
    write_rows(
        Path("s.jsonl"), (Row(text=f"Neu {label} {n}", label=label) for label in fills for n in range(99))
    )
    found = result("balance", SAMPLE, "--variant", "2a", "--synthetic", "s.jsonl", "--out", "a.jsonl")
    assert (found["synthetic"], found["short"]) == (fills, {})
    rows = Corpus.load("a.jsonl").rows
    assert len(set(Counter(row.label for row in rows if row.split == "train").values())) == 1
    assert [r for r in rows if r.split != "train"] == [r for r in sample.split().rows if r.split != "train"]
    assert result("check", "a.jsonl")["ok"]


def test_balance_says_when_synthetic_rows_run_short(command):
    done = command(app, "balance", SAMPLE, "--variant", "2b", "--out", "a.jsonl")
    assert "synthetic rows short" in done.stderr
    assert "Short" in done.stdout


def test_the_projects_corpus_and_labels_are_the_default(command):
    Path("a.csv").write_text("text,label\nJa,dafür", encoding="utf-8")
    Path("l.toml").write_text('[[labels]]\nname = "[red]pro"\naliases = ["dafür"]', encoding="utf-8")
    Path("truegain.toml").write_text('corpus = "a.csv"\nlabels = "l.toml"')
    assert "[red]pro" in command(app, "stats").stdout


def test_stats_counts_sentences_by_plurality():
    rows = [
        Row(text="Oh weh!", votes={"fear": 1, "joy": 2}, split="train"),
        Row(text="oh weh", votes={"fear": 3}, split="train"),
        Row(text="Na ja", votes={"fear": 1, "joy": 1}, split="train"),
        Row(text="Offen", split="train"),
        Row(text="Neu", label="fear", origin="synthetic"),
        *spread("joy", 3),
    ]
    stats = describe(Corpus.of(rows))
    assert (stats.rows, stats.sentences, stats.ties, stats.unlabelled, stats.synthetic) == (10, 7, 1, 1, 1)
    assert {label: tuple(found.values()) for label, found in stats.to_dict()["per_class"].items()} == {
        "fear": (1, 1 / 6, 1, 0, 0, 1, 2),
        "joy": (5, 5 / 6, 3, 1, 1, 0, 0),
    }


def test_stats_of_several_labels_and_of_none(result, command):
    write_rows(Path("a.jsonl"), [Row(text="Oh", labels=["fear", "anger"]), Row(text="Nun", labels=[])])
    assert [(c["share"], c["fill"]) for c in result("stats", "a.jsonl")["per_class"].values()] == [
        (0.5, None)
    ] * 2
    write_rows(Path("a.jsonl"), [Row(text="Oh")])
    assert "no labels" in command(app, "stats", "a.jsonl").stdout


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ([], None),
        ([{"text": "Rente 0!", "split": "test"}], "split_overlap training_leak"),
        ([{"group": "g"}, {"text": "Anders", "group": "g", "split": "test"}], "split_overlap training_leak"),
        ([{"text": "RENTE 6", "origin": "synthetic"}], "synthetic_leak"),
        ([{"origin": "synthetic", "split": "test"}], "synthetic_held_out"),
        ([{"origin": "synthetic", "provenance": {"source": "elsewhere"}}], "unknown_source"),
        ([{"text": " "}], "blank"),
        ([{"text": "SchÃ¶n"}], "garbled"),
        ([{"label": None}], "unlabelled"),
        ([{"label": None, "votes": {"Rente": 6}, "coders": 5}], "votes_exceed_coders"),
        ([{"label": "Sport"}], "small_class"),
        ([{"label": "Rnte"}], "small_class similar_labels"),
        ([{}, {"label": "Bahn"}], "conflicting_labels"),
    ],
)
def test_check_finds_each_problem_and_no_other(added, expected):
    extra = [Row(**{"text": "Neu", "label": "Rente", "split": "train"} | fields) for fields in added]
    findings = check(Corpus.of([*spread("Rente", 5), *spread("Bahn"), *extra]))
    assert [(finding.code, finding.count) for finding in findings] == [
        (c, 1) for c in (expected or "").split()
    ]


def test_check_fails_on_a_leak_at_any_remove_and_names_the_rows(command, sample):
    held = next(row for row in sample.split().rows if row.split == "test")
    child = Row(id="s1", text="Neu", label="joy", provenance={"examples": [held.id]})
    write_rows(Path("s.jsonl"), [child, Row(id="s2", text="Neuer", label="joy", provenance={"source": "s1"})])
    done = command(app, "check", SAMPLE, "--synthetic", "s.jsonl")
    assert done.returncode == 1
    assert "Such as: s1, s2" in done.stdout


def test_check_names_a_row_without_an_id_by_words_that_the_file_has():
    rows = [Row(text="Noch nicht kodiert. " * 9), Row(text="Neu", label="Bahn"), Row(text=" ", label="Bahn")]
    found = {f.code: f.examples for f in check(Corpus.of([*rows, Row(id="r7", text="Auch nicht")]))}
    assert found["unlabelled"] == ["“Noch nicht kodiert. Noch nicht kodiert. Noch nicht…”", "r7"]
    assert found["blank"] == ["a row after “Neu”"]


def test_help_imports_nothing_heavy():
    code = (
        "import sys, truegain.core.cli; print(*{'pydantic', 'numpy', 'polars', 'regex'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_command_leaves_numpy_one_thread_so_that_a_busy_machine_cannot_stall_it():
    code = """
import contextlib, threadpoolctl, truegain.core.cli
with contextlib.suppress(SystemExit):
    truegain.core.cli.app(["stats"])
print({pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["internal_api"] == "openblas"})
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.splitlines()[-1] in ("{1}", "set()")


def test_a_label_that_the_output_cannot_encode_is_escaped(scripts):
    write_rows(Path("a.jsonl"), [Row(text="Wald", label="Ökologie")])
    arguments = [scripts / "corpus", "import", "a.jsonl", "--out", "b.jsonl"]
    assert rb"\xd6kologie" in subprocess.check_output(
        arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
