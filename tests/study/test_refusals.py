"""What refuses a study does so before anything is bought, and in a dry run too."""

import shutil
from pathlib import Path

import pytest

from tests.synthgen.loopback import Loopback
from truegain.core.jsonl import write_rows
from truegain.study.cli import app


@pytest.fixture
def study(human, counted_encoder, command):
    write_rows(Path("toy.jsonl"), human.rows)
    shutil.copytree(counted_encoder, "no-weights", ignore=shutil.ignore_patterns("*.safetensors"))
    Path("no-parser").mkdir()
    Path("no-parser/meta.json").write_text('{"lang": "de", "name": "empty", "version": "1"}')
    Path("mine").mkdir()
    Path("mine/report.html").write_text("Mine")
    Path("finnish.toml").write_text(
        'language = "fi"\n' + "".join(f'[[labels]]\nname = "{name}"\n' for name in human.label_set.names)
    )
    return lambda *more: command(app, "study", "toy.jsonl", "--encoder", counted_encoder, *more)


@pytest.mark.parametrize("dry", [(), ("--dry-run",)], ids=["run", "dry run"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--encoder", "./nope"), "nope"),
        (("--encoder", "no-weights"), "cannot be loaded"),
        (("--spacy-model", "no-parser"), "spaCy cannot load"),
        (("--labels", "finnish.toml"), "--spacy-model"),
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
