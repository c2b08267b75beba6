import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.evalkit.populations import CLASSES, People
from tests.evalkit.predictions import answers, corpus
from truegain import evalkit
from truegain.core.errors import TruegainError
from truegain.core.predictions.mean import mean_name
from truegain.core.report.drawing import render
from truegain.core.storage.jsonl import write_rows
from truegain.evalkit.cli import app

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ALIKE, UNLIKE = People.draw(3_000), People.draw(3_000, bias=1.5)
RANDOM = np.random.default_rng(1).permutation(3_000)[:450]


def shares(people, gold, records=None, **options):
    rows = corpus(records or people.records(), CLASSES)
    return evalkit.shares(rows, gold, **{"by": ["party"], "resamples": 300, **options})


def values(found):
    return np.array([[share.corrected for share in group.shares.values()] for group in found.groups], float)


def by_class(people):
    chance = people.truth @ [1, 3, 8, 8]
    return np.random.default_rng(2).choice(3_000, 400, replace=False, p=chance / chance.sum())


def test_random_gold_rows_give_true_shares_though_the_model_errs_by_group():
    found = shares(UNLIKE, UNLIKE.gold(RANDOM))
    assert found.method == "ppi" and "random sample of each group" in found.summary
    assert values(found) == pytest.approx(UNLIKE.shares, abs=0.08)
    assert values(found).sum(axis=1) == pytest.approx(1)
    assert sum(group.gold_rows for group in found.groups) == found.gold_rows == 450
    forced = shares(UNLIKE, UNLIKE.gold(RANDOM), method="correction")
    assert np.nanmax(np.abs(values(forced) - UNLIKE.shares)) > 0.15
    assert "although the model errs differently by group" in forced.reason


def test_gold_rows_drawn_by_class_get_the_correction_or_nothing():
    found = shares(ALIKE, ALIKE.gold(by_class(ALIKE)))
    assert found.method == "correction" and "no random sample" in found.reason
    assert values(found) == pytest.approx(ALIKE.shares, abs=0.08)
    declined = shares(UNLIKE, UNLIKE.gold(by_class(UNLIKE)), compare=True)
    assert declined.method is None and np.isnan(values(declined)).all()
    assert "corpus pick --for audit" in declined.summary
    assert not evalkit.share_figures(declined) and declined.differences[0].difference is None


def test_gold_rows_without_the_field_get_the_correction():
    gold = ALIKE.gold(RANDOM, party=None)
    assert shares(ALIKE, gold).method == "correction"
    with pytest.raises(TruegainError, match='lacks the field "party"'):
        shares(ALIKE, gold, method="ppi")


@pytest.mark.parametrize("purpose", ["rare", "doubt"])
def test_picked_rows_are_never_a_sample(purpose):
    picked = ALIKE.records(by_class(ALIKE), coded=True, picked=purpose)
    assert shares(ALIKE, corpus(picked, CLASSES)).method is None
    with pytest.raises(TruegainError, match="picked for doubt or rarity"):
        shares(ALIKE, corpus(picked, CLASSES), method="ppi")
    mixed = corpus(ALIKE.records(RANDOM, coded=True) + picked, CLASSES)
    assert values(shares(ALIKE, mixed)) == pytest.approx(values(shares(ALIKE, ALIKE.gold(RANDOM))))


def test_an_audit_counts_by_its_weights_and_goes_before_other_test_rows():
    rows = by_class(ALIKE)
    kind = ALIKE.truth.argmax(axis=1)
    weights = (np.bincount(kind) / np.bincount(kind[rows]))[kind[rows]]
    audit = ALIKE.records(rows, coded=True, picked="audit")
    audit = [
        row | {"sampling_weight": w, "stratum": row["label"]} for row, w in zip(audit, weights, strict=True)
    ]
    others = ALIKE.records(range(200), label="proud", split="test")
    found = shares(ALIKE, corpus(audit + others, CLASSES), by=[])
    assert (found.method, found.gold_rows) == ("ppi", 400)
    assert values(found)[0] == pytest.approx(ALIKE.truth.mean(axis=0), abs=0.03)


def test_an_audit_row_needs_its_weight():
    with pytest.raises(TruegainError, match='"r0" has no sampling_weight'):
        shares(ALIKE, ALIKE.gold(RANDOM, picked="audit"))


def test_out_of_fold_rows_are_gold_whatever_their_split():
    fields = {"fold": 0, "model_split": "test", "split": "train", "predicted_by": "folds"}
    found = shares(ALIKE, ALIKE.gold(RANDOM, **fields), ALIKE.records(predicted_by="folds"))
    assert (found.method, found.gold_rows) == ("ppi", 450)
    with pytest.raises(TruegainError, match="mean of those same models"):
        shares(ALIKE, ALIKE.gold(RANDOM, **fields), ALIKE.records(predicted_by="refit"))


def folded(rows, **fields):
    records = ALIKE.records(rows, coded=True, model_split="test", **fields)
    return [row | {"fold": n % 3, "predicted_by": "abc"[n % 3]} for n, row in enumerate(records)]


