"""Further experiments: screening, several generators, doses."""

import json
import shlex

import pytest
from typer.main import get_command

from truegain.study.report.words import quoted
from truegain.trainer.cli import app as trainer_app


def test_rows_with_shuffled_labels_are_not_said_to_help_and_not_shipped(screened):
    results, _ = screened
    assert not next(each for each in results.findings if each.name == "synthetic (shuffled)").helps
    assert "shuffled" not in results.winner.arm.name + results.vs_control.augmented


def test_further_seeds_go_to_the_compared_arms_and_the_papers_pair(screened):
    results, _ = screened
    twice = {name for name, fitted in results.arms.items() if len(fitted.runs) == 2}
    compared = {each.arm.name for each in (results.choice.control, *results.choice.uses.values())}
    pair = {"model 1", "model 2b (written)", "model 2b (shuffled)"}
    assert twice == compared | pair - results.collapsed.keys()


def test_each_generator_has_its_own_measures_and_effect(screened):
    results, out = screened
    saved = json.loads((out / "results.json").read_text(encoding="utf-8"))
    control = saved["effects"]["vs_control"]["baseline_arm"]

    assert [each["usable"] for each in saved["generators"].values()] == [
        160,
        len(results.sources[1].rows.usable),
    ]
    for name, each in saved["generators"].items():
        own = f"soft-two-stage ({name})"
        alike = saved["arms" if saved["arms"][own]["fit"] == "fine-tuned" else "screening"]
        gain = alike[own]["test_macro_f1"] - alike[control]["test_macro_f1"]
        assert each["vs_control"]["true"] == pytest.approx(gain)
        assert each["lingmetrics"]["rows"]["synthetic"] == each["usable"]
    assert [point["rows"] for point in saved["dose"]["points"]] == [0, 16, 48, 160]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "The dose curve" in page
    assert "beside its true gain" in page


def test_the_filter_keeps_most_good_rows_and_few_shuffled_ones(screened):
    arms = screened[0].screened
    good, bad = (arms[f"filtered ({name})"].runs[0].training for name in ("written", "shuffled"))
    assert good["synthetic_sentences"] > 0.6 * 160
    assert bad["synthetic_sentences"] < 0.3 * 1500


def test_the_recommendation_names_the_winner_and_how_to_train_it(screened):
    results, _ = screened
    assert results.recommendation.startswith(f"Use {quoted(results.winner.arm.name)}")
    assert results.answer[-1].startswith(f"Use {quoted(results.winner.arm.name)}")
    words = shlex.split(results.recommendation.split("“trainer train ")[1].split("”")[0])
    asked = get_command(trainer_app).commands["train"].make_context("train", words).params
    assert (asked["encoder"], asked["steps"]) == (results.settings.encoder, 40)
