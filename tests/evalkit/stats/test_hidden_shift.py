import numpy as np

from tests.evalkit.populations import People
from truegain.evalkit.stats.hidden_shift import HiddenShift
from truegain.evalkit.stats.ppi import prediction_powered

ROWS, PRIOR = 5_000, np.log(0.8 ** np.arange(16))
TRUTH = np.eye(16)[(PRIOR + np.random.default_rng(0).gumbel(size=(ROWS, 16))).argmax(axis=1)]


def mean_probability(outputs, chances=None):
    people, random = People(TRUTH, outputs, np.zeros(ROWS, int), np.arange(ROWS)), np.random.default_rng(1)
    corpus, samples = people.summary, [people.sample(random.choice(ROWS, 400, p=chances)) for _ in range(30)]
    return np.mean(
        [HiddenShift.weigh(gold, corpus, prediction_powered(gold, corpus)).probability for gold in samples]
    )


def test_labels_that_favour_all_common_classes_are_no_sign_of_a_choice_by_class():
    scores = 1.7 * PRIOR + 1.5 * TRUTH + np.random.default_rng(2).gumbel(size=(ROWS, 16))
    assert mean_probability(np.eye(16)[scores.argmax(axis=1)]) < 0.2


def test_even_useless_probabilities_show_that_the_classes_were_evened_out():
    outputs = np.random.default_rng(2).dirichlet(100 * TRUTH.mean(axis=0), ROWS)
    chances = TRUTH @ (1 / TRUTH.sum(axis=0)) / 16
    assert mean_probability(outputs) < 0.1 and mean_probability(outputs, chances) > 0.8
