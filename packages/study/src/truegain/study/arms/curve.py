"""The arms of the learning curve: the plain control's linear head, on parts of its training sentences."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.splits import seeded_rank
from truegain.core.votes import Sentence
from truegain.study.arms.design import Arm
from truegain.study.arms.scores import TrainedArm
from truegain.study.arms.training import ArmTrainer
from truegain.study.arms.worth import LearningCurve
from truegain.study.data.folds import Folds

_DIVISORS = (8, 4, 2)
# The heads that are fitted on each part, in all folds together.
_HEADS = 5
_FEWEST_SENTENCES = 40


def learning_curve(training: ArmTrainer, folds: Folds, control: TrainedArm) -> LearningCurve | None:
    """The curve up to the plain `control`'s linear head. None if there are too few sentences for one."""
    planned, seed = curve_arms(folds, training.settings.seed), training.settings.seed
    heads = training.train([arm for arms in planned.values() for arm in arms], linear=True)
    # The mean of the draws that happened to give a model would flatter a size.
    runs = {
        size: [heads[arm.name].runs[0].test_predictions for arm in arms]
        for size, arms in planned.items()
        if all(arm.name in heads for arm in arms)
    }
    return (
        LearningCurve.of(runs | {training_size(folds): [control.runs[0].test_predictions]}, seed)
        if runs
        else None
    )


def curve_arms(folds: Folds, seed: int) -> dict[int, list[Arm]]:
    """For each number of training sentences, the arms that learn a draw of about so many in each fold."""
    whole, planned = training_size(folds), defaultdict(list)
    for divisor in (each for each in _DIVISORS if whole / each >= _FEWEST_SENTENCES):
        for draw in range(math.ceil(_HEADS / folds.count)):
            name = f"curve 1/{divisor}, draw {draw + 1}"
            parts = [
                Arm(
                    name,
                    "",
                    "curve",
                    thinned(fold.corpus, 1 / divisor, seed + draw * folds.count + n),
                    fold=fold,
                )
                for n, fold in enumerate(folds.parts)
            ]
            planned[round(whole / divisor)].append(replace(parts[0], parts=parts))
    return dict(planned)


def training_size(folds: Folds) -> int:
    """The sentences that a fold's control learns, on average."""
    return round(fmean(len(_training_sentences(fold.corpus)) for fold in folds.parts))


def thinned(corpus: Corpus, share: float, seed: int) -> list[Row]:
    """A share of each class's training sentences, and at least one. Of several labels, the rarest counts."""
    sentences = _training_sentences(corpus)
    labels = [each.labels if corpus.kind == "multi" else [each.label or ""] for each in sentences]
    sizes, classes = Counter(name for own in labels for name in own), defaultdict(list)
    for sentence, own in zip(sentences, labels, strict=True):
        classes[min(own, key=lambda name: (sizes[name], name), default="")].append(sentence)
    kept = set()
    for members in classes.values():
        members.sort(key=lambda each: seeded_rank(each.key, seed))
        kept |= {row.id for each in members[: max(1, round(share * len(members)))] for row in each.rows}
    return [row for row in corpus.training if row.id in kept]


def _training_sentences(corpus: Corpus) -> list[Sentence]:
    clean = {row.id for row in corpus.audit.clean(corpus.training) if row.weight}
    return [sentence for sentence in corpus.sentences if sentence.row.id in clean]
