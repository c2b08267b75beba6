import json

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.evalkit_coverage import NAMES, World, effect_trial
from benchmarks.evalkit_speed import with_scipy
from tests.evalkit.predictions import answers, corpus, effect, model, simulated
from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def column(rows, field):
    return [getattr(row, field) for row in rows]


def test_true_and_apparent_effect_are_scikit_learns_differences():
    synthetic = answers(("fear", "fear", 90), ("fear", "joy", 2), origin="synthetic")
    before, after = corpus(model(120)), corpus(model(130) + synthetic)
    found = evalkit.effect([before], [after], resamples=200)
    baseline, human, mixed = (
        f1_score(column(rows, "label"), column(rows, "prediction"), average=None)
        for rows in (before.rows, after.human, after.rows)
    )
    assert column(found.per_class.values(), "true") == pytest.approx(human - baseline)
    assert column(found.per_class.values(), "apparent") == pytest.approx(mixed - baseline)
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert data["macro"]["true"] == pytest.approx((human - baseline).mean())
    assert data["macro"]["apparent"] == pytest.approx((mixed - baseline).mean())
    assert data["per_class"]["fear"]["true_interval"] == list(found.per_class["fear"].true_interval)
    assert column(found.per_class.values(), "synthetic_support") == [92, 0]


def test_on_many_rows_the_interval_is_that_of_scipys_paired_bootstrap():
    gold, runs, sides = simulated(World(rows=6_000))
    expected = with_scipy(*(each.argmax(axis=1) for each in (gold, *runs)), 3_000)
    assert evalkit.effect(*sides).macro.true_interval == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("world", [World(rows=600), World(rows=600, group_size=15)], ids=["rows", "groups"])
def test_intervals_cover_a_known_effect(world):
    truth = world.true_effect(rows=60_000)
    hits = np.mean([effect_trial(world, truth, trial)[:10] for trial in range(120)], axis=0)
    assert 0.91 <= hits[-1] < 1
    assert hits[:-1].min() >= 0.9


def test_repeating_every_row_five_times_narrows_no_interval():
    once, five = (evalkit.effect(*simulated(World(copies=n, probabilities=True))[2]) for n in (1, 5))
    for label in NAMES:
        assert five.per_class[label].too_few == once.per_class[label].too_few
    for one, other in zip(
        (once.macro, *once.per_class.values()), (five.macro, *five.per_class.values()), strict=True
    ):
        assert np.ptp(other.true_interval) == pytest.approx(np.ptp(one.true_interval), rel=0.05)
    assert np.ptp(five.macro.roc_auc.interval) == pytest.approx(np.ptp(once.macro.roc_auc.interval), rel=0.12)


def test_a_gain_that_is_all_in_one_group_is_not_believed():
    def grouped(records):
        return [record | {"group": f"Rede {i % 200 // 10}"} for i, record in enumerate(records)]

    assert effect([model(120)], [model(130)]).macro.better == "augmented"
    assert effect([grouped(model(120))], [grouped(model(130))]).macro.better is None


@pytest.mark.parametrize("runs", [(2, 2), (2, 3)])
def test_seeds_that_vary_give_few_false_verdicts(runs):
    world = World(rows=500, gain=0, seeds=runs, luck=(4, 4))
    false = np.mean([effect_trial(world, np.zeros(10), trial)[-2:] for trial in range(80)], axis=0)
    assert false.max() <= 0.075


def test_rows_needed_is_the_sample_size_of_a_paired_test():
    # 30 rows are fixed and 22 broken in 400. With two equal classes, macro-F1 moves as accuracy does.
    after = model(135)
    for record in after[:11] + after[200:211]:
        record["prediction"] = "joy" if record["label"] == "fear" else "fear"
    found = effect([model(120)], [after])
    gain, variance = 8 / 400, 52 / 400
    assert found.macro.verdict == "cannot tell"
    assert found.macro.rows_needed == pytest.approx(
        variance * (stats.norm.ppf([0.975, 0.8]).sum() / gain) ** 2, rel=0.15
    )
    detectable = stats.norm.ppf([0.975, 0.8]).sum() * (variance / 400) ** 0.5
    assert found.macro.detectable == pytest.approx(detectable, rel=0.08)
    assert f"four times in five is {found.macro.detectable:.3f}" in found.summary


