from dataclasses import replace
from statistics import fmean

from truegain.trainer import fit_tfidf


def test_it_learns_from_training_rows_alone(sample):
    corpus = replace(sample, rows=sample.rows[:500]).split()
    tested = [row for row in corpus.rows if row.split == "test"]
    wrong = [row.replace(label="joy") if row.split == "test" else row for row in corpus.rows]
    found, again = (fit_tfidf(replace(corpus, rows=rows))(tested) for rows in (corpus.rows, wrong))

    assert [row.probabilities for row in found] == [row.probabilities for row in again]
    largest = max(fmean(row.label == name for row in tested) for name in corpus.label_set.names)
    assert fmean(row.prediction == row.label for row in found) > largest
