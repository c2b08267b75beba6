"""How often evalkit's 95% intervals cover a known truth.

    uv run python benchmarks/evalkit_coverage.py [--trials 1000] [--only PATTERN]

Each trial draws a test set from a simulated world and goes through the public API. The truth is
scikit-learn's score on a very large draw from the same world.
"""

import argparse
import gc
import hashlib
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from multiprocessing import get_context
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.labels import emotions

Array = NDArray[Any]

NAMES = emotions().names
# The plurality labels of the Widmann test split, in the order of NAMES.
SKEWED = np.array([12, 47, 44, 35, 62, 33, 94, 304, 496]) / 1127
RESAMPLES = 1_000


@dataclass(frozen=True)
class World:
    """Sentences, and two kinds of model that share most of their mistakes."""

    rows: int = 1_127
    gain: float = 0.35
    """How much more clearly the augmented model sees the six smallest classes."""
    group_size: int = 1
    """Rows of a group share their difficulty, and how much the augmented model gains on them."""
    seeds: tuple[int, int] = (1, 1)
    """The runs of the baseline and of the augmented model."""
    luck: tuple[float, float] = (0, 0)
    """On each side, how much a run's skill varies with its seed, overall and at each class."""
    folds: int = 1
    """A run is a cross-validation, and each of its folds has a seed of its own."""
    copies: int = 1
    multi: bool = False
    probabilities: bool = False

    def draw(self, random: np.random.Generator, prior: Array = SKEWED) -> tuple[Array, list[Array]]:
        """Which classes each row has, and the logits of each baseline and then each augmented run."""
        shape = (self.rows, len(NAMES))
        if self.multi:
            gold = random.random(shape) < prior
        else:
            gold = np.eye(len(NAMES), dtype=bool)[random.choice(len(NAMES), self.rows, p=prior)]
        by_group = random.normal(0, 0.5 * (self.group_size > 1), (2, self.rows))
        ease, luck = by_group[:, np.arange(self.rows) // self.group_size, None]
        shared = random.normal(0, 0.9, shape) + 0.3 * np.log(SKEWED)
        runs = []
        for augmented in np.repeat([0, 1], self.seeds):
            skill = 1.7 + ease + augmented * (luck + self.gain * (np.arange(len(NAMES)) < 6))
            if spread := self.luck[augmented]:
                by_fold = random.normal(0, 0.08, (self.folds, 1)) + random.normal(
                    0, 0.15, (self.folds, len(NAMES))
                )
                skill = skill + spread * by_fold[np.arange(self.rows) // self.group_size % self.folds]
            runs.append(gold * skill + shared + random.normal(0, 0.45, shape))
        return gold, runs

    def chosen(self, logits: Array) -> Array:
        return logits > (0.6 if self.multi else logits.max(axis=1, keepdims=True) - 1e-12)

    def corpus(self, gold: Array, logits: Array) -> Corpus:
        labels, said = (
            (ticks @ 2 ** np.arange(len(NAMES))).tolist() * self.copies
            for ticks in (gold, self.chosen(logits))
        )
        rows = [
            row(i, i % self.rows, self.group_size, self.multi, *codes)
            for i, codes in enumerate(zip(labels, said, strict=True))
        ]
        if self.folds > 1:
            folds = (np.arange(len(rows)) % self.rows // self.group_size % self.folds).tolist()
            rows = [each.replace(fold=k, model_split="test") for each, k in zip(rows, folds, strict=True)]
        if self.probabilities:
            given = softmax(1.5 * logits, axis=1).tolist() * self.copies
            rows = [
                each.replace(probabilities=dict(zip(NAMES, own, strict=True)))
                for each, own in zip(rows, given, strict=True)
            ]
        return Corpus(rows, emotions())

    def true_effect(self, rows: int = 1_000_000) -> Array:
        """The effect on each class's F1 and then on their mean, over all sentences and all seeds."""
        # Seeds vary between draws, so their mean takes many draws.
        parts, random = (400 if any(self.luck) else 10), np.random.default_rng(0)
        part = replace(self, rows=rows // parts * (2 if any(self.luck) else 1))
        draws = (part.draw(random) for _ in range(parts))
        gold, *sides = np.hstack([(g, self.chosen(runs[0]), self.chosen(runs[-1])) for g, runs in draws])
        before, after = ([f1_score(*pair) for pair in zip(gold.T, side.T, strict=True)] for side in sides)
        by_class = np.subtract(after, before)
        return np.append(by_class, by_class.mean())


@lru_cache(200_000)
def row(number: int, sentence: int, group_size: int, multi: bool, gold: int, said: int) -> Row:
    """A row whose classes are given as bits. Building rows would cost as much as evaluating them."""
    labels, predicted = ([name for k, name in enumerate(NAMES) if bits >> k & 1] for bits in (gold, said))
    return Row(
        id=str(number),
        text=hashlib.blake2b(str(sentence).encode(), digest_size=10).hexdigest(),
        group=str(sentence // group_size) if group_size > 1 else None,
        label=None if multi else labels[0],
        labels=labels if multi else None,
        prediction=predicted if multi else predicted[0],
    )


def covered(estimates: Sequence[Any], truths: Array) -> list[bool]:
    """Whether each interval holds its truth. A figure that is withheld counts as a miss."""
    return [
        each is not None and each.interval[0] <= truth <= each.interval[1]
        for each, truth in zip(estimates, truths, strict=True)
    ]


def width(estimate: Any) -> float:
    return float(np.ptp(estimate.interval))


def effect_trial(world: World, truth: Array, trial: int) -> list[float]:
    """Hits for each class and for the macro effect, its width, whether a side's models are called better,
    and whether the macro effect or any class got a verdict."""
    gold, runs = world.draw(np.random.default_rng([1, trial]))
    corpora = [world.corpus(gold, logits) for logits in runs]
    first = world.seeds[0]
    found = evalkit.effect(corpora[:first], corpora[first:], resamples=RESAMPLES, seed=trial)
    hits = covered([each.true for each in (*found.per_class.values(), found.macro)], truth)
    any_class = any(each.verdict != "cannot tell" for each in found.per_class.values())
    macro = found.macro
    return [*hits, width(macro.true), macro.better is not None, macro.verdict != "cannot tell", any_class]


def shares_trial(world: World, prior: Array, trial: int) -> list[float]:
    """Hits for each class's share of 2,000 unlabelled rows, their mean width, and two mean errors."""
    random, corpus = np.random.default_rng([2, trial]), replace(world, rows=2_000)
    (gold, runs), (unseen, said) = world.draw(random), corpus.draw(random, prior)
    predictions, tested = corpus.corpus(unseen, said[0]), world.corpus(gold, runs[0])
    found = (
        evalkit.shares(predictions, tested, method="correction", resamples=RESAMPLES, seed=trial)
        .groups[0]
        .shares.values()
    )
    corrected = [share.corrected for share in found]
    errors = np.abs([[s.corrected or 0 for s in found], [s.predicted for s in found]] - prior).mean(axis=1)
    return [*covered(corrected, prior), np.mean([width(c) for c in corrected if c is not None]), *errors]


def true_scores(world: World) -> Array:
    """F1, ROC AUC and average precision, each by class and then as their mean."""
    gold, runs = replace(world, rows=400_000).draw(np.random.default_rng(0))
    said, probabilities = world.chosen(runs[0]), softmax(1.5 * runs[0], axis=1)
    measures = ((f1_score, said), (roc_auc_score, probabilities), (average_precision_score, probabilities))
    by_class = np.array([[f(*pair) for pair in zip(gold.T, x.T, strict=True)] for f, x in measures])
    return np.column_stack([by_class, by_class.mean(axis=1)])


def score_trial(world: World, truth: Array, trial: int) -> list[list[bool]]:
    gold, runs = world.draw(np.random.default_rng([3, trial]))
    found = evalkit.score(world.corpus(gold, runs[0]), resamples=RESAMPLES, seed=trial)
    overall = {"f1": found.macro_f1, "roc_auc": found.roc_auc, "average_precision": found.average_precision}
    return [
        covered([*(getattr(own, name) for own in found.per_class.values()), whole], truths)
        for (name, whole), truths in zip(overall.items(), truth, strict=True)
    ]


@dataclass(frozen=True)
class Noise:
    """Labels with planted errors, and a model that leans towards the large classes."""

    skill: float
    prior: tuple[float, ...]
    planted: float = 0.03
    """The share of rows whose label is drawn again, from the prior."""
    rows: int = 1_000
    hard: float = 0
    """How much the model's skill varies between rows, as a share of it."""


def suspects_trial(world: Noise, _: object, trial: int) -> list[int]:
    """How many labels are wrong, how many rows are listed, and how many of those are wrong."""
    random, classes = np.random.default_rng([4, trial]), len(world.prior)
    truth, other = random.choice(classes, (2, world.rows), p=world.prior)
    labels = np.where(random.random(world.rows) < world.planted, other, truth)
    skill = world.skill * random.normal(1, world.hard, (world.rows, 1))
    signal = skill * np.eye(classes)[truth] + random.normal(size=(world.rows, classes))
    given = softmax(1.5 * (world.skill * signal + np.log(world.prior)), axis=1).tolist()
    rows = [
        row(i, i, 1, False, 2**label, 1).replace(
            prediction=None, probabilities=dict(zip(NAMES, own, strict=False))
        )
        for i, (label, own) in enumerate(zip(labels.tolist(), given, strict=True))
    ]
    side = [Corpus(rows, emotions())]
    listed = [int(each.id) for each in evalkit.errors(side, side).suspects]
    return [int((labels != truth).sum()), len(listed), int((labels != truth)[listed].sum())]


NOISE = {
    f"{name} model, {classes}": Noise(skill, prior, planted=0.1, hard=0.2)
    for name, skill in (("weak", 1), ("middling", 2.5), ("strong", 4))
    for classes, prior in (("two classes, 85 to 15", (0.85, 0.15)), ("nine classes", tuple(SKEWED)))
}
EFFECTS = {
    "1,127 rows": World(),
    "400 rows": World(rows=400),
    "3,000 rows": World(rows=3_000),
    "no effect": World(gain=0),
    "45 groups of 25": World(rows=1_125, group_size=25),
    "three seeds a side": World(seeds=(3, 3), luck=(1, 1)),
    "several labels": World(multi=True),
    **{f"five folds, luck {n}": World(rows=1_500, folds=5, luck=(n, n)) for n in (0, 1, 3, 6)},
    "five folds, luck 3, no effect": World(rows=1_500, gain=0, folds=5, luck=(3, 3)),
    "two folds, luck 3": World(rows=1_500, folds=2, luck=(3, 3)),
}
# No effect, and seeds that matter: on both sides alike, much, or on the side with fewer runs.
NO_EFFECT = {
    f"{seeds[0]} against {seeds[1]} runs, luck {luck[0]} and {luck[1]}": World(gain=0, seeds=seeds, luck=luck)
    for seeds in ((2, 2), (2, 3), (3, 3), (2, 5), (1, 1), (1, 3))
    for luck in ((1, 1), (3, 3), (3, 1))
}
SHIFTED = np.array([6, 16, 8, 2, 3, 5, 10, 35, 15]) / 100
SHARES = {
    "predictions, shares as in the gold rows": (World(), SKEWED),
    "predictions, other shares": (World(), SHIFTED),
    "probabilities, shares as in the gold rows": (World(probabilities=True), SKEWED),
    "probabilities, other shares": (World(probabilities=True), SHIFTED),
}


def lines(pool: ProcessPoolExecutor, trials: int, only: str) -> Iterator[str]:
    def mean(trial: Any, world: World | Noise, truth: Array) -> Array:
        outcomes = pool.map(trial, [world] * trials, [truth] * trials, range(trials), chunksize=25)
        return np.asarray(np.mean(list(outcomes), axis=0))

    def classes(hits: Sequence[float]) -> str:
        return f"classes {min(hits):.1%} to {max(hits):.1%}"

    for name, world in EFFECTS.items():
        if re.search(only, f"effect, {name}"):
            *hits, macro, wide, _, told, any_class = mean(effect_trial, world, world.true_effect())
            yield (
                f"effect, {name}: macro {macro:.1%}, {classes(hits)}, width {wide:.4f}, "
                f"a verdict overall {told:.1%} and on any class {any_class:.1%}"
            )
    for name, world in NO_EFFECT.items():
        if re.search(only, f"false verdicts, {name}"):
            *_, ahead, told, any_class = mean(effect_trial, world, np.zeros(len(NAMES) + 1))
            verdicts = f"overall {told:.1%}, on any class {any_class:.1%}"
            yield f"false verdicts, {name}: {verdicts}; one side's models score higher {ahead:.1%}"
    for name, noise in NOISE.items():
        if re.search(only, f"suspect labels, {name}"):
            wrong, listed, right = mean(suspects_trial, noise, SKEWED)
            counts = f"{wrong:.1f} planted, {listed:.1f} listed, {right:.1f} of them rightly"
            yield f"suspect labels, {name}: {counts}"
    if re.search(only, "repeated rows"):
        once, five_times = (
            np.mean([effect_trial(World(copies=copies), np.zeros(10), trial)[10] for trial in range(20)])
            for copies in (1, 5)
        )
        yield f"repeated rows: width {once:.4f}, and {five_times:.4f} with every row five times"
    for name, (world, prior) in SHARES.items():
        if re.search(only, f"shares, {name}"):
            *hits, wide, corrected, counted = mean(shares_trial, world, prior)
            errors = f"mean error {corrected:.3f} corrected and {counted:.3f} counted"
            yield f"shares, {name}: {classes(hits)}, width {wide:.3f}, {errors}"
    if re.search(only, "score"):
        world = World(probabilities=True)
        means = mean(score_trial, world, true_scores(world))
        for name, (*hits, macro) in zip(("F1", "ROC AUC", "average precision"), means, strict=True):
            yield f"score, {name}: macro {macro:.1%}, {classes(hits)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1_000)
    parser.add_argument("--only", default="", help='Run the lines whose name matches this, such as "shares".')
    arguments = parser.parse_args()
    with ProcessPoolExecutor(
        None, get_context("spawn"), initializer=gc.set_threshold, initargs=(100_000,)
    ) as pool:
        for line in lines(pool, arguments.trials, arguments.only):
            print(line, flush=True)


if __name__ == "__main__":
    main()
