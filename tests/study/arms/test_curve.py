from collections import Counter
from dataclasses import replace

from truegain.study.arms.curve import curve_arms, thinned
from truegain.study.data.folds import Folds


def test_thinning_keeps_each_class_in_proportion_and_whole_sentences(sample):
    twice = [row.replace(id=f"{row.id}-{n}") for row in sample.rows[:400] for n in range(2)]
    split = replace(sample, rows=twice).split()
    quarter, half = (thinned(split, share, 0) for share in (1 / 4, 1 / 2))
    sizes = Counter(row.label for row in split.training)
    assert Counter(row.label for row in quarter) == {
        name: 2 * max(1, round(n / 8)) for name, n in sizes.items()
    }
    assert (
        {row.id for row in quarter} < {row.id for row in half} != {row.id for row in thinned(split, 1 / 2, 1)}
    )


def test_each_part_of_the_curve_learns_only_its_own_folds_training_rows(human):
    folds = Folds.draw(human, 5)
    planned = curve_arms(folds, 0)
    assert [*planned] == sorted(planned) and len(planned) >= 2
    for size, [arm] in planned.items():
        for part, fold in zip(arm.parts, folds.parts, strict=True):
            assert part.fold is fold and abs(len(part.train) - size) <= 3
            assert {row.id for row in part.train} < {row.id for row in fold.corpus.training}


def test_one_split_gets_five_different_draws_and_a_tiny_corpus_none(human):
    *_, half = curve_arms(Folds.standard(human), 0).values()
    assert len({frozenset(row.id for row in arm.train) for arm in half}) == 5
    assert curve_arms(Folds.standard(replace(human, rows=human.rows[::5])), 0) == {}
