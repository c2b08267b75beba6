import random

import pytest

from tests.encoders import write_counted_encoder
from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus

_CUES = {
    "anger": "Skandal Frechheit Zumutung",
    "no emotion": "Sitzung Haushalt Bericht",
    "hope": "Hoffnung Zukunft Chance",
    "fear": "Angst Gefahr Sorge",
    "joy": "Freude Erfolg Glück",
}
SIZES = {"anger": 140, "no emotion": 200, "hope": 80, "fear": 40, "joy": 30}


def sentence(label, rng, words):
    """A sentence whose class even a tiny encoder can learn: the class's own words, then any four."""
    cues = " und ".join(rng.sample(_CUES[label].split(), 3))
    return f"{cues} {' '.join(rng.sample(words, 4))}."


@pytest.fixture(scope="session")
def words():
    from truegain.core.project import SAMPLE

    texts = (row.text for row in Corpus.load(SAMPLE).rows)
    return sorted({word for text in texts for word in text.split() if word.isalpha() and 5 < len(word) < 11})


@pytest.fixture(scope="session")
def human(words):
    rng = random.Random(0)
    rows = (Row(text=sentence(c, rng, words), label=c) for c, size in SIZES.items() for _ in range(size))
    return Corpus.of(rows, name="toy.jsonl").split()


@pytest.fixture(scope="session")
def written(words):
    """Eighty synthetic rows for each small class, four to a request."""
    rng = random.Random(1)
    rows = (
        Row(
            text=sentence(label, rng, words),
            label=label,
            origin="synthetic",
            provenance=Provenance(method="few-shot", request=f"{label}-{number // 4}"),
        )
        for label in ("fear", "joy")
        for number in range(80)
    )
    return Corpus.of(rows, name="written.jsonl")


@pytest.fixture(scope="session")
def counted_encoder(tmp_path_factory, words):
    """A random XLM-R that learns the toy corpus in forty steps, with a piece for each of its words."""
    known = dict.fromkeys(f"▁{word}" for word in [*" ".join(_CUES.values()).split(), "und", *words])
    return write_counted_encoder(tmp_path_factory.mktemp("counted"), [".", *known], width=64, layers=1)
