"""An effect in plain sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from truegain.core.leaks import REMEDY
from truegain.evalkit.results import Estimate
from truegain.evalkit.untraced import FAILURE

if TYPE_CHECKING:
    from truegain.evalkit.effects import Effect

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


def signed(value: float) -> str:
    return f"{value:+z.3f}"


def with_interval(value: Estimate) -> str:
    return f"{signed(value)} (95% interval {' to '.join(map(signed, value.interval))})"


def summarise(effect: "Effect") -> Iterator[str]:
    """The verdict first, then what qualifies it."""
    macro = effect.macro
    scores = (
        f"{macro.support:,} human test rows, macro-F1 goes from {macro.baseline:.3f} to {macro.augmented:.3f}"
    )
    if effect.collapsed:
        yield (
            "There is no verdict: the baseline has collapsed to one class, so any model would seem a gain. "
            f"On {scores}. Train the baseline for longer."
        )
        return
    if effect.synthetic_check == "failed" and macro.verdict != "hurts":
        yield (
            f"No gain can be claimed: {FAILURE}. On {scores}, a change of {with_interval(macro.true)} that "
            "includes this leak."
        )
        yield REMEDY
        return
    untraced = _UNTRACED * bool(effect.synthetic_check)
    true = with_interval(macro.true)
    change = "difference" if effect.provisional else "true effect"
    if effect.provisional:
        yield (
            f"One run on a side cannot tell what the synthetic data does{untraced}. Of the models as they "
            f"were trained, {_MODELS[macro.better]}: on {scores}, a difference of {true}."
        )
    else:
        yield f"{_OPENINGS[macro.verdict]}{untraced}: on {scores}, a true effect of {true}."
    if effect.synthetic_check == "failed":
        yield f"The loss may be larger, since {FAILURE}."
        yield REMEDY
        return
    if macro.verdict == "cannot tell":
        yield from _what_it_would_take(effect)
    if macro.apparent is not None:
        yield f"With synthetic rows in the test set, the apparent effect is {signed(macro.apparent)}."
    if effect.vote_macro:
        yield f"With every vote as a test row, the {change} is {with_interval(effect.vote_macro.true)}."
    if macro.average_precision is not None:
        yield _ranking(macro.average_precision, effect)
    yield _classes(effect)
    if effect.provisional:
        yield (
            "This is provisional: two runs of one model also differ, by the luck of training. For a "
            "verdict on the synthetic data, train each model with three seeds."
        )


def _what_it_would_take(effect: "Effect") -> Iterator[str]:
    if needed := effect.macro.rows_needed:
        what = "A difference" if effect.provisional else "An effect"
        yield f"{what} of this size would take about {needed:,} test rows to show."
    elif abs(effect.macro.true) > 1e-5 and not effect.provisional:
        yield "The seeds differ too much for more test rows alone to show an effect of this size; add seeds."


def _ranking(change: Estimate, effect: "Effect") -> str:
    low, high = change.interval
    model = "As trained here, the augmented model" if effect.provisional else "The model with synthetic rows"
    figure = f"average precision, which needs no threshold, changes by {with_interval(change)}"
    if low > 0:
        return f"{model} ranks rows better: {figure}."
    found = "ranks rows worse" if high < 0 else "does not measurably rank rows better"
    ahead = effect.macro.better == "augmented" if effect.provisional else effect.macro.verdict == "helps"
    cause = " Its higher F1 may be a shifted prior, which the baseline could get from tuned thresholds."
    return f"{model} {found}: {figure}." + cause * ahead


def _classes(effect: "Effect") -> str:
    claims: dict[str, list[str]] = {}
    for label, each in effect.per_class.items():
        if effect.provisional and each.better:
            claims.setdefault(f"{_MODELS[each.better]} on", []).append(f"“{label}”")
        elif each.verdict != "cannot tell":
            claims.setdefault(f"it {each.verdict}", []).append(f"“{label}”")
    found = " and ".join(f"{claim} {', '.join(labels)}" for claim, labels in sorted(claims.items()))
    nothing = f"no single class shows a clear {'difference' if effect.provisional else 'effect'}"
    return f"After correction for testing every class, {found or nothing}."


def caveat(effect: "Effect") -> str:
    """What a table or figure must say if it is to stand without the summary."""
    if effect.collapsed:
        return " The baseline has collapsed to one class, so there is no verdict."
    if effect.synthetic_check == "failed":
        return f" No gain can be claimed: {FAILURE}."
    untraced = " The synthetic rows are untraced, so a leak cannot be ruled out."
    one_run = (
        " With one run on a side, these compare the trained models and say nothing of the synthetic data."
    )
    return one_run * effect.provisional + untraced * (effect.synthetic_check == "untraced")
