"""Trying the LLM on the validation rows, and having it label the pool only if it passes."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.runtime.console import notice
from truegain.study.data.answers import Answers
from truegain.study.data.folds import Fold
from truegain.study.data.pool import distinct
from truegain.study.data.pool_source import PoolSource, coded_rows

Failure = Literal["worse than the control", "no better than chance", "too few answers"]

_SHUFFLES = 5
_LEAST_ANSWERED = 0.5
# The LLM alone is scored on all held-out rows, and a row without an answer counts as wrong.
_LEAST_FOR_A_SCORE = 0.9


@dataclass(frozen=True)
class Trial:
    """The LLM against the control, on the validation rows that it answered."""

    rows: int
    """All validation rows, with repeats."""
    answered: int
    """Of the `rows`."""
    sentences: int
    """The distinct sentences among the `rows`."""
    by_votes: bool
    """Whether the rows have votes, so that a sentence is scored once, and a tied one not at all."""
    difference: evalkit.Difference | None
    failure: Failure | None

    @classmethod
    def of(cls, answered: Sequence[Row], control: Corpus, seed: int) -> "Trial":
        """`control` holds the control's predictions for all validation rows."""
        sizes = len(control.rows), len(answered), len(distinct(control.rows)), control.kind == "votes"
        if len(answered) < _LEAST_ANSWERED * len(control.rows):
            return cls(*sizes, None, "too few answers")

        def against(*baselines: Sequence[Row]) -> evalkit.Difference:
            sides = [[replace(control, rows=[*rows]) for rows in side] for side in (baselines, [answered])]
            return evalkit.effect(*sides, split="validation", allow_collapsed=True, seed=seed).macro

        ids, generator = {row.id for row in answered}, random.Random(seed)
        difference = against([row for row in control.rows if row.id in ids])
        failure: Failure | None = "worse than the control" if difference.better == "baseline" else None
        # Random answers need not be clearly worse than an undertrained control.
        shuffled = (_shuffled(answered, generator) for _ in range(_SHUFFLES))
        if not failure and against(*shuffled).better != "augmented":
            failure = "no better than chance"
        return cls(*sizes, difference, failure)

    @property
    def beats_the_control(self) -> bool:
        return not self.failure and self.difference is not None and self.difference.better == "augmented"

    @property
    def scored(self) -> int:
        """What the scores rest on: sentences if `by_votes`, and otherwise rows."""
        return round(self.difference.support) if self.difference else 0

    @property
    def summary(self) -> str:
        if (found := self.difference) is None:
            return f"The LLM answered only {self.answered:,} of the {self.rows:,} validation rows."
        outcome = f"is {'clearly ' * ('worse' in self.failure)}{self.failure}" if self.failure else "passes"
        scored = f"{self.scored:,} of the {self.rows:,} validation rows"
        if self.by_votes:
            scored = f"{self.scored:,} of the {self.sentences:,} validation sentences"
        return (
            f"On {scored} (those that it answered{' and whose votes are not tied' * self.by_votes}), "
            f"the LLM {outcome}: its macro-F1 is "
            f"{found.augmented:.3f}, and that of the plain control's linear head is {found.baseline:.3f}."
        )

    def to_dict(self) -> dict[str, Any]:
        difference = self.difference and self.difference.to_dict()
        if difference:
            # That verdict is on synthetic rows, and one run never settles it. The trial's is "passed".
            del difference["verdict"]
        outcome = {"scored": self.scored, "passed": not self.failure, "summary": self.summary}
        return vars(self) | {"difference": difference} | outcome


@dataclass(frozen=True)
class PoolRows:
    """What a study got from its pool."""

    source: PoolSource
    trial: Trial | None = None
    """None without an LLM, and for given answers that lack the validation rows."""
    picked: list[Row] = field(default_factory=list)
    coded: list[Row] = field(default_factory=list)
    """Those rows of the source that are taught with the LLM's answers."""
    held_out: dict[str, list[Row]] = field(default_factory=dict)
    """The validation and the test rows with the LLM's answers. Empty if too many have none."""

    @property
    def failed(self) -> bool:
        return bool(self.trial and self.trial.failure)

    @property
    def taught(self) -> list[Row]:
        return [*self.picked, *self.coded]

    @property
    def cost(self) -> float | None:
        return self.source.answers.cost if self.source.answers else 0.0

    def in_fold(self, fold: Fold) -> "PoolRows":
        """With the answers to this fold's own training and held-out rows."""
        if not (answers := self.source.answers) or self.failed:
            return self
        # A row that `--pool-rows` kept from the LLM must not count against it.
        asked = all(map(answers.was_asked, fold.held_out("test")))
        held_out = _held_out(answers, fold) if asked else {}
        return replace(self, coded=answers.to(coded_rows(fold.corpus)), held_out=held_out)

    def to_dict(self) -> dict[str, Any]:
        pool, answers = self.source.pool, self.source.answers
        return {
            "name": pool.name,
            "usable": len(pool.rows),
            "dropped": pool.dropped,
            "picked": len(self.source.picked),
            "answers": answers and answers.name,
            "predicted_by": answers.models if answers else [],
            "trial": self.trial and self.trial.to_dict(),
            "model_labelled_rows": len(self.picked),
            "combined_rows": len(self.coded),
            "stopped": answers and answers.stopped,
            "cost": self.cost,
        }


def label_pool(source: PoolSource, control: Corpus, seed: int) -> PoolRows:
    """Get the answers in the order of their use, in case the cap is reached. `control` is as for `Trial`."""
    if (answers := source.answers) is None:
        return PoolRows(source)
    parts = source.to_label
    answers.buy(validation := parts.pop("validation"), "validation")
    trial: Trial | None = Trial.of(answers.to(validation), control, seed)
    if trial and trial.difference is None and not source.is_bought:
        notice(f"{answers.name} lacks answers for the validation rows, so its model is not tried first.")
        trial = None
    if trial:
        notice(trial.summary)
        if trial.failure:
            return PoolRows(source, trial)
    source.keep_picks()
    for part, rows in parts.items():
        answers.buy(rows, part)
    if answers.stopped:
        notice(f"Labelling stopped early: {answers.stopped}")
    held_out = _held_out(answers, Fold(None, source.corpus))
    return PoolRows(source, trial, answers.to(source.picked), answers.to(source.coded), held_out)


def _held_out(answers: Answers, fold: Fold) -> dict[str, list[Row]]:
    parts = {"validation": fold.held_out("validation"), "test": fold.held_out("test")}
    if any(len(answers.to(rows)) < _LEAST_FOR_A_SCORE * len(rows) for rows in parts.values()):
        return {}
    # With one model's name on all folds, evalkit would take them for no cross-validation.
    unnamed = {"predicted_by": None} if fold.number else {}
    return {
        split: [next(iter(answers.to([row])), _without_answer(row)).replace(**unnamed) for row in rows]
        for split, rows in parts.items()
    }


def _without_answer(row: Row) -> Row:
    return row.replace(prediction=[], probabilities=None, predicted_by=None, model_split=None)


def _shuffled(rows: Sequence[Row], generator: random.Random) -> list[Row]:
    others = generator.sample(rows, len(rows))
    return [
        row.replace(prediction=other.prediction, probabilities=other.probabilities)
        for row, other in zip(rows, others, strict=True)
    ]
