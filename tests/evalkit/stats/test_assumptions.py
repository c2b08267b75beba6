from dataclasses import replace

import numpy as np
import pytest

from tests.evalkit.populations import People
from truegain.evalkit.stats.assumptions import against_equal_errors, against_random_sample

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def draws(people, number, chance=None):
    random = np.random.default_rng(4)
    return (people.sample(random.choice(20_000, 400, p=chance)) for _ in range(number))


@pytest.mark.parametrize("kind", ["probabilities", "answers", "timid"])
def test_random_samples_are_seldom_doubted(kind):
    people = People.draw(bias=0.5)
    answers, timid = np.eye(4)[people.outputs.argmax(axis=1)], 0.2 * people.outputs + 0.8 * people.shares[0]
    people = replace(people, outputs={"answers": answers, "timid": timid}.get(kind, people.outputs))
    summary = people.summary
    assert (
        np.mean([against_random_sample(gold, summary).p_value < 0.05 for gold in draws(people, 200)]) < 0.07
    )


def test_rows_drawn_by_class_are_found_out():
    people = People.draw()
    chance, summary = people.truth @ [1, 2, 3, 3], people.summary
    assert (
        max(against_random_sample(g, summary).p_value for g in draws(people, 20, chance / chance.sum()))
        < 0.025
    )


@pytest.mark.parametrize("multi_label", [False, True])
def test_other_shares_by_group_are_not_taken_for_other_errors(multi_label):
    people = People.draw()
    if multi_label:
        noise = np.random.default_rng(0).random(people.truth.shape)
        people = replace(people, outputs=(0.6 * people.truth + noise > 0.9) * 1.0)
    found = [against_equal_errors(gold, multi_label=multi_label).p_value for gold in draws(people, 200)]
    assert np.mean(np.array(found) < 0.05) < 0.08


def test_errors_that_differ_by_group_are_found_out():
    people = People.draw(bias=1)
    assert max(against_equal_errors(gold, multi_label=False).p_value for gold in draws(people, 10)) < 0.01
