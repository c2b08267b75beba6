import json
import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from tests.evalkit.predictions import answers, corpus
from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

NAMES = ["pride", "anger", "no emotion", "fear"]
CLASS = st.integers(0, 3)
# Few distinct values, so that probabilities tie.
WEIGHTS = st.lists(st.integers(1, 7), min_size=4, max_size=4)
TICKS = st.lists(st.booleans(), min_size=4, max_size=4)


def score(records, names=NAMES, **options):
    return evalkit.score(corpus(records, names), resamples=100, **options)


def by_name(values):
    return dict(zip(NAMES, values, strict=True))


def ticked(ticks):
    return [name for name, on in by_name(ticks).items() if on]


def assert_label_scores(found, gold, said, **options):
    oracle = metrics.precision_recall_fscore_support
    for average in ("macro", "weighted"):
        own = [getattr(found, f"{average}_{name}") for name in ("precision", "recall", "f1")]
        assert own == pytest.approx(oracle(gold, said, average=average, zero_division=0, **options)[:3])
    own = [(c.precision, c.recall, c.f1, c.support) for c in found.per_class.values()]
    assert np.transpose(own) == pytest.approx(np.array(oracle(gold, said, zero_division=0, **options)))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(gold, said))
    assert found.micro_f1 == pytest.approx(metrics.f1_score(gold, said, average="micro", **options))
    assert list(found.per_class) == NAMES


def assert_class_scores(found, present, chosen, probabilities):
    ranked = []
    for own, gold, said, p in zip(
        found.per_class.values(), present.T, chosen.T, probabilities.T, strict=True
    ):
        assert own.accuracy == pytest.approx(metrics.accuracy_score(gold, said))
        assert own.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(gold, said))
        assert own.brier == pytest.approx(metrics.brier_score_loss(gold, p, pos_label=True))
        if gold.any() and not gold.all():
            ranked.append((metrics.roc_auc_score(gold, p), metrics.average_precision_score(gold, p)))
            assert (own.roc_auc, own.average_precision) == pytest.approx(ranked[-1])
        else:
            assert own.roc_auc is own.average_precision is None
    if ranked:
        assert [found.roc_auc, found.average_precision] == pytest.approx(np.mean(ranked, axis=0))


@settings(max_examples=40)
@given(st.lists(st.tuples(CLASS, CLASS, WEIGHTS), min_size=1, max_size=40), st.randoms())
def test_single_label_scores_equal_scikit_learn_in_any_order_of_rows(rows, random):
    gold, said, weights = map(np.array, zip(*rows, strict=True))
    p = weights / weights.sum(axis=1, keepdims=True)
    records = [
        {"label": NAMES[g], "prediction": NAMES[s], "probabilities": dict(sorted(by_name(own).items()))}
        for g, s, own in zip(gold, said, p, strict=True)
    ]
    found = score(random.sample(records, len(records)))
    assert_label_scores(found, gold, said, labels=range(4))
    assert_class_scores(found, np.eye(4, dtype=bool)[gold], np.eye(4, dtype=bool)[said], p)
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(gold, said))
    assert found.brier == pytest.approx(metrics.brier_score_loss(gold, p, labels=range(4)))
    assert found.confusion == metrics.confusion_matrix(gold, said, labels=range(4)).tolist()
    json.dumps(found.to_dict(), allow_nan=False)


@settings(max_examples=30)
@given(st.lists(st.tuples(TICKS, TICKS, WEIGHTS), min_size=1, max_size=30).filter(lambda r: any(r[0][0])))
def test_multi_label_scores_equal_scikit_learn(rows):
    gold, said, weights = map(np.array, zip(*rows, strict=True))
    found = score(
        {"labels": ticked(g), "prediction": ticked(s), "probabilities": by_name(own / 8)}
        for g, s, own in zip(gold, said, weights, strict=True)
    )
    assert_label_scores(found, gold, said)
    assert_class_scores(found, gold, said, weights / 8)


VOTES = st.lists(st.integers(0, 3), min_size=4, max_size=4).filter(any)


@settings(max_examples=25)
@given(st.lists(st.tuples(VOTES, CLASS), max_size=4))
def test_vote_scores_equal_scikit_learn_and_no_answers_beat_the_ceiling(rows):
    votes, said = map(np.array, zip(([3, 1, 0, 0], 0), *rows, strict=True))
    found = score({"votes": by_name(v), "prediction": NAMES[s]} for v, s in zip(votes, said, strict=True))
    clear = (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) == 1
    assert_label_scores(found, votes.argmax(axis=1)[clear], said[clear], labels=range(4))
    assert found.votes.ties == (~clear).sum()

    def macro_f1(gold, said):
        return metrics.f1_score(gold, said, labels=range(4), average="macro", zero_division=0)

    every = np.tile(np.arange(4), len(votes)).repeat(votes.ravel()), said.repeat(votes.sum(axis=1))
    assert found.votes.vote_macro_f1 == pytest.approx(macro_f1(*every))
    assert found.votes.vote_accuracy == pytest.approx(metrics.accuracy_score(*every))
    assert found.votes.any_vote_f1 == pytest.approx(
        macro_f1(5 * votes >= votes.sum(axis=1, keepdims=True), np.eye(4)[said])
    )
    assert found.votes.ceiling_accuracy == pytest.approx(votes.max(axis=1).sum() / votes.sum())
    assert found.votes.ceiling_macro_f1 >= found.votes.vote_macro_f1 - 1e-9


