"""The control that needs no encoder: logistic regression on TF-IDF, with the trainer's targets and rule."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from threadpoolctl import threadpool_limits

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.scores import numbered
from truegain.trainer.data.selection import select
from truegain.trainer.loop.validation import Validator
from truegain.trainer.model.regression import Coefficients, Matrix, Regression
from truegain.trainer.predictions.answers import with_answers
from truegain.trainer.settings import Settings

# The validation rows choose among these.
_PENALTIES = (1, 1 / 4, 1 / 16)
_MOST_FEATURES = 50_000
_MOST_WEIGHTS = 1_000_000


def fit_tfidf(corpus: Corpus) -> Callable[[Sequence[Row]], list[Row]]:
    """Train on word 1- and 2-grams and character 2- to 5-grams, and return the function that predicts.

    Args:
        corpus: Labelled rows. Its validation rows choose the penalty and the rule.
    """
    data = select(corpus, None, Settings())
    most = min(_MOST_FEATURES, _MOST_WEIGHTS // len(data.labels))
    vectoriser = make_union(
        TfidfVectorizer(
            token_pattern=r"\w+|[^\w\s]",
            ngram_range=(1, 2),
            max_features=most,
            sublinear_tf=True,
            dtype=np.float32,
        ),
        make_pipeline(_Letters(most), TfidfTransformer(sublinear_tf=True)),
    )
    features = csr_array(vectoriser.fit_transform(data.texts))
    validation, validator = csr_array(vectoriser.transform(data.validation_texts)), Validator(data)

    def no_embeddings(matrix: csr_array) -> Matrix:
        return np.empty((matrix.shape[0], 0), np.float32)

    def logits(model: Coefficients, matrix: csr_array) -> Matrix:
        return model.logits(no_embeddings(matrix), matrix)

    taught = (no_embeddings(features), features, data.targets, data.weights / data.weights.mean())
    with threadpool_limits(1):
        regression = Regression(*taught, multi_label=data.multi_label, partial=data.partial)
        models = [regression.fit(1, penalty)[0] for penalty in _PENALTIES]
    judged = [(validator(logits(model, validation), step=0, loss=0), model) for model in models]
    best, model = min(judged, key=lambda pair: pair[0].log_loss)

    def predict(rows: Sequence[Row]) -> list[Row]:
        scores = best.rule.scores(logits(model, csr_array(vectoriser.transform([row.text for row in rows]))))
        return with_answers(rows, data.manifest(offsets=best.offsets), scores)

    return predict


class _Letters(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Counts runs of two to five letters within words. It spells each distinct word only once."""

    def __init__(self, most: int) -> None:
        self.most = most

    def fit(self, texts: Sequence[str], y: None = None) -> Self:
        uses, words = _words(texts)
        self.runs_ = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5), dtype=np.float32)
        totals = uses.sum(axis=0) @ self.runs_.fit_transform(words)
        self.kept_ = np.sort(np.argsort(-totals, kind="stable")[: self.most])
        return self

    def transform(self, texts: Sequence[str]) -> csr_array:
        uses, words = _words(texts)
        return uses @ csr_array(self.runs_.transform(words))[:, self.kept_]


def _words(texts: Sequence[str]) -> tuple[csr_array, list[str]]:
    """How often each text has each word, and the words."""
    split = [text.lower().split() for text in texts]
    words, ends = list(chain.from_iterable(split)), np.cumsum([0, *map(len, split)], dtype=np.int32)
    distinct = list(dict.fromkeys(words))
    entries = np.ones(len(words), np.float32), numbered(words).astype(np.int32), ends
    return csr_array(entries, shape=(len(texts), len(distinct))), distinct
