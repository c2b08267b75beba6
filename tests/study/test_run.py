"""A whole study with a tiny encoder, from the command to the files that it leaves."""

import json
import re
from pathlib import Path
from statistics import fmean

import pytest
from sklearn.metrics import log_loss

from tests.study.conftest import STEPS, macro_f1, results_of
from tests.synthgen.loopback import Loopback
from truegain import synthgen, trainer
from truegain.classifier import Classifier
from truegain.core.corpus import Corpus
from truegain.study import Settings, run_study
from truegain.study.cli import app

CONTROLS = ["baseline", "model 1", "control", "class weights", "oversampled"]
METHODS = ["mixed", "soft-two-stage"]
PAPERS = ["baseline", "model 1", "model 2a", "model 2b"]
ARMS = [*CONTROLS, "TF-IDF", "model 2a", "model 2b", *METHODS]


def compared(results):
    return [results["effects"]["vs_control"][side] for side in ("baseline_arm", "augmented_arm")]


def test_scores_and_effects_are_those_of_the_prediction_files(finished):
    results = results_of(finished)

    assert list(results["arms"]) == ARMS
    for name, arm in results["arms"].items():
        tuned = name in [*PAPERS, *compared(results)]
        run = "seed" if tuned or name == "TF-IDF" else "linear"
        assert arm["fit"] == ("fine-tuned" if tuned else "linear")
        assert arm["test_macro_f1"] == pytest.approx(macro_f1(finished, name, run=run))
        assert arm["validation_macro_f1"] == pytest.approx(macro_f1(finished, name, "validation", run=run))
    paper, before = results["effects"]["vs_model_1"]["macro"], macro_f1(finished, "model 1")
    assert paper["true"] == pytest.approx(macro_f1(finished, "model 2b") - before)
    mixed = macro_f1(finished, "model 2b", origins=("original", "synthetic"))
    assert paper["apparent"] == pytest.approx(mixed - before)


def test_the_log_loss_is_that_of_the_validation_predictions(finished):
    for name in ("baseline", "TF-IDF"):
        rows = Corpus.load(finished / "arms" / name / "seed-0/validation.jsonl").rows
        labels = sorted(rows[0].probabilities)
        given = [[row.probabilities[label] for label in labels] for row in rows]
        expected = log_loss([row.label for row in rows], given, labels=labels)
        assert results_of(finished)["arms"][name]["validation_log_loss"] == pytest.approx(expected, abs=1e-4)


def test_the_winner_and_both_sides_of_the_verdict_are_chosen_on_validation_rows(finished):
    results = results_of(finished)

    def best(names, among):
        return min(names, key=lambda name: results[among][name]["validation_log_loss"])

    assert compared(results) == [best(CONTROLS, "screening"), best(METHODS, "screening")]
    assert results["winner"]["arm"] == best(compared(results), "arms")


def test_only_the_winner_is_exported_and_an_application_can_use_it(finished, human):
    assert [path.relative_to(finished).parts[0] for path in finished.rglob("*.onnx")] == ["model"]
    rows = [row for row in human.rows if row.split == "test"]
    answers = Classifier.load(finished / "model").predict([row.text for row in rows])
    assert fmean(answer.label == row.label for answer, row in zip(answers, rows, strict=True)) > 0.7


def test_the_report_opens_with_the_answer_and_holds_all_the_papers_tables_and_figures(finished):
    page = (finished / "report.html").read_text(encoding="utf-8")

    true = results_of(finished)["effects"]["vs_control"]["macro"]["true"]
    assert f"{true:+z.3f}" in re.search(r"<p>(.*?)</p>", page)[1]
    expected = {f"Table {n}" for n in range(1, 8)} | {f"Figure {n}" for n in range(1, 15)}
    assert set(re.findall(r"<figcaption>(\w+ \d+)\.", page)) == expected
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "model-written" not in page


def test_a_rerun_trains_nothing_and_gives_the_same_results(finished, again, trained):
    done = again("--json")

    assert (done.returncode, trained) == (0, [])
    assert json.loads(done.stdout) == results_of("study") == results_of(finished)
    assert "has changed" not in done.stderr
    assert not Path("study/earlier").exists()


