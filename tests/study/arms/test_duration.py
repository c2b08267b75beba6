from truegain.study import estimate


def test_the_estimate_counts_no_fewer_models_than_are_trained(screened, human, written, shuffled):
    results, out = screened
    expected = estimate(human, synthetic=[written, shuffled], settings=results.settings)
    assert expected.models - 3 <= len(list(out.glob("arms/*/*/model"))) <= expected.models
    assert expected.seconds_each > 0
