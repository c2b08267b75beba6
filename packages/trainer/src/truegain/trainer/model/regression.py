"""Logistic regression with soft targets, on dense and sparse features that have an L2 penalty each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, logit

from truegain.trainer.data.selection import known_labels, label_shares
from truegain.trainer.model.lbfgs import minimum

Matrix = NDArray[np.float32]

# The loss is summed over blocks of rows, which bounds the memory that logits take.
_BLOCK = 16_384
_RAREST = 1e-9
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
    """One training set, to be fitted under any penalties. Each fit starts from the nearest earlier one.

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
        self._points: dict[tuple[float, float], Matrix] = {}

    def fit(self, dense_penalty: float, sparse_penalty: float) -> tuple[Coefficients, float]:
        """The coefficients of the features as they were given, and the mean penalised loss."""
        width, shape = len(self._axes), self._curvature.shape
        sizes = [width, shape[0] - width - 1, 1]
        penalties = np.repeat(np.array([dense_penalty, sparse_penalty, 0], np.float32), sizes)[:, None]
        step = 1 / np.sqrt(self._curvature + penalties)

        def cost(values: Matrix) -> tuple[float, Matrix]:
            point = values.reshape(shape) * step
            pull = penalties * point
            loss = float(np.vdot(pull, point)) / 2 + self._loss(point, pull)
            pull *= step
            return loss, pull.ravel()

        wanted = dense_penalty, sparse_penalty
        nearest = min(self._points, key=lambda own: np.abs(np.log(own) - np.log(wanted)).sum(), default=None)
        start = self._points[nearest] / step if nearest else np.zeros_like(step)
        found, loss = minimum(cost, start.ravel(), _TOLERANCE)
        self._points[wanted] = found.reshape(shape) * step
        every = np.zeros((shape[0], len(self._taught)), np.float32)
        every[:, self._taught] = self._points[wanted]
        dense = self._axes @ every[:width]
        bias = self._start + every[-1] - self._mean @ dense
        return Coefficients(dense, every[width:-1], bias), loss / self._total

    def _loss(self, point: Matrix, gradient: Matrix) -> float:
        """The summed cross-entropy. Its gradient is added to `gradient`."""
        width, total = len(self._axes), 0.0
        model = Coefficients(point[:width], point[width:-1], point[-1] + self._start[self._taught])
        for dense, sparse, shares, counted, partial in self._blocks:
            logits, targets, weights = model.logits(dense, sparse), shares.toarray(), counted
            if self._multi_label:
                weights = counted * known_labels(targets, partial)
                softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
                losses, probabilities = softplus - targets * logits, expit(logits)
            else:
                # NumPy is slow along the short rows of a matrix, unless its columns are contiguous.
                logits -= np.asfortranarray(logits).max(axis=1, keepdims=True)
                probabilities = np.exp(logits)
                sums = probabilities @ np.ones((logits.shape[1], 1), np.float32)
                losses, probabilities = targets * (np.log(sums) - logits), probabilities / sums
            errors = weights * (probabilities - targets)
            total += float((weights * losses).sum(dtype=np.float64))
            gradient[:width] += (errors.T @ dense).T
            gradient[width:-1] += sparse.T @ errors
            gradient[-1] += np.ones(len(errors), np.float32) @ errors
        return total
