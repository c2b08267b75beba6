import numpy as np

from truegain.lingmetrics.reference.sampling import Strata


def test_the_human_samples_share_no_member_and_all_three_agree_in_label():
    strata = Strata({"a": (np.arange(9), np.arange(10, 19)), "b": (np.arange(20, 29), np.arange(30, 32))})
    draw = strata.draw(np.random.default_rng(0))
    assert len(set(np.concatenate(draw))) == 3 * (4 + 2)
    assert [(sample // 20).tolist() for sample in draw] == [[0, 0, 0, 0, 1, 1]] * 3
