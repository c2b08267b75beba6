"""Further experiments: screening, several generators, doses."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from typer.main import get_command

from truegain.study import run_study
from truegain.study.report.answer import recommendation
from truegain.study.report.words import quoted
from truegain.trainer.cli import app as trainer_app


def test_rows_with_shuffled_labels_are_not_said_to_help_and_not_shipped(human, shuffled, settings):
    results = run_study(human, "study", synthetic=shuffled, settings=settings)

    assert results.verdict != "helps"
    assert "mixed" in results.collapsed or results.each_vs_control["mixed"].verdict != "helps"
    assert results.winner.arm.name not in ("mixed", "model 2a", "model 2b")
    assert "a true gain of" not in Path("study/report.html").read_text(encoding="utf-8")


def test_only_the_shortlist_gets_further_seeds_and_only_it_competes(screened):
    results, _ = screened
    twice = {name for name, fitted in results.arms.items() if len(fitted.runs) == 2}
    pairs = {f"{arm} ({name})" for arm in ("model 2b", "soft-two-stage") for name in ("written", "shuffled")}

    assert {"model 1", "control", "dose 10%", *pairs} < twice
    assert len(twice) <= 11 < len(results.arms)
    assert {results.winner.arm.name, results.vs_control.augmented} <= twice


def test_each_generator_has_its_own_measures_and_effect(screened):
    results, out = screened
    saved = json.loads((out / "results.json").read_text(encoding="utf-8"))
    control = saved["arms"][saved["effects"]["vs_control"]["baseline_arm"]]["test_macro_f1"]

    assert [each["usable"] for each in saved["generators"].values()] == [
        160,
        len(results.sources[1].rows.usable),
    ]
    for name, each in saved["generators"].items():
        own = saved["arms"][f"soft-two-stage ({name})"]["test_macro_f1"]
        assert each["vs_control"]["true"] == pytest.approx(own - control)
        assert each["lingmetrics"]["rows"]["synthetic"] == each["usable"]
    assert [point["rows"] for point in saved["dose"]["points"]] == [0, 16, 48, 160]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "The dose curve" in page
    assert "beside its true gain" in page


def test_the_filter_keeps_most_good_rows_and_few_shuffled_ones(screened):
    arms = screened[0].arms
    good, bad = (arms[f"filtered ({name})"].runs[0].training for name in ("written", "shuffled"))
    assert good["synthetic_sentences"] > 0.6 * 160
    assert bad["synthetic_sentences"] < 0.3 * 1500


def test_the_recommendation_names_the_winner_and_says_when_tf_idf_beat_it(screened):
    results, _ = screened
    assert results.recommendation.startswith(f"Use {quoted(results.winner.arm.name)}")
    assert results.answer[-1].startswith(f"Use {quoted(results.winner.arm.name)}")
    words = shlex.split(results.recommendation.split("“trainer train ")[1].split("”")[0])
    asked = get_command(trainer_app).commands["train"].make_context("train", words).params
    assert (asked["encoder"], asked["steps"]) == (results.settings.encoder, 40)

    linear, weak = results.arms["TF-IDF"], max(results.arms.values(), key=lambda fitted: fitted.log_loss)
    beaten = replace(results, choice=replace(results.choice, control=linear, winner=weak))
    assert "TF-IDF beat every encoder" in recommendation(beaten)
    assert results.winner.arm.kind != "linear"
