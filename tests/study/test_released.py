"""A study folder of version 0.1, with bought rows. `released/make.py` wrote it."""

import shutil
from pathlib import Path

import pytest

from tests.study.conftest import results_of
from tests.synthgen.loopback import Loopback
from truegain.classifier import Classifier
from truegain.study.cli import app

ARCHIVE = Path(__file__).with_name("released") / "study.tar.xz"


def files(pattern):
    """The time of writing tells a model that was kept from one that was trained to the same weights."""
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path("study").glob(pattern)}


def test_it_opens_whole_and_keeps_its_models_and_paid_rows_and_says_how_to_get_folds(
    command, monkeypatch, no_report
):
    shutil.unpack_archive(ARCHIVE, filter="data")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").resolve()))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    released, weights = results_of("study"), files("arms/*/*/model/model.safetensors")
    split = Path("study/split.jsonl").read_bytes()
    texts = [line.split(",")[0] for line in Path("corpus.csv").read_text(encoding="utf-8").splitlines()[1:]]
    answers = [answer.label for answer in Classifier.load("study/model").predict(texts)]
    # Version 0.1 recorded no digests, so its files of predictions cannot be trusted.
    shutil.copy("study/arms/mixed/seed-0/test.jsonl", "study/arms/baseline/seed-0/test.jsonl")
    with Loopback() as server:
        options = ("--encoder", "toy/encoder", "--steps", 80, "--model", "gpt-4o", "--base-url", server.url)
        done = command(app, "study", "corpus.csv", *options, "--seeds", 1)
        later, folded = (
            command(app, "study", "corpus.csv", *options, "--dry-run", *more) for more in ((), ("--folds", 5))
        )

    assert done.returncode == 0, done.stderr
    assert "add --folds 5" in done.stderr and "add --folds 5" in later.stderr
    assert (folded.returncode, "add --folds 5" in folded.stderr) == (0, False)
    assert server.requests == []
    assert len(weights) >= 7
    assert files("arms/*/*/model/model.safetensors") == weights
    assert Path("study/split.jsonl").read_bytes() == split
    results = results_of("study")
    assert results.keys() >= released.keys()
    for key in ("usable", "train", "test"):
        assert results["synthetic"][key] == released["synthetic"][key]
    assert (
        results["synthetic"]["generation"]["total"]["cost"]
        == released["synthetic"]["generation"]["total"]["cost"]
    )
    for key in ("validation_macro_f1", "test_macro_f1"):
        scores = {name: arm[key] for name, arm in results["arms"].items() if arm["fit"] == "fine-tuned"}
        assert {name: released["arms"][name][key] for name in scores} == pytest.approx(scores)
    assert results["arms"].keys() == released["arms"].keys()
    assert [answer.label for answer in Classifier.load("study/earlier/1/model").predict(texts)] == answers
    assert Classifier.load("study/model").predict(texts[:1])
    assert results_of("study/earlier/1") == released
    assert Path("study/earlier/1/report.html").read_text() == "The report of version 0.1"
