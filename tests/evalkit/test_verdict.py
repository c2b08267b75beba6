import re

import pytest

from tests.evalkit.predictions import corpus, effect, model
from truegain import evalkit
from truegain.core.leaks import FAILURE, REMEDY


def seeds(right, **fields):
    return [model(right + seed, **fields) for seed in (-1, 0, 1)]


def shown(found):
    """Every word that the summary, the tables and the figure of effects put before a reader."""
    blocks = [*evalkit.effect_tables(found).values(), evalkit.paper_blocks(found)["Figure 14"]]
    cells = [
        (block.title, block.note, getattr(block, "columns", ""), getattr(block, "rows", ""))
        for block in blocks
    ]
    return f"{found.summary} {cells}"


@pytest.mark.parametrize(("right", "verdict"), [(150, "helps"), (90, "hurts"), (120, "cannot tell")])
def test_the_verdict_is_given_in_words(right, verdict):
    found = effect(seeds(120), seeds(right))
    assert found.macro.verdict == found.per_class["fear"].verdict == verdict
    assert verdict in found.findings[0] and "untraced" not in shown(found)


@pytest.mark.parametrize(("right", "better"), [(150, "augmented"), (90, "baseline"), (120, None)])
@pytest.mark.parametrize("runs", [(1, 1), (1, 3), (3, 1)])
def test_one_run_on_a_side_speaks_of_the_models_and_not_of_the_data(right, better, runs):
    found = effect(seeds(120)[: runs[0]], seeds(right)[: runs[1]])
    data = found.to_dict()
    for part in (data["macro"], *data["per_class"].values()):
        assert (part["verdict"], part["better"]) == ("cannot tell", better)
    assert found.provisional and "three seeds" in found.summary
    assert not re.search("helps|hurts|true effect|effect of synthetic", shown(found), re.IGNORECASE)


def test_a_baseline_without_luck_needs_one_run():
    assert effect([model(120)], seeds(150), seedless=True).macro.verdict == "helps"
    assert effect([model(120)], [model(150)], seedless=True).macro.verdict == "cannot tell"
    assert effect([model(120)], [model(150)], seedless="both").macro.verdict == "helps"


def test_rows_that_failed_their_check_get_no_gain_but_the_remedy():
    found = effect(seeds(120), [model(180, synthetic_check="failed"), model(181), model(182)])
    for each in (found.macro, *found.per_class.values()):
        assert (each.verdict, each.better, each.rows_needed) == ("cannot tell", None, None)
    assert FAILURE in found.findings[0] and REMEDY in found.summary
    assert not re.search("helps|true effect", shown(found), re.IGNORECASE)
    worse = effect(seeds(120), seeds(90, synthetic_check="failed"))
    assert worse.macro.verdict == "hurts" and REMEDY in worse.summary and "untraced" in worse.findings[0]
    assert effect(seeds(180, synthetic_check="failed"), seeds(120)).macro.verdict == "cannot tell"
    assert REMEDY in evalkit.score(corpus(model(180, synthetic_check="failed")), resamples=100).notes[0]


@pytest.mark.parametrize(("right", "runs"), [(150, 3), (120, 3), (90, 3), (150, 1)])
def test_untraced_rows_are_named_in_the_first_sentence(right, runs):
    found = effect(seeds(120), seeds(right, synthetic_check="untraced")[:runs])
    assert found.macro.verdict == effect(seeds(120), seeds(right)[:runs]).macro.verdict
    assert "untraced" in found.summary.split(". ")[0]