def test_the_ceiling_is_the_best_of_all_answers_and_not_the_plurality():
    votes = [{"anger": 5}, {"anger": 4, "fear": 1}, {"anger": 3, "fear": 2}, {"anger": 5}]
    scores = [
        score(({"votes": v, "prediction": s} for v, s in zip(votes, said, strict=True)), None).votes
        for said in product(["anger", "fear"], repeat=4)
    ]
    # Fear for the third sentence: F1 is 2·14 / (15 + 17) for anger and 2·2 / (5 + 3) for fear.
    assert scores[0].ceiling_macro_f1 == pytest.approx((28 / 32 + 4 / 8) / 2)
    assert scores[0].ceiling_macro_f1 == pytest.approx(max(each.vote_macro_f1 for each in scores))


def test_a_repeated_sentence_pools_its_votes_and_counts_once():
    found = score(
        [
            {"text": "Das ist schlimm.", "votes": {"fear": 3, "anger": 2}, "prediction": "anger"},
            {"text": "das ist schlimm", "votes": {"anger": 5}, "prediction": "anger"},
            {"votes": {"fear": 5}, "prediction": "anger"},
        ]
    )
    assert (found.rows, found.accuracy) == (2, 0.5)
    assert found.votes.vote_accuracy == pytest.approx(3.5 / 10)


def test_calibration_error_is_the_mean_gap_in_bins():
    sure = answers(("fear", "fear", 6), ("anger", "fear", 4), probabilities={"fear": 0.95, "anger": 0.05})
    unsure = answers(
        ("anger", "anger", 15), ("fear", "anger", 5), probabilities={"fear": 0.35, "anger": 0.65}
    )
    assert score(sure + unsure).calibration_error == pytest.approx((10 * 0.35 + 20 * 0.1) / 30)


def test_a_prediction_outside_the_label_set_is_wrong_and_adds_no_class():
    found = score(answers(("fear", "fear", 3), ("anger", "Anger", 3), ("anger", "weiß nicht", 1)), None)
    assert list(found.per_class) == ["fear", "anger"]
    assert found.accuracy == pytest.approx(6 / 7)
    assert '"weiß nicht" (1)' in found.notes[0]


def test_small_classes_are_marked_and_a_perfect_one_keeps_an_interval():
    found = score(answers(("fear", "fear", 5), ("anger", "anger", 40))).per_class
    assert (found["fear"].too_few, found["anger"].too_few) == (True, False)
    assert found["fear"].recall.interval[0] < 0.8 < found["anger"].recall.interval[0] < 1
    assert found["pride"].f1.interval == (0, 1)


def test_only_human_test_rows_are_scored_unless_others_are_asked_for():
    records = [
        *answers(("fear", "fear", 9), split="train"),
        *answers(("fear", "fear", 1), ("anger", "fear", 1), split="test"),
        *answers(("fear", "fear", 2), split="test", origin="synthetic"),
    ]
    assert score(records).accuracy == 0.5
    assert score(records, with_synthetic=True).accuracy == 0.75
    assert "flatter" in " ".join(score(records, split="train").notes)


def test_probabilities_stand_in_for_a_missing_prediction():
    probabilities = {"fear": 0.7, "anger": 0.6, "pride": 0.1}
    assert score([{"label": "fear", "probabilities": probabilities}]).accuracy == 1
    assert score([{"labels": ["anger", "fear"], "probabilities": probabilities}]).accuracy == 1


def test_a_missing_probability_is_0_unless_it_is_that_of_the_prediction():
    likeliest = answers(("fear", "fear", 2), probabilities={"fear": 0.9})
    found = score(likeliest + answers(("anger", "anger", 2), probabilities={"anger": 0.9}), None)
    assert found.roc_auc == 1 and "counts as 0" in found.notes[0]
    found = score(likeliest + answers(("anger", "anger", 2), probabilities={"fear": 0.1}), None)
    assert found.roc_auc is None and "lack a probability for anger" in found.notes[0]


def test_an_estimate_keeps_its_interval_when_pickled():
    found = score(answers(("fear", "fear", 5), ("anger", "fear", 4))).accuracy
    assert pickle.loads(pickle.dumps(found)).interval == found.interval


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"prediction": "fear"}], "no gold labels"),
        ([{"label": "fear"}], 'neither "prediction" nor "probabilities"'),
        (answers(("fear", "LABEL_0", 2), ("anger", "LABEL_1", 2)), '"LABEL_0" is not one of'),
        (answers(("fear", "fear", 2), probabilities={"0": 0.4, "1": 0.6}), "probabilities are those of 0, 1"),
        (answers(("fear", ["fear", "anger"], 1)), "Give one prediction"),
        (answers(("fear", "fear", 1), origin="synthetic"), "only synthetic rows"),
        ([{"votes": {"fear": 2, "anger": 2}, "prediction": "fear"}], "tied"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_its_cause(records, cause):
    with pytest.raises(TruegainError, match=cause):
        score(records)


def test_scores_on_the_bundled_sample_say_that_it_is_model_written(sample):
    predicted = Corpus.of(row.replace(prediction=row.label) for row in sample.rows[:200])
    assert "model-written" in " ".join(evalkit.score(predicted, resamples=100).notes)
