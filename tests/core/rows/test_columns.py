"""Work on columns gives what a plain loop over the rows gives."""

import pickle
import random
from collections import Counter, defaultdict

import pytest

from tests.sentences import made_up
from truegain.core import corpus as corpora
from truegain.core.checks import check
from truegain.core.contract import Row, derived_id
from truegain.core.corpus import Corpus
from truegain.core.leaks import HeldOut
from truegain.core.rows.provenance import parents
from truegain.core.splits import held_out_size, seeded_rank
from truegain.core.stats import describe
from truegain.core.storage.jsonl import write_rows
from truegain.core.text.keys import match_key, signs
from truegain.core.text.quotes import QuoteIndex
from truegain.core.votes import pooled_labels

LABELS = ["anger", "fear", "joy"]
SEEDS = pytest.mark.parametrize("seed", range(6))


def coded(seed, forms=("{}", "{}!", "{} :(")):
    """Sentences that repeat in several spellings, with a label, several or votes by turns of the seed."""
    rng, texts = random.Random(seed), made_up(60, seed=seed)
    targets = [
        lambda: {"label": rng.choice([*LABELS, None])},
        lambda: {"votes": {label: rng.randint(0, 2) for label in LABELS}, "coders": 5},
        lambda: {"labels": rng.sample(LABELS, rng.randint(0, 2))},
    ]
    return [Row(text=rng.choice(forms).format(rng.choice(texts)), **targets[seed % 3]()) for _ in range(200)]


def leader(rows):
    ranked = sum((Counter(row.counts) for row in rows), Counter()).most_common(2)
    return ranked[0][0] if len(ranked) == 1 or (ranked and ranked[0][1] > ranked[1][1]) else None


@SEEDS
def test_sentences_and_their_labels(seed):
    corpus, together = Corpus.of(coded(seed)).split(), defaultdict(list)
    for row in corpus.rows:
        if row.labelled:
            together[match_key(row.text), signs(row.text), row.split].append(row)
    assert [sentence.rows for sentence in corpus.sentences] == list(together.values())
    assert pooled_labels(corpus.keyed).select("id", "label").rows() == [
        (rows[0].id, leader(rows)) for rows in together.values()
    ]
    assert list(map(set, pooled_labels(corpus.keyed)["labels"])) == [set(s.labels) for s in corpus.sentences]


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
def test_the_split(seed):
    rows = [row for row in coded(seed, ["{}", "{}!"]) if row.labelled]
    sentences, strata, expected = defaultdict(list), defaultdict(list), {}
    for row in rows:
        sentences[match_key(row.text)].append(row)
    for key in sorted(sentences, key=lambda key: seeded_rank(key, 0)):
        strata[leader(sentences[key])].append(key)
    for keys in strata.values():
        size = held_out_size(len(keys))
        splits = ["test"] * size + ["train"] * (len(keys) - 2 * size) + ["validation"] * size
        expected |= zip(keys, splits, strict=True)
    assert [row.split for row in Corpus.of(rows).split().rows] == [expected[match_key(r.text)] for r in rows]


@SEEDS
def test_derived_ids_count_up_and_pass_over_those_taken(seed):
    rng = random.Random(seed)
    given = [derived_id("a", occurrence=n) for n in rng.sample(range(8), 4)]
    rows = [Row(text="b", id=id_) for id_ in given]
    rows += [Row(text=rng.choice("ab"), origin=rng.choice(["original", "synthetic"])) for _ in range(30)]
    rng.shuffle(rows)
    expected = []
    for row in rows:
        options = (derived_id(row.text, occurrence=n, origin=row.origin) for n in range(99))
        expected.append(row.id or next(id_ for id_ in options if id_ not in given + expected))
    Corpus.of(rows)
    assert [row.id for row in rows] == expected


@SEEDS
def test_every_quote_and_nothing_else_is_found(seed):
    rng = random.Random(seed)
    alphabet, shortest = [("ab", 30), ("天地", 10)][seed % 2]
    keys = list({"".join(rng.choices(alphabet, k=rng.randint(5, 40))) for _ in range(60)})
    texts = ["".join(rng.sample(keys, rng.randint(0, 3)))[rng.randint(0, 1) :] for _ in range(100)]
    assert set(QuoteIndex(keys).search(texts)) == {
        (number, position)
        for number, text in enumerate(texts)
        for position, key in enumerate(keys)
        if len(key) >= shortest and key in text
    }


@SEEDS
def test_leaks_through_provenance_at_any_remove(seed):
    rng, texts = random.Random(seed), made_up(100, seed=seed)
    human = [Row(id=f"h{n}", text=texts[n], split="train" if n % 8 else "test") for n in range(40)]
    names = [*(row.id for row in human), *(derived_id(row.text) for row in human), *map(str, range(40, 100))]
    made = [
        Row(id=str(n), text=texts[n], origin="synthetic", provenance={"examples": rng.sample(names, 2)})
        for n in range(40, 100)
    ]
    tainted = {name for row in human[::8] for name in (row.id, derived_id(row.text))}
    for _ in made:
        tainted |= {row.id for row in made if tainted.intersection(parents(row))}
    found = HeldOut([*human, *made[:20]]).audit(made[20:])
    assert list(found.leaking) == [row.id in tainted for row in made[20:]]


def test_counting_and_checking_a_file_make_no_row_for_each_row(tmp_path, monkeypatch):
    write_rows(tmp_path / "a.jsonl", coded(0))
    monkeypatch.setattr(corpora, "to_rows", None)
    corpus = Corpus.load(tmp_path / "a.jsonl")
    assert describe(corpus).rows == 200
    assert "unlabelled" in {finding.code for finding in check(corpus)}


def test_other_training_rows_keep_the_audit_that_was_made(monkeypatch):
    first, second, third = made_up(3)
    rows = [Row(text=first, split="test"), Row(text=first, split="train"), Row(text=second, split="train")]
    corpus = Corpus.of(rows)
    assert corpus.split() is corpus
    made = Row(id="s", text=third, origin="synthetic", split="train")
    arm = pickle.loads(pickle.dumps(corpus.with_training([rows[1], made], check="untraced")))
    monkeypatch.setattr(HeldOut, "audit", None)
    assert (arm.rows, arm.audit.routes, arm.audit.check) == (
        [rows[1], made, rows[0]],
        ["copy", None],
        "untraced",
    )
