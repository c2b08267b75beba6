from truegain.core.corpus import Corpus
from truegain.study.arms import plan_arms


def test_a_variant_that_changes_nothing_is_not_said_to_cut_or_add_rows(human, written):
    three = Corpus.of(row for row in human.rows if row.label in ("anger", "fear", "joy"))
    described = {arm.name: arm.description for arm in plan_arms(three, written.rows, seed=0)}

    assert described["model 1"].endswith("the same rows as baseline")
    assert described["model 2b"].endswith("the same rows as model 2a")
    assert not any("the same" in arm.description for arm in plan_arms(human, written.rows, seed=0))