def test_out_of_fold_rows_go_with_the_mean_of_just_their_models():
    gold, mean = corpus(folded(RANDOM), CLASSES), ALIKE.records(predicted_by=mean_name("cab"))
    assert shares(ALIKE, gold, mean).gold_rows == 450
    for other in ("a", mean_name("ab"), mean_name("abd")):
        with pytest.raises(TruegainError, match="mean of those same models"):
            shares(ALIKE, gold, ALIKE.records(predicted_by=other))
    with pytest.raises(TruegainError, match=r"needs the gold\.jsonl in that same folder"):
        shares(ALIKE, ALIKE.gold(RANDOM, predicted_by="a"), mean)


def test_a_studys_weights_do_not_vouch_for_a_random_sample():
    # Of 25 coded rows in each class, five proud ones were examples, which no fold tests.
    calm, angry, afraid, proud = (np.flatnonzero(rows)[:25] for rows in ALIKE.truth.T)
    gold = folded([*calm, *angry, *afraid], sampling_weight=1) + folded(proud[:20], sampling_weight=1.25)
    assert "look drawn by class" in shares(ALIKE, corpus(gold, CLASSES), by=[]).reason
    found = shares(ALIKE, corpus(folded(RANDOM, sampling_weight=1), CLASSES))
    assert "If they were chosen by class" in found.assumes


def test_different_models_are_refused_by_name_or_by_their_answers():
    with pytest.raises(TruegainError, match=r'predicted by "new", and gold\.jsonl by "old"'):
        shares(ALIKE, ALIKE.gold(RANDOM, predicted_by="old"), ALIKE.records(predicted_by="new"))

    def worded(records):
        return [row | {"text": f"Das ist hier die {row['text']}"} for row in records]

    gold = corpus(worded(ALIKE.records(RANDOM, coded=True)), CLASSES)
    assert shares(ALIKE, gold, worded(ALIKE.records())).method == "ppi"
    with pytest.raises(TruegainError, match="come from different models"):
        shares(ALIKE, gold, worded(UNLIKE.records()))

    def sampled(rows, seed, **options):
        chosen = (np.log(ALIKE.outputs) + np.random.default_rng(seed).gumbel(size=(3_000, 4))).argmax(axis=1)
        return worded(replace(ALIKE, outputs=np.eye(4)[chosen]).records(rows, **options))

    # One model that answers differently each time is still one model.
    assert shares(ALIKE, corpus(sampled(RANDOM, 0, coded=True), CLASSES), sampled(None, 1)).method


@pytest.mark.parametrize("rows", [1, 2, 7, 40, 450])
@pytest.mark.parametrize("method", ["ppi", "correction"])
def test_every_estimate_lies_inside_an_interval_that_has_a_width(rows, method):
    found = shares(UNLIKE, UNLIKE.gold(RANDOM[:rows]), method=method, compare=True)
    estimates = [share.corrected for group in found.groups for share in group.shares.values()]
    given = [each for each in estimates + [d.difference for d in found.differences] if each is not None]
    assert len(given) == 24 or method == "correction" or rows < 7
    assert all(each.interval[0] <= each <= each.interval[1] and np.ptp(each.interval) > 0 for each in given)
    json.dumps(found.to_dict(), allow_nan=False)


def test_a_class_that_neither_model_nor_coders_saw_in_a_group_may_still_be_there():
    gold = answers(("joy", "joy", 100), party="A") + answers(
        ("joy", "joy", 60), ("fear", "fear", 40), party="B"
    )
    rows = [{"prediction": row["prediction"], "party": row["party"]} for row in gold * 10]
    fear = evalkit.shares(corpus(rows), corpus(gold), by=["party"]).groups[0].shares["fear"].corrected
    # Jeffreys' interval for 0 of 100 ends at 0.025.
    assert fear == 0 and fear.interval == pytest.approx((0, 0.025), abs=0.002)


def test_a_class_that_the_sample_missed_still_gets_an_interval():
    rows = [i for i in RANDOM[:120] if not ALIKE.truth[i, 3]]
    found = shares(ALIKE, corpus(ALIKE.records(rows, coded=True)), by=[])
    low, high = found.groups[0].shares["proud"].corrected.interval
    assert low == 0 < ALIKE.truth[:, 3].mean() < high < 0.05


def test_answers_read_by_columns_are_those_read_by_rows():
    # Names in another letter case take the slower way.
    loud = [
        r | {"probabilities": {k.upper(): p for k, p in r["probabilities"].items()}} for r in ALIKE.records()
    ]
    assert shares(ALIKE, ALIKE.gold(RANDOM), loud).to_dict() == shares(ALIKE, ALIKE.gold(RANDOM)).to_dict()


def test_a_group_without_gold_rows_gets_no_share():
    tiny = ALIKE.records(range(12), party="Z")
    found = shares(ALIKE, ALIKE.gold(RANDOM), ALIKE.records() + tiny, compare=True)
    assert np.isnan(values(found)).all(axis=1).tolist() == [False, False, False, True]
    assert "No gold row belongs to Z" in found.notes[0] and found.differences[-1].difference is None


