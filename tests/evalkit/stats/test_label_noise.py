import numpy as np
import pytest
from scipy.special import softmax

from benchmarks.evalkit_coverage import Noise, suspects_trial
from tests.evalkit.predictions import corpus
from truegain import evalkit

NAMES = ["fear", "anger", "joy"]


def noisy(skill, planted):
    """An overconfident model on 600 rows, the first `planted` of which have a wrong label."""
    random = np.random.default_rng(0)
    truth = random.integers(3, size=600)
    p = softmax(4 * (skill * np.eye(3)[truth] + random.normal(size=(600, 3))), axis=1)
    labels = (truth + (np.arange(600) < planted)) % 3
    return [
        {"label": NAMES[k], "probabilities": dict(zip(NAMES, own, strict=True))}
        for k, own in zip(labels, p, strict=True)
    ]


def suspects(records):
    return {int(each.id[1:]) for each in evalkit.errors([corpus(records)], [corpus(records)]).suspects}


def test_planted_label_errors_are_found():
    found = suspects(noisy(skill=4, planted=30))
    assert len(found & set(range(30))) >= 26
    assert len(found - set(range(30))) <= 3


def test_a_weak_model_that_is_sure_of_itself_casts_no_doubt():
    assert len(suspects(noisy(skill=0.5, planted=0))) <= 6


@pytest.mark.parametrize("prior", [(0.85, 0.15), (0.7, 0.2, 0.1)])
@pytest.mark.parametrize("skill", [0.6, 1.2, 2])
def test_a_models_misses_of_a_rare_class_are_not_blamed_on_the_labels(prior, skill):
    world = Noise(skill, prior, planted=0, rows=500)
    assert sum(suspects_trial(world, None, trial)[1] for trial in range(3)) <= 3


@pytest.mark.parametrize("prior", [(0.85, 0.15), (0.7, 0.2, 0.1)])
def test_planted_errors_are_found_in_imbalanced_classes(prior):
    planted, listed, rightly = suspects_trial(Noise(4, prior, planted=0.1), None, 0)
    assert rightly >= max(0.7 * planted, 0.9 * listed)


def test_with_several_labels_a_missing_and_a_stray_label_are_found():
    records = [
        {"labels": ["fear"] * (r["label"] == "fear"), "probabilities": {"fear": r["probabilities"]["fear"]}}
        for r in noisy(skill=4, planted=30)
    ]
    found = evalkit.errors([corpus(records)], [corpus(records)]).suspects
    assert {each.suggested for each in found} == {"fear", "not fear"}
    assert sum(int(each.id[1:]) < 30 for each in found) >= max(12, 0.9 * len(found))


def test_a_label_that_no_coder_chose_is_not_suggested():
    records = [{"votes": {r["label"]: 3}, "probabilities": r["probabilities"]} for r in noisy(4, 30)]
    assert suspects(records) == set()
    records[0]["votes"] |= {max(NAMES, key=records[0]["probabilities"].get): 2}
    assert suspects(records) == {0}
