"""Judging a model on the validation sentences after a round of training."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Manifest
from truegain.core.scores import Floats
from truegain.trainer.rule import Gold, Rule, fit_rule
from truegain.trainer.tokens import Tokens

# Logits that vary less than this from text to text are noise, whatever a fitted rule makes of them.
_MIN_SPREAD = 0.005


def merit(macro_f1: float, vote_macro_f1: float | None) -> float:
    """What rounds and models are chosen by. The score by votes steadies the one by plurality."""
    return float(macro_f1 if vote_macro_f1 is None else (macro_f1 + vote_macro_f1) / 2)


@dataclass(frozen=True)
class Round:
    """A round's validation scores, under the decision rule that was fitted after it."""

    step: int
    loss: float
    """The mean training loss of the round."""
    macro_f1: float
    """By plurality label, ties left out; with several labels, by those that apply."""
    vote_macro_f1: float
    """With every vote as one row. Without votes, the same as `macro_f1`."""
    class_f1: list[float | None]
    spread: float
    """The standard deviation of the logits from text to text."""
    tells_apart: bool
    """False if every text gets the same answer, or one by chance, though their labels differ."""
    scale: float
    bias: list[float]
    offsets: list[float]

    @property
    def merit(self) -> float:
        return merit(self.macro_f1, self.vote_macro_f1)

    @property
    def rule(self) -> Rule:
        return Rule(self.scale, np.array(self.bias), np.array(self.offsets))


@dataclass(frozen=True)
class Judge:
    """Fits a rule to a model's logits on the validation sentences, and scores it."""

    gold: Gold
    manifest: Manifest
    prior: Floats
    """Each label's share of what is taught."""
    fits_rule: bool

    def __call__(self, logits: NDArray[np.floating], *, step: int, loss: float) -> Round:
        gold = self.gold
        rule = fit_rule(logits, gold, self.prior) if self.fits_rule else Rule.plain(len(self.prior))
        chosen = self.manifest.decide(rule.scores(logits))
        spread = float(logits.std(axis=0).max())
        labels_differ = _differ(gold.present[gold.counted(gold.present)[:, 0] > 0])
        return Round(
            step=step,
            loss=loss,
            macro_f1=gold.macro_f1(chosen, gold.present),
            vote_macro_f1=gold.macro_f1(chosen, gold.votes),
            class_f1=[None if np.isnan(f1) else float(f1) for f1 in gold.class_f1(chosen, gold.present)],
            spread=spread,
            tells_apart=(_differ(chosen) and spread >= _MIN_SPREAD) or not labels_differ,
            scale=rule.scale,
            bias=rule.bias.tolist(),
            offsets=rule.offsets.tolist(),
        )


@dataclass(frozen=True)
class Validator:
    tokens: Tokens
    judge: Judge


def _differ(rows: np.ndarray) -> bool:
    return bool((rows != rows[0]).any())
