import numpy as np
import pytest

from benchmarks.evalkit_coverage import World
from tests.evalkit.predictions import answers, corpus
from truegain import evalkit
from truegain.core.report.drawing import render


@pytest.mark.parametrize("multi", [False, True])
def test_the_papers_figures_show_the_three_conditions(multi):
    world = World(rows=400, probabilities=True, multi=multi)
    gold, runs = world.draw(np.random.default_rng(0))
    baseline, augmented = (world.corpus(gold, logits) for logits in runs)
    augmented.rows.extend([row.replace(id=f"s{row.id}", origin="synthetic") for row in augmented.rows[:50]])
    blocks = evalkit.paper_blocks(evalkit.effect([baseline], [augmented], resamples=100))
    assert list(blocks) == ["Effects", *(f"Figure {number}" for number in range(5, 15))]
    curves = blocks["Figure 8"].drawing.axes[1].get_legend_handles_labels()
    assert len({line.get_linestyle() for line in curves[0]}) == 3
    assert curves[1][2] == f"AUC {evalkit.score(baseline, resamples=100).per_class['fear'].roc_auc:.2f}"
    assert render(blocks["Figure 14"].drawing, "pdf").startswith(b"%PDF")


@pytest.mark.filterwarnings("error:Glyph")
def test_class_names_in_any_script_are_drawn():
    found = evalkit.score(corpus(answers(("投诉", "投诉", 3), ("शिकायत", "投诉", 2))), resamples=100)
    assert b"LastResort" not in render(evalkit.model_figures(found)["Confusion"].drawing, "svg")
