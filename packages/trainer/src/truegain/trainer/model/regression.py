"""Logistic regression with soft targets, on dense and sparse features that have an L2 penalty each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, log_softmax, logit

from truegain.core.scores import Floats
from truegain.trainer.data.selection import known_labels, label_shares

Matrix = NDArray[np.float32]

# The loss is summed over blocks of rows, which bounds the memory that logits take.
_BLOCK = 16_384
_RAREST = 1e-9
_MOST_ITERATIONS = 500
# Iterations end once they gain less than this share of the loss.
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Coefficients:
    """A column a label."""

    dense: Matrix
    sparse: Matrix
    bias: Matrix

    def logits(self, dense: Matrix, sparse: csr_array) -> Matrix:
        logits: Matrix = dense @ self.dense + sparse @ self.sparse + self.bias
        return logits


class Regression:
    """One training set, to be fitted under any penalties. Each fit starts from the last one's result.

    It minimises the weighted sum of the rows' cross-entropies, plus half of each penalty times the squares of
    its coefficients. So a penalty is scikit-learn's 1 / C. For it, the dense features count as standardised
    and divided by the root of their number, which gives a row a length of about 1. With `multi_label`, a
    `partial` row counts only for the labels that it has.
    """

    def __init__(
        self,
        dense: Matrix,
        sparse: csr_array,
        targets: csr_array,
        weights: Matrix,
        *,
        multi_label: bool,
        partial: NDArray[np.bool_] | None = None,
    ) -> None:
        self._multi_label, self._total = multi_label, float(weights.sum())
        partial = np.zeros(len(weights), bool) if partial is None else partial
        prior = label_shares(targets, weights.astype(np.float64), partial).clip(0, 1 - _RAREST)
        self._taught = prior > 0
        self._start = (logit if multi_label else np.log)(np.maximum(prior, _RAREST)).astype(np.float32)
        self._mean = dense.mean(axis=0, dtype=np.float64).astype(np.float32)
        rows = [slice(start, start + _BLOCK) for start in range(0, len(weights), _BLOCK)]
        centred = [dense[block] - self._mean for block in rows]
        covariance = sum((part.T @ part).astype(np.float64) for part in centred) / len(weights)
        deviation = np.sqrt(np.diag(covariance) * dense.shape[1])
        scale = 1 / np.where(deviation > 0, deviation, np.inf)
        # In principal axes the features are uncorrelated, so that a diagonal can precondition L-BFGS.
        variances, axes = np.linalg.eigh(covariance * np.outer(scale, scale))
        self._axes = (scale[:, None] * axes).astype(np.float32)
        taught = targets[:, np.flatnonzero(self._taught)]
        self._blocks = [
            (centred.pop(0) @ self._axes, sparse[block], taught[block], weights[block, None], partial[block])
            for block in rows
        ]
        squares = np.concatenate([variances.clip(0) * self._total, weights @ sparse.power(2), [self._total]])
        self._curvature = np.outer(squares, (prior * (1 - prior))[self._taught]).astype(np.float32)
        self._point = np.zeros_like(self._curvature)

    def fit(self, dense_penalty: float, sparse_penalty: float) -> tuple[Coefficients, float]:
        """The coefficients of the features as they were given, and the mean penalised loss."""
        width, shape = len(self._axes), self._point.shape
        sizes = [width, shape[0] - width - 1, 1]
        penalties = np.repeat(np.array([dense_penalty, sparse_penalty, 0], np.float32), sizes)[:, None]
        step = np.sqrt(self._total / (self._curvature + penalties))

        def cost(values: Floats) -> tuple[float, Floats]:
            point = values.reshape(shape).astype(np.float32) * step
            loss, gradient = self._loss(point)
            pull = penalties * point
            loss += float((pull * point).sum(dtype=np.float64)) / 2
            return loss / self._total, ((gradient + pull) * step / self._total).astype(np.float64).ravel()

        options = {"maxiter": _MOST_ITERATIONS, "maxcor": 5, "ftol": _TOLERANCE, "gtol": 1e-8}
        found = minimize(cost, (self._point / step).ravel(), jac=True, method="L-BFGS-B", options=options)
        self._point = found.x.reshape(shape).astype(np.float32) * step
        every = np.zeros((shape[0], len(self._taught)), np.float32)
        every[:, self._taught] = self._point
        dense = self._axes @ every[:width]
        return Coefficients(dense, every[width:-1], self._start + every[-1] - self._mean @ dense), found.fun

    def _loss(self, point: Matrix) -> tuple[float, Matrix]:
        """The summed cross-entropy, and its gradient."""
        width, total, gradient = len(self._axes), 0.0, np.zeros_like(point)
        model = Coefficients(point[:width], point[width:-1], point[-1] + self._start[self._taught])
        for dense, sparse, shares, counted, partial in self._blocks:
            logits, targets, weights = model.logits(dense, sparse), shares.toarray(), counted
            if self._multi_label:
                weights = counted * known_labels(targets, partial)
                losses, probabilities = np.logaddexp(0, logits) - targets * logits, expit(logits)
            else:
                logs = log_softmax(logits, axis=1)
                losses, probabilities = -targets * logs, np.exp(logs)
            errors = weights * (probabilities - targets)
            total += float((weights * losses).sum(dtype=np.float64))
            gradient[:width] += dense.T @ errors
            gradient[width:-1] += sparse.T @ errors
            gradient[-1] += errors.sum(axis=0)
        return total, gradient
