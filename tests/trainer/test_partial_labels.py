"""With several labels a text, a generated row says nothing of the labels that it lacks."""

import random
from statistics import fmean

import pytest

from tests.encoders import write_counted_encoder
from truegain import trainer
from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus

FILLERS = [f"Wort{first}{second}" for first in "abcdefghij" for second in "klmnopqrst"]
CUES = {"fear": "Angst", "joy": "Freude"}


@pytest.mark.parametrize("how", [{"linear": True}, {"steps": 80, "learning_rate": 5e-3}])
def test_generated_rows_that_also_show_another_class_do_not_unteach_it(how, tmp_path):
    rng = random.Random(0)

    def text(labels):
        return " ".join([*map(CUES.get, labels), *rng.sample(FILLERS, 4)])

    drawn = [[[], ["fear"], ["joy"], [*CUES]][number % 4] for number in range(150)]
    corpus = Corpus.of(Row(text=text(labels), labels=labels) for labels in drawn).split()
    made = {
        "origin": "synthetic",
        "provenance": Provenance(method="few-shot", examples=[corpus.training[0].id]),
    }
    written = Corpus.of(Row(text=text(CUES), labels=["fear"], **made) for _ in range(200))
    pieces = [f"▁{word}" for word in (*CUES.values(), *FILLERS)]
    encoder = write_counted_encoder(tmp_path / "encoder", pieces, width=32, layers=1)
    settings = trainer.Settings(encoder=encoder, method="mixed", **how)
    trainer.train(corpus, "model", synthetic=written, settings=settings, export=False)

    answers = trainer.predict_with_weights("model", [Row(text=text(CUES)) for _ in range(20)])
    assert fmean(row.probabilities["joy"] for row in answers) > 0.5
