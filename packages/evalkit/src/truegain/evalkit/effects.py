"""The apparent and the true effect of synthetic training data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from truegain.core.contract import Split, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.scores import Floats
from truegain.evalkit.answers import Answers
from truegain.evalkit.bootstrap import ALPHA, PROBABILITY_RESAMPLES, RESAMPLES, Bootstrap, estimate
from truegain.evalkit.counts import FEW, IMAGINED, Counts, macro
from truegain.evalkit.gold import Gold
from truegain.evalkit.inference import Contrast, Side, Verdict, better, holm, verdict
from truegain.evalkit.matching import Matched, Run, match
from truegain.evalkit.ranking import Ranking, rankable
from truegain.evalkit.results import Estimate, Interval, Result, count
from truegain.evalkit.untraced import failure_notes, synthetic_check
from truegain.evalkit.wording import summarise

Condition = list[tuple[Gold, Answers]]
"""A side's runs, each with the rows that it is tested on."""

_SIGNED = (-1.0, 1.0)


@dataclass(frozen=True, kw_only=True)
class Difference(Result):
    """What augmentation does to one class's F1, or to the macro-F1. Scores are means over seeds."""

    true: Estimate
    """`augmented` − `baseline`, both on the human test rows."""
    apparent: Estimate | None = None
    """`mixed` − `baseline`. None without held-out synthetic rows."""
    verdict: Verdict
    """About the synthetic data. It takes two runs a side to tell the data from the luck of training."""
    better: Side | None
    """Whose trained models score higher beyond the luck of the test rows, whatever the cause."""
    p_value: float
    """For a class, adjusted for testing all of them."""
    rows_needed: int | None
    """Where it cannot tell: the size of a test set like this one that would show an effect of this size."""
    baseline: float
    augmented: float
    mixed: float | None = None
    """The augmented model on human and held-out synthetic rows."""
    roc_auc: Estimate | None = None
    average_precision: Estimate | None = None
    """The true effect on the threshold-free scores, if every file has probabilities."""
    support: float
    synthetic_support: float = 0
    too_few: bool

    @property
    def true_interval(self) -> Interval:
        return self.true.interval


@dataclass(frozen=True, kw_only=True)
class Effect(Result):
    """The comparison of a baseline with an augmented model, overall and by class."""

    macro: Difference
    per_class: dict[str, Difference]
    vote_macro: Difference | None = None
    """With votes: the effect when every vote is a test row. `macro` is that on plurality labels."""
    seeds: dict[str, int]
    provisional: bool
    """Whether a side has only one seed, so that there is no verdict."""
    synthetic_check: SyntheticCheck | None
    """Whether the augmented side learned rows without provenance, and whether their file failed its test."""
    collapsed: list[str]
    """Baselines that give nearly every row one answer."""
    notes: list[str]
    baseline: Condition = field(repr=False, compare=False)
    augmented: Condition = field(repr=False, compare=False)
    mixed: Condition = field(repr=False, compare=False)

    @property
    def attributable(self) -> bool:
        """Whether a difference between the sides can be put down to the synthetic data at all."""
        return not (self.provisional or self.collapsed or self.synthetic_check == "failed")

    @property
    def findings(self) -> list[str]:
        """The answer in plain words, a paragraph each: the verdict, then what qualifies it."""
        return list(summarise(self))

    @property
    def summary(self) -> str:
        """The findings as one text."""
        return " ".join(self.findings)

    def to_dict(self) -> dict[str, Any]:
        return {"summary": self.summary, **super().to_dict()}


