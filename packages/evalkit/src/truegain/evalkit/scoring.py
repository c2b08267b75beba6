"""One model's scores, each with an interval."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from truegain.core.contract import Split
from truegain.core.corpus import Corpus, Kind
from truegain.core.errors import TruegainError
from truegain.core.scores import Floats, f1, ratio
from truegain.evalkit.answers import Answers
from truegain.evalkit.bootstrap import (
    PROBABILITY_RESAMPLES,
    RESAMPLES,
    Bootstrap,
    centred,
    estimate,
    lowered,
    unbiased_spread,
)
from truegain.evalkit.calibration import calibration
from truegain.evalkit.ceiling import best_for_accuracy, best_for_macro_f1
from truegain.evalkit.counts import FEW, IMAGINED, Counts, confusion_matrix, macro
from truegain.evalkit.gold import Gold
from truegain.evalkit.ranking import Ranking, rankable
from truegain.evalkit.results import Estimate, Result
from truegain.evalkit.selection import select
from truegain.evalkit.untraced import failure_notes


@dataclass(frozen=True, kw_only=True)
class ClassScores(Result):
    """One class against the rest."""

    f1: Estimate
    precision: Estimate
    recall: Estimate
    accuracy: Estimate
    balanced_accuracy: Estimate
    roc_auc: Estimate | None = None
    average_precision: Estimate | None = None
    brier: Estimate | None = None
    calibration_error: Estimate | None = None
    support: float
    too_few: bool
    """Whether the class has fewer than 30 test sentences."""


@dataclass(frozen=True, kw_only=True)
class VoteScores(Result):
    """The further scores of a corpus with coders' votes."""

    vote_macro_f1: Estimate
    """Every vote is a test row."""
    vote_accuracy: Estimate
    ceiling_macro_f1: Estimate
    """The vote macro-F1 of a model that knows every vote, and answers so as to make that score highest."""
    ceiling_accuracy: Estimate
    """The vote accuracy of a model that always answers with the plurality."""
    any_vote_f1: Estimate
    """The mean F1 of all classes but the neutral one, each present if one coder in five chose it."""
    ties: int
    """Sentences with no plurality label, which only these scores count."""


@dataclass(frozen=True, kw_only=True)
class Scores(Result):
    """Scores as scikit-learn defines them, with `labels=` the label set and `zero_division=0`.

    Each is a float with an `.interval`. With votes, the gold label is the plurality. With several labels,
    accuracy is that of the whole set, and balanced accuracy is the mean of the classes' own.
    """

    macro_f1: Estimate
    macro_precision: Estimate
    macro_recall: Estimate
    weighted_f1: Estimate
    weighted_precision: Estimate
    weighted_recall: Estimate
    micro_f1: Estimate
    accuracy: Estimate
    balanced_accuracy: Estimate
    roc_auc: Estimate | None = None
    average_precision: Estimate | None = None
    brier: Estimate | None = None
    calibration_error: Estimate | None = None
    per_class: dict[str, ClassScores]
    votes: VoteScores | None = None
    confusion: list[list[float]] | None
    """True classes by predicted classes, in the order of `per_class`. None with several labels."""
    kind: Kind
    rows: int
    tested_on: Literal["human", "mixed", "synthetic"] = "human"
    notes: list[str] = field(default_factory=list)
    gold: Gold = field(repr=False, compare=False)
    answers: Answers = field(repr=False, compare=False)


