"""The effect of synthetic data as a result: the verdict, what withholds it, and how it is worded."""

from collections.abc import Iterable, Iterator
from dataclasses import field
from typing import Any, Literal

from truegain.core.contract import SyntheticCheck
from truegain.core.gold import GoldMatrix
from truegain.core.leaks import FAILURE, REMEDY
from truegain.evalkit.inputs.answers import Answers
from truegain.evalkit.inputs.gold import Gold
from truegain.evalkit.results import Estimate, Interval, Result
from truegain.evalkit.stats.bootstrap import ALPHA

Verdict = Literal["helps", "hurts", "cannot tell"]
Side = Literal["baseline", "augmented"]
Condition = list[tuple[GoldMatrix, Answers]]
"""A side's runs, each with the rows that it is tested on."""

_OPENINGS = {
    "helps": "The synthetic data helps",
    "hurts": "The synthetic data hurts",
    "cannot tell": "This test set cannot tell whether the synthetic data helps",
}
_MODELS = {
    "augmented": "the augmented side scores higher",
    "baseline": "the baseline scores higher",
    None: "neither side is measurably better",
}
_UNTRACED = " (its rows are untraced: without provenance, a leak from the test rows cannot be ruled out)"
_UNTRACED_NOTE = " The synthetic rows are untraced, so a leak cannot be ruled out."
_ONE_RUN = " With one run on a side, these compare the trained models and say nothing of the synthetic data."


class Difference(Result, kw_only=True):
    """What augmentation does to one class's F1, or to the macro-F1. Scores are means over seeds."""

    true: Estimate
    """`augmented` − `baseline`, both on the human test rows."""
    apparent: Estimate | None = None
    """`mixed` − `baseline`. None without held-out synthetic rows."""
    verdict: Verdict
    """About the synthetic data. It takes two runs a side, or folds, to rule out the luck of training."""
    better: Side | None
    """Whose trained models score higher beyond the luck of the test rows, whatever the cause."""
    p_value: float
    """For a class, adjusted for testing all of them."""
    rows_needed: int | None
    """Where it cannot tell: the size of a test set like this one that would show an effect of this size."""
    detectable: float | None
    """The smallest effect that these rows and runs would show four times in five. None if no effect would."""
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


class Effect(Result, kw_only=True):
    """The comparison of a baseline with an augmented model, overall and by class."""

    macro: Difference
    per_class: dict[str, Difference]
    vote_macro: Difference | None = None
    """With votes: the effect when every vote is a test row. `macro` is that on plurality labels."""
    seeds: dict[str, int]
    folds: int
    """Of a cross-validation whose predictions are pooled. Otherwise 1."""
    provisional: bool
    """Whether a side has only one seed and no folds, so that there is no verdict."""
    synthetic_check: SyntheticCheck | None
    """Whether the augmented side learned rows without provenance, and whether their file failed its test."""
    collapsed: list[str]
    """Baselines that give nearly every row one answer."""
    notes: list[str]
    gold: Gold = field(repr=False, compare=False)
    baseline: Condition = field(repr=False, compare=False)
    augmented: Condition = field(repr=False, compare=False)
    mixed: Condition = field(repr=False, compare=False)

    @property
    def attributable(self) -> bool:
        """Whether a difference between the sides can be put down to the synthetic data at all."""
        return not (self.provisional or self.collapsed or self.synthetic_check == "failed")

    @property
    def is_clear_gain(self) -> bool:
        """Beyond the luck of the test rows and, where both sides have several seeds, that of training."""
        return self.macro.better == "augmented" if self.provisional else self.macro.verdict == "helps"

    @property
    def findings(self) -> list[str]:
        """The answer in plain words, a paragraph each: the verdict, then what qualifies it."""
        return list(_findings(self))

    @property
    def summary(self) -> str:
        """The findings as one text."""
        return " ".join(self.findings)

    @property
    def caveat(self) -> str:
        """What a table or figure must add to its note if it is to stand without the summary."""
        if self.collapsed:
            return " The baseline has collapsed to one class, so there is no verdict."
        if self.synthetic_check == "failed":
            return f" No gain can be claimed. {FAILURE}"
        return _ONE_RUN * self.provisional + _UNTRACED_NOTE * bool(self.synthetic_check)

    def to_dict(self) -> dict[str, Any]:
        return {"summary": self.summary, **super().to_dict()}


