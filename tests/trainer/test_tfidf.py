import random
from dataclasses import replace
from statistics import fmean

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.trainer import Settings, fit_tfidf, tfidf
from truegain.trainer.data.selection import select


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


def test_it_is_scikit_learns_regression_on_scikit_learns_features(sample, monkeypatch):
    monkeypatch.setattr(tfidf, "_PENALTIES", (0.25,))
    corpus = replace(sample, rows=sample.rows[:150]).split()
    data = select(corpus, None, Settings())
    tested = [row for row in corpus.rows if row.split == "test"]
    words = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    oracle = make_pipeline(make_union(words, letters), LogisticRegression(C=4, tol=1e-8))
    oracle.fit(data.texts, data.targets.argmax(axis=1))
    expected = oracle.decision_function([row.text for row in tested])
    found = np.log([list(row.probabilities.values()) for row in fit_tfidf(corpus)(tested)])[
        :, oracle.classes_
    ]
    # Calibration scales the logits and shifts each label's.
    found, expected = (x - x.mean(axis=0) - x.mean(axis=1)[:, None] + x.mean() for x in (found, expected))
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.9999
