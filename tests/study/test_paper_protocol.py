import json
from collections import Counter
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import REMEDY
from truegain.core.reading import iter_rows
from truegain.study import run_paper_protocol, run_study


def test_the_papers_protocol_is_marked_and_ends_at_the_true_score(voted, written, settings):
    results = run_paper_protocol(voted, "paper", synthetic=written, settings=settings)
    saved = json.loads(Path("paper/results.json").read_text(encoding="utf-8"))

    def human_score(arm):
        rows = [r for r in iter_rows(Path("paper/arms", arm, "seed-0/test.jsonl")) if r.origin == "original"]
        return f1_score([row.label for row in rows], [row.prediction for row in rows], average="macro"), rows

    assert saved["protocol"] == "paper"
    assert "leaks test rows into training on purpose" in Path("paper/report.html").read_text(encoding="utf-8")
    assert saved["steps"][2]["model_2b"] == pytest.approx(human_score("model-2b-by-row")[0])
    true, tested = human_score("model-2b-by-sentence")
    assert saved["steps"][3]["model_2b"] == pytest.approx(true)
    assert Counter(row.text for row in tested) == {row.text: 5 for row in voted.rows if row.split == "test"}
    assert saved["effects"]["vs_model_1"]["macro"]["true"] == pytest.approx(saved["steps"][3]["gain"])
    assert results.seen > 0.8
    with pytest.raises(TruegainError, match="another protocol"):
        run_study(voted, "paper", synthetic=written, settings=settings)


def test_the_papers_protocol_ships_no_model_of_a_failed_file(human, written, settings):
    failed = Corpus.of(row.replace(provenance=None, synthetic_check="failed") for row in written.rows)
    results = run_paper_protocol(human, "paper", synthetic=failed, settings=settings)

    assert not Path("paper/model").exists()
    assert "but the last step" not in results.answer[0]
    assert REMEDY in results.answer[1]
