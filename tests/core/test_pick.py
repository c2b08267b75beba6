import json
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from rapidfuzz.distance import Indel

from tests.core.picking.pools import CLASSES, coded_rows, pool_rows, predicted, text
from truegain.core.cli import app
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.pick import pick
from truegain.core.storage.jsonl import write_rows

ART = [0, 0, 0, 0.4, 0.6]


@pytest.fixture(scope="module")
def pool():
    return Corpus.of(pool_rows(2000))


def share(rows, *classes):
    return np.mean([row.truth in classes for row in rows])


@pytest.mark.parametrize("coded", [None, 200])
def test_rare_finds_every_small_class_and_adds_a_random_tenth(pool, coded):
    picks = pick(pool, 100, purpose="rare", coded=coded and Corpus.of(coded_rows(coded)))
    assert set(picks.sought) == {"weather", "art"}
    assert Counter(row.picked for row in picks.rows) == {"rare": 90, "random": 10}
    for name in picks.sought:
        assert share(picks.rows, name) > 5 * share(pool.rows, name)
    given = {row.id: row for row in pool.rows}
    assert all(row.replace(picked=None).to_json() == given[row.id].to_json() for row in picks.rows)


def test_a_named_class_is_sought_in_place_of_the_small_ones(pool):
    assert share(pick(pool, 50, purpose="rare", classes=["Sport"]).rows, "sport") > 0.8


def test_doubt_takes_rows_that_the_model_often_gets_wrong(pool):
    def errors(rows):
        return np.mean([row.truth != row.prediction for row in rows])

    assert errors(pick(pool, 200, purpose="doubt").rows) > 1.6 * errors(pool.rows)


def test_variety_decides_between_equally_likely_rows():
    alike = [predicted(f"{text(0)[:20]} {text(n)[:20]}", ART, kind="alike") for n in range(1, 40)]
    varied = [predicted(text(n), ART, kind="varied") for n in range(40, 60)]
    picks = pick(Corpus.of(alike + varied), 20, purpose="rare", classes=["art"])
    assert sum(row.kind == "varied" for row in picks.rows) >= 17


@pytest.mark.parametrize("purpose", ["rare", "doubt", "audit"])
def test_no_pick_copies_another_or_a_coded_row(purpose):
    coded = coded_rows(100)
    sources = [text("spam")] * 600 + [row.text for row in coded]
    reposts = [predicted(f"{source.upper()} {n}!", ART) for n, source in enumerate(sources)]
    picks = pick(Corpus.of(reposts + pool_rows(300)), 60, purpose=purpose, coded=Corpus.of(coded))
    assert len(picks.rows) == 60
    texts = [row.text.lower() for row in [*picks.rows, *coded]]
    assert max(Indel.normalized_similarity(*pair) for pair in combinations(texts, 2)) < 0.8


@pytest.mark.parametrize("purpose", ["rare", "doubt", "audit"])
def test_a_small_pool_gives_what_it_has_and_says_so(purpose, capsys):
    assert len(pick(Corpus.of(pool_rows(7) + pool_rows(7)), 50, purpose=purpose).rows) == 7
    assert "only 7 rows" in capsys.readouterr().err


def test_the_seed_decides(pool):
    ids = [[row.id for row in pick(pool, 30, purpose="rare", seed=seed).rows] for seed in (1, 1, 2)]
    assert ids[0] == ids[1] != ids[2]


def test_coded_rows_of_the_pool_are_passed_over_but_another_kind_of_label_is_kept():
    rows = pool_rows(40)
    partly = [row.replace(label="art") if n < 30 else row for n, row in enumerate(rows)]
    assert {row.text for row in pick(Corpus.of(partly), 20, purpose="rare").rows} == {
        row.text for row in rows[30:]
    }
    picks = pick(Corpus.of(row.replace(label="press") for row in rows), 5, purpose="doubt")
    assert [(row.label, row.own_label) for row in picks.rows] == [(None, "press")] * 5


def test_rows_of_held_out_speeches_are_not_picked():
    coded = Corpus.of(row.replace(speech_id=n % 40) for n, row in enumerate(coded_rows(200)))
    pool = Corpus.of(row.replace(speech_id=n % 60) for n, row in enumerate(pool_rows(600)))
    held = {row.speech_id for row in coded.split().rows if row.split != "train"}
    picked = {row.speech_id for row in pick(pool, 200, purpose="doubt", coded=coded).rows}
    assert len(held) > 5 and len(picked) > 40 and held.isdisjoint(picked)


def test_multi_label_predictions():
    generator = np.random.default_rng(0)
    rows = [
        predicted(text(n), p, prediction=[name for name, q in zip(CLASSES, p, strict=True) if q > 0.5])
        for n, p in enumerate(generator.beta([2, 2, 1, 0.1, 0.05], 1, (1000, 5)))
    ]
    rare = pick(Corpus.of(rows), 50, purpose="rare")
    assert rare.multi_label and set(rare.sought) == {"weather", "art"}
    assert np.mean([bool({"weather", "art"} & set(row.prediction)) for row in rare.rows]) > 0.85
    audit = pick(Corpus.of(rows), 200, purpose="audit").rows
    assert sum(row.sampling_weight for row in audit) == pytest.approx(1000)
    assert sum("art" in row.prediction for row in audit) > 0.2 * sum("art" in row.prediction for row in rows)


