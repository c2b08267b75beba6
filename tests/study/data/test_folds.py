import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.study.data.folds import Folds


def ids(fold, split):
    return {row.id for row in fold.corpus.rows if row.split == split}


def test_each_row_is_tested_once_and_each_fold_has_its_share_of_every_class(human):
    folds, sizes = Folds.draw(human, 5), Counter(row.label for row in human.rows)

    assert sorted(row.id for row in folds.tested) == sorted(row.id for row in human.rows)
    assert {row.sampling_weight for row in folds.tested} == {None}
    for fold in folds.parts:
        for split, share in (("test", 0.2), ("validation", 0.15)):
            found = Counter(row.label for row in fold.held_out(split))
            assert all(abs(found[label] - share * size) <= 1 for label, size in sizes.items())


@settings(max_examples=10)
@given(seed=st.integers(0, 999), count=st.integers(2, 7))
def test_no_fold_parts_a_group_or_a_sentence_and_examples_and_picked_rows_always_train(human, seed, count):
    rng = random.Random(seed)
    rows = [
        row.replace(split=None, group=f"g{rng.randrange(200)}" if rng.random() < 0.5 else None)
        for row in human.rows
    ]
    rows += [row.replace(id=f"again {row.id}", group=None) for row in rng.sample(rows, 20)]
    rows[:5] = [row.replace(picked="rare") for row in rows[:5]]
    corpus = Corpus.of(rows).split()
    examples = {row.id for row in rng.sample(corpus.training, 20)}
    folds = Folds.draw(corpus, count, examples=examples, seed=seed)

    assert folds.count == count
    assert max(Counter(row.id for row in folds.tested).values()) == 1
    for fold in folds.parts:
        assert examples | {row.id for row in rows[:5]} <= ids(fold, "train")
        for field in ("text", "group"):
            pairs = {(getattr(row, field), row.split) for row in fold.corpus.rows if getattr(row, field)}
            assert len(pairs) == len(dict(pairs))


def test_the_tested_rows_of_a_class_stand_for_its_examples_too(human):
    examples = [row.id for row in human.training if row.label == "joy"][:10]
    folds, weights = Folds.draw(human, 5, examples=examples), Counter()
    for row in folds.tested:
        weights[row.label] += row.sampling_weight

    assert [row.id for row in folds.untested] == examples
    assert weights == pytest.approx(Counter(row.label for row in human.rows))


def test_a_rewrite_is_left_out_of_the_folds_that_hold_its_source_out(human):
    source = human.training[0]
    rewrite = Row(
        id="r", text="Ganz andere Worte.", origin="synthetic", provenance=Provenance(source=source.id)
    )
    parts = Folds.draw(human, 5).parts

    assert [bool(fold.usable([rewrite])) for fold in parts] == [source.id in ids(f, "train") for f in parts]
    assert not all(fold.usable([rewrite]) for fold in parts)


def test_where_most_of_a_class_served_as_examples_the_standard_split_is_used(human):
    folds = Folds.draw(human, 5, examples={row.id for row in human.training if row.label == "fear"})

    assert [(fold.number, fold.corpus) for fold in folds.parts] == [(None, human)]
    assert "only 12 of the 40 sentences of “fear”" in folds.why_not


def test_too_few_groups_give_the_standard_split(human):
    corpus = Corpus.of(row.replace(split=None, group=str(n % 4)) for n, row in enumerate(human.rows)).split()
    assert "too few sentences or groups" in Folds.draw(corpus, 5).why_not
