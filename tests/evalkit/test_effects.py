import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.evalkit_coverage import NAMES, World, effect_trial
from benchmarks.evalkit_speed import with_scipy
from tests.evalkit.predictions import answers, corpus
from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import REMEDY
from truegain.evalkit.inference import holm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def model(right, rows=200, **fields):
    """Records of a model that gets the first `right` rows of each of two classes right."""
    wrong = rows - right
    cells = ("fear", "fear", right), ("fear", "joy", wrong), ("joy", "joy", right), ("joy", "fear", wrong)
    return answers(*cells, **fields)


def effect(baseline, augmented, **options):
    sides = (
        [corpus(each, name="b.jsonl") for each in baseline],
        [corpus(each, name="a.jsonl") for each in augmented],
    )
    return evalkit.effect(*sides, **{"resamples": 2_000, **options})


def simulated(world):
    gold, runs = world.draw(np.random.default_rng(5))
    return gold, runs, [[world.corpus(gold, logits)] for logits in runs]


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


def test_rows_are_matched_by_id_and_their_order_changes_nothing():
    _, _, (baseline, augmented) = simulated(World(rows=300))
    turned = [[replace(side[0], rows=side[0].rows[::-1])] for side in (baseline, augmented)]
    expected = evalkit.effect(baseline, augmented, resamples=500).to_dict()
    assert evalkit.effect(baseline, turned[1], resamples=500).to_dict() == expected
    assert evalkit.effect(turned[0], augmented, resamples=500).to_dict() == expected


def test_rows_without_ids_are_matched_by_text_and_label():
    rows = [{"id": "", "text": "Danke.", "label": label, "prediction": label} for label in ("fear", "joy")]
    assert effect([rows], [rows[::-1]]).macro.true == 0


def seeds(right, **fields):
    return [model(right + seed, **fields) for seed in (-1, 0, 1)]


def shown(found):
    """Every word that the summary, the tables and the figure of effects put before a reader."""
    blocks = [*evalkit.effect_tables(found).values(), evalkit.paper_blocks(found)["Figure 14"]]
    cells = [
        (block.title, block.note, getattr(block, "columns", ""), getattr(block, "rows", ""))
        for block in blocks
    ]
    return f"{found.summary} {cells}"


@pytest.mark.parametrize(("right", "verdict"), [(150, "helps"), (90, "hurts"), (120, "cannot tell")])
def test_the_verdict_is_given_in_words(right, verdict):
    found = effect(seeds(120), seeds(right))
    assert found.macro.verdict == found.per_class["fear"].verdict == verdict
    assert verdict in found.findings[0] and "untraced" not in shown(found)


@pytest.mark.parametrize(("right", "better"), [(150, "augmented"), (90, "baseline"), (120, None)])
@pytest.mark.parametrize("runs", [(1, 1), (1, 3), (3, 1)])
def test_one_run_on_a_side_speaks_of_the_models_and_not_of_the_data(right, better, runs):
    found = effect(seeds(120)[: runs[0]], seeds(right)[: runs[1]])
    data = found.to_dict()
    for part in (data["macro"], *data["per_class"].values()):
        assert (part["verdict"], part["better"]) == ("cannot tell", better)
    assert found.provisional and "three seeds" in found.summary
    assert not re.search("helps|hurts|true effect|effect of synthetic", shown(found), re.IGNORECASE)


def test_two_rows_that_differ_are_no_clear_difference():
    # A sign test gives p = 0.5.
    assert effect([model(120)], [model(121)]).macro.better is None


def test_a_baseline_without_luck_needs_one_run():
    assert effect([model(120)], seeds(150), seedless=True).macro.verdict == "helps"
    assert effect([model(120)], [model(150)], seedless=True).macro.verdict == "cannot tell"


@pytest.mark.parametrize("runs", [(2, 2), (2, 3)])
def test_seeds_that_vary_give_few_false_verdicts(runs):
    world = World(rows=500, gain=0, seeds=runs, luck=(4, 4))
    false = np.mean([effect_trial(world, np.zeros(10), trial)[-2:] for trial in range(80)], axis=0)
    assert false.max() <= 0.075


def test_rows_that_failed_their_check_get_no_gain_but_the_remedy():
    found = effect(seeds(120), [model(180, synthetic_check="failed"), model(181), model(182)])
    for each in (found.macro, *found.per_class.values()):
        assert (each.verdict, each.better, each.rows_needed) == ("cannot tell", None, None)
    assert "nearer to held-out rows" in found.findings[0] and REMEDY in found.summary
    assert not re.search("helps|true effect", shown(found), re.IGNORECASE)
    worse = effect(seeds(120), seeds(90, synthetic_check="failed"))
    assert worse.macro.verdict == "hurts" and REMEDY in worse.summary and "untraced" in worse.findings[0]
    assert effect(seeds(180, synthetic_check="failed"), seeds(120)).macro.verdict == "cannot tell"
    assert REMEDY in evalkit.score(corpus(model(180, synthetic_check="failed")), resamples=100).notes[0]


@pytest.mark.parametrize(("right", "runs"), [(150, 3), (120, 3), (90, 3), (150, 1)])
def test_untraced_rows_are_named_in_the_first_sentence(right, runs):
    found = effect(seeds(120), seeds(right, synthetic_check="untraced")[:runs])
    assert found.macro.verdict == effect(seeds(120), seeds(right)[:runs]).macro.verdict
    assert "untraced" in found.summary.split(". ")[0]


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
    assert f"{found.macro.rows_needed:,} test rows" in found.summary


def test_seeds_that_disagree_widen_the_interval_and_end_the_verdict():
    baseline = [model(right) for right in (119, 120, 121)]
    steady, erratic = (effect(baseline, map(model, seeds)) for seeds in ((139, 140, 141), (100, 140, 180)))
    assert steady.macro.true == pytest.approx(erratic.macro.true) == 0.1
    assert (steady.macro.verdict, erratic.macro.verdict) == ("helps", "cannot tell")
    assert "add seeds" in erratic.summary
    assert not steady.provisional


def test_a_copy_of_a_file_is_no_further_seed():
    found = effect([model(120)] * 3, [model(130), model(131), model(130)])
    assert (found.seeds, found.provisional) == ({"baseline": 1, "augmented": 2}, True)


def test_holms_correction():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_a_class_that_alone_would_pass_does_not_among_many():
    others = answers(*((f"class {k}", f"class {k}", 5) for k in range(40)))
    alone, among = (
        effect([model(120) + more], [model(124) + more]).per_class["fear"] for more in ([], others)
    )
    assert (alone.better, among.better) == ("augmented", None)


def test_few_resamples_do_not_hide_a_plain_effect_among_many_classes():
    others = answers(*((f"class {k}", f"class {k}", 5) for k in range(40)))
    assert (
        effect([model(100) + others], [model(190) + others], resamples=100).per_class["fear"].better
        == "augmented"
    )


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


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:-1], '1 only in b.jsonl, such as the id "r399"'),
        (lambda rows: rows + rows[:2], "2 only in a.jsonl"),
        (lambda rows: [rows[0] | {"label": "joy"}, *rows[1:]], '"r0" has another gold label'),
        (lambda rows: [rows[0] | {"text": "Anders."}, *rows[1:]], '"r0" has another text'),
        (lambda rows: [row | {"origin": "synthetic"} for row in rows], "a.jsonl has no human test rows"),
    ],
)
def test_files_on_other_human_rows_are_refused_with_the_cause(change, cause):
    with pytest.raises(TruegainError, match=cause):
        effect([model(120)], [change(model(130))])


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
