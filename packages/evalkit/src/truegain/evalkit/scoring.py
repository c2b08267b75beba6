"""One model's scores, each with an interval."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Literal

import numpy as np

from truegain.core.contract import Split
from truegain.core.corpus import Corpus, Kind
from truegain.core.errors import TruegainError
from truegain.core.gold import GoldMatrix
from truegain.core.scores import Floats, numbered, ratio
from truegain.evalkit.group_scores import ScoresByGroup, by_group
from truegain.evalkit.inputs.answers import Answers
from truegain.evalkit.inputs.gold import FEW, Gold
from truegain.evalkit.inputs.selection import failure_notes, select
from truegain.evalkit.results import OVERALL, Estimate, Result, of_class
from truegain.evalkit.stats.bootstrap import PROBABILITY_RESAMPLES, RESAMPLES, Bootstrap, macro
from truegain.evalkit.stats.calibration import calibration_scores
from truegain.evalkit.stats.ceiling import best_for_macro_f1
from truegain.evalkit.stats.counts import Counts, confusion_matrix, label_scores
from truegain.evalkit.stats.ranking import ranking_scores


class ClassScores(Result, kw_only=True):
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


class VoteScores(Result, kw_only=True):
    """The further scores of a corpus with coders' votes."""

    vote_macro_f1: Estimate
    """Every vote is a test row."""
    ceiling_macro_f1: Estimate
    """The vote macro-F1 of a model that knows every vote, and answers so as to make that score highest."""
    vote_accuracy: Estimate
    ceiling_accuracy: Estimate
    """The vote accuracy of a model that always answers with the plurality."""
    any_vote_f1: Estimate
    """The mean F1 of all classes but the neutral one, each present if one coder in five chose it."""
    ties: int
    """Sentences with no plurality label, which only these scores count."""


class Scores(Result, kw_only=True):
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
    tested_on: Literal["human", "mixed", "synthetic"]
    notes: list[str]
    by_group: ScoresByGroup | None = None
    gold: Gold = field(repr=False, compare=False)
    answers: Answers = field(repr=False, compare=False)


def score(
    predictions: Corpus,
    *,
    split: Split | None = None,
    with_synthetic: bool = False,
    by: Sequence[str] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Scores:
    """Score one model, with 95% intervals. `notes` says which rows were left out.

    Args:
        predictions: Rows with a gold label and a prediction, probabilities or both.
        split: The rows to score. By default the test rows, if the file marks any.
        with_synthetic: Score synthetic test rows too, which gives the apparent score.
        by: Fields whose values form groups, to score each and see whether the model errs alike in all.
        resamples, seed: Those of the bootstrap.
    """
    scored = select(predictions, split)
    synthetic = scored.synthetic if with_synthetic else []
    corpus = replace(predictions, rows=scored.human + synthetic)
    if not corpus.rows:
        raise TruegainError(
            f"{corpus.name} has only synthetic rows to score, which say little about human text. "
            "To score them all the same, pass --with-synthetic."
        )
    gold = Gold.read(corpus)
    multi_label = gold.multi_label
    answers = Answers.read(corpus, multi_label=multi_label)
    found = label_scores(
        gold, answers.chosen, Bootstrap(gold.units, resamples, seed), multi_label=multi_label
    )
    if answers.probabilities is not None:
        bootstrap = Bootstrap(gold.units, min(resamples, PROBABILITY_RESAMPLES), seed)
        found |= calibration_scores(gold, answers.probabilities, bootstrap, multi_label=multi_label)
        found |= ranking_scores(gold, answers.probabilities, bootstrap)
    if gold.kind == "votes":
        sets = Answers.read(corpus, multi_label=True).chosen
        bootstrap = Bootstrap(gold.units, resamples, seed)
        found["votes"] = {OVERALL: _vote_scores(gold, answers.chosen, sets, bootstrap)}
    found["support"] = dict(enumerate(gold.support))
    found["too_few"] = dict(enumerate((gold.sentence_counts < FEW).tolist()))

    notes = [*failure_notes(predictions), *scored.notes, *answers.notes, *gold.notes]
    if synthetic:
        notes.append(f"These are apparent scores: {len(synthetic):,} of the rows are synthetic.")
    elif scored.synthetic:
        notes.append(f"{corpus.name}: synthetic rows are left out ({len(scored.synthetic):,}).")
    return Scores(
        **of_class(found, OVERALL),
        per_class={label: ClassScores(**of_class(found, k)) for k, label in enumerate(gold.classes)},
        confusion=None if multi_label else confusion_matrix(gold, answers.chosen)[:, :-1].tolist(),
        kind=gold.kind,
        rows=gold.size,
        tested_on="human" if not synthetic else "mixed" if scored.human else "synthetic",
        notes=notes,
        by_group=by_group(gold, answers, by, corpus.name, resamples, seed) if by else None,
        gold=gold,
        answers=answers,
    )


def _vote_scores(gold: Gold, chosen: Floats, sets: Floats, bootstrap: Bootstrap) -> VoteScores:
    """`chosen` has one class a row, and `sets` any number."""

    def macro_f1(view: GoldMatrix, counts: Counts, kept: list[bool]) -> list[Estimate]:
        draws = macro(counts.f1[..., kept], bootstrap.effective_units(view.positive)[kept])
        return [bootstrap.estimate(run, view.weight) for run in draws.T]

    votes, present, one_hot = gold.every_vote(), gold.any_vote(), np.eye(len(gold.classes))
    plurality = one_hot[votes.positive.argmax(axis=1)]
    best = one_hot[best_for_macro_f1(votes.positive, numbered(map(id, gold.sentences)))]
    counts = Counts.of(votes, [chosen, plurality, best], bootstrap)
    own, _, ceiling = macro_f1(votes, counts, [True] * len(gold.classes))
    accuracy = ratio(counts.hits.sum(axis=-1), counts.actual.sum(axis=-1))
    emotions = [label != gold.label_set.neutral or len(gold.classes) == 1 for label in gold.classes]
    return VoteScores(
        vote_macro_f1=own,
        vote_accuracy=bootstrap.estimate(accuracy[:, 0], votes.weight),
        ceiling_macro_f1=ceiling,
        ceiling_accuracy=bootstrap.estimate(accuracy[:, 1], votes.weight),
        any_vote_f1=macro_f1(present, Counts.of(present, [sets], bootstrap), emotions)[0],
        ties=round((present.weight / gold.sampling).sum()) - gold.size,
    )