def test_a_small_group_in_which_the_model_errs_as_nowhere_else_is_covered():
    # The model's answers on these rows are usual, and yet half of them are proud.
    labels = ["calm", "proud"] * 100
    odd = [row | {"label": labels[i]} for i, row in enumerate(ALIKE.records(range(2_800, 3_000), party="Z"))]
    gold = corpus(ALIKE.records(RANDOM, coded=True) + odd[:6], CLASSES)
    found = shares(ALIKE, gold, ALIKE.records() + odd, compare=True)
    low, high = found.groups[-1].shares["proud"].corrected.interval
    assert found.groups[-1].borrowed and low < 0.5 < high
    low, high = found.differences[-1].difference.interval
    assert low < 0.5 - ALIKE.shares[2, 3] < high


def test_a_choice_by_class_that_a_weak_model_cannot_prove_widens_the_intervals():
    weak = replace(ALIKE, outputs=0.02 * ALIKE.outputs[::-1] + 0.98 * ALIKE.truth.mean(axis=0))
    chance = weak.truth @ [1, 1.6, 1.6, 1.6]
    gold = weak.gold(np.random.default_rng(0).choice(3_000, 500, replace=False, p=chance / chance.sum()))

    def covers(found):
        low, high = found.groups[0].shares["calm"].corrected.interval
        return low < weak.truth[:, 0].mean() < high

    found, vouched = shares(weak, gold, by=[]), shares(weak, gold, by=[], method="ppi")
    assert found.method == "ppi" and covers(found) and "are widened" in found.notes[-1]
    assert not covers(vouched) and not vouched.notes
    marked = shares(
        weak, corpus([row.model_dump() | {"picked": "random"} for row in gold.rows], CLASSES), by=[]
    )
    assert marked.groups[0].to_dict() == vouched.groups[0].to_dict()


def test_tied_votes_leave_the_share_of_the_plurality_label():
    votes = [{"fear": 2}] * 30 + [{"joy": 2}] * 90 + [{"fear": 1, "joy": 1}] * 80
    gold = [{"votes": own, "prediction": "fear" if len(own) == 2 else next(iter(own))} for own in votes]
    found = evalkit.shares(corpus([{"prediction": row["prediction"]} for row in gold * 10]), corpus(gold))
    assert (found.method, found.gold_rows) == ("ppi", 120)
    assert found.groups[0].shares["fear"].corrected == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize("method", ["ppi", "correction"])
def test_differences_hold_the_true_ones(method):
    found = shares(ALIKE, ALIKE.gold(range(1_200)), method=method, compare=True)
    pairs = [(d.group["party"], d.other["party"]) for d in found.differences[::4]]
    assert pairs == [("B", "A"), ("C", "A"), ("C", "B")]
    true = (ALIKE.shares[[1, 2, 2]] - ALIKE.shares[[0, 0, 1]]).ravel()
    low, high = np.array([d.difference.interval for d in found.differences]).T
    assert ((low <= true) & (true <= high)).sum() >= 11 and (high - low).max() < 0.3


def test_the_command_goes_from_dates_to_a_figure_over_time(tmp_path):
    def dated(records):
        return [row | {"Datum": f"15.03.{2019 + int(row['text'][6:]) % 3}"} for row in records]

    write_rows(tmp_path / "all.jsonl", corpus(dated(ALIKE.records()), CLASSES).rows)
    gold = corpus(dated(ALIKE.records(RANDOM, coded=True)), CLASSES)
    write_rows(tmp_path / "gold.jsonl", gold.rows)
    files = [str(tmp_path / "all.jsonl"), "--gold", str(tmp_path / "gold.jsonl")]
    result = CliRunner().invoke(app, ["shares", *files, "--by", "party,year", "--compare", "--json"])
    data = json.loads(result.stdout)
    assert [group["group"]["year"] for group in data["groups"]] == ["2019", "2020", "2021"] * 3
    assert len(data["differences"]) == 18 * 4 and data["method"] == "ppi"

    found = evalkit.shares(str(tmp_path / "all.jsonl"), gold, by=["party", "datum:month"])
    (name, figure), *_ = evalkit.share_figures(found).items()
    assert name == "Over time" and [axes.get_title() for axes in figure.drawing.axes] == CLASSES
    assert list(figure.drawing.axes[1].lines[0].get_ydata()) == pytest.approx(values(found)[:3, 1])
    assert render(figure.drawing, "svg")
    assert list(evalkit.share_figures(replace(found, by=["party"]))) == ["By group"]


def test_an_audit_of_a_learned_pool_counts_until_a_model_has_learned_its_coding():
    fields = {"picked": "audit", "sampling_weight": 1, "split": "train", "model_split": "train"}
    audit = ALIKE.records(RANDOM, coded=True, picked_from="first", **fields)
    found = shares(ALIKE, corpus([row | {"predicted_by": "first"} for row in audit], CLASSES), by=[])
    assert (found.method, found.gold_rows) == ("ppi", len(audit))
    with pytest.raises(TruegainError, match="no test rows that are new to the model"):
        shares(ALIKE, corpus([row | {"predicted_by": "second"} for row in audit], CLASSES), by=[])
