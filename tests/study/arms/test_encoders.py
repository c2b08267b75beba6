from pathlib import Path

import pytest

from tests.encoders import write_counted_encoder
from tests.study.conftest import results_of
from truegain import study
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError


def test_the_study_goes_on_with_the_encoder_whose_control_is_best(
    project, counted_encoder, tmp_path, no_report
):
    wordless = str(write_counted_encoder(tmp_path / "wordless", [".", *"aeinrst"], width=8, layers=1))
    settings = study.Settings(encoder=wordless, other_encoders=(counted_encoder, wordless), quick=True)
    pool = Corpus(project.pool[:20], project.corpus.label_set)
    study.run_study(project.corpus, "study", pool=pool, settings=settings)
    results = results_of("study")
    losses = {name: control["validation_log_loss"] for name, control in results["encoders"].items()}
    assert (
        losses[wordless] > losses[str(counted_encoder)] == results["arms"]["control"]["validation_log_loss"]
    )
    assert results["settings"]["encoder"] == str(counted_encoder)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"device": "tpu"}, "is unknown"),
        ({"device": "cuda:99"}, "GPU"),
        ({"other_encoders": ("./no",)}, "no"),
    ],
)
def test_a_bad_device_or_rival_is_refused_before_anything_is_written(
    human, written, counted_encoder, option, cause
):
    settings = study.Settings(encoder=counted_encoder, **option)
    with pytest.raises(TruegainError, match=cause):
        study.run_study(human, "study", synthetic=written, settings=settings)
    assert not Path("study").exists()
