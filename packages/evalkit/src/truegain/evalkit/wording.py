"""An effect in plain sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from truegain.evalkit.results import Estimate

if TYPE_CHECKING:
    from truegain.evalkit.effects import Effect

_OPENINGS = {
    "helps": "The synthetic data helps",
    "hurts": "The synthetic data hurts",
    "cannot tell": "This test set cannot tell whether the synthetic data helps",
}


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
    yield f"{_OPENINGS[macro.verdict]}: on {scores}, a true effect of {with_interval(macro.true)}."
    if macro.verdict == "cannot tell":
        yield from _what_it_would_take(effect)
    if macro.apparent is not None:
        yield f"With synthetic rows in the test set, the apparent effect is {signed(macro.apparent)}."
    if effect.vote_macro:
        yield f"With every vote as a test row, the true effect is {with_interval(effect.vote_macro.true)}."
    if macro.average_precision is not None:
        yield _ranking(macro.average_precision, macro.verdict)
    yield _classes(effect)
    if effect.provisional:
        yield (
            "This is provisional: with only one seed of a model, the interval leaves out the luck of "
            "training. Train each model with three seeds."
        )


def _what_it_would_take(effect: "Effect") -> Iterator[str]:
    if needed := effect.macro.rows_needed:
        yield f"An effect of this size would take about {needed:,} test rows to show."
    elif abs(effect.macro.true) > 1e-5 and max(effect.seeds.values()) > 1:
        yield "The seeds differ too much for more test rows alone to show an effect of this size; add seeds."


def _ranking(change: Estimate, verdict: str) -> str:
    low, high = change.interval
    figure = f"average precision, which needs no threshold, changes by {with_interval(change)}"
    if low > 0:
        return f"The model with synthetic rows ranks rows better: {figure}."
    found = "ranks rows worse" if high < 0 else "does not measurably rank rows better"
    cause = " The gain may be a shifted prior, which the baseline could get from tuned thresholds."
    return f"The model with synthetic rows {found}: {figure}." + (cause if verdict == "helps" else "")


def _classes(effect: "Effect") -> str:
    found = [
        f"{verdict} {', '.join(labels)}"
        for verdict in ("helps", "hurts")
        if (labels := [f"“{label}”" for label, each in effect.per_class.items() if each.verdict == verdict])
    ]
    outcome = "it " + " and ".join(found) if found else "no single class shows a clear effect"
    return f"After correction for testing every class, {outcome}."
