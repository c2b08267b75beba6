"""A study of synthetic rows without provenance."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.leaks import REMEDY
from truegain.core.reading import iter_rows
from truegain.study import Settings, run_paper_protocol, run_study
from truegain.study.answer import answer
from truegain.study.arms import plan_arms
from truegain.study.supply import given_sources


@pytest.fixture(scope="module")
def settings(counted_encoder):
    return Settings(encoder=counted_encoder, steps=40, methods=())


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


def test_rewrites_of_the_whole_corpus_are_not_said_to_help_and_not_shipped(noise, rewrites, settings):
    results = run_study(noise, "study", synthetic=rewrites, settings=replace(settings, seeds=2, steps=120))
    text = Path("study/results.json").read_text(encoding="utf-8")

    assert json.loads(text)["synthetic_check"] == "failed"
    assert results.verdict != "helps"
    assert all(gain.verdict != "helps" for name, gain in results.each_vs_control.items() if "stage" in name)
    assert not results.winner.arm.uses_synthetic
    assert "fail" in answer(results)[0].split(":")[0]
    assert REMEDY in answer(results)[1]
    for arm, check in (("model-2a", "failed"), ("soft-two-stage", "failed"), ("control", None)):
        rows = iter_rows(Path("study/arms", arm, "seed-1/test.jsonl"))
        assert {row.synthetic_check for row in rows} == {check}

    inflated = results.arms["soft-two-stage"]
    best = max(results.arms.values(), key=lambda fitted: fitted.merit)
    leaky = replace(best, arm=inflated.arm, runs=best.runs[:1] * 2)
    weakest = min((f for f in results.arms.values() if f.arm.kind == "control"), key=lambda f: f.merit)
    assert type(results.choice).among([leaky, weakest]).winner is weakest


def test_every_arm_has_the_check_of_the_whole_file(human, written, settings):
    untraced = Corpus.of(row.replace(provenance=None) for row in written.rows)
    arms = plan_arms(human, given_sources(human, [untraced], 0), replace(settings, dose=True))
    assert {(arm.uses_synthetic, arm.synthetic_check) for arm in arms} == {(False, None), (True, "untraced")}


def test_the_papers_protocol_ships_no_model_of_a_failed_file(human, written, settings):
    failed = Corpus.of(row.replace(provenance=None, synthetic_check="failed") for row in written.rows)
    results = run_paper_protocol(human, "paper", synthetic=failed, settings=settings)

    assert not Path("paper/model").exists()
    assert "but the last step" not in results.answer[0]
    assert REMEDY in results.answer[1]
