"""Measuring the apparent and the true effect of synthetic training data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from truegain.core.contract import Split
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.gold import GoldMatrix
from truegain.core.scores import Floats
from truegain.evalkit.inputs.answers import Answers, all_probabilities
from truegain.evalkit.inputs.gold import FEW, Gold
from truegain.evalkit.inputs.runs import Run, match
from truegain.evalkit.inputs.selection import failure_notes, synthetic_check
from truegain.evalkit.results import OVERALL, count
from truegain.evalkit.stats.bootstrap import ALPHA, PROBABILITY_RESAMPLES, RESAMPLES, Bootstrap, macro
from truegain.evalkit.stats.contrast import Contrast, Folds, typical_detectable
from truegain.evalkit.stats.counts import Counts, paired_f1
from truegain.evalkit.stats.ranking import ranking_effects
from truegain.evalkit.verdict import Difference, Effect, Side, Verdict


def effect(
    baseline: Sequence[Corpus],
    augmented: Sequence[Corpus],
    *,
    split: Split | None = None,
    allow_collapsed: bool = False,
    seedless: bool | Literal["both"] = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Effect:
    """Compare two sides' predictions with a paired bootstrap. A verdict takes two runs a side, or folds.

    A run may be the pooled predictions of a cross-validation: rows with their `fold` and the `model_split`
    "test". One such run a side is enough, provided that each fold was trained with a seed of its own.

    Args:
        baseline: Predictions without synthetic data, a corpus for each seed of training.
        augmented: Those with it, on the same human rows. Synthetic test rows give the apparent effect.
        split: The rows to judge on. By default the test rows.
        allow_collapsed: Compare a baseline that has collapsed to one class, with no verdict, and not refuse.
        seedless: The baseline's training draws no random numbers, so one run of it is enough. With "both",
            neither side's does.
        resamples, seed: Those of the bootstrap.
    """
    before, after, notes = match(baseline, augmented, split)
    collapsed = [run.name for run in before if _has_collapsed(run, refuse=not allow_collapsed)]
    gold, before, after = before[0].gold, _distinct(before, notes), _distinct(after, notes)
    chosen, first = [run.answers.chosen for run in before + after], len(before)
    seeded = [side for side, exempt in ((before, seedless), (after, seedless == "both")) if not exempt]
    lacks_seeds = any(len(side) < 2 for side in seeded)
    folds = _shared_folds([run for side in seeded for run in side], notes) if lacks_seeds else None
    provisional = lacks_seeds and not folds
    check, baseline_check = synthetic_check(*augmented), synthetic_check(*baseline)

    def supported(found: Difference) -> Difference:
        if collapsed or (check if found.true >= 0 else baseline_check) == "failed":
            return replace(found, verdict="cannot tell", better=None, rows_needed=None, detectable=None)
        return replace(found, verdict="cannot tell") if provisional else found

    def on_rows(rows: GoldMatrix) -> Floats:
        scores = np.array([rows.class_f1(each) for each in chosen])
        by_class = scores[first:].mean(axis=0) - scores[:first].mean(axis=0)
        return np.append(by_class, by_class.mean())

    def true_effect(view: Gold) -> tuple[list[Counts], list[Difference]]:
        bootstrap = Bootstrap(gold.units, resamples, seed)
        counts = Counts.of(view, chosen, bootstrap)
        sides = [counts[:first], counts[first:]]
        jackknife = folds.jackknife(view, on_rows) if folds else None
        return sides, list(map(supported, _differences(sides, view, bootstrap, jackknife)))

    sides, differences = true_effect(gold)
    if synthetic := _on_synthetic_rows(after, notes):
        jackknife = folds.jackknife(gold, on_rows) if folds else None
        differences = _with_apparent(differences, sides, synthetic, gold, seed, jackknife)
    if given := all_probabilities(run.answers for run in before + after):
        bootstrap = Bootstrap(gold.units, min(resamples, PROBABILITY_RESAMPLES), seed)
        for k, (auc, precision) in ranking_effects(gold, given, first, bootstrap, folds).items():
            differences[k] = replace(differences[k], roc_auc=auc, average_precision=precision)
    return Effect(
        macro=differences[OVERALL],
        per_class=dict(zip(gold.classes, differences, strict=False)),
        vote_macro=true_effect(gold.every_vote())[1][OVERALL] if gold.sentences and not collapsed else None,
        seeds={"baseline": len(before), "augmented": len(after)},
        folds=max(1 if run.folds is None else int(run.folds.max()) + 1 for run in before + after),
        provisional=provisional,
        synthetic_check=check,
        collapsed=collapsed,
        notes=notes + failure_notes(*baseline),
        gold=gold,
        baseline=[(gold, run.answers) for run in before],
        augmented=[(gold, run.answers) for run in after],
        mixed=[(gold + s.gold, run.answers + s.answers) for run, s in zip(after, synthetic, strict=False)],
    )


def detectable_effect(rows: Corpus) -> float:
    """About the smallest gain in macro-F1 that these test rows would show four times in five.

    It needs no model, as it assumes that the two will disagree about as often as is usual.

    Args:
        rows: The labelled human rows that will be tested. With cross-validation, those of all folds.
    """
    gold = Gold.read(replace(rows, rows=[row for row in rows.human if row.labelled]))
    degrees_of_freedom = Bootstrap(gold.units, RESAMPLES, 0).degrees_of_freedom(gold.weight)
    return typical_detectable(gold.sentence_counts, degrees_of_freedom)


def _shared_folds(runs: list[Run], notes: list[str]) -> Folds | None:
    """The folds of these runs, if all are cross-validated on the same."""
    given = [run.folds for run in runs if run.folds is not None]
    if len(given) == len(runs) and all(np.array_equal(given[0], each) for each in given):
        return Folds(given[0])
    if given:
        notes.append("The files do not have the same folds, so their folds cannot stand in for seeds.")
    return None


def _has_collapsed(run: Run, *, refuse: bool) -> bool:
    """Whether 99% of the rows get one answer, though the other answers are right twenty times as often."""
    gold, usual = run.gold, run.answers.chosen.mean(axis=0) > 0.5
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


def _differences(
    sides: list[Counts], gold: Gold, bootstrap: Bootstrap, jackknife: Floats | None
) -> list[Difference]:
    """The true effect on each class's F1, and then on their mean."""
    before, after = paired_f1(sides, gold, bootstrap)
    of_data = of_models = Contrast.of(before, after, bootstrap, gold.weight, jackknife)
    if before.shape[1] + after.shape[1] > 2 or jackknife is not None:
        means = [side.mean(axis=1, keepdims=True) for side in (before, after)]
        of_models = Contrast.of(means[0], means[1], bootstrap, gold.weight)
    present = np.append(gold.positive.any(axis=0), True)
    p_values, model_p_values = (each.adjusted_p_values(present) for each in (of_data, of_models))
    alphas = [ALPHA / present[:-1].sum()] * len(gold.classes) + [ALPHA]
    supports, sentences = [*gold.support, gold.size], [*gold.sentence_counts, gold.sentence_counts.sum()]

    differences = []
    for k, p_value in enumerate(p_values.tolist()):
        true, clear = of_data.estimate(k, present=present[k]), p_value < ALPHA
        side: Side = "augmented" if true > 0 else "baseline"
        verdict: Verdict = "helps" if true > 0 else "hurts"
        found = Difference(
            true=true,
            verdict=verdict if clear else "cannot tell",
            better=side if clear or model_p_values[k] < ALPHA else None,
            p_value=p_value,
            rows_needed=None if clear or not present[k] else of_data.rows_needed(k, gold.size, alphas[k]),
            detectable=of_data.detectable(k, alphas[k]) if present[k] else None,
            baseline=float(before[0, :, k].mean()),
            augmented=float(after[0, :, k].mean()),
            support=supports[k],
            too_few=bool(sentences[k] < FEW),
        )
        differences.append(found)
    return differences


