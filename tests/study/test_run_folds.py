"""A cross-validated study: what each fold may see and choose, and when the standard split is used instead."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from sklearn.metrics import f1_score, log_loss

from tests.study.conftest import hasten, results_of
from tests.study.pools import labelled
from truegain import evalkit, study, synthgen, trainer
from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.reading import iter_rows
from truegain.core.storage.jsonl import write_rows
from truegain.study.plan import StudyPlan

FOLDS = (1, 2, 3)
CONTROLS = ["baseline", "model 1", "control", "class weights", "oversampled"]
METHODS = ["mixed", "soft-two-stage"]


def unsplit(corpus):
    return replace(corpus, rows=[row.replace(split=None) for row in corpus.rows])


def predicted(out, arm, fold, run, split):
    path = Path(out, "arms", arm.replace(" ", "-"), f"fold-{fold}", f"{run}-{fold - 1}", f"{split}.jsonl")
    return list(iter_rows(path))


def weighted_f1(rows):
    truth, said, weights = zip(*((r.label, r.prediction, r.sampling_weight) for r in rows), strict=True)
    return f1_score(truth, said, average="macro", sample_weight=weights)


@pytest.fixture(scope="module")
def crossed(tmp_path_factory, human, written, settings):
    """Fine-tuned in three folds, on few-shot rows and on rewrites. `seen` has each model's corpus."""
    rewrites = [
        Row(
            id=f"from {row.id}",
            text=new.text,
            label=new.label,
            origin="synthetic",
            provenance=Provenance(method="paraphrase", source=row.id),
        )
        for row, new in zip(human.training[1::9], written.rows[::4], strict=False)
    ]
    rows = [row for row in written.rows if row.text not in {each.text for each in rewrites}] + rewrites
    out, seen = tmp_path_factory.mktemp("crossed"), []

    def recording(function):
        def call(corpus, *arguments, **options):
            seen.append(SimpleNamespace(corpus=corpus, settings=options["settings"]))
            return function(corpus, *arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("train", "fit_linear"):
            patch.setattr(trainer, name, recording(getattr(trainer, name)))
        hasten(patch)
        patch.setattr(StudyPlan, "unmeasured", "Not measured.")
        given, settings = replace(written, rows=rows), replace(settings, folds=len(FOLDS))
        results = study.run_study(unsplit(human), out, synthetic=given, settings=settings)
    return SimpleNamespace(out=out, seen=seen, results=results, saved=results_of(out), given=given)


def test_each_fold_fine_tunes_what_its_own_validation_rows_chose(crossed):
    def loss(arm, fold):
        rows = predicted(crossed.out, arm, fold, "linear", "validation")
        labels = sorted(rows[0].probabilities)
        return log_loss([r.label for r in rows], [[r.probabilities[c] for c in labels] for r in rows])

    for name, rivals in (("best control", CONTROLS), ("with synthetic rows", METHODS)):
        arm = crossed.saved["arms"][name]
        assert (arm["fit"], arm["folds"]) == ("fine-tuned", len(FOLDS))
        assert [each["seed"] for each in arm["runs"][0]["folds"]] == [0, 1, 2]
        for fold, chosen in zip(FOLDS, arm["chosen"], strict=True):
            assert loss(chosen, fold) == pytest.approx(min(loss(each, fold) for each in rivals), abs=1e-3)


def test_the_effect_is_that_of_the_pooled_predictions_and_gets_a_verdict_from_one_seed(crossed, human):
    effect, scores = crossed.saved["effects"]["vs_control"], []
    for side in ("baseline_arm", "augmented_arm"):
        chosen = zip(FOLDS, crossed.saved["arms"][effect[side]]["chosen"], strict=True)
        rows = [row for fold, arm in chosen for row in predicted(crossed.out, arm, fold, "seed", "test")]
        scores.append(weighted_f1(rows))
        assert len(rows) == len({row.id for row in rows}) == len(human.rows) - 1

    assert [effect["macro"][side] for side in ("baseline", "augmented")] == pytest.approx(scores)
    assert (effect["provisional"], effect["fit"]) == (False, "fine-tuned")


def test_no_model_is_tested_on_an_example_or_on_the_source_of_a_row_that_it_learned(crossed):
    learned = set()
    for each in crossed.seen:
        held_out = {row.id for row in each.corpus.rows if row.split != "train"}
        made = [row.provenance for row in each.corpus.training if row.provenance]
        assert held_out.isdisjoint(parent for p in made for parent in (p.source, *p.examples))
        learned |= {p.source for p in made}
    assert learned == {row.provenance.source for row in crossed.given.rows}


def test_only_the_compared_arms_the_papers_four_and_the_winner_are_fine_tuned(crossed, human, settings):
    tuned = sum(not each.settings.linear for each in crossed.seen)
    expected = study.estimate(unsplit(human), synthetic=crossed.given, settings=replace(settings, folds=3))
    arms = crossed.saved["arms"]

    assert 2 * len(FOLDS) + 4 <= tuned <= expected.models == 2 * len(FOLDS) + 4 + 1
    assert len(list(crossed.out.glob("arms/**/seed-*/model"))) == tuned
    for name in ("baseline", "model 1", "model 2a", "model 2b", crossed.saved["winner"]["arm"]):
        assert (arms[name]["fit"], arms[name]["folds"]) == ("fine-tuned", 1)
    assert {row.id: row.split for row in iter_rows(crossed.out / "split.jsonl")} == {
        row.id: row.split for row in human.rows
    }


def test_the_folds_models_and_their_answers_give_shares(crossed, human, project):
    write_rows(Path("corpus.jsonl"), project.pool[:100])
    trainer.predict(crossed.out / "folds", "corpus.jsonl", "mean.jsonl")
    gold = Corpus.load(crossed.out / "folds/gold.jsonl")
    found = evalkit.shares("mean.jsonl", gold, method="ppi")
    assert found.gold_rows == len(human.rows) - len(crossed.results.folds.untested)
    listed = json.loads((crossed.out / "folds/folds.json").read_bytes())["models"]
    for fold, model in zip(FOLDS, listed, strict=True):
        own = [row for row in gold.rows if row.fold == fold]
        for saved, new in zip(
            own, trainer.predict_with_weights(crossed.out / "folds" / model, own), strict=True
        ):
            assert new.probabilities == pytest.approx(saved.probabilities, abs=1e-3)
            assert new.predicted_by == saved.predicted_by and new.model_split in ("test", None)

    trainer.predict(crossed.out / "model", "corpus.jsonl", "one.jsonl")
    with pytest.raises(TruegainError, match="mean of those same models"):
        evalkit.shares("one.jsonl", gold)


def test_a_class_too_small_for_a_score_still_counts_towards_shares(human, written, settings, monkeypatch):
    hasten(monkeypatch)
    monkeypatch.setattr(StudyPlan, "unmeasured", "Not measured.")
    rare = [
        Row(id="a", text="Das ist doch einfach nur widerlich.", label="pair"),
        Row(id="b", text="Mir wird übel bei so viel Heuchelei!", label="pair"),
        Row(id="c", text="Wer hätte damit je gerechnet?", label="single"),
    ]
    write_rows(Path("coded.jsonl"), unsplit(human).rows + rare)
    quick = study.Settings(encoder=settings.encoder, folds=3, quick=True)
    results = study.run_study(Corpus.load("coded.jsonl"), "s", synthetic=written, settings=quick)
    gold = {row.id: row for row in iter_rows(Path("s/folds/gold.jsonl"))}

    assert all(gold[row.id].model_split == "test" and gold[row.id].label == row.label for row in rare)
    write_rows(Path("corpus.jsonl"), [Row(id=str(n), text=row.text) for n, row in enumerate(written.rows)])
    trainer.predict("s/folds", "corpus.jsonl", "mean.jsonl")
    found = evalkit.shares("mean.jsonl", Corpus.load("s/folds/gold.jsonl"), method="ppi")
    assert found.gold_rows == len(results.folds.tested) + len(rare)
    assert gold["a"].fold != gold["b"].fold
    assert not {row.id for row in rare} & {row.id for row in results.folds.tested}


def test_the_methods_paragraph_has_the_folds_own_numbers(crossed, human):
    text = (crossed.out / "paper/methods.txt").read_text(encoding="utf-8")
    held_out = [
        sum(len(predicted(crossed.out, "control", fold, "linear", split)) for split in ("validation", "test"))
        for fold in FOLDS
    ]

    assert f"a fold trained on {len(human.rows) - sum(held_out) / len(FOLDS):.0f} texts" in text
    assert "in 3 folds" in text and "No fold tested the 1 text " in text
    assert f"out-of-fold predictions for {len(human.rows) - 1} coded" in text
    assert "variance between folds" in text


def test_each_control_is_met_like_against_like(crossed):
    results = crossed.results
    fits = {each.baseline: each.fit for each in results.vs_each_control}
    linear = next(each for each in results.vs_each_control if each.baseline == "oversampled").effect.macro
    chosen = zip(FOLDS, results.choice.challenger.chosen, strict=True)

    assert fits == dict.fromkeys([*CONTROLS, "TF-IDF"], "linear") | {"best control": "fine-tuned"}
    assert linear.augmented == pytest.approx(
        weighted_f1(
            [row for fold, arm in chosen for row in predicted(crossed.out, arm, fold, "linear", "test")]
        )
    )


def test_labels_and_rows_are_bought_once_from_few_examples_that_no_fold_tests(project, counted_encoder):
    corpus = unsplit(project.corpus)
    with project.llm() as server:
        generator = synthgen.Settings(models=("gpt-4o",), base_url=server.url)
        settings = study.Settings(encoder=counted_encoder, quick=True, folds=2, generator=generator)
        results = study.run_study(
            corpus, "study", pool=Corpus(project.pool, corpus.label_set), settings=settings
        )
    sent = Counter(text for texts in labelled(server) for text in texts)
    prompts = "\n".join(request.prompt for request in server.requests)
    shown = {row.id for row in corpus.rows if prompts.count(row.text) > sent[row.text]}

    assert set(sent.values()) == {1}
    assert shown == {row.id for row in results.folds.untested}
    assert 0 < len(shown) < 0.2 * len(corpus.rows)
    assert results.model_labelled.vs_control.effect.folds == 2
    assert (results.screened["LLM alone"].folds, results.screened["LLM alone"].test_macro_f1) == (2, 1)
    for fit in results.screened["model-labelled"].runs[0].fits:
        trained = len(fit.arm.fold.corpus.training)
        assert fit.training["combined_sentences"] == trained - len(shown)
    # A model that learned the pool would answer on it otherwise than on its gold rows.
    models = json.loads(Path("study/folds/folds.json").read_bytes())["models"]
    learned = [trainer.Training.read(Path("study/folds", model)).model_labelled_sentences for model in models]
    assert learned == [0, 0]

    # The study's own answers name their examples. Answers to the pool alone do not.
    answers = Corpus.load("study/model-labelled/answers-gpt-4o.jsonl", label_set=corpus.label_set)
    of_pool = replace(
        answers, rows=[row for row in answers.rows if row.text in {r.text for r in project.pool}]
    )
    settings = study.Settings(encoder=counted_encoder, quick=True)
    assert [
        study.estimate(corpus, model_labelled=p, settings=settings).folds for p in (answers, of_pool)
    ] == [5, 1]


@pytest.mark.parametrize(
    ("provenance", "cause"),
    [
        (lambda human: None, "does not say which rows"),
        (lambda human: Provenance(examples=[row.id for row in human.training]), "Folds could test only"),
    ],
)
def test_rows_that_allow_no_folds_get_the_standard_split_and_three_seeds(
    human, written, settings, capsys, provenance, cause
):
    rows = replace(written, rows=[row.replace(provenance=provenance(human)) for row in written.rows])
    expected = study.estimate(unsplit(human), synthetic=rows, settings=settings)
    said = capsys.readouterr().err

    assert (expected.folds, expected.models) == (1, 2 * 3 + 4)
    assert cause in said and "standard split and 3 seeds" in said


def test_five_folds_are_the_default_and_a_given_test_split_is_not_overruled(human, written, settings):
    assert study.estimate(unsplit(human), synthetic=written, settings=settings).folds == 5
    with pytest.raises(TruegainError, match="brings its own test rows"):
        study.estimate(human, synthetic=written, settings=replace(settings, folds=5))


def test_judged_by_linear_heads_only_the_exported_model_is_fine_tuned(
    human, written, settings, trained, no_report
):
    settings = replace(settings, only_winner=True, folds=2, methods=("soft-two-stage",))
    results = study.run_study(unsplit(human), "study", synthetic=written, settings=settings)

    assert trained == [(results.winner.arm.slug, 0)]
    assert (results.vs_control.fit, results.vs_model_1.fit, results.winner.fit) == (
        "linear",
        "linear",
        "fine-tuned",
    )
    assert json.loads(Path("study/results.json").read_bytes())["winner"]["arm"] == results.choice.best.usual


def test_the_learning_curve_is_that_of_the_saved_heads_and_ends_at_the_plain_control(crossed):
    curve = crossed.saved["learning_curve"]
    scores = [
        weighted_f1([row for fold in FOLDS for row in predicted(crossed.out, arm, fold, "linear", "test")])
        for arm in ("curve-1-2-draw-1", "curve-1-2-draw-2", "control")
    ]
    assert curve["macro_f1"][-2:] == pytest.approx([(scores[0] + scores[1]) / 2, scores[2]])
    assert curve["summary"] in " ".join(crossed.results.answer)
    assert not any("curve" in name for name in crossed.saved["arms"])
