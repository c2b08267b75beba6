"""A trained arm: a run for each seed, and their scores on human rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from truegain import evalkit, trainer
from truegain.core.corpus import Corpus
from truegain.study.arms.design import Arm
from truegain.study.data.folder import StudyFolder


@dataclass(frozen=True)
class SeedRun:
    """An arm trained with one seed."""

    seed: int
    model: Path
    fingerprint: str
    training: dict[str, Any]
    validation: evalkit.Scores
    test: evalkit.Scores
    validation_predictions: Corpus
    test_predictions: Corpus
    """The human test rows and, for the paper's arms with synthetic rows, the held-out ones."""

    @property
    def merit(self) -> float:
        votes = self.validation.votes
        return trainer.merit(self.validation.macro_f1, votes.vote_macro_f1 if votes else None)

    def export(self, folder: StudyFolder) -> dict[str, Any]:
        """Make this run's model the study's, unless it is so already."""
        if not folder.finished(folder.model, self.fingerprint):
            folder.vacate(folder.model)
        return folder.step(
            folder.model, self.fingerprint, lambda: trainer.export(self.model, out=folder.model).to_dict()
        )

    def to_dict(self) -> dict[str, Any]:
        scores = {"validation": self.validation.to_dict(), "test": self.test.to_dict()}
        return {"seed": self.seed, "training": self.training, **scores}


@dataclass(frozen=True)
class TrainedArm:
    """An arm with a run for each of its seeds. Its scores are means over them."""

    arm: Arm
    runs: list[SeedRun]

    @property
    def merit(self) -> float:
        """The validation score, by which arms are chosen."""
        return fmean(run.merit for run in self.runs)

    @property
    def validation_macro_f1(self) -> float:
        return fmean(run.validation.macro_f1 for run in self.runs)

    @property
    def test_macro_f1(self) -> evalkit.Estimate:
        return mean_of([run.test.macro_f1 for run in self.runs])

    @property
    def best_run(self) -> SeedRun:
        return max(self.runs, key=lambda run: run.merit)

    def to_dict(self) -> dict[str, Any]:
        by_votes = [run.test.votes.vote_macro_f1 for run in self.runs if run.test.votes]
        return {
            "kind": self.arm.kind,
            "description": self.arm.description,
            "uses_synthetic": self.arm.uses_synthetic,
            "generator": self.arm.source and self.arm.source.name,
            "synthetic_rows": self.arm.synthetic_rows,
            "synthetic_check": self.arm.synthetic_check,
            "validation_merit": self.merit,
            "validation_macro_f1": self.validation_macro_f1,
            **with_bounds("test_macro_f1", self.test_macro_f1),
            **with_bounds("test_vote_macro_f1", mean_of(by_votes) if by_votes else None),
            "runs": [run.to_dict() for run in self.runs],
        }


def mean_of(scores: Sequence[evalkit.Estimate]) -> evalkit.Estimate:
    """The mean of seeds' scores and of their bounds: the interval shows the luck of the test rows alone."""
    low, high = (fmean(bounds) for bounds in zip(*(score.interval for score in scores), strict=True))
    return evalkit.Estimate(fmean(scores), (low, high))


def with_bounds(key: str, score: evalkit.Estimate | None) -> dict[str, Any]:
    """A score and its interval as keys of JSON."""
    return {key: score, f"{key}_interval": None if score is None else list(score.interval)}
