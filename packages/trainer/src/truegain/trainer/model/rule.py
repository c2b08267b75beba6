"""Calibrating a model's logits, and fitting the offsets that make its decisions suit imbalanced classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit, softmax
from torch import Tensor
from torch.nn import functional

from truegain.core.gold import GoldMatrix
from truegain.core.scores import Floats, Mask, ratio
from truegain.trainer.data.selection import ValidationGold

# The temperature of the soft decisions through which F1 is fitted, so that no offset hinges on one row.
_TEMPERATURE = 0.35
# L2 penalties on the offsets. A class's own is divided by its number of validation sentences.
_OWN_OFFSET_COST = 6.0
_SHARED_OFFSET_COST = 10.0
# Normal priors of the calibration, as 1 / variance.
_SHARED_PRECISION = 1.0
_OWN_PRECISION = 4.0
# What the log loss takes as the probability of a label that was never taught.
_UNTAUGHT = 1e-4


@dataclass(frozen=True)
class Rule:
    """`scale * logits + bias` are calibrated logits. With `offsets` added, they are decision scores."""

    scale: float
    bias: Floats
    offsets: Floats

    @classmethod
    def plain(cls, labels: int) -> "Rule":
        """The rule that changes nothing."""
        return cls(1.0, np.zeros(labels), np.zeros(labels))

    def scores(self, logits: NDArray[np.floating]) -> Floats:
        return self.scale * logits.astype(np.float64) + self.bias + self.offsets


def loss(logits: Tensor, targets: Tensor, *, multi_label: bool, known: Tensor | None = None) -> Tensor:
    """Each row's cross-entropy with its targets, which may be soft. Of several labels, the `known` count."""
    if multi_label:
        losses = functional.binary_cross_entropy_with_logits(logits, targets, known, reduction="none")
        return losses.sum(dim=1)
    return functional.cross_entropy(logits, targets, reduction="none")


def fit_rule(logits: NDArray[np.floating], gold: ValidationGold, prior: Floats) -> Rule:
    """Fit calibration and offsets on validation sentences.

    `prior` is each label's share of what was taught. A label that was not taught is left alone.
    """
    rule = calibration(logits, gold, prior)
    return replace(rule, offsets=_fit_offsets(rule.scores(logits), gold, prior > 0))


def calibration(logits: NDArray[np.floating], gold: ValidationGold, prior: Floats) -> Rule:
    """The rule that only calibrates."""
    taught, bias = prior > 0, np.zeros(len(prior))
    # The logit of a label that was never taught is far off, and would flatten all others.
    raw, shares = logits[:, taught].astype(np.float64), _shares(gold)[:, taught]
    scale, bias[taught] = _calibrate(raw, shares, prior[taught], gold.multi_label)
    return Rule(scale, bias, np.zeros(len(prior)))


def log_loss(logits: NDArray[np.floating], rule: Rule, gold: ValidationGold, prior: Floats) -> float:
    """The mean cross-entropy, in nats, of the calibrated probabilities with each sentence's vote shares.

    With several labels a text, it is summed over the labels. It is 0 or more, and lower is better.
    """
    calibrated = rule.scores(logits) - rule.offsets
    if not gold.multi_label:
        calibrated = log_softmax(calibrated, axis=1)
    # Otherwise an arbitrary logit, times the scale, would outweigh all that the model has learned.
    calibrated[:, prior == 0] = np.log(_UNTAUGHT)
    return _cross_entropy(calibrated, _shares(gold), gold.multi_label)[0] / len(logits)


def _shares(gold: ValidationGold) -> Floats:
    return ratio(gold.by_vote.positive, gold.by_vote.weight[:, None])


def _cross_entropy(logits: Floats, targets: Floats, multi_label: bool) -> tuple[float, Floats]:
    """The sum of `loss` over the rows, and its gradient."""
    if multi_label:
        return -float(log_expit(-logits).sum() + (targets * logits).sum()), expit(logits) - targets
    logs = log_softmax(logits, axis=1)
    return -float((targets * logs).sum()), np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets


