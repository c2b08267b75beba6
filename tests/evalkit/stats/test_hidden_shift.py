import numpy as np

from tests.evalkit.populations import People
from truegain.evalkit.stats.hidden_shift import HiddenShift
from truegain.evalkit.stats.ppi import prediction_powered


def test_a_model_that_favours_all_common_classes_is_no_sign_of_a_choice_by_class():
    random, prior = np.random.default_rng(0), np.log(0.8 ** np.arange(16))
    truth = np.eye(16)[(prior + random.gumbel(size=(5_000, 16))).argmax(axis=1)]
    said = np.eye(16)[(1.7 * prior + 1.5 * truth + random.gumbel(size=(5_000, 16))).argmax(axis=1)]
    people = People(truth, said, np.zeros(5_000, int), np.arange(5_000))
    corpus, samples = people.summary, [people.sample(random.integers(5_000, size=400)) for _ in range(30)]
    found = [HiddenShift.weigh(gold, corpus, prediction_powered(gold, corpus)) for gold in samples]
    assert np.mean([each.probability for each in found]) < 0.15
