"""A study of synthetic rows without provenance."""

import json
import random
from pathlib import Path

import pytest

from tests.study.conftest import results_of
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.leaks import REMEDY
from truegain.core.reading import iter_rows
from truegain.core.storage.jsonl import write_rows
from truegain.study.cli import app


@pytest.fixture(scope="module")
def noise(words):
    """Random labels, on which only a leak can beat chance."""
    rng, labels = random.Random(3), ["alpha"] * 4 + ["beta"] * 3 + ["gamma"] * 2 + ["delta"]
    rows = (Row(text=" ".join(rng.sample(words, 12)) + ".", label=rng.choice(labels)) for _ in range(300))
    return Corpus.of(rows, name="noise.csv")


@pytest.fixture(scope="module")
def rewrites(noise):
    """Every row with its words in another order, written before any split existed."""
    rng = random.Random(4)
    shuffled = ((rng.sample(row.text[:-1].split(), 12), row.label) for row in noise.rows * 3)
    rows = (Row(text=" ".join(words) + ".", label=label, origin="synthetic") for words, label in shuffled)
    return Corpus.of(rows, name="rewrites.jsonl")


def test_rewrites_of_the_whole_corpus_are_not_said_to_help_and_not_shipped(
    noise, rewrites, counted_encoder, command, no_report
):
    write_rows(Path("noise.jsonl"), noise.rows)
    write_rows(Path("rewrites.jsonl"), rewrites.rows)
    options = ("--encoder", counted_encoder, "--quick", "--method", "soft-two-stage")
    done = command(app, "study", "noise.jsonl", "--synthetic", "rewrites.jsonl", *options)
    assert done.returncode == 0, done.stderr
    results = results_of("study")

    assert (results["synthetic_check"], results["folds"]["count"]) == ("failed", 1)
    assert '"verdict": "helps"' not in json.dumps(results)
    assert not results["arms"][results["winner"]["arm"]]["uses_synthetic"]
    assert "fail the test of independence" in results["answer"].split(":")[0]
    assert REMEDY in results["effects"]["vs_control"]["summary"]
    assert REMEDY in " ".join(done.stdout.split())
    # Chance gives 0.25, and a model that had learned the test rows' rewrites far more.
    assert max(arm["test_macro_f1"] for arm in results["arms"].values()) < 0.45
    for arm, check in (("model-2a", "failed"), ("soft-two-stage", "failed"), ("baseline", None)):
        rows = iter_rows(Path("study/arms", arm, "linear-0/test.jsonl"))
        assert {row.synthetic_check for row in rows} == {check}


def test_a_study_of_independent_untraced_rows_says_so_in_its_first_sentence(again, written):
    write_rows(Path("own.jsonl"), (row.replace(provenance=None) for row in written.rows))
    assert again(synthetic="own.jsonl").returncode == 0

    results = results_of("study")
    assert (results["synthetic_check"], results["synthetic"]["check"]) == ("untraced", "untraced")
    assert "untraced synthetic rows" in results["answer"].split(":")[0]
    assert "<p>Untraced rows do not say" in Path("study/report.html").read_text(encoding="utf-8")
