"""What `truegain study` says when it has finished."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from truegain import study
from truegain.study.cli import app


@pytest.mark.parametrize("written", [True, False])
def test_the_closing_notice_names_the_folds_only_if_they_were_written(command, monkeypatch, written):
    def run_study(corpus, out, **options):
        if written:
            (out / "folds").mkdir(parents=True)
            (out / "folds" / "gold.jsonl").touch()
        return SimpleNamespace(to_dict=dict, screen=[])

    monkeypatch.setattr(study, "run_study", run_study)
    done = command(app, "study", "--quick", "--out", "mine")
    assert done.returncode == 0 and "The report is" in done.stderr
    assert (f"--gold {Path('mine/folds/gold.jsonl')}" in done.stderr) == written
