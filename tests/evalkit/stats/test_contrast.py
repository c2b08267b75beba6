import numpy as np
import pytest

from tests.evalkit.predictions import answers, effect, model
from truegain.evalkit.stats.contrast import holm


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


def test_seeds_that_disagree_widen_the_interval_and_end_the_verdict():
    baseline = [model(right) for right in (119, 120, 121)]
    steady, erratic = (effect(baseline, map(model, seeds)) for seeds in ((139, 140, 141), (100, 140, 180)))
    assert steady.macro.true == pytest.approx(erratic.macro.true) == 0.1
    assert (steady.macro.verdict, erratic.macro.verdict) == ("helps", "cannot tell")
    assert "add seeds" in erratic.summary
    assert not steady.provisional


def test_two_rows_that_differ_are_no_clear_difference():
    # A sign test gives p = 0.5.
    assert effect([model(120)], [model(121)]).macro.better is None
