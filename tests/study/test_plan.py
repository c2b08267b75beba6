"""What refuses a study does so before anything is bought, and in a dry run too."""

import json
import shutil
from pathlib import Path

import pytest

from tests.synthgen.loopback import Loopback
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.storage.jsonl import write_rows
from truegain.study import Settings, run_study
from truegain.study.cli import app


@pytest.fixture
def study(human, counted_encoder, command):
    write_rows(Path("toy.jsonl"), human.rows)
    shutil.copytree(counted_encoder, "no-weights", ignore=shutil.ignore_patterns("*.safetensors"))
    Path("no-parser").mkdir()
    Path("no-parser/meta.json").write_text('{"lang": "de", "name": "empty", "version": "1"}')
    Path("mine").mkdir()
    Path("mine/report.html").write_text("Mine")
    return lambda *more: command(app, "study", "toy.jsonl", "--encoder", counted_encoder, *more)


@pytest.mark.parametrize("dry", [(), ("--dry-run",)], ids=["run", "dry run"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--encoder", "./nope"), "nope"),
        (("--encoder", "no-weights"), "cannot be loaded"),
        (("--spacy-model", "no-parser"), "spaCy cannot load"),
        (("--quick", "--seeds", 3), "Leave out --seeds"),
        (("--protocol", "paper", "--dose"), "Leave out"),
        (("--seed", 2**64 - 1, "--seeds", 2), "The seed is"),
        (("--out", "mine"), "would be overwritten"),
        (("--out", "toy.jsonl/study"), "is no folder"),
        (("--scheduler", "tcp://127.0.0.1:99999"), "not the address of a Dask scheduler"),
        (("--keyless", "--mask-model", "./nope"), "nope"),
        (("--max-cost", 0), "--max-cost"),
        (("--bar-row", "no-such-id"), "no-such-id"),
        (("--api-key-env", "TRUEGAIN_UNSET_KEY"), "TRUEGAIN_UNSET_KEY"),
    ],
)
def test_nothing_is_bought_for_a_study_that_would_be_refused(study, options, cause, dry):
    with Loopback() as server:
        done = study("--base-url", server.url, *options, *dry)

    assert (done.returncode, server.requests) == (1, [])
    assert cause in " ".join(done.stderr.split())
    assert not Path("study").exists()


def test_a_dry_run_refuses_given_rows_of_which_none_is_usable(study, human):
    write_rows(Path("copies.jsonl"), [row for row in human.rows if row.split == "test"])
    done = study("--synthetic", "copies.jsonl", "--dry-run")
    assert done.returncode == 1
    assert "no usable row" in done.stderr


def test_the_rows_that_may_be_sent_are_listed_without_the_barred_ones(study, human):
    barred, other, *_ = (row for row in human.rows if (row.label, row.split) == ("fear", "train"))
    with Loopback() as server:
        done = study("--base-url", server.url, "--list-rows", "--bar-row", barred.id)

    assert server.requests == []
    assert other.id in done.stdout
    assert barred.id not in done.stdout
    assert not any(row.id in done.stdout for row in human.rows if row.split != "train")


def test_a_dry_run_writes_nothing(command, human, counted_encoder):
    write_rows(Path("toy.jsonl"), human.rows)
    done = command(
        app, "study", "toy.jsonl", "--encoder", counted_encoder, "--seeds", 3, "--dry-run", "--json"
    )
    assert json.loads(done.stdout)["models"] == 3 * (2 + 4)
    assert [path.name for path in Path().iterdir()] == ["toy.jsonl"]


def test_a_dry_run_gives_the_cost_at_a_named_price_and_sends_nothing(again):
    with Loopback() as server:
        done = again("--base-url", server.url, "--price", 1, 1000, "--dry-run", "--json", synthetic=None)

    bought = json.loads(done.stdout)["generation"]
    assert server.requests == []
    expected = (bought["prompt_tokens"] + 1000 * bought["completion_tokens"]) / 1e6
    assert bought["cost"] == pytest.approx(expected, rel=0.01) and expected > 0


def test_a_users_own_files_are_not_overwritten(human, counted_encoder):
    Path("mine").mkdir()
    Path("mine/report.html").write_text("Mine")
    with pytest.raises(TruegainError, match="would be overwritten"):
        run_study(human, "mine", settings=Settings(encoder=counted_encoder))
    assert Path("mine/report.html").read_text() == "Mine"


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (lambda n: {}, "no labelled human rows"),
        (lambda n: {"label": "fear"}, "no class small enough"),
    ],
)
def test_a_corpus_that_can_give_no_answer_is_refused_before_anything_is_written(target, cause):
    corpus = Corpus.of(Row(text=f"Das ist Satz {n}.", **target(n)) for n in range(60))
    with pytest.raises(TruegainError, match=cause):
        run_study(corpus, "study")
    assert not Path("study").exists()
