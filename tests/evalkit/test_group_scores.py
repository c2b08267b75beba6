import pytest

from tests.evalkit.predictions import corpus, model
from truegain import evalkit


def by_party(*records):
    return evalkit.score(corpus([row for own in records for row in own]), by=["party"], resamples=300)


def test_each_group_is_scored_and_unequal_errors_are_named():
    scores = by_party(model(90, 100, party="SPD"), model(60, 100, party="CDU"))
    found = scores.by_group
    assert [(g.group["party"], g.rows, g.accuracy, g.per_class["fear"].recall) for g in found.groups] == [
        ("CDU", 200, pytest.approx(0.6), pytest.approx(0.6)),
        ("SPD", 200, pytest.approx(0.9), pytest.approx(0.9)),
    ]
    assert found.errors_differ and "errs differently" in found.summary
    assert len(evalkit.model_tables(scores)["Classes by group"].rows) == 4


def test_a_group_with_other_shares_but_the_same_errors_is_no_finding():
    fearful = [row for row in model(80, 100, party="CDU") if row["label"] == "fear"]
    found = by_party(model(80, 100, party="SPD"), fearful).by_group
    assert not found.errors_differ
    assert found.groups[0].per_class["joy"].recall is None
    assert found.groups[0].per_class["joy"].bias == pytest.approx(0.2)


def test_rows_count_by_their_sampling_weights_and_picked_rows_not_at_all():
    right, wrong = model(10, 10, sampling_weight=9), model(0, 10, sampling_weight=1)
    found = evalkit.score(corpus(right + wrong + model(0, 50, picked="doubt")), resamples=300)
    assert (found.accuracy, found.rows, found.per_class["fear"].support) == (pytest.approx(0.9), 40, 20)
