"""`evalkit agreement` against the krippendorff package, on random tables with missing codes.

uv run --with krippendorff python -m benchmarks.evalkit_agreement
"""

import krippendorff
import numpy as np

from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.scores import Floats

TABLES = 100


def coder(codes: Floats, texts: list[str]) -> Corpus:
    labels = (None if np.isnan(code) else f"c{code:.0f}" for code in codes)
    return Corpus.of(Row(text=text, label=label) for text, label in zip(texts, labels, strict=True))


def largest_gap(seed: int) -> float:
    """Between the two alphas of one table, overall and for each class against the rest."""
    random = np.random.default_rng(seed)
    coders, units, classes = random.integers((2, 30, 2), (7, 200, 8))
    guessed = random.integers(classes, size=(coders, units))
    codes = np.where(random.random(guessed.shape) < random.random(), guessed[0], guessed).astype(float)
    codes[random.random(codes.shape) < 0.5 * random.random()] = np.nan
    texts = random.bytes(8 * units).hex(" ", 8).split()
    found = evalkit.agreement([coder(own, texts) for own in codes], resamples=100).coders
    assert found
    tables = [(found.overall.alpha, codes)]
    for name, each in found.per_class.items():
        tables.append((each.alpha, np.where(np.isnan(codes), np.nan, codes == int(name[1:]))))
    return max(
        abs(ours - krippendorff.alpha(table, level_of_measurement="nominal"))
        for ours, table in tables
        if ours is not None
    )


if __name__ == "__main__":
    print(f"Largest difference in {TABLES} tables: {max(map(largest_gap, range(TABLES))):.1e}")