def test_predictions_without_probabilities_serve_for_rare_but_show_no_doubt():
    pool = Corpus.of(row.replace(probabilities=None) for row in pool_rows(1000))
    chosen = [row for row in pick(pool, 20, purpose="rare").rows if row.picked == "rare"]
    assert {row.prediction for row in chosen} == {"weather", "art"}
    with pytest.raises(TruegainError, match="shows no doubt"):
        pick(pool, 20, purpose="doubt")


def test_audit_weights_give_unbiased_shares_though_one_sentence_fills_a_third_of_the_pool():
    thanks = [
        predicted("Vielen Dank.", [0.6, 0.4, 0, 0, 0], truth="health", party="AB"[n % 5 == 0])
        for n in range(300)
    ]
    pool = Corpus.of(pool_rows(600) + thanks)
    cells = [(party, name) for party in "AB" for name in CLASSES]
    truth = Counter((row.party, row.truth) for row in pool.rows)
    totals = []
    for seed in range(100):
        rows = pick(pool, 60, purpose="audit", seed=seed).rows
        assert len(rows) == 60 and sum(row.sampling_weight for row in rows) == pytest.approx(900)
        totals.append([sum(r.sampling_weight for r in rows if (r.party, r.truth) == cell) for cell in cells])
    error = np.mean(totals, axis=0) - [truth[cell] for cell in cells]
    assert (abs(error) < 3.5 * np.std(totals, axis=0) / 10).all()


def test_an_audit_weight_is_the_size_of_its_stratum_over_that_of_its_sample(pool):
    rows = pick(pool, 200, purpose="audit", by=["Party"]).rows
    assert Counter(row.party for row in rows) == pytest.approx({"A": 100, "B": 100}, abs=2)
    sizes, drawn = (Counter((row.party, row.prediction) for row in part) for part in (pool.rows, rows))
    for row in rows:
        cell = row.party, row.prediction
        assert row.sampling_weight == pytest.approx(sizes[cell] / drawn[cell])
    assert len({(row.stratum, row.party, row.prediction) for row in rows}) == len(drawn) == 10
    assert len({row.stratum for row in rows}) == 10


def test_an_audit_reaches_its_margin_without_much_waste(pool):
    errors = []
    for seed in range(40):
        rows = pick(pool, purpose="audit", margin=0.06, seed=seed).rows
        found = sum(row.sampling_weight for row in rows if row.truth == "economy") / 2000
        errors.append(found - share(pool.rows, "economy"))
    assert 0.03 < 1.96 * np.sqrt(np.mean(np.square(errors))) < 0.07
    # A simple random sample needs 233 rows for a share of 0.45.
    assert len(rows) <= 240


def test_the_command_reads_a_table_of_predictions_and_writes_rows(command):
    lines = [f"{text(n)},Rede {n},{'a,0.9,0.1' if n % 10 else 'b,0.2,0.8'},m" for n in range(100)]
    Path("p.csv").write_text("\n".join(["text,source,prediction,p_a,p_b,predicted_by", *lines]))
    done = command(app, "pick", "p.csv", "--n", 10, "--for", "rare", "--out", "o.jsonl", "--json")
    assert json.loads(done.stdout)["picked"] == {"random": 1, "rare": 9}
    row = next(row for row in Corpus.load("o.jsonl").rows if row.picked == "rare")
    assert (row.probabilities, row.predicted_by, row.labelled) == ({"a": 0.2, "b": 0.8}, "m", False)
    assert row.text == text(int(row.source.split()[1]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("p.jsonl --for rare --out o.xlsx", "--n"),
        ("p.jsonl --for rare --n 0 --out o.xlsx", "at least one row"),
        ("p.jsonl --for rare --n 5 --out o.pdf", ".xlsx or .csv"),
        ("p.jsonl --for rare --n 5 --out p.jsonl", "also an input"),
        ("p.jsonl --for rare --n 5 --out bare.jsonl", "is not replaced"),
        ("p.jsonl --for rare --n 5 --class arts --out o.csv", 'Did you mean "art"'),
        ("p.jsonl --for doubt --margin 0.1 --out o.csv", "go with --for audit"),
        ("p.jsonl --for audit --margin 3 --out o.csv", "0.03"),
        ("p.jsonl --for audit --n 3 --by party --out o.csv", "makes 4"),
        ("p.jsonl --for audit --n 9 --by year --out o.csv", 'no column "year"'),
        ("bare.jsonl --for rare --n 5 --out o.csv", "trainer predict"),
    ],
)
def test_a_mistake_gets_a_message(command, arguments, message):
    write_rows(Path("p.jsonl"), pool_rows(30))
    write_rows(Path("bare.jsonl"), [Row(text="Guten Tag.")])
    done = command(app, "pick", *arguments.split())
    assert done.returncode == 1 and message in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["bare.jsonl", "p.jsonl"]


@pytest.mark.parametrize("purpose", ["rare", "doubt", "audit"])
def test_a_pool_that_only_repeats_the_corpus_gets_a_message(purpose):
    coded = coded_rows(100)
    pool = Corpus.of(predicted(row.text, ART) for row in coded)
    with pytest.raises(TruegainError, match="repeats a coded row"):
        pick(pool, 20, purpose=purpose, coded=Corpus.of(coded))


def test_a_model_may_name_only_some_classes_in_a_row_and_spell_them_otherwise():
    rows = [
        Row(text=text(n), probabilities={"Economy": 1} if n else {"ART": 0.7, "sport": 0.3}) for n in range(9)
    ]
    picks = pick(Corpus.of(rows), 1, purpose="rare", coded=Corpus.of(coded_rows(100)))
    assert (picks.sought, picks.rows[0].text, picks.predicted["art"]) == (["art"], text(0), 0.7)
