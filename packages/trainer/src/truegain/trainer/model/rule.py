"""Calibrating a model's logits, and fitting the offsets that make its decisions suit imbalanced classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional

from truegain.core.scores import Floats, ratio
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
    sizes, taught = _shares(gold).sum(dim=0), torch.tensor(prior > 0)
    return replace(rule, offsets=_fit_offsets(torch.tensor(rule.scores(logits)), gold, sizes, taught).numpy())


def calibration(logits: NDArray[np.floating], gold: ValidationGold, prior: Floats) -> Rule:
    """The rule that only calibrates."""
    raw, shares = torch.tensor(logits, dtype=torch.float64), _shares(gold)
    taught = torch.tensor(prior > 0)
    bias = raw.new_zeros(len(prior))
    # The logit of a label that was never taught is far off, and would flatten all others.
    scale, bias[taught] = _calibrate(raw[:, taught], shares[:, taught], prior[prior > 0], gold.multi_label)
    return Rule(float(scale), bias.numpy(), np.zeros(len(prior)))


def log_loss(logits: NDArray[np.floating], rule: Rule, gold: ValidationGold, prior: Floats) -> float:
    """The mean cross-entropy, in nats, of the calibrated probabilities with each sentence's vote shares.

    With several labels a text, it is summed over the labels. It is 0 or more, and lower is better.
    """
    calibrated = torch.tensor(rule.scores(logits) - rule.offsets)
    if not gold.multi_label:
        calibrated = calibrated.log_softmax(dim=1)
    # Otherwise an arbitrary logit, times the scale, would outweigh all that the model has learned.
    calibrated[:, prior == 0] = np.log(_UNTAUGHT)
    return float(loss(calibrated, _shares(gold), multi_label=gold.multi_label).mean())


def _shares(gold: ValidationGold) -> Tensor:
    return torch.tensor(ratio(gold.by_vote.positive, gold.by_vote.weight[:, None]))


def _calibrate(logits: Tensor, targets: Tensor, prior: Floats, multi_label: bool) -> tuple[Tensor, Tensor]:
    """The scale and biases with the least cross-entropy, under normal priors around changing nothing.

    A label with few rows can say little about its own bias, so the labels share most of it: multiples of how
    common each is in training and among these rows. That undoes what the scale does to a label's base rate,
    and what synthetic rows or oversampling did to it.
    """
    rates = torch.stack([torch.tensor(prior), (targets.sum(dim=0) + 1) / (len(targets) + 2)])
    shared = rates.logit(eps=1e-6) if multi_label else rates.log() - rates.log().mean(dim=1, keepdim=True)

    def bias(point: Tensor) -> Tensor:
        return point[1:3] @ shared + point[3:]

    def cost(point: Tensor) -> Tensor:
        log_loss = loss(point[0].exp() * logits + bias(point), targets, multi_label=multi_label).sum()
        penalty = _SHARED_PRECISION * point[:3].square().sum() + _OWN_PRECISION * point[3:].square().sum()
        return (log_loss + penalty / 2) / len(logits)

    point = _minimum(cost, np.zeros(3 + len(prior)))
    return point[0].exp(), bias(point)


def _fit_offsets(logits: Tensor, gold: ValidationGold, sizes: Tensor, taught: Tensor) -> Tensor:
    """The offsets with the best soft macro-F1, by plurality and by votes together.

    Each is a shared shift, plus a shared multiple of its class's rarity, plus a part of its own. The last is
    shrunk towards 0 by how few validation sentences the class has.
    """

    def squash(scores: Tensor) -> Tensor:
        return scores.sigmoid() if gold.multi_label else scores.softmax(dim=1)

    rarity = -squash(logits).mean(dim=0).clamp(min=1 / len(logits)).log()
    if not gold.multi_label:
        rarity -= rarity.min()
    views = [
        (torch.tensor(v.positive), torch.tensor(v.weight[:, None])) for v in (gold.by_label, gold.by_vote)
    ]
    # Where the validation rows say little, a class is favoured by a part of its rarity.
    start = np.concatenate([[0.0, 0.25 if gold.multi_label else 0.5], np.zeros(len(taught))])

    def offsets(point: Tensor) -> Tensor:
        return (point[0] * gold.multi_label + point[1] * rarity + point[2:]) * taught

    def cost(point: Tensor) -> Tensor:
        chosen = squash((logits + offsets(point)) / _TEMPERATURE)
        gain = torch.stack([_soft_f1(chosen, *view) for view in views]).mean(dim=0)
        moved = (point - torch.tensor(start)).square()
        own = _OWN_OFFSET_COST * moved[2:] / (sizes + 1)
        return (own - gain).mean() + _SHARED_OFFSET_COST * moved[:2].sum() / len(logits)

    return offsets(_minimum(cost, start))


def _soft_f1(chosen: Tensor, truth: Tensor, counted: Tensor) -> Tensor:
    return 2 * (chosen * truth).sum(dim=0) / ((chosen * counted).sum(dim=0) + truth.sum(dim=0)).clamp(min=1)


def _minimum(cost: Callable[[Tensor], Tensor], start: Floats) -> Tensor:
    def with_gradient(values: Floats) -> tuple[float, Floats]:
        point = torch.tensor(values, requires_grad=True)
        value = cost(point)
        return value.item(), torch.autograd.grad(value, point)[0].numpy()

    found = minimize(with_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
    return torch.tensor(found.x)
