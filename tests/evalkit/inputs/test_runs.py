from dataclasses import replace

import pytest

from benchmarks.evalkit_coverage import World
from tests.evalkit.predictions import effect, model, simulated
from truegain import evalkit
from truegain.core.errors import TruegainError


def test_rows_are_matched_by_id_and_their_order_changes_nothing():
    _, _, (baseline, augmented) = simulated(World(rows=300))
    turned = [[replace(side[0], rows=side[0].rows[::-1])] for side in (baseline, augmented)]
    expected = evalkit.effect(baseline, augmented, resamples=500).to_dict()
    assert evalkit.effect(baseline, turned[1], resamples=500).to_dict() == expected
    assert evalkit.effect(turned[0], augmented, resamples=500).to_dict() == expected


def test_rows_without_ids_are_matched_by_text_and_label():
    rows = [{"id": "", "text": "Danke.", "label": label, "prediction": label} for label in ("fear", "joy")]
    assert effect([rows], [rows[::-1]]).macro.true == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:-1], '1 only in b.jsonl, such as the id "r399"'),
        (lambda rows: rows + rows[:2], "2 only in a.jsonl"),
        (lambda rows: [rows[0] | {"label": "joy"}, *rows[1:]], '"r0" has another gold label'),
        (lambda rows: [rows[0] | {"text": "Anders."}, *rows[1:]], '"r0" has another text'),
        (lambda rows: [row | {"origin": "synthetic"} for row in rows], "a.jsonl has no human test rows"),
    ],
)
def test_files_on_other_human_rows_are_refused_with_the_cause(change, cause):
    with pytest.raises(TruegainError, match=cause):
        effect([model(120)], [change(model(130))])
