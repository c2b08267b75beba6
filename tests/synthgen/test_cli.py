import json
import subprocess
import sys
from pathlib import Path

import pytest

from truegain.core.storage.jsonl import write_rows
from truegain.synthgen.cli import app

FEAR = ("generate", "--emotion", "fear", "--n", 5)


@pytest.fixture(autouse=True)
def project(corpus, server, isolated):
    write_rows(Path("corpus.jsonl"), corpus.rows)
    Path("truegain.toml").write_text(f'corpus = "corpus.jsonl"\n[endpoint]\nbase_url = "{server.url}"\n')


def test_the_short_form_takes_corpus_and_endpoint_from_the_project(command):
    result = command(app, "generate", "--label", "Angst", "--n", 5)
    assert result.returncode == 0
    assert "Made by: few-shot (gpt-4o) 5." in result.stdout
    assert "Spent: 0.00" in result.stdout
    row = json.loads(Path("synthetic.jsonl").read_bytes().splitlines()[0])
    assert (row["label"], row["origin"], row["provenance"]["recipe"]) == ("fear", "synthetic", "diverse")


def test_fill_brings_small_classes_to_the_third_largest(command, corpus):
    training = [row.label for row in corpus.rows if row.split == "train"]
    sizes = {label: training.count(label) for label in set(training)}
    target = sorted(sizes.values())[-3]
    counts = json.loads(command(app, "fill", "--json").stdout)["counts"]
    assert counts == {label: target - size for label, size in sizes.items() if size < target}


def test_fill_buys_nothing_for_what_may_be_a_typing_slip(command, corpus, server):
    labels = {"fear": "Health", "joy": "Sport"}
    rows = [row.replace(label=labels[row.label]) for row in corpus.rows if row.label in labels]
    slip = rows[0].replace(id="slip", text="Die Klinik schließt im Mai.", label="Helth", split="train")
    write_rows(Path("corpus.jsonl"), [*rows, slip])
    result = command(app, "fill")
    assert 'Not filling "Helth", which has only 1 training row.' in result.stderr
    assert not any('class is "Helth"' in request.prompt for request in server.requests)


def test_the_suggested_cancel_names_the_output(command):
    result = command(app, *FEAR, "--out", "x.jsonl", "--export", "requests.jsonl")
    assert 'synthgen cancel --out "x.jsonl"' in " ".join(result.stdout.split())
    assert "Cancelled 1 request." in command(app, "cancel", "--out", "x.jsonl").stdout


def test_a_dry_run_shows_a_prompt_and_the_estimate(command, server):
    result = command(app, *FEAR, "--dry-run")
    assert all(part in result.stdout for part in ("Real examples", "Prompt tokens", "USD", "minutes"))
    assert server.requests == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("generate", "--emotion", "faer", "--n", 5), '"faer" is not one of'),
        (("generate", "--emotion", "fear"), "Give a class and a number"),
        (("generate", "--emotion", "fear", "--n", -1), "Give 0 to 1,000,000"),
        (("fill", "--n", 5), "Use `generate`"),
        ((*FEAR, "--out", "corpus.jsonl"), "also an input"),
        ((*FEAR, "--out", "rows.csv"), "ends in .jsonl"),
        ((*FEAR, "--max-cost", "nan"), "--max-cost is nan"),
        ((*FEAR, "--max-cost", 0), "higher --max-cost"),
        ((*FEAR, "--concurrency", 0), "from 1 to 512"),
        ((*FEAR, "--import", "missing.jsonl"), "missing.jsonl"),
        ((*FEAR, "--batch", "--export", "requests.jsonl"), "only one of"),
        ((*FEAR, "--templates", "nowhere"), "holds none of"),
        (("cancel",), "Nothing was ordered"),
    ],
)
def test_a_mistake_gives_one_message_and_costs_nothing(command, server, arguments, message):
    result = command(app, *arguments)
    assert (result.returncode, server.requests) == (1, [])
    assert message in result.stderr


def test_help_loads_nothing_heavy():
    code = "import sys, truegain.synthgen.cli; print({'openai', 'numpy', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
