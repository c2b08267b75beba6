"""The control that needs no encoder: logistic regression on TF-IDF, with the trainer's targets and rule."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.scores import Floats
from truegain.trainer.data.selection import TrainingData, select
from truegain.trainer.loop.validation import Validator
from truegain.trainer.predictions.answers import with_answers
from truegain.trainer.settings import Settings

# scikit-learn's C. The validation rows choose among these.
_INVERSE_PENALTIES = (1.0, 4.0, 16.0)
_MOST_FEATURES = 50_000
_MOST_WEIGHTS = 1_000_000
_NEVER = -30.0


def fit_tfidf(corpus: Corpus) -> Callable[[Sequence[Row]], list[Row]]:
    """Train on word 1- and 2-grams and character 2- to 5-grams, and return the function that predicts.

    Args:
        corpus: Labelled rows. Its validation rows choose the penalty and the rule.
    """
    data = select(corpus, None, Settings())
    most = min(_MOST_FEATURES, _MOST_WEIGHTS // len(data.labels))
    shared = {"max_features": most, "sublinear_tf": True, "dtype": np.float32}
    vectoriser = make_union(
        TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), **shared),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared),
    )
    features = vectoriser.fit_transform(data.texts).tocsr()
    validation = vectoriser.transform(data.validation_texts)
    validator = Validator(data)

    # In float32, the last line search may find nothing left to gain, and says so.
    with warnings.catch_warnings(action="ignore"):
        fit = _fit_each_label if data.multi_label else _fit_all_labels
        models = [fit(features, data, c) for c in _INVERSE_PENALTIES]
    judged = [(validator(model(validation), step=0, loss=0), model) for model in models]
    best, model = min(judged, key=lambda pair: pair[0].log_loss)

    def predict(rows: Sequence[Row]) -> list[Row]:
        scores = best.rule.scores(model(vectoriser.transform([row.text for row in rows])))
        return with_answers(rows, data.manifest(offsets=best.offsets), scores)

    return predict


def _fit_all_labels(features: Any, data: TrainingData, c: float) -> Callable[[Any], Floats]:
    """The function from features to logits, for one label a text."""
    # A soft target is the sentence once for each label, at that label's share of its weight.
    targets = data.targets.tocoo()
    weights = targets.data * data.weights[targets.row] / data.weights.mean()
    model = LogisticRegression(C=c, solver="newton-cg").fit(features[targets.row], targets.col, weights)

    def logits(matrix: Any) -> Floats:
        every = np.full((matrix.shape[0], len(data.labels)), _NEVER)
        every[:, model.classes_] = np.log(np.maximum(model.predict_proba(matrix), np.exp(_NEVER)))
        return every

    return logits


def _fit_each_label(features: Any, data: TrainingData, c: float) -> Callable[[Any], Floats]:
    """The same for several labels a text, with a regression for each."""
    slopes, bias = np.zeros((features.shape[1], len(data.labels))), np.zeros(len(data.labels))
    for label, present in enumerate(data.targets.T.toarray()):
        shares = np.column_stack([(1 - present) * ~data.partial, present])
        rows, sides = shares.nonzero()
        if sides.min() == sides.max():
            bias[label] = -_NEVER if sides[0] else _NEVER
            continue
        weights = shares[rows, sides] * data.weights[rows] / data.weights.mean()
        # liblinear penalises the intercept too, which the scaling makes slight.
        model = LogisticRegression(C=c, solver="liblinear", intercept_scaling=10)
        model.fit(features[rows], sides, weights)
        slopes[:, label], bias[label] = model.coef_[0], model.intercept_[0]
    return lambda matrix: np.asarray(matrix @ slopes + bias)