def effect(
    baseline: Sequence[Corpus],
    augmented: Sequence[Corpus],
    *,
    split: Split | None = None,
    allow_collapsed: bool = False,
    seedless: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Effect:
    """Compare two models' predictions, a corpus for each seed of training, with a paired bootstrap.

    All files hold the same human test rows. The augmented ones may add held-out synthetic rows, which give
    the apparent effect. A baseline that has collapsed to one class is refused; with `allow_collapsed` it is
    compared, and every verdict is "cannot tell". So it is with one run on a side, unless that side is
    the baseline and `seedless` says that its training draws no random numbers.
    """
    matched = match(baseline, augmented, split)
    gold = matched.gold
    collapsed = [
        run.name for run in matched.baseline if _has_collapsed(gold, run, refuse=not allow_collapsed)
    ]
    sides = [_distinct(side, matched.notes) for side in (matched.baseline, matched.augmented)]
    matched = replace(matched, baseline=sides[0], augmented=sides[1])

    counts, differences = _true_effect(gold, matched, Bootstrap(gold.units, resamples, seed))
    synthetic = _synthetic_condition(matched)
    if synthetic:
        differences = _with_apparent(differences, counts, synthetic, matched, (seed, 1))
    differences = _with_ranking(differences, matched, min(resamples, PROBABILITY_RESAMPLES), seed)
    vote_macro = None
    if gold.kind == "votes":
        vote_macro = _true_effect(gold.by_vote(), matched, Bootstrap(gold.units, resamples, seed))[1][-1]
    provisional = len(sides[1]) < 2 or (len(sides[0]) < 2 and not seedless)
    check, baseline_check = synthetic_check(augmented), synthetic_check(baseline)

    def supported(found: Difference) -> Difference:
        if collapsed or (check if found.true >= 0 else baseline_check) == "failed":
            return replace(found, verdict="cannot tell", better=None, rows_needed=None)
        return replace(found, verdict="cannot tell") if provisional else found

    differences = [supported(each) for each in differences]
    vote_macro = supported(vote_macro) if vote_macro and not collapsed else None
    human = [(gold, run.answers) for run in matched.augmented]
    return Effect(
        macro=differences[-1],
        per_class=dict(zip(gold.classes, differences[:-1], strict=True)),
        vote_macro=vote_macro,
        seeds={"baseline": len(sides[0]), "augmented": len(sides[1])},
        provisional=provisional,
        synthetic_check=check,
        collapsed=collapsed,
        notes=matched.notes + failure_notes(baseline),
        baseline=[(gold, run.answers) for run in matched.baseline],
        augmented=human,
        mixed=[(g + more, a + others) for (g, a), (more, others) in zip(human, synthetic, strict=False)],
    )


def _has_collapsed(gold: Gold, run: Run, *, refuse: bool) -> bool:
    """Whether 99% of the rows get one answer, though the other answers are right twenty times as often."""
    usual = run.answers.chosen.mean(axis=0) > 0.5
    otherwise = (run.answers.chosen != usual).any(axis=1).mean()
    truly_otherwise = ((gold.positive > 0) != usual).any(axis=1)[gold.weight > 0].mean()
    if otherwise > 0.01 or truly_otherwise <= 20 * otherwise:
        return False
    if refuse:
        answer = " and ".join(f'"{gold.classes[k]}"' for k in np.flatnonzero(usual)) or "no class"
        raise TruegainError(
            f"{run.name}: the baseline has collapsed. It predicts {answer} for {1 - otherwise:.1%} of the "
            "rows, so any model would seem a gain. Train it for longer, or with class weights."
        )
    return True


def _distinct(runs: list[Run], notes: list[str]) -> list[Run]:
    """A side's runs without copies, which would pass for seeds that agree."""
    kept: list[Run] = []
    for run in runs:
        if same := next((other for other in kept if run.answers.repeats(other.answers)), None):
            notes.append(f"{run.name} holds the same answers as {same.name}, and counts as no further seed.")
        else:
            kept.append(run)
    return kept


def _true_effect(gold: Gold, matched: Matched, bootstrap: Bootstrap) -> tuple[Counts, list[Difference]]:
    """The counts of all runs, and the difference for each class and then for their mean."""
    counts = Counts.of(gold, [run.answers for run in (*matched.baseline, *matched.augmented)], bootstrap)
    before, after = _paired_f1(counts, len(matched.baseline), gold, bootstrap)
    freedom = bootstrap.freedom(gold.weight)
    contrast = Contrast.of(before, after, bootstrap, freedom)
    present = gold.positive.any(axis=0)
    informed = np.append(present, True) & (freedom > 0)
    means = [side.mean(axis=1, keepdims=True) for side in (before, after)]
    models = contrast if counts.hits.shape[1] == 2 else Contrast.of(means[0], means[1], bootstrap, freedom)
    p_values, of_models = (np.where(informed, each.p_values, 1.0) for each in (contrast, models))
    for each in (p_values, of_models):
        each[:-1][present] = holm(each[:-1][present])
    alphas = [ALPHA / present.sum()] * len(gold.classes) + [ALPHA]
    supports, sentences = (
        [*gold.support, gold.size],
        [*gold.sentence_counts, round(gold.sentence_counts.sum())],
    )

    differences = []
    for k, draws in enumerate(contrast.draws.T):
        found = verdict(draws[0], p_values[k])
        open_question = found == "cannot tell" and informed[k]
        differences.append(
            Difference(
                true=estimate(draws, _SIGNED, informed=informed[k]),
                verdict=found,
                better=better(draws[0], min(of_models[k], p_values[k])),
                p_value=float(p_values[k]),
                rows_needed=contrast.rows_needed(k, gold.size, alphas[k]) if open_question else None,
                baseline=float(before[0, :, k].mean()),
                augmented=float(after[0, :, k].mean()),
                support=supports[k],
                too_few=bool(sentences[k] < FEW),
            )
        )
    return counts, differences


def _paired_f1(counts: Counts, baselines: int, gold: Gold, bootstrap: Bootstrap) -> list[Floats]:
    """Each side's F1 as draws by runs by classes, and the macro-F1 as one more class."""
    sides = (counts.runs(slice(baselines)), counts.runs(slice(baselines, None)))

    def with_prior(pseudo_count: float) -> list[Floats]:
        """The prior's rows are those on which the sides disagree."""
        caught, alarms = [
            [bootstrap.imagined(gold.positive, pseudo_count)[:, None] for _ in sides] for _ in range(2)
        ]
        return [
            side.plus(hits=caught[own], misses=caught[1 - own], false_alarms=alarms[own]).f1
            for own, side in enumerate(sides)
        ]

    # A pseudo-count for each class would add up to more disagreement than two like models have, so in
    # the mean the classes share one. Without any, two rows that differ would be a clear difference.
    units = bootstrap.effective_units(gold.positive)
    by_class, shared = with_prior(IMAGINED), with_prior(IMAGINED / np.count_nonzero(units))
    return [np.dstack([own, macro(mean, units)]) for own, mean in zip(by_class, shared, strict=True)]


def _synthetic_condition(matched: Matched) -> Condition:
    """Each augmented run on its held-out synthetic rows. Empty unless every run has some."""
    gold, condition = matched.gold, []
    for run in matched.augmented:
        rows = [row for row in run.synthetic if all(map(gold.label_set.find, row.counts))]
        if foreign := len(run.synthetic) - len(rows):
            matched.notes.append(f"{run.name}: synthetic rows of other classes are left out ({foreign:,}).")
        if rows:
            answers = Answers.of(rows, gold.label_set, several=gold.kind == "multi", name=run.name)
            condition.append((Gold.of(rows, gold.label_set, name=run.name), answers))
    if 0 < len(condition) < len(matched.augmented):
        matched.notes.append("There is no apparent effect, since only some seeds have synthetic test rows.")
        return []
    return condition


def _with_apparent(
    differences: list[Difference],
    human: Counts,
    synthetic: Condition,
    matched: Matched,
    seed: tuple[int, int],
) -> list[Difference]:
    gold, baselines, resamples = matched.gold, len(matched.baseline), len(human.hits) - 1
    bootstrap = Bootstrap(gold.units, resamples, seed)
    units = bootstrap.effective_units(gold.positive)
    added = Counts.of_own_rows(synthetic, resamples, (*seed, 1))
    mixed = human.runs(slice(baselines, None)).plus(
        hits=added.hits, misses=added.actual - added.hits, false_alarms=added.predicted - added.hits
    )
    hit, miss, alarm = (bootstrap.imagined(gold.positive, IMAGINED)[:, None] for _ in range(3))
    before, after = (
        np.dstack([side.plus(hits=hit, misses=miss, false_alarms=alarm).f1, macro(side.f1, units)])
        for side in (human.runs(slice(baselines)), mixed)
    )
    freedom = bootstrap.freedom(gold.weight)
    draws = Contrast.of(before, after, bootstrap, freedom).draws
    supports = [*added.actual[0].mean(axis=0), np.mean([rows.size for rows, _ in synthetic])]
    return [
        replace(
            difference,
            apparent=estimate(draws[:, k], _SIGNED, informed=freedom > 0 and difference.support > 0),
            mixed=float(after[0, :, k].mean()),
            synthetic_support=count(float(supports[k])),
        )
        for k, difference in enumerate(differences)
    ]


def _with_ranking(
    differences: list[Difference], matched: Matched, resamples: int, seed: int
) -> list[Difference]:
    gold, runs = matched.gold, (*matched.baseline, *matched.augmented)
    given = [run.answers.probabilities for run in runs if run.answers.probabilities is not None]
    if len(given) < len(runs) or not len(ranked := rankable(gold)):
        return differences
    bootstrap = Bootstrap(gold.units, resamples, seed)
    units, freedom = bootstrap.effective_units(gold.positive)[ranked], bootstrap.freedom(gold.weight)
    ranking = Ranking.of(gold, given, bootstrap)
    both = [np.dstack([x, macro(x, units)]) for x in (ranking.roc_auc, ranking.average_precision)]
    first = len(matched.baseline)
    roc_auc, precision = (Contrast.of(x[:, :first], x[:, first:], bootstrap, freedom).draws for x in both)
    differences = list(differences)
    for column, k in enumerate([*ranked, -1]):
        differences[k] = replace(
            differences[k],
            roc_auc=estimate(roc_auc[:, column], _SIGNED, informed=freedom > 0),
            average_precision=estimate(precision[:, column], _SIGNED, informed=freedom > 0),
        )
    return differences