def score(
    predictions: Corpus,
    *,
    split: Split | None = None,
    with_synthetic: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Scores:
    """Score rows that have a gold label and a prediction, with 95% intervals.

    If the file marks test rows, those alone are scored, unless `split` names others. Synthetic rows are
    left out unless `with_synthetic` is set. `notes` says what was left out.
    """
    chosen = select(predictions, split)
    rows = chosen.human + chosen.synthetic if with_synthetic else chosen.human
    if not rows:
        raise TruegainError(
            f"{predictions.name} has only synthetic rows to score, which say little about human text. "
            "To score them all the same, pass --with-synthetic."
        )
    gold = Gold.of(rows, predictions.label_set, name=predictions.name)
    answers = Answers.of(rows, gold.label_set, several=gold.kind == "multi", name=predictions.name)
    scores = _label_scores(gold, answers, Bootstrap(gold.units, resamples, seed))
    if answers.probabilities is not None:
        bootstrap = Bootstrap(gold.units, min(resamples, PROBABILITY_RESAMPLES), seed)
        scores = _with_probability_scores(scores, answers.probabilities, bootstrap)
    if gold.kind == "votes":
        sets = Answers.of(rows, gold.label_set, several=True, name=predictions.name)
        scores = replace(
            scores, votes=_vote_scores(gold, answers, sets, Bootstrap(gold.units, resamples, seed))
        )

    notes = [*failure_notes([predictions]), *chosen.notes, *answers.notes, *gold.notes]
    if chosen.synthetic and with_synthetic:
        notes.append(f"These are apparent scores: {len(chosen.synthetic):,} of the rows are synthetic.")
        return replace(scores, notes=notes, tested_on="mixed" if chosen.human else "synthetic")
    if chosen.synthetic:
        notes.append(f"{predictions.name}: synthetic rows are left out ({len(chosen.synthetic):,}).")
    return replace(scores, notes=notes)


def _label_scores(gold: Gold, answers: Answers, bootstrap: Bootstrap) -> Scores:
    weight = gold.weight[:, None]
    right = weight * (answers.chosen == (gold.positive > 0)).all(axis=1, keepdims=True)
    tallies = [gold.positive * answers.chosen, weight * answers.chosen, gold.positive, right, weight]
    hits, predicted, actual, correct, total = bootstrap.sums(tallies)
    hit, miss, alarm = (bootstrap.imagined(gold.positive, IMAGINED) for _ in range(3))
    counts = Counts(hits, predicted, actual).plus(hits=hit, misses=miss, false_alarms=alarm)
    others = np.maximum(total - actual, 0) + alarm
    rejected = np.maximum(total - actual - predicted + hits, 0)
    by_class = {
        "f1": counts.f1,
        "precision": ratio(counts.hits, counts.predicted),
        "recall": ratio(counts.hits, counts.actual),
        "accuracy": ratio(counts.hits + rejected, counts.actual + others),
    }
    # A side without rows has no recall to average.
    sides = (actual[0] > 0).astype(int) + (others[0] > 1e-9)
    by_class["balanced_accuracy"] = (
        by_class["recall"] + ratio(rejected, others) * (others[0] > 1e-9)
    ) / sides

    units, present = bootstrap.effective_units(gold.positive), actual[0] > 0
    balanced = by_class["balanced_accuracy" if gold.kind == "multi" else "recall"]
    right_one, wrong_one = (bootstrap.imagined(weight, IMAGINED) for _ in range(2))
    overall = {
        "accuracy": ratio(correct + right_one, total + right_one + wrong_one)[:, 0],
        "balanced_accuracy": macro(balanced[:, present], units[present]),
        "micro_f1": f1(hits.sum(axis=1), predicted.sum(axis=1), actual.sum(axis=1)),
    }
    for name in ("f1", "precision", "recall"):
        overall[f"macro_{name}"] = macro(by_class[name], units)
        overall[f"weighted_{name}"] = ratio(
            (centred(by_class[name]) * actual).sum(axis=1), actual.sum(axis=1)
        )
    freedom = bootstrap.freedom(gold.weight)
    estimates = {name: bootstrap.estimate(draws, freedom) for name, draws in overall.items()}
    per_class = {
        label: ClassScores(
            **{name: estimate(draws[:, k], informed=units[k] > 0) for name, draws in by_class.items()},
            support=gold.support[k],
            too_few=bool(gold.sentence_counts[k] < FEW),
        )
        for k, label in enumerate(gold.classes)
    }
    return Scores(
        **estimates,  # type: ignore[arg-type]
        per_class=per_class,
        confusion=None if gold.kind == "multi" else confusion_matrix(gold, answers)[:, :-1].tolist(),
        kind=gold.kind,
        rows=gold.size,
        gold=gold,
        answers=answers,
    )


def _with_probability_scores(scores: Scores, probabilities: Floats, bootstrap: Bootstrap) -> Scores:
    gold = scores.gold
    whole, each = calibration(gold, probabilities, bootstrap)
    per_class = {
        label: replace(scores.per_class[label], brier=own.brier, calibration_error=own.error)
        for label, own in zip(gold.classes, each, strict=True)
    }
    scores = replace(scores, per_class=per_class, brier=whole.brier, calibration_error=whole.error)
    if not len(ranked := rankable(gold)):
        return scores
    ranking = Ranking.of(gold, [probabilities], bootstrap)
    roc_auc, precision, optimism = ranking.roc_auc[:, 0], ranking.average_precision[:, 0], ranking.optimism[0]
    units, freedom = bootstrap.effective_units(gold.positive)[ranked], bootstrap.freedom(gold.weight)
    by_class = unbiased_spread(precision, units)
    for column, label in enumerate(gold.classes[k] for k in ranked):
        per_class[label] = replace(
            per_class[label],
            roc_auc=estimate(roc_auc[:, column]),
            average_precision=estimate(lowered(by_class[:, column], optimism[column])),
        )
    return replace(
        scores,
        roc_auc=bootstrap.estimate(macro(roc_auc, units), freedom),
        average_precision=bootstrap.estimate(lowered(macro(precision, units), optimism.mean()), freedom),
    )


def _vote_scores(gold: Gold, answers: Answers, sets: Answers, bootstrap: Bootstrap) -> VoteScores:
    def macro_f1(view: Gold, counts: Counts, kept: list[bool]) -> list[Estimate]:
        draws = macro(counts.f1[..., kept], bootstrap.effective_units(view.positive)[kept])
        return [bootstrap.estimate(run, bootstrap.freedom(view.weight)) for run in draws.T]

    votes, present = gold.by_vote(), gold.by_any_vote()
    counts = Counts.of(votes, [answers, best_for_accuracy(votes), best_for_macro_f1(votes)], bootstrap)
    own, _, ceiling = macro_f1(votes, counts, [True] * len(gold.classes))
    accuracy = ratio(counts.hits.sum(axis=-1), counts.actual.sum(axis=-1))
    emotions = [label != gold.label_set.neutral or len(gold.classes) == 1 for label in gold.classes]
    return VoteScores(
        vote_macro_f1=own,
        vote_accuracy=bootstrap.estimate(accuracy[:, 0], bootstrap.freedom(votes.weight)),
        ceiling_macro_f1=ceiling,
        ceiling_accuracy=bootstrap.estimate(accuracy[:, 1], bootstrap.freedom(votes.weight)),
        any_vote_f1=macro_f1(present, Counts.of(present, [sets], bootstrap), emotions)[0],
        ties=gold.ties,
    )