def in_folds(records, **fields):
    """Each fold has 40 consecutive rows of both classes."""
    marks = ({"fold": i % 200 // 40, "model_split": "test", **fields} for i in range(len(records)))
    return [record | mark for record, mark in zip(records, marks, strict=True)]


def right_in_each_fold(*rights):
    folds = [model(right, rows=40) for right in rights]
    return in_folds([record for half in (0, 40) for fold in folds for record in fold[half : half + 40]])


def test_one_cross_validation_gets_a_verdict_unless_the_gain_is_one_folds_luck():
    baseline = right_in_each_fold(20, 20, 20, 20, 20)
    steady, lucky = (effect([baseline], [right_in_each_fold(*r)]) for r in ([24] * 5, [40, 20, 20, 20, 20]))
    assert steady.macro.true == pytest.approx(lucky.macro.true) == 0.1
    assert (steady.macro.verdict, steady.folds, steady.provisional) == ("helps", 5, False)
    assert (lucky.macro.verdict, lucky.macro.better) == ("cannot tell", "augmented")
    # Student's interval over the folds' gains of 0.5, 0, 0, 0 and 0.
    expected = stats.ttest_1samp([0.5, 0, 0, 0, 0], 0).confidence_interval()
    assert lucky.macro.true_interval == pytest.approx(expected, abs=0.03)
    # Linear heads have no luck of training.
    assert (
        effect([baseline], [right_in_each_fold(40, 20, 20, 20, 20)], seedless="both").macro.verdict == "helps"
    )


def test_folds_are_no_seeds_if_one_model_predicted_them_or_the_sides_differ_in_them():
    one_model = effect(*([in_folds(model(right), predicted_by=f"m{right}")] for right in (120, 150)))
    assert (one_model.provisional, one_model.folds) == (True, 1)
    other_folds = [record | {"fold": i % 5} for i, record in enumerate(in_folds(model(150)))]
    for augmented in (other_folds, model(150)):
        found = effect([in_folds(model(120))], [augmented])
        assert found.provisional and "same folds" in found.notes[0]


def test_folds_widen_the_interval_of_average_precision_too():
    world = World(rows=600, folds=5, luck=(12, 12), probabilities=True)
    with_luck, without = (
        evalkit.effect(*simulated(world)[2], seedless=seedless, resamples=300).macro.average_precision
        for seedless in (False, "both")
    )
    assert with_luck == without and np.ptp(with_luck.interval) > 1.3 * np.ptp(without.interval)


def test_the_detectable_effect_is_foreseen_from_the_labels_alone():
    baseline, augmented = simulated(World())[2]
    foreseen = evalkit.detectable_effect(baseline[0])
    assert foreseen == pytest.approx(
        evalkit.effect(baseline, augmented, resamples=500).macro.detectable, rel=0.25
    )
    larger = simulated(World(rows=4 * 1_127))[2][0][0]
    assert evalkit.detectable_effect(larger) == pytest.approx(foreseen / 2, rel=0.2)
    assert evalkit.detectable_effect(simulated(World(copies=3))[2][0][0]) == pytest.approx(foreseen)


def test_a_copy_of_a_file_is_no_further_seed():
    found = effect([model(120)] * 3, [model(130), model(131), model(130)])
    assert (found.seeds, found.provisional) == ({"baseline": 1, "augmented": 2}, True)


def test_a_shifted_prior_is_told_from_better_ranking():
    random = np.random.default_rng(0)
    gold = random.random(2_000) < 0.1
    signal = random.normal(1.5 * gold)

    def run(logits):
        return [
            {"label": "fear" if g else "joy", "probabilities": {"fear": p, "joy": 1 - p}}
            for g, p in zip(gold, 1 / (1 + np.exp(-logits)), strict=True)
        ]

    shifted, better = (effect([run(signal - 2.6)], [run(x - 1.6)]) for x in (signal, signal + gold))
    assert shifted.macro.better == "augmented" and "shifted prior" in shifted.summary
    assert shifted.macro.average_precision == pytest.approx(0)
    assert "As trained here, the augmented model ranks rows better" in better.summary
    gain = average_precision_score(gold, signal + gold) - average_precision_score(gold, signal)
    assert better.per_class["fear"].average_precision == pytest.approx(gain)


def test_a_collapsed_baseline_is_refused_or_gets_no_verdict():
    collapsed = answers(("fear", "joy", 200), ("joy", "joy", 200))
    with pytest.raises(TruegainError, match=r'b\.jsonl: the baseline has collapsed. It predicts "joy"'):
        effect([collapsed], [model(180)])
    found = effect([collapsed], [model(180)], allow_collapsed=True)
    assert set(column([found.macro, *found.per_class.values()], "verdict")) == {"cannot tell"}
    assert found.findings[0].startswith("There is no verdict") and "collapsed" in found.findings[0]


def test_two_models_that_agree_on_a_few_rows_get_an_interval_with_a_width(sample):
    same = Corpus.of(row.replace(prediction=row.label) for row in sample.rows[::60])
    macro = evalkit.effect([same], [same], resamples=500).macro
    assert (macro.true, macro.verdict) == (0, "cannot tell")
    assert macro.true_interval[0] < -0.03 < 0.03 < macro.true_interval[1]
