import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sentences import made_up
from truegain.core import splits as splitting
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.rows.frame import from_rows, to_rows
from truegain.core.rows.units import units

ROWS = st.lists(
    st.builds(
        Row,
        text=st.builds("{} {}".format, st.sampled_from(["Satz", "satz!"]), st.integers(0, 40)),
        label=st.sampled_from(["fear", "joy"]),
        group=st.sampled_from([None, None, None, "a", "b", "c"]),
    ),
    min_size=20,
    max_size=80,
)


def assign_splits(rows):
    return list(to_rows(splitting.assign_splits(from_rows(rows))))


def numbered(count, label="fear", **fields):
    return [Row(text=f"{label} {i}", label=label, **fields) for i in range(count)]


def by_text(rows):
    return {row.text: row.split for row in rows}


def test_each_class_is_split_70_15_15():
    counts = Counter((row.label, row.split) for row in assign_splits(numbered(20) + numbered(200, "joy")))
    assert [counts["fear", split] for split in ("train", "validation", "test")] == [14, 3, 3]
    assert [counts["joy", split] for split in ("train", "validation", "test")] == [140, 30, 30]


@given(ROWS)
def test_no_sentence_or_group_straddles_two_splits(rows):
    splits = defaultdict(set)
    for row in assign_splits(rows):
        splits[row.text.split()[1]].add(row.split)
        splits[row.group].add(row.split)
    assert all(len(found) == 1 for name, found in splits.items() if name)


@given(ROWS, st.randoms())
def test_the_order_of_the_rows_does_not_matter(rows, random):
    assert by_text(assign_splits(random.sample(rows, len(rows)))) == by_text(assign_splits(rows))


def test_editing_a_few_rows_moves_only_a_few(sample):
    before = by_text(assign_splits(sample.rows))
    after = by_text(assign_splits(sample.rows[5:] + numbered(5)))
    assert sum(before[text] != after[text] for text in before.keys() & after.keys()) <= 10


def test_a_given_split_is_kept_and_passes_to_the_same_sentence():
    rows = assign_splits([Row(text="Fear 0!", label="fear", split="test"), *numbered(20)])
    assert [row.split for row in rows[:2]] == ["test", "test"]
    assert Counter(row.split for row in rows[2:]) == {"train": 16, "validation": 3}


def test_synthetic_rows_train_and_move_no_human_row():
    rows = assign_splits(numbered(20) + numbered(30, "joy", origin="synthetic"))
    assert rows[:20] == assign_splits(numbered(20))
    assert {row.split for row in rows[20:]} == {"train"}


def test_missing_validation_rows_come_from_training_alone():
    rows = (
        Corpus.of(numbered(20, split="train") + numbered(5, "joy", split="test"))
        .split(need_validation=True)
        .rows
    )
    assert Counter(row.split for row in rows) == {"train": 17, "validation": 3, "test": 5}


def shares(rows):
    counts = Counter(row.split for row in rows)
    return [counts[split] / len(rows) for split in ("train", "validation", "test")]


def test_reposts_share_a_split():
    originals = made_up(200)
    forms = ["{}", "RT @anna_{1}: {0}", "{0} https://example.org/{1}", "{} ja"]
    rows = [
        Row(text=form.format(text, n), label="fear") for n, text in enumerate(originals) for form in forms
    ]
    splits = [row.split for row in assign_splits(rows)]
    assert all(len(set(splits[start : start + 4])) == 1 for start in range(0, 800, 4))
    assert Counter(splits) == {"train": 560, "validation": 120, "test": 120}


def test_a_formula_does_not_chain_speeches():
    texts = iter(made_up(400))
    rows = [
        Row(text=text, label="fear", group=f"speech {speech}")
        for speech in range(100)
        for text in [*(next(texts) for _ in range(4)), "Vielen Dank."]
    ]
    split = assign_splits(rows)
    assert shares(split) == [0.7, 0.15, 0.15]
    assert len({(row.group, row.split) for row in split}) == 100


def test_shares_far_from_the_usual_are_named(capsys):
    rows = [Row(text=text, label="fear", group=str(n % 3)) for n, text in enumerate(made_up(90))]
    assign_splits(rows)
    assert "33/33/33" in capsys.readouterr().err
    assign_splits([row.replace(group=None) for row in rows])
    assert not capsys.readouterr().err


def test_a_corpus_of_templates_is_still_split():
    rows = [
        Row(text=f"Die Bestellung mit der Nummer {n} ist {label}.", label=label)
        for label in ("heute angekommen", "noch nicht verschickt worden")
        for n in range(100)
    ]
    assert shares(assign_splits(rows)) == [0.7, 0.15, 0.15]


def test_a_corpus_without_copies_or_groups_keeps_the_split_of_the_first_release():
    # That release ranked a class's sentences by a hash of their letters, and held out both ends.
    texts = made_up(100)
    ranked = sorted(
        texts, key=lambda text: splitting.seeded_rank(text.lower().replace(" ", "").rstrip("."), 0)
    )
    random.Random(0).shuffle(texts)
    found = by_text(assign_splits([Row(text=text, label="fear") for text in texts]))
    assert [found[text] for text in ranked] == ["test"] * 15 + ["train"] * 70 + ["validation"] * 15


@pytest.mark.parametrize(
    "forms",
    [["t{}"], ["Satz {}"], [f"{text} Punkt {{}}" for text in made_up(5)]],
    ids=["id", "short", "five"],
)
def test_numbered_texts_are_units_of_their_own(forms):
    rng = random.Random(0)
    rows = [Row(text=forms[n % len(forms)].format(n), label=rng.choice("abcd")) for n in range(3000)]
    assert units(rows).n_unique() == 3000
