from dataclasses import replace
from types import SimpleNamespace

import pytest

from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.study import Settings
from truegain.study.arms.choice import Choice
from truegain.study.arms.comparison import Evaluation
from truegain.study.arms.design import BOTH, MODEL_LABELLED, SELF_TRAINING, Arm
from truegain.study.arms.findings import Finding, recommended, to_export
from truegain.study.arms.scores import SeedRun, TrainedArm
from truegain.study.data.allocation import Allocation
from truegain.study.data.folds import Folds
from truegain.study.data.sources import RowSource
from truegain.study.report.answer import weak_classes
from truegain.study.report.first_screen import verdict


def headline(results):
    return verdict(results, Finding("synthetic", 0, None, results.synthetic))


def predictions(wrong_in_ten, seed, check=None):
    """Each seed errs on other rows."""
    labels = ("fear", "joy")
    wrong = [(n // 2 + seed) % 10 < wrong_in_ten for n in range(400)]
    return Corpus.of(
        Row(
            text=f"Satz {n}",
            label=labels[n % 2],
            prediction=labels[(n + wrong[n]) % 2],
            synthetic_check=check,
        )
        for n in range(400)
    )


def trained(name, wrong_by_seed, *, source=None, kind=None, log_loss=1.0):
    arm = Arm(name, "", kind or ("method" if source else "control"), [], source=source)
    check = arm.synthetic_check
    runs = [
        SeedRun([SimpleNamespace(test_predictions=predictions(n, seed, check), log_loss=log_loss)])
        for seed, n in enumerate(wrong_by_seed)
    ]
    return TrainedArm(arm, runs)


def study_with(*, seeds=3, check=None, **controls):
    """A model that gets two rows in ten wrong, against controls. Validation rows chose the first."""
    source = RowSource("rows", Allocation(check=check))
    ours = trained("augmented", [2] * seeds, source=source)
    arms = {name: trained(name, n if isinstance(n, list) else [n] * seeds) for name, n in controls.items()}
    return evaluation(source, [*arms.values(), ours], {"synthetic": ours})


def evaluation(source, arms, uses):
    arms = {each.arm.name: each for each in arms}
    choice, folds = Choice.among(arms["control"], uses), Folds.standard(None)
    return Evaluation(
        None, Settings(), [source], arms, {}, choice, None, folds=folds, screened=arms, heads=arms
    )


def test_synthetic_data_helps_when_it_beats_every_control():
    results = study_with(control=4, oversampled=5)
    assert results.verdict == "helps"
    assert "+0.200" in headline(results)


def test_a_gain_over_one_weak_control_is_not_called_a_gain():
    results = study_with(control=5, baseline=4, oversampled=2)
    assert results.vs_control.effect.macro.verdict == "helps"
    assert results.verdict == "cannot tell"
    assert "cannot tell" in headline(results)
    assert "“oversampled”" in headline(results)


def test_a_gain_within_the_spread_of_another_controls_seeds_is_not_called_a_gain():
    results = study_with(control=4, oversampled=[1, 3, 6])
    other = results.vs_each_control[1].effect.macro

    assert (other.better, other.verdict) == ("augmented", "cannot tell")
    assert (results.vs_control.effect.macro.verdict, results.verdict) == ("helps", "cannot tell")


def test_a_verdict_names_no_second_control_unless_that_withholds_it():
    assert "oversampled" not in headline(study_with(control=2, oversampled=1))


def test_a_loss_to_the_best_control_is_a_loss():
    assert study_with(control=1, baseline=5).verdict == "hurts"


@pytest.mark.parametrize(("control", "better"), [(4, "“augmented” is better"), (1, "control” is better")])
def test_one_run_a_side_says_which_model_is_better_and_nothing_of_the_rows(control, better):
    results = study_with(seeds=1, control=control)
    assert results.verdict == "cannot tell"
    assert better in headline(results)
    assert headline(results).startswith("With one run of each model")


def test_a_verdict_on_untraced_rows_says_so_before_any_figure():
    opening = headline(study_with(check="untraced", control=4)).split(":")[0]
    assert opening == "Adding untraced synthetic rows helps"


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_failed_file_neither_helps_nor_gives_a_better_model(seeds):
    results = study_with(seeds=seeds, check="failed", control=5)
    assert results.verdict == "cannot tell"
    assert headline(results).startswith("The synthetic rows fail")
    assert "is better" not in headline(results)


def pool_study(*, self_training=5, labelled=2, synthetic=5, both=2):
    """The numbers are wrong rows in ten, and the control has five. Validation rows chose the control."""
    source = RowSource("rows")
    arms = [
        trained("control", [5] * 3, log_loss=0.9),
        trained(SELF_TRAINING, [self_training] * 3),
        trained("mixed", [synthetic] * 3, source=source),
        trained(MODEL_LABELLED, [labelled] * 3, kind="model-labelled", log_loss=0.5),
        trained(BOTH, [both] * 3, source=source, kind="model-labelled", log_loss=0.4),
    ]
    arms[-1] = replace(arms[-1], arm=replace(arms[-1].arm, pool_rows=[Row(text="Ein Satz.")]))
    return evaluation(source, arms, {each.arm.name: each for each in arms[2:]})


def test_a_gain_that_self_training_gives_too_is_not_put_down_to_the_llm():
    assert pool_study().model_labelled.verdict == "helps"
    results = pool_study(self_training=2)
    assert results.model_labelled.vs_control.effect.macro.verdict == "helps"
    assert results.model_labelled.verdict == "cannot tell"


@pytest.mark.parametrize(("wrong", "expected"), [(5, "cannot tell"), (7, "hurts")])
def test_rows_are_not_said_to_hurt_only_because_self_training_helps(wrong, expected):
    results = pool_study(self_training=2, synthetic=wrong)
    results = replace(results, choice=replace(results.choice, control=results.arms[SELF_TRAINING]))
    assert (results.vs_control.effect.macro.verdict, results.verdict) == ("hurts", expected)
    assert ("self-trained" in headline(results)) == (expected == "cannot tell")


def test_the_gain_of_model_labelled_rows_is_not_put_down_to_synthetic_ones():
    results = pool_study()
    assert results.winner.arm.name == BOTH
    assert (results.vs_control.augmented, results.verdict) == ("mixed", "cannot tell")


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [({}, MODEL_LABELLED), ({"labelled": 3, "both": 1}, BOTH), ({"labelled": 5, "both": 5}, None)],
)
def test_both_sources_are_recommended_and_exported_only_if_they_beat_one_alone(wrong, expected):
    results = pool_study(**wrong)
    findings = [Finding(name, 0, None, results.effect_of(name)) for name in (MODEL_LABELLED, "mixed", BOTH)]
    best = recommended(results, findings)
    assert (best and best.name) == expected
    assert to_export(results, findings).arm.name == (expected or BOTH)


@pytest.mark.parametrize(
    ("answers", "taken_for"),
    [("anger anger joy", "“anger”."), ("anger anger joy joy hope", "“joy” or “anger”, each as often.")],
)
def test_every_class_that_a_weak_one_is_most_often_taken_for_is_named(answers, taken_for):
    pairs = [("pride", answer) for answer in answers.split()] + [(c, c) for c in ("anger", "hope", "joy")]
    rows = (Row(text=f"Satz {n}", label=label, prediction=said) for n, (label, said) in enumerate(pairs))
    run = SimpleNamespace(test=evalkit.score(Corpus.of(rows)))
    assert weak_classes(SimpleNamespace(scored=SimpleNamespace(best_run=run))).endswith(f"for {taken_for}")


def test_the_verdict_on_an_llm_without_rows_names_no_option_since_a_paper_quotes_it():
    said = verdict(study_with(control=4), Finding("synthetic (gpt-4o)", 0, 0.01, None))
    assert "the LLM wrote no usable one" in said and "--" not in said
