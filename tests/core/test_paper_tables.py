from collections import Counter

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.variants import balance

TABLE_1 = {
    "disgust": 1056,
    "fear": 3168,
    "sadness": 3337,
    "pride": 3542,
    "joy": 4275,
    "enthusiasm": 5434,
    "hope": 7763,
    "anger": 29357,
    "no emotion": 62285,
}
VARIANTS = ("1", "2a", "2b")
FILLS = {"disgust": 6707, "fear": 4595, "sadness": 4426, "pride": 4221, "joy": 3488, "enthusiasm": 2329}


def corpus_of(sizes, word):
    rows = (
        Row(text=f"{word} {label} {n}", label=label, split="train")
        for label in sizes
        for n in range(sizes[label])
    )
    return Corpus.of(rows)


def test_table_1_gives_table_3():
    corpus, synthetic = corpus_of(TABLE_1, "Satz"), corpus_of(dict.fromkeys(FILLS, 6800), "Neu").rows
    train = {variant: balance(corpus, variant, synthetic=synthetic).train for variant in VARIANTS}

    def sizes(variant, origin):
        return Counter(row.label for row in train[variant] if row.origin == origin)

    assert [len(train[variant]) for variant in VARIANTS] == [44_101, 69_867, 77_630]
    assert [sizes(variant, "synthetic") for variant in VARIANTS] == [{}, FILLS, FILLS]
    cut = TABLE_1 | {"anger": 7763, "no emotion": 7763}
    assert [sizes(variant, "original") for variant in VARIANTS] == [
        cut,
        cut,
        cut | {"no emotion": 15526},
    ]
