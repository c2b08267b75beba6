"""How often shares hold the truth when the gold rows are out-of-fold predictions (cross-prediction).

    uv run python -m benchmarks.evalkit_cross_prediction DATA [--trials 200] [--rows 600]

Each trial draws coded sentences from Widmann, with replacement, and fits TF-IDF with a logistic regression in
five folds. The corpus is 2,000 further draws, predicted by the mean of the five models, and the truth is a
class's share of each type of text in all sentences. The comparison is one model with 15% of the coded rows as
its gold rows, as a study without folds has.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.evalkit_populations import Population, populations
from benchmarks.evalkit_shares import RARE, corpus_of
from truegain import evalkit
from truegain.core.predictions.mean import mean_name
from truegain.core.scores import Floats, Ints

FOLDS, CORPUS_ROWS, TEST_SHARE = 5, 2_000, 0.15


def answers(features: sparse.csr_matrix, truth: Floats, taught: Ints) -> Floats:
    """A model's probabilities for all sentences."""
    known = np.unique(features[taught].indices)
    model = LogisticRegression(C=5, tol=1e-3).fit(features[taught][:, known], truth[taught].argmax(axis=1))
    said = np.zeros_like(truth)
    said[:, model.classes_] = model.predict_proba(features[:, known])
    return said


def trial(people: Population, features: sparse.csr_matrix, rows: int, seed: int) -> list[Floats]:
    """The intervals by cross-prediction and by one split, as groups by classes by ends."""
    random, size = np.random.default_rng(seed), len(people.texts)
    coded, uncoded = random.integers(size, size=rows), random.integers(size, size=CORPUS_ROWS)
    fold, held = random.integers(FOLDS, size=size), random.random(size) < TEST_SHARE
    said = np.array([answers(features, people.truth, coded[fold[coded] != k]) for k in range(FOLDS)])
    single = answers(features, people.truth, coded[~held[coded]])
    marks = [{"fold": k, "predicted_by": f"fold {k}", "model_split": "test"} for k in fold[coded].tolist()]
    mean = {"predicted_by": mean_name(f"fold {k}" for k in range(FOLDS))}
    tested = coded[held[coded]]
    found = []
    for on_corpus, name, on_gold, gold, fields in (
        (said.mean(axis=0), mean, said[fold, np.arange(size)], coded, marks),
        (single, {}, single, tested, [{}] * len(tested)),
    ):
        shares = evalkit.shares(
            corpus_of(replace(people, probabilities=on_corpus), uncoded, [name] * CORPUS_ROWS),
            corpus_of(replace(people, probabilities=on_gold), gold, fields),
            by=["type"],
            resamples=500,
        )
        groups = sorted(shares.groups, key=lambda group: group.group["type"])
        each = [[share.corrected for share in group.shares.values()] for group in groups]
        found.append(np.array([[(np.nan,) * 2 if s is None else s.interval for s in own] for own in each]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--rows", type=int, default=600)
    options = parser.parse_args()
    people = populations(options.data)["Widmann, LLM"]
    words = TfidfVectorizer(token_pattern=r"\b(\w{2,6})\w*", min_df=2, sublinear_tf=True)
    features, kinds = words.fit_transform(people.texts), np.array([own["type"] for own in people.fields])
    truth = np.array([people.truth[kinds == kind].mean(axis=0) for kind in np.unique(kinds)])
    found = np.array([trial(people, features, options.rows, seed) for seed in range(options.trials)])
    print("coverage | of rare classes | worst cell | mean width | declined")
    for title, ends in zip(("five folds", "one split"), found.swapaxes(0, 1), strict=True):
        given = np.isfinite(ends[..., 0])
        held = ((ends[..., 0] <= truth) & (truth <= ends[..., 1])).sum(axis=0) / given.sum(axis=0)
        cells = held.mean(), held[truth < RARE].mean(), held.min()
        width, declined = np.nanmean(np.ptp(ends, axis=3)), 1 - given.mean()
        print(title, *(f"{cell:.1%}" for cell in cells), f"{width:.3f}", f"{declined:.1%}", sep=" | ")


if __name__ == "__main__":
    main()
