"""Judging a model on the validation sentences after a round of training."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truegain.trainer.data.selection import TrainingData
from truegain.trainer.model.rule import Rule, fit_rule, log_loss

# Logits that vary less than this from text to text are noise, whatever a fitted rule makes of them.
_MIN_SPREAD = 0.005


def merit(macro_f1: float, vote_macro_f1: float | None) -> float:
    """The mean of macro-F1 by plurality and, if any, by votes."""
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
    """None for a label that no validation sentence has. It counts as 0 in the macro-F1."""
    spread: float
    """The standard deviation of the logits from text to text."""
    tells_apart: bool
    """False if every text gets the same answer, or one by chance, though their labels differ."""
    scale: float
    bias: list[float]
    offsets: list[float]
    log_loss: float = math.nan
    """After calibration. Rounds are chosen by it. A checkpoint of version 0.1.0 has none."""

    @property
    def merit(self) -> float:
        return merit(self.macro_f1, self.vote_macro_f1)

    @property
    def summary(self) -> dict[str, float]:
        """What the record keeps."""
        kept = {"step": self.step, "loss": self.loss, "macro_f1": self.macro_f1}
        return kept if math.isnan(self.log_loss) else kept | {"log_loss": self.log_loss}

    @property
    def rule(self) -> Rule:
        return Rule(self.scale, np.array(self.bias), np.array(self.offsets))


class Validator:
    """Fits a rule to a model's logits on the validation sentences, and scores it."""

    def __init__(self, data: TrainingData, *, fits_rule: bool = True) -> None:
        self._gold, self._prior, self._fits_rule = data.gold, data.prior, fits_rule
        self._manifest = data.manifest()

    def __call__(self, logits: NDArray[np.floating], *, step: int, loss: float) -> Round:
        gold = self._gold
        fitted = fit_rule(logits, gold, self._prior)
        rule = fitted if self._fits_rule else Rule.plain(len(self._prior))
        chosen = self._manifest.decide(rule.scores(logits))
        spread = float(logits.std(axis=0).max())
        labels_differ = _differ(gold.by_label.positive[gold.by_label.weight > 0])
        class_f1 = zip(
            gold.by_label.class_f1(chosen).tolist(), gold.by_label.positive.sum(axis=0), strict=True
        )
        return Round(
            step=step,
            loss=loss,
            macro_f1=gold.by_label.macro_f1(chosen),
            vote_macro_f1=gold.by_vote.macro_f1(chosen),
            class_f1=[f1 if present else None for f1, present in class_f1],
            spread=spread,
            tells_apart=(_differ(chosen) and spread >= _MIN_SPREAD) or not labels_differ,
            scale=rule.scale,
            bias=rule.bias.tolist(),
            offsets=rule.offsets.tolist(),
            log_loss=log_loss(logits, fitted, gold, self._prior),
        )


def _differ(rows: np.ndarray) -> bool:
    return bool((rows != rows[0]).any())
