from dataclasses import replace

import pytest

from truegain.study import Settings, estimate


def test_the_estimate_counts_no_fewer_models_than_are_trained(screened, human, written, shuffled):
    results, out = screened
    expected = estimate(human, synthetic=[written, shuffled], settings=results.settings)
    assert expected.models - 3 <= len(list(out.glob("arms/*/*/model"))) <= expected.models
    assert expected.seconds_each > 0


def test_the_smallest_detectable_effect_is_said_beforehand_and_folds_lower_it(human, written, settings):
    unsplit = replace(human, rows=[row.replace(split=None) for row in human.rows])
    quick = Settings(encoder=settings.encoder, quick=True)
    one_split, folds = (estimate(corpus, synthetic=written, settings=quick) for corpus in (human, unsplit))
    # Folds test all rows, and one split 15% of them.
    assert folds.to_dict()["detectable"] == pytest.approx(0.15**0.5 * one_split.detectable, rel=0.1)
    assert f"about {folds.detectable:.2g} or more" in folds.summary
