from collections import Counter
from dataclasses import replace

import pytest

from tests.study.conftest import planned_sources
from truegain.core.corpus import Corpus
from truegain.study import Settings
from truegain.study.arms.design import plan_arms


def planned(corpus, *given, **options):
    settings = Settings(**options)
    return {arm.name: arm for arm in plan_arms(corpus, planned_sources(corpus, given), settings)}


def made(arm):
    return [row for row in arm.train if row.origin == "synthetic"]


def test_a_variant_that_changes_nothing_is_not_said_to_cut_or_add_rows(human, written):
    arms = planned(Corpus.of(row for row in human.rows if row.label in ("anger", "fear", "joy")), written)

    assert arms["model 1"].description.endswith("the same rows as baseline")
    assert arms["model 2b"].description.endswith("the same rows as model 2a")
    assert not any("the same" in arm.description for arm in planned(human, written).values())


def test_a_dose_is_a_share_of_each_class_and_holds_the_smaller_doses(human, written):
    arms = planned(human, written, dose=True)
    small, large, full = (made(arms[name]) for name in ("dose 10%", "dose 30%", "soft-two-stage"))

    assert Counter(row.label for row in small) == {"fear": 8, "joy": 8}
    assert Counter(row.label for row in large) == {"fear": 24, "joy": 24}
    assert {row.id for row in small} < {row.id for row in large} < {row.id for row in full}
    assert len(full) == 160


def test_no_arm_is_tested_on_a_synthetic_row_that_it_was_trained_on(human, written):
    arms = planned(human, written, methods=("all",), dose=True).values()
    assert [arm.name for arm in arms if arm.mixed_test] == ["model 2a", "model 2b"]
    assert not any({row.id for row in arm.train} & {row.id for row in arm.mixed_test} for arm in arms)


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["a/gpt-4.1.jsonl.gz", "llama.csv"], ["gpt-4.1", "llama"]),
        (["a/rows.jsonl", "b/Rows.csv"], ["1 rows", "2 Rows"]),
    ],
)
def test_generators_are_named_after_their_files_and_never_share_a_folder(human, written, files, names):
    arms = planned(human, *(Corpus(written.rows, written.label_set, file) for file in files))
    assert [name for name in arms if name.startswith("mixed")] == [f"mixed ({name})" for name in names]
    assert len({arm.slug.lower() for arm in arms.values()}) == len(arms)


def test_every_arm_has_the_check_of_the_whole_file(human, written, settings):
    untraced = Corpus.of(row.replace(provenance=None) for row in written.rows)
    arms = plan_arms(human, planned_sources(human, [untraced]), replace(settings, dose=True))
    assert {(arm.uses_synthetic, arm.synthetic_check) for arm in arms} == {(False, None), (True, "untraced")}