def test_further_seeds_train_only_what_is_new(finished, again, trained, no_report):
    done = again("--seeds", 2)

    assert sorted(trained) == sorted(
        {(name.replace(" ", "-"), 1) for name in PAPERS + compared(results_of(finished))}
    )
    results = results_of("study")
    assert results["arms"]["model 1"]["test_macro_f1"] == pytest.approx(
        fmean(macro_f1("study", "model 1", seed=seed) for seed in (0, 1))
    )
    assert "means of 2 seeds" in " ".join(done.stdout.split())


def test_an_llms_rows_train_only_their_own_arms_and_the_command_takes_up_the_python_calls(
    finished, again, trained, counted_encoder, no_report
):
    with Loopback() as server:
        generator = synthgen.Settings(models=("gpt-4o",), base_url=server.url)
        settings = Settings(encoder=counted_encoder, steps=STEPS, seeds=1, generator=generator)
        results = run_study(Corpus.load(finished.parent / "toy.jsonl"), "study", settings=settings)
        asked = len(server.requests)
        done = again("--model", "gpt-4o", "--base-url", server.url, synthetic=None)

    assert done.returncode == 0, done.stderr
    assert [arm for arm, _ in trained] == [results.vs_control.augmented, "model-2a", "model-2b"]
    assert (
        results_of("study")["synthetic"]["generation"]["total"]["requests"]
        == len(server.requests)
        == asked
        > 0
    )
    assert results_of("study/earlier/1") == results_of(finished)
    assert Path("study/earlier/1/report.html").read_bytes() == (finished / "report.html").read_bytes()


def test_a_source_whose_model_collapses_gets_no_gain_and_a_report(finished, again, monkeypatch):
    def collapse(*_, **__):
        raise trainer.Collapsed("It gives one answer.")

    control, challenger = compared(results_of(finished))
    Path("study/arms", challenger, "seed-0/test.jsonl").unlink()
    monkeypatch.setattr(trainer, "train", collapse)
    done = again()

    assert done.returncode == 0, done.stderr
    results = results_of("study")
    assert (results["effects"]["vs_control"], results["winner"]["arm"]) == (None, control)
    assert "they gave no usable model" in Path("study/report.html").read_text(encoding="utf-8")


def test_a_forgotten_option_does_not_put_word_replacement_in_place_of_a_study(finished, again, trained):
    done = again(synthetic=None)

    assert (done.returncode, trained) == (1, [])
    assert "Name them again" in done.stderr
    assert results_of("study") == results_of(finished)


def test_a_study_of_another_corpus_is_not_overwritten(finished, again, command, counted_encoder):
    done = command(app, "study", "--encoder", counted_encoder)

    assert done.returncode == 1
    assert "study of another corpus" in done.stderr
    assert results_of("study") == results_of(finished)


def test_one_seed_on_one_split_gives_no_verdict(finished):
    results = results_of(finished)
    text = json.dumps(
        [results["sources"], *(results["effects"][key] for key in ("vs_control", "vs_model_1"))]
    )
    assert set(re.findall(r'"verdict": "(.*?)"', text)) == {results["verdict"]} == {"cannot tell"}
    assert "--seeds 3" in (finished / "report.html").read_text(encoding="utf-8")
    assert results_of(finished)["synthetic_check"] is None


def test_no_private_column_is_in_the_shipped_model(finished):
    files = [path for path in (finished / "model").rglob("*") if path.is_file()]
    assert b"anna@example.org" in (finished / "split.jsonl").read_bytes()
    assert files
    assert not any(b"anna@example.org" in path.read_bytes() for path in files)


def test_a_language_without_a_parser_gets_its_verdict_without_the_measures(finished, again, human):
    classes = "".join(f'[[labels]]\nname = "{name}"\n' for name in human.label_set.names)
    Path("finnish.toml").write_text(f'language = "fi"\n{classes}')
    done = again("--labels", "finnish.toml")

    assert done.returncode == 0, done.stderr
    results = results_of("study")
    assert results["lingmetrics"] is None
    assert results["effects"]["vs_control"] == results_of(finished)["effects"]["vs_control"]
    assert "--spacy-model" in Path("study/report.html").read_text(encoding="utf-8")
