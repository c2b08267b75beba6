import random
from dataclasses import replace
from statistics import fmean

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.trainer import fit_tfidf


def test_it_learns_from_training_rows_alone(sample):
    corpus = replace(sample, rows=sample.rows[:500]).split()
    tested = [row for row in corpus.rows if row.split == "test"]
    wrong = [row.replace(label="joy") if row.split == "test" else row for row in corpus.rows]
    found, again = (fit_tfidf(replace(corpus, rows=rows))(tested) for rows in (corpus.rows, wrong))

    assert [row.probabilities for row in found] == [row.probabilities for row in again]
    largest = max(fmean(row.label == name for row in tested) for name in corpus.label_set.names)
    assert fmean(row.prediction == row.label for row in found) > largest


def test_several_labels_a_text_are_each_decided_on_their_own():
    rng, cues = random.Random(0), {"fear": "Angst", "joy": "Freude"}
    drawn = [[label for label in cues if rng.random() < 0.4] for _ in range(200)]
    rows = [
        Row(
            text=" ".join([*map(cues.get, labels), *(f"{rng.getrandbits(24):x}" for _ in "abc")]),
            labels=labels,
        )
        for labels in drawn
    ]
    corpus = Corpus.of(rows).split()
    found = fit_tfidf(corpus)([row for row in corpus.rows if row.split == "test"])
    assert {len(row.labels) for row in found} == {0, 1, 2}
    assert all(sorted(row.prediction) == row.labels for row in found)