def _calibrate(logits: Floats, targets: Floats, prior: Floats, multi_label: bool) -> tuple[float, Floats]:
    """The scale and biases with the least cross-entropy, under normal priors around changing nothing.

    A label with few rows can say little about its own bias, so the labels share most of it: multiples of how
    common each is in training and among these rows. That undoes what the scale does to a label's base rate,
    and what synthetic rows or oversampling did to it.
    """
    rates = np.stack([prior, (targets.sum(axis=0) + 1) / (len(targets) + 2)])
    logs = np.log(rates)
    shared = logit(rates.clip(1e-6, 1 - 1e-6)) if multi_label else logs - logs.mean(axis=1, keepdims=True)
    to_bias = np.vstack([shared, np.eye(len(prior))])
    precision = np.repeat([_SHARED_PRECISION, _OWN_PRECISION], [3, len(prior)])

    def cost(point: Floats) -> tuple[float, Floats]:
        scaled = np.exp(point[0]) * logits
        total, errors = _cross_entropy(scaled + point[1:] @ to_bias, targets, multi_label)
        gradient = np.append((errors * scaled).sum(), to_bias @ errors.sum(axis=0)) + precision * point
        return (total + precision @ point**2 / 2) / len(logits), gradient / len(logits)

    point = _minimum(cost, np.zeros(len(precision)))
    return float(np.exp(point[0])), point[1:] @ to_bias


def _fit_offsets(logits: Floats, gold: ValidationGold, taught: Mask) -> Floats:
    """The offsets with the best soft macro-F1, by plurality and by votes together.

    Each is a shared shift, plus a shared multiple of its class's rarity, plus a part of its own. The last is
    shrunk towards 0 by how few validation sentences the class has.
    """
    squash = expit if gold.multi_label else partial(softmax, axis=1)
    rarity = -np.log(np.maximum(squash(logits).mean(axis=0), 1 / len(logits)))
    if not gold.multi_label:
        rarity -= rarity.min()
    labels = len(taught)
    to_offsets = np.vstack([np.full(labels, gold.multi_label), rarity, np.eye(labels)]) * taught
    # Where the validation rows say little, a class is favoured by a part of its rarity.
    start = np.concatenate([[0.0, 0.25 if gold.multi_label else 0.5], np.zeros(labels)])
    own_costs = _OWN_OFFSET_COST / (_shares(gold).sum(axis=0) + 1) / labels
    costs = np.append([_SHARED_OFFSET_COST / len(logits)] * 2, own_costs)

    def cost(point: Floats) -> tuple[float, Floats]:
        chosen = squash((logits + point @ to_offsets) / _TEMPERATURE)
        (one, slope), (other, other_slope) = (_soft_f1(chosen, v) for v in (gold.by_label, gold.by_vote))
        pull = chosen * (slope + other_slope) / 2
        pull -= chosen * (pull if gold.multi_label else pull.sum(axis=1, keepdims=True))
        gradient = 2 * costs * (point - start) - to_offsets @ pull.sum(axis=0) / _TEMPERATURE
        return costs @ (point - start) ** 2 - (one + other) / 2, gradient

    return np.asarray(_minimum(cost, start) @ to_offsets)


def _soft_f1(chosen: Floats, gold: GoldMatrix) -> tuple[float, Floats]:
    """The macro-F1 of soft decisions, and its gradient."""
    cases = np.maximum(gold.weight @ chosen + gold.positive.sum(axis=0), 1)
    f1 = 2 * (chosen * gold.positive).sum(axis=0) / cases
    return float(f1.mean()), (2 * gold.positive - np.outer(gold.weight, f1 * (cases > 1))) / cases / len(f1)


def _minimum(cost: Callable[[Floats], tuple[float, Floats]], start: Floats) -> Floats:
    return np.asarray(minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x)