def overall_verdict(chosen: Effect, against_each: Iterable[Effect]) -> Verdict:
    """The verdict where there are several controls. A weak one may be chosen, so "helps" must hold for all.

    Args:
        chosen: The effect against the control that the validation rows chose.
        against_each: The same model's effect against every control.
    """
    beats_all = all(each.is_clear_gain for each in against_each)
    return "cannot tell" if chosen.macro.verdict == "helps" and not beats_all else chosen.macro.verdict


def _findings(effect: Effect) -> Iterator[str]:
    """The verdict first, then what qualifies it."""
    macro, true = effect.macro, effect.macro.true.in_words
    f1 = f"macro-F1 goes from {macro.baseline:.3f} to {macro.augmented:.3f}"
    scores = f"{macro.support:,} human test rows{f' in {effect.folds} folds' * (effect.folds > 1)}, {f1}"
    if effect.collapsed:
        yield (
            "There is no verdict: the baseline has collapsed to one class, so any model would seem a gain. "
            f"On {scores}. Train the baseline for longer."
        )
        return
    failed, untraced = effect.synthetic_check == "failed", _UNTRACED * bool(effect.synthetic_check)
    if failed and macro.verdict != "hurts":
        yield f"No gain can be claimed. {FAILURE} On {scores}, a change of {true} that includes this leak."
    elif effect.provisional:
        yield (
            f"One run on a side cannot tell what the synthetic data does{untraced}. Of the models as they "
            f"were trained, {_MODELS[macro.better]}: on {scores}, a difference of {true}."
        )
    else:
        yield f"{_OPENINGS[macro.verdict]}{untraced}: on {scores}, a true effect of {true}."
    if failed:
        yield f"The loss may be larger. {FAILURE} {REMEDY}" if macro.verdict == "hurts" else REMEDY
    else:
        yield from _details(effect)


def _details(effect: Effect) -> Iterator[str]:
    macro, change = effect.macro, "difference" if effect.provisional else "true effect"
    if macro.p_value >= ALPHA and macro.detectable:
        what = "difference" if effect.provisional else "effect"
        yield f"The smallest {what} that these rows would show four times in five is {macro.detectable:.3f}."
    if macro.verdict == "cannot tell" and not (macro.rows_needed or effect.provisional) and macro.better:
        yield "The seeds differ too much for more test rows alone to show an effect of this size; add seeds."
    if macro.apparent is not None:
        yield f"With synthetic rows in the test set, the apparent effect is {macro.apparent:+z.3f}."
    if effect.vote_macro:
        yield f"With every vote as a test row, the {change} is {effect.vote_macro.true.in_words}."
    if macro.average_precision is not None:
        yield _ranking(macro.average_precision, effect)
    yield _classes(effect)
    if effect.provisional:
        yield (
            "This is provisional: two runs of one model also differ, by the luck of training. For a "
            "verdict on the synthetic data, train each model with three seeds."
        )


def _ranking(change: Estimate, effect: Effect) -> str:
    low, high = change.interval
    model = "As trained here, the augmented model" if effect.provisional else "The model with synthetic rows"
    figure = f"average precision, which needs no threshold, changes by {change.in_words}"
    if low > 0:
        return f"{model} ranks rows better: {figure}."
    found = "ranks rows worse" if high < 0 else "does not measurably rank rows better"
    ahead = effect.macro.better == "augmented" if effect.provisional else effect.macro.verdict == "helps"
    cause = " Its higher F1 may be a shifted prior, which the baseline could get from tuned thresholds."
    return f"{model} {found}: {figure}." + cause * ahead


def _classes(effect: Effect) -> str:
    claims: dict[str, list[str]] = {}
    for label, each in effect.per_class.items():
        if effect.provisional and each.better:
            claims.setdefault(f"{_MODELS[each.better]} on", []).append(f"“{label}”")
        elif each.verdict != "cannot tell":
            claims.setdefault(f"it {each.verdict}", []).append(f"“{label}”")
    found = " and ".join(f"{claim} {', '.join(labels)}" for claim, labels in sorted(claims.items()))
    nothing = f"no single class shows a clear {'difference' if effect.provisional else 'effect'}"
    return f"After correction for testing every class, {found or nothing}."
