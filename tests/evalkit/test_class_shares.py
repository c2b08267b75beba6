import numpy as np
import pytest

from benchmarks.evalkit_coverage import SHIFTED, World, shares_trial
from tests.evalkit.predictions import answers, corpus
from truegain import evalkit
from truegain.core.errors import TruegainError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# The model finds 60% of fear, and takes 10% of the rest for it.
GOLD = answers(("fear", "fear", 60), ("fear", "joy", 40), ("joy", "fear", 10), ("joy", "joy", 90))


def said(fear, joy, **fields):
    return [{"prediction": label, **fields} for label in ["fear"] * fear + ["joy"] * joy]


def shares(records, gold=GOLD, **options):
    return evalkit.shares(corpus(records), corpus(gold), resamples=1_000, **options)


def test_shares_are_corrected_by_group():
    found = shares(
        said(50, 50, party="SPD", year=2019) + said(20, 80, party="CDU", year=2019), by=["party", "year"]
    )
    assert [group.group for group in found.groups] == [{"party": p, "year": "2019"} for p in ("CDU", "SPD")]
    for group, predicted in zip(found.groups, (0.2, 0.5), strict=True):
        fear, joy = group.shares["fear"], group.shares["joy"]
        assert fear.predicted == pytest.approx(predicted)
        assert fear.corrected == pytest.approx((predicted - 0.1) / (0.6 - 0.1))
        assert fear.corrected + joy.corrected == pytest.approx(1)


def test_with_several_labels_each_class_is_corrected_alone():
    def listed(label):
        return ["fear"] if label == "fear" else []

    gold = [{"labels": listed(row["label"]), "prediction": listed(row["prediction"])} for row in GOLD]
    found = shares([{"prediction": listed(row["prediction"])} for row in said(20, 80)], gold)
    assert found.groups[0].shares["fear"].corrected == pytest.approx(0.2)


def test_a_share_stays_between_0_and_1_and_its_interval_keeps_a_width():
    found = shares(said(0, 2_000), method="correction")
    fear, joy = (share.corrected for share in found.groups[0].shares.values())
    assert fear == fear.interval[0] == 0 and joy == joy.interval[1] == 1
    assert fear.interval[1] > 0.05 and joy.interval[0] < 0.95


def test_a_group_whose_answers_no_true_shares_would_give_gets_none():
    found = shares(said(0, 2_000, party="A") + said(30, 70, party="B"), by=["party"])
    assert [group.shares["fear"].corrected for group in found.groups] == [None, pytest.approx(0.4)]
    assert "errs otherwise in A than on the gold rows" in found.notes[-1]


@pytest.mark.parametrize("probabilities", [False, True])
def test_intervals_cover_shares_unlike_those_of_the_gold_rows(probabilities):
    world = World(rows=600, probabilities=probabilities)
    *hits, _, _, _ = np.mean([shares_trial(world, SHIFTED, trial) for trial in range(25)], axis=0)
    assert np.mean(hits) >= 0.92


def test_repeating_every_row_five_times_does_not_narrow_the_interval():
    def width(copies):
        files = (
            [row | {"text": f"Satz {i}"} for i, row in enumerate(rows)] * copies
            for rows in (said(30, 70), GOLD)
        )
        return np.ptp(shares(*files).groups[0].shares["fear"].corrected.interval)

    assert width(5) == pytest.approx(width(1), rel=0.1)


def test_a_sentence_that_ends_every_speech_does_not_make_them_one():
    speeches = [row | {"group": i % 50} for i, row in enumerate(said(150, 350))]
    thanks = [{"text": "Vielen Dank.", "prediction": "joy", "group": i} for i in range(50)]
    assert np.ptp(shares(speeches + thanks).groups[0].shares["fear"].corrected.interval) < 0.4


def test_spellings_of_one_value_make_one_group():
    values = [("Grüne", 2019), ("Gru\u0308ne ", 2019.0), ("GRÜNE.", "2019.0"), (None, 2019), (" ", "2019")]
    found = shares([{"prediction": "fear", "Party": p, "year": y} for p, y in values], by=["party", "year"])
    assert [(*group.group.values(), group.rows) for group in found.groups] == [
        ("(missing)", "2019", 2),
        ("Grüne", "2019", 3),
    ]


def test_a_class_that_the_model_never_finds_gets_no_share():
    found = shares(said(30, 70), GOLD + answers(("anger", "joy", 20)), method="correction")
    assert found.groups[0].shares["anger"].corrected is None
    assert "No share is given for anger" in found.notes[0]


@pytest.mark.parametrize("sure", [None, 1, 0.7])
@pytest.mark.parametrize(
    "anger",
    [[], answers(("anger", "anger", 5), split="train"), answers(("anger", "fear", 1), split="test")],
    ids=["unknown", "not among the test rows", "one row"],
)
def test_the_rows_of_a_class_without_gold_rows_are_not_shared_out(anger, sure):
    def given(records):
        names = ("fear", "joy", "anger")
        return [
            row
            | {
                "probabilities": sure
                and {n: sure if n == row["prediction"] else (1 - sure) / 2 for n in names}
            }
            for row in records
        ]

    gold = answers(("fear", "fear", 100), ("joy", "joy", 100), split="test") + anger
    found = shares(given(said(300, 200) + [{"prediction": "anger"}] * 500), given(gold)).groups[0].shares
    assert [found[label].corrected for label in ("fear", "joy")] == pytest.approx([0.3, 0.2], abs=0.001)
    assert "anger" not in found or found["anger"].corrected is None


def test_intervals_allow_for_unmeasured_errors_on_a_missing_class():
    # A third of the 300 rows of anger are taken for fear, which has 200 rows.
    gold = answers(("fear", "fear", 100), ("joy", "joy", 100))
    found = shares(said(300, 500) + [{"prediction": "anger"}] * 200, gold).groups[0].shares["fear"].corrected
    assert found.interval[0] < 0.2 < found.interval[1]


def test_gold_rows_that_leaked_into_training_correct_nothing():
    with pytest.raises(TruegainError, match="cannot show the model's errors"):
        shares(said(1, 1), [row | {"synthetic_check": "failed"} for row in GOLD])


def test_an_unknown_field_is_refused_with_those_that_there_are():
    with pytest.raises(TruegainError, match=r'no row has the field "partei".*: party'):
        shares(said(1, 1, party="SPD"), by=["partei"])
