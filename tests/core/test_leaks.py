import random

import pytest

from tests.sentences import made_up, rewritten
from truegain.core.checks import check
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.leaks import HeldOut, audit
from truegain.core.text.keys import match_key
from truegain.core.variants import balance

WINTER = "Ich habe große Angst vor dem kommenden Winter und den hohen Preisen."
TRAIN = Row(id="1", text="Wir sind stolz auf unser Land.", split="train")
CORPUS = [TRAIN, Row(id="2", text=WINTER, split="test")]


def made(id_, text="Erfunden", **provenance):
    return Row(id=id_, text=text, origin="synthetic", provenance=provenance)


def leaks(rows, corpus):
    return audit(rows, corpus).routes


def test_each_way_from_a_test_row_into_training_is_named():
    rows = [
        made("a", WINTER.upper()),
        made("b", source="2"),
        made("c", examples=["1", "2"]),
        made("d", WINTER.replace("große", "viel")),
        made("e", f"Meine Nachbarin sagte mir gestern auf der Treppe: {WINTER}"),
        made("f", source="g"),
        made("g", examples=["d"]),
        made("h", source="1"),
    ]
    direct = ["copy", "source", "example"]
    assert leaks(rows, CORPUS) == [*direct, "near copy", "quote", "descendant", "descendant", None]


def test_an_id_that_both_files_use_means_the_human_row():
    assert leaks([TRAIN, made("1", source="2"), made("a", source="1")], CORPUS) == [None, "source", None]


def test_rows_that_name_each_other_are_traced_once():
    rows = [made("a", examples=["b", "2"]), made("b", source="a")]
    assert leaks(rows, CORPUS) == ["example", "descendant"]


def test_a_row_of_a_held_out_group_leaks():
    corpus = [TRAIN, Row(id="2", text=WINTER, split="test", group="Rede 1")]
    assert leaks([TRAIN.replace(group="Rede 1"), TRAIN.replace(group="Rede 2")], corpus) == ["group", None]


@pytest.mark.parametrize(
    ("sentence", "phrase", "around"),
    [
        (WINTER, "Vielen Dank.", "Gestern schrieb mir eine Rentnerin aus dem Wahlkreis: {}"),
        ("我非常担心今年冬天的物价。", "谢谢大家。", "昨天一位退休的老师给我写了一封很长的信：{}"),
    ],
)
def test_a_sentence_can_be_quoted_but_not_a_short_phrase(sentence, phrase, around):
    guard = HeldOut([Row(text=sentence, split="test"), Row(text=phrase, split="test")])
    assert guard.echoed_by(around.format(sentence))
    assert not guard.echoed_by(around.format(phrase))


def test_every_quote_is_found_however_long_the_text_around_it(sample):
    rng, texts = random.Random(0), [row.text for row in sample.rows]
    guard, others = HeldOut(row.replace(split="test") for row in sample.rows[:300]), texts[300:]
    for text in texts[:300]:
        around = " ".join([*rng.sample(others, 10), text, *rng.sample(others, rng.choice([0, 10]))])
        key = match_key(around)
        assert guard.echoed_by(around) == any(len(held) >= 30 and held in key for held in guard.keys)


@pytest.fixture(scope="module")
def corpus():
    labels = ["none"] * 7 + ["anger", "anger", "fear"]
    return Corpus.of(Row(text=text, label=labels[n % 10]) for n, text in enumerate(made_up(400))).split()


def untraced(texts):
    return [Row(id=f"s{n}", text=text, label="fear", origin="synthetic") for n, text in enumerate(texts)]


def test_rewrites_of_the_whole_corpus_fail_and_those_of_held_out_rows_are_left_out(corpus):
    rng = random.Random(0)
    found = audit(untraced(rewritten(row.text, rng) for row in corpus.rows), corpus.rows)
    assert found.check == "failed"
    assert [leak and leak.through for leak in found.leaks] == [
        None if row.split == "train" else row.id for row in corpus.rows
    ]


def test_rewrites_of_training_rows_and_unrelated_text_pass(corpus, sample):
    rng = random.Random(0)
    rewrites = [rewritten(row.text, rng) for row in corpus.rows if row.split == "train"]
    for texts in (rewrites, made_up(800)[400:], [row.text for row in sample.rows]):
        found = audit(untraced(texts), corpus.rows)
        assert (found.check, any(found.leaks)) == ("untraced", False)


@pytest.mark.parametrize("seed", range(5))
def test_one_half_of_a_real_corpus_is_independent_of_the_other(sample, seed):
    rows = random.Random(seed).sample(sample.rows, len(sample.rows))
    found = audit(untraced(row.text for row in rows[:700]), Corpus.of(rows[700:]).split().rows)
    assert found.check == "untraced"
    assert sum(map(bool, found.leaks)) < 0.02 * 700


def test_a_failure_outlives_balancing(corpus):
    rng = random.Random(0)
    rewrites = untraced(rewritten(row.text, rng) for row in corpus.rows)
    balanced = balance(corpus, "2a", synthetic=rewrites)
    assert balanced.synthetic_check == audit(balanced.train, corpus.rows).check == "failed"
    assert "synthetic_dependent" in {finding.code for finding in check(corpus, synthetic=rewrites)}
