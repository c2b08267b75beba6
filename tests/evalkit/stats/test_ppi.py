from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.evalkit.populations import People
from truegain.evalkit.stats.ppi import prediction_powered
from truegain.evalkit.stats.samples import Outputs, Sample
from truegain.evalkit.stats.small_groups import borrow

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def trials(people, draw, number=120):
    """The coverage of each group and class, and the mean width."""
    summary, shares, hits, widths = people.summary, people.shares, [], []
    for trial in range(number):
        gold = draw(np.random.default_rng([3, trial]))
        rows = np.bincount(gold.group, minlength=len(shares))[:, None]
        _, low, high = borrow(prediction_powered(gold, summary), summary, rows)
        hits.append((low <= shares) & (shares <= high))
        widths.append(high.clip(0, 1) - low.clip(0, 1))
    return np.mean(hits, axis=0), np.mean(widths)


def test_on_many_rows_it_is_the_published_ppi_plus_plus():
    people = People.draw(groups=1)
    y, f, corpus = people.truth[:4_000, 1], people.outputs[:4_000, 1], people.outputs[:, 1]
    # Angelopoulos, Duchi and Zrnic (2023), for a mean.
    tuned = np.cov(y, f)[0, 1] / ((1 + len(y) / len(corpus)) * corpus.var())
    mean = (y - tuned * f).mean() + tuned * corpus.mean()
    reach = 1.96 * np.sqrt((y - tuned * f).var() / len(y) + tuned**2 * corpus.var() / len(corpus))
    found = prediction_powered(people.sample(np.arange(4_000)), people.summary)
    assert found.estimate[0, 1] == pytest.approx(mean, abs=0.02 * reach)
    low, high = (end[0, 1] for end in found.spread.interval())
    assert (low, high) == pytest.approx((mean - reach, mean + reach), abs=0.03 * reach)


@pytest.mark.parametrize("cases", [0, 1, 3, 20, 100, 199])
def test_a_model_that_says_nothing_leaves_jeffreys_interval(cases):
    rows, zeros = np.arange(200), np.zeros(200, int)
    outputs, ones = np.full((200, 1), 0.3), np.ones(200)
    gold = Sample((rows < cases)[:, None] * 1.0, outputs, zeros, rows, ones, zeros, ones)
    found = np.ravel(prediction_powered(gold, Outputs.of(outputs, zeros, rows)).spread.interval())
    expected = stats.beta(cases + 0.5, 200.5 - cases).interval(0.95)
    assert found == pytest.approx(expected, abs=0.03 * np.ptp(expected))


@pytest.mark.parametrize(("groups", "rows"), [(3, 900), (3, 60), (40, 300)])
def test_intervals_cover_rare_classes_and_small_groups_though_errors_differ(groups, rows):
    people = People.draw(groups=groups, bias=0.7)
    coverage, _ = trials(people, lambda random: people.sample(random.integers(20_000, size=rows)))
    assert coverage.mean(axis=0).min() >= 0.93


def test_small_groups_gain_from_the_others():
    people = People.draw(groups=40)
    gold = people.sample(np.random.default_rng(0).integers(20_000, size=300))
    direct, rows = prediction_powered(gold, people.summary), np.bincount(gold.group)[:, None]
    value, *_ = borrow(direct, people.summary, rows)
    assert np.abs(value - people.shares).mean() < 0.6 * np.abs(direct.estimate - people.shares).mean()


def test_whole_speeches_widen_the_interval_as_they_must():
    people = People.draw(speeches=1.5)

    def speeches(random):
        rows = (20 * random.integers(1_000, size=(45, 1)) + np.arange(20)).ravel()
        return people.sample(rows, unit=np.arange(900) // 20)

    assert trials(people, speeches)[0].mean() >= 0.93
    assert trials(people, lambda random: replace(speeches(random), unit=np.arange(900)))[0].mean() < 0.85


def test_weights_undo_a_stratified_draw_and_strata_narrow_it():
    people = People.draw()
    answer = people.outputs.argmax(axis=1).clip(0, 2)
    strata = [np.flatnonzero(answer == k) for k in range(3)]
    blind = replace(people, outputs=np.full_like(people.outputs, 0.25))

    def audit(random, source=people):
        rows = np.concatenate([random.choice(stratum, 200) for stratum in strata])
        return source.sample(rows, weight=np.bincount(answer)[answer[rows]] / 200, stratum=answer[rows])

    assert trials(people, audit)[0].mean() >= 0.93
    coverage, width = trials(blind, lambda random: audit(random, blind))
    unstratified = trials(blind, lambda random: replace(audit(random, blind), stratum=np.zeros(600, int)), 20)
    assert coverage.mean() >= 0.93 and width < unstratified[1]


def test_out_of_fold_outputs_with_the_mean_of_their_models_on_the_corpus_cover():
    people, hits = People.draw(4_000), []
    # So many useless features that a model flatters itself on the rows that it learned.
    features = np.column_stack([people.outputs, np.random.default_rng(0).normal(size=(4_000, 30))])
    for trial in range(60):
        rows, fold = np.random.default_rng(trial).integers(4_000, size=300), np.arange(300) % 5
        models = [
            np.linalg.lstsq(features[rows[fold != k]], people.truth[rows[fold != k]])[0] for k in range(5)
        ]
        outputs = np.array([features @ model for model in models]).clip(0, 1)
        gold = replace(people.sample(rows), outputs=outputs[fold, rows])
        corpus = replace(people, outputs=outputs.mean(axis=0)).summary
        low, high = prediction_powered(gold, corpus).spread.interval()
        hits.append((low <= people.shares) & (people.shares <= high))
    assert np.mean(hits) >= 0.93
