import numpy as np
import pytest

from truegain.core.corpus import Corpus
from truegain.lingmetrics import compare, paper_blocks
from truegain.lingmetrics.measures.catalogue import MEASURES, Definition


def test_an_entry_in_the_catalogue_is_all_that_a_new_measure_needs(halves, alike, monkeypatch):
    median = Definition(
        "Median length", "It is shorter", "It is longer", terms="lengths", statistic=np.median
    )
    monkeypatch.setitem(MEASURES, "median", median)
    short = Corpus.of(row.replace(text=" ".join(row.text.split()[:2])) for row in halves[1].rows[:150])
    result = compare(Corpus.of(halves[0].rows[:400]), short, pairs=10)
    assert result.to_dict()["measures"]["median"]["synthetic"] == pytest.approx(2, abs=1)
    assert any(finding.startswith("It is shorter. Median length") for finding in result.findings)
    assert paper_blocks(result)["Measures"].rows[-1][0] == "Median length"
