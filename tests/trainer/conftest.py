import re
from collections import Counter

import pytest

from tests.encoders import write_counted_encoder
from tests.trainer.corpora import easy_rows
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.trainer import Settings


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """Settings under which a small random XLM-R learns an easy corpus in a fraction of a second."""
    text = " ".join(row.text for row in [*easy_rows(), *Corpus.load(SAMPLE).rows])
    text += text.lower()
    words = [f"▁{word}" for word, _ in Counter(re.findall(r"\w+", text)).most_common(1500)]
    pieces = ["▁", *words, *sorted(set(text) - {" "})]
    folder = write_counted_encoder(tmp_path_factory.mktemp("encoder"), pieces, width=32, layers=2)
    return Settings(encoder=folder, steps=40, epochs=2, learning_rate=2e-3)


@pytest.fixture
def float32(monkeypatch):
    """Train as on a processor without bfloat16, where results can be compared closely."""
    monkeypatch.setattr("truegain.trainer.hardware.has_bf16", lambda device: False)
