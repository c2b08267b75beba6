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
from truegain.trainer.data.selection import select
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
        corpus: Rows with one label or with votes. Its validation rows choose the penalty and the rule.
    """
    data = select(corpus, None, Settings())
    most = min(_MOST_FEATURES, _MOST_WEIGHTS // len(data.labels))
    shared = {"max_features": most, "sublinear_tf": True, "dtype": np.float32}
    vectoriser = make_union(
        TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), **shared),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared),
    )
    # A soft target is the sentence once for each label, at that label's share of its weight.
    targets = data.targets.tocoo()
    features = vectoriser.fit_transform(data.texts).tocsr()[targets.row]
    weights = targets.data * data.weights[targets.row] / data.weights.mean()
    validation = vectoriser.transform(data.validation_texts)
    validator = Validator(data)

    def logits(model: LogisticRegression, matrix: Any) -> Floats:
        every = np.full((matrix.shape[0], len(data.labels)), _NEVER)
        every[:, model.classes_] = np.log(np.maximum(model.predict_proba(matrix), np.exp(_NEVER)))
        return every

    # In float32, the last line search may find nothing left to gain, and says so.
    with warnings.catch_warnings(action="ignore"):
        models = [
            LogisticRegression(C=c, solver="newton-cg").fit(features, targets.col, weights)
            for c in _INVERSE_PENALTIES
        ]
    judged = [(validator(logits(model, validation), step=0, loss=0), model) for model in models]
    best, model = min(judged, key=lambda pair: pair[0].log_loss)

    def predict(rows: Sequence[Row]) -> list[Row]:
        scores = best.rule.scores(logits(model, vectoriser.transform([row.text for row in rows])))
        return with_answers(rows, data.manifest(offsets=best.offsets), scores)

    return predict
