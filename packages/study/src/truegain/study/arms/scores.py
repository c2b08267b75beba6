"""A trained arm: a run for each seed, a model for each fold of a run, and their scores on human rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.votes import Sentence
from truegain.study.arms.design import Arm

# Probabilities are rounded, and one of 0 must not outweigh all other rows.
_LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Fit:
    """One model: an arm of one fold, or of the standard split, trained with one seed."""

    arm: Arm
    seed: int
    model: Path
    """A linear head is saved here only if it is exported."""
    is_head: bool
    fingerprint: str
    training: dict[str, Any]
    validation_predictions: Corpus
    test_predictions: Corpus
    """The human test rows and, for the paper's arms with synthetic rows, the held-out ones."""

    @cached_property
    def log_loss(self) -> float:
        """The mean cross-entropy, in nats, of the predictions with each validation sentence's vote shares.

        With several labels a text, it is summed over each label's presence and absence.
        """
        predicted = self.validation_predictions
        labels = predicted.label_set.names if predicted.kind == "multi" else None
        return fmean(_cross_entropy(sentence, labels) for sentence in predicted.sentences)

    def to_dict(self) -> dict[str, Any]:
        place = {"fold": self.arm.fold and self.arm.fold.number, "arm": self.arm.name, "seed": self.seed}
        return place | {"validation_log_loss": self.log_loss, "training": self.training}


@dataclass(frozen=True)
class SeedRun:
    """An arm trained once in each fold. Its scores are those of the folds' predictions, pooled."""

    fits: list[Fit]

    @property
    def seed(self) -> int:
        """That of the first fold. Each further fold has the next."""
        return self.fits[0].seed

    @property
    def training(self) -> dict[str, Any]:
        """The record of the first fold's training."""
        return self.fits[0].training

    @cached_property
    def validation_predictions(self) -> Corpus:
        return _pooled([fit.validation_predictions for fit in self.fits])

    @cached_property
    def test_predictions(self) -> Corpus:
        return _pooled([fit.test_predictions for fit in self.fits])

    @cached_property
    def validation(self) -> evalkit.Scores:
        return evalkit.score(self.validation_predictions, split="validation", seed=self.seed)

    @cached_property
    def test(self) -> evalkit.Scores:
        return evalkit.score(replace(self.test_predictions, rows=self.test_predictions.human), seed=self.seed)

    @property
    def merit(self) -> float:
        """The mean of validation macro-F1 by plurality and, if there are any, by votes."""
        votes = self.validation.votes
        return fmean([self.validation.macro_f1, *([votes.vote_macro_f1] if votes else [])])

    @property
    def log_loss(self) -> float:
        return fmean(fit.log_loss for fit in self.fits)

    def to_dict(self) -> dict[str, Any]:
        scores = {"validation": self.validation.to_dict(), "test": self.test.to_dict()}
        folds = [fit.to_dict() for fit in self.fits] if len(self.fits) > 1 else None
        return {"seed": self.seed, "training": self.training, **scores, "folds": folds}


@dataclass(frozen=True, eq=False)
class TrainedArm:
    """An arm with a run for each of its seeds. Its scores are means over them."""

    arm: Arm
    runs: list[SeedRun]
    linear_head: bool = False

    @property
    def fit(self) -> Literal["linear", "fine-tuned"] | None:
        """None for the LLM alone."""
        return None if self.arm.kind == "llm" else "linear" if self.is_seedless else "fine-tuned"

    @property
    def folds(self) -> int:
        """1 if it is scored on the standard split."""
        return len(self.arm.parts) or 1

    @property
    def chosen(self) -> list[str]:
        """The name of the arm that each fold trained."""
        return [part.name for part in self.arm.parts or [self.arm]]

    @property
    def usual(self) -> str:
        """The one that most folds trained."""
        return max(self.chosen, key=self.chosen.count)

    @property
    def is_choice(self) -> bool:
        """Whether it is no arm of the design, but stands for those that its folds chose."""
        return self.arm.name not in self.chosen

    def log_loss_in(self, place: int) -> float:
        """On the validation rows of one fold, counted from 0."""
        return fmean(run.fits[place].log_loss for run in self.runs)

    @property
    def merit(self) -> float:
        return fmean(run.merit for run in self.runs)

    @property
    def log_loss(self) -> float:
        """On the validation rows. Arms are chosen by it, since a few rows of a rare class sway macro-F1."""
        return fmean(run.log_loss for run in self.runs)

    @property
    def validation_macro_f1(self) -> float:
        return fmean(run.validation.macro_f1 for run in self.runs)

    @property
    def test_macro_f1(self) -> evalkit.Estimate:
        return mean_of([run.test.macro_f1 for run in self.runs])

    @property
    def is_seedless(self) -> bool:
        """Whether its fit draws no random numbers, as that of TF-IDF or of a linear head."""
        return self.arm.kind == "linear" or self.linear_head

    @property
    def best_run(self) -> SeedRun:
        return min(self.runs, key=lambda run: run.log_loss)

    def to_dict(self) -> dict[str, Any]:
        by_votes = [run.test.votes.vote_macro_f1 for run in self.runs if run.test.votes]
        return {
            "kind": self.arm.kind,
            "description": self.arm.description,
            "uses_synthetic": self.arm.uses_synthetic,
            "generator": self.arm.source and self.arm.source.name,
            "synthetic_rows": self.arm.synthetic_rows,
            "synthetic_check": self.arm.synthetic_check,
            "model_labelled_rows": len(self.arm.pool_rows),
            "fit": self.fit,
            "folds": self.folds,
            "chosen": self.chosen,
            "is_control": self.arm.is_control,
            "validation_log_loss": self.log_loss,
            "validation_merit": self.merit,
            "validation_macro_f1": self.validation_macro_f1,
            **with_bounds("test_macro_f1", self.test_macro_f1),
            **with_bounds("test_vote_macro_f1", mean_of(by_votes) if by_votes else None),
            "runs": [run.to_dict() for run in self.runs],
        }


def _pooled(parts: Sequence[Corpus]) -> Corpus:
    """Each row once. With many folds, several validate on the same row."""
    if len(parts) == 1:
        return parts[0]
    rows = {row.id: row for part in parts for row in part.rows}
    return Corpus(list(rows.values()), parts[0].label_set, f"{parts[0].name} and the other folds")


def _cross_entropy(sentence: Sentence, several: Sequence[str] | None) -> float:
    said = sentence.row.probabilities or {}
    if several is None:
        total = sum(sentence.votes.values())
        pairs = [(count / total, said.get(label, 0)) for label, count in sentence.votes.items()]
    else:
        shares = sentence.shares
        pairs = [(shares.get(label, 0), said.get(label, 0)) for label in several]
        pairs += [(1 - share, 1 - probability) for share, probability in pairs]
    return -sum(share * math.log(max(probability, _LEAST_PROBABILITY)) for share, probability in pairs)


def mean_of(scores: Sequence[evalkit.Estimate]) -> evalkit.Estimate:
    """The mean of seeds' scores and of their bounds: the interval shows the luck of the test rows alone."""
    low, high = (fmean(bounds) for bounds in zip(*(score.interval for score in scores), strict=True))
    return evalkit.Estimate(fmean(scores), (low, high))


def with_bounds(key: str, score: evalkit.Estimate | None) -> dict[str, Any]:
    """A score and its interval as keys of JSON."""
    return {key: score, f"{key}_interval": None if score is None else list(score.interval)}