def _on_synthetic_rows(augmented: list[Run], notes: list[str]) -> list[Run]:
    """Each run on its held-out synthetic rows. Empty unless every run has some."""
    gold, runs = augmented[0].gold, []
    for run in augmented:
        rows = [row.replace() for row in run.synthetic if all(map(gold.label_set.find, row.counts))]
        if foreign := len(run.synthetic) - len(rows):
            notes.append(f"{run.name}: synthetic rows of other classes are left out ({foreign:,}).")
        if rows:
            corpus = Corpus.of(rows, label_set=gold.label_set, name=run.name)
            runs.append(Run(run.name, Gold.read(corpus), Answers.read(corpus, multi_label=gold.multi_label)))
    if 0 < len(runs) < len(augmented):
        notes.append("There is no apparent effect, since only some seeds have synthetic test rows.")
        return []
    return runs


def _with_apparent(
    differences: list[Difference],
    sides: list[Counts],
    synthetic: list[Run],
    gold: Gold,
    seed: int,
    jackknife: Floats | None,
) -> list[Difference]:
    resamples = len(sides[0].hits) - 1
    # A synthetic sentence that several runs are tested on gets the same weights in each.
    of_synthetic = Bootstrap((unit for run in synthetic for unit in run.gold.units), resamples, (seed, 1, 1))
    added = Counts.of_own_rows([(run.gold, run.answers.chosen) for run in synthetic], of_synthetic)
    bootstrap = Bootstrap(gold.units, resamples, (seed, 1))
    units = bootstrap.effective_units(gold.positive)
    prior = [bootstrap.pseudo_count(gold.positive)[:, None] for _ in range(3)]
    before, after = (np.dstack([x.plus(*prior).f1, macro(x.f1, units)]) for x in (sides[0], sides[1] + added))
    contrast = Contrast.of(before, after, bootstrap, gold.weight, jackknife)
    supports = [*added.actual[0].mean(axis=0), np.mean([run.gold.size for run in synthetic])]
    return [
        replace(
            difference,
            apparent=contrast.estimate(k, present=difference.support > 0),
            mixed=float(after[0, :, k].mean()),
            synthetic_support=count(float(supports[k])),
        )
        for k, difference in enumerate(differences)
    ]
