"""The paper's four figures, and one that shows every measure against its human range."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from truegain.core.report.blocks import Figure
from truegain.core.report.drawing import COLOURS, HATCHES, LINES, drawing
from truegain.lingmetrics.measures.catalogue import MEASURES
from truegain.lingmetrics.reference.ranges import Measure
from truegain.lingmetrics.report.results import Comparison, Profile

_SIDES = ("Human", "Synthetic")
_FARTHEST = 6


def ttr(comparison: Comparison) -> Figure:
    whole, matched = comparison.whole, comparison.matched.measures.get("ttr")
    with drawing(height=3.4) as figure:
        left, right = figure.subplots(1, 2, sharey=True)
        sides = (whole.original, whole.synthetic)
        names = [f"{name}\n{side.tokens:,} tokens" for name, side in zip(_SIDES, sides, strict=True)]
        _two_bars(left, names, [side.ttr or 0 for side in sides])
        left.set(title="Whole files", ylabel="Type-token ratio")
        right.set_title("At equal token counts")
        if matched:
            _two_bars(right, list(_SIDES), [matched.human, matched.synthetic])
            right.axhspan(*matched.interval, color=COLOURS[4], alpha=0.2, lw=0, label="Human range")
            figure.legend(loc="outside lower right")
        else:
            _blank(right)
        left.margins(y=0.12)
    note = "TTR falls as a corpus grows, so only the right panel compares like with like."
    return Figure("Type-token ratio of human and synthetic text", figure, note)


def _two_bars(axes: Axes, names: list[str], values: list[float]) -> None:
    bars = axes.bar(names, values, 0.6, color=COLOURS[:2], hatch=HATCHES[:2], edgecolor="white")
    axes.bar_label(bars, fmt="%.3f", label_type="center", bbox={"facecolor": "white", "linewidth": 0})


def _blank(axes: Axes) -> None:
    axes.text(0.5, 0.5, "Not measured on these rows", ha="center", transform=axes.transAxes)
    axes.set_axis_off()


def ngrams(result: Comparison | Profile, name: str) -> Figure:
    shares, sides = result.pos_ngrams[name], _SIDES if isinstance(result, Comparison) else ["All rows"]
    percentages = 100 * np.reshape([*shares.values()], (-1, len(sides)))
    with drawing(height=5) as figure:
        axes = figure.subplots()
        places, height = np.arange(len(shares)), 0.8 / len(sides)
        for number, side in enumerate(sides):
            style: Any = {"color": COLOURS[number], "hatch": HATCHES[number], "edgecolor": "white"}
            centres = places + height * (number + 0.5) - 0.4
            axes.barh(centres, percentages[:, number], height, label=side, **style)
        axes.set_yticks(places, list(shares))
        axes.set_xlabel(f"Share of all POS {name}s (%)")
        axes.invert_yaxis()
        if len(sides) > 1:
            axes.legend(loc="lower right")
    note = _divergences(result, name) if isinstance(result, Comparison) else ""
    return Figure(f"The most frequent POS {name}s", figure, note)


def _divergences(comparison: Comparison, name: str) -> str:
    whole, matched = comparison.whole.pos_jsd[name], comparison.matched.measures.get(f"pos_jsd_{name}")
    note = "" if whole is None else f"The Jensen-Shannon divergence of the whole files is {whole:.4f} bits."
    if matched:
        note += f" On matched samples it is {matched.synthetic:.4f}, and {matched.human:.4f} for human ones."
    return note


def tree_distances(comparison: Comparison) -> Figure:
    ted = comparison.whole.ted
    with drawing(height=3.4) as figure:
        axes = figure.subplots()
        if ted.mean is None:
            _blank(axes)
        else:
            edges = np.arange(len(ted.histogram) + 1) - 0.5
            axes.stairs(ted.histogram, edges, fill=True, color=COLOURS[1], label="Synthetic against human")
            axes.axvline(ted.mean, color="black", linestyle=LINES[1], label=f"Mean, {ted.mean:.2f}")
            if matched := comparison.matched.measures.get("ted"):
                label = f"Mean of human against human, {matched.human:.2f}"
                axes.axvline(matched.human, color=COLOURS[0], linestyle=LINES[2], lw=2, label=label)
            axes.set(xlabel="Tree edit distance", ylabel="Pairs")
            axes.legend()
    note = (
        f"{ted.pairs:,} random pairs of a synthetic and a human row, within a label where both have labels."
    )
    return Figure("Distribution of dependency tree edit distances", figure, note)


def overview(comparison: Comparison) -> Figure:
    measures = comparison.matched.measures
    keys = [key for key in MEASURES if key in measures or key in comparison.not_measured]
    with drawing(height=1.2 + 0.25 * len(keys)) as figure:
        axes = figure.subplots()
        for place, measure in enumerate(map(measures.get, keys)):
            if measure is None:
                axes.text(0.2, place, "not measured", va="center", style="italic")
                continue
            left = -_FARTHEST if measure.interval[0] is None else -1
            right = _FARTHEST if measure.interval[1] is None else 1
            axes.barh(place, right - left, 1, left, color=COLOURS[0], alpha=0.15, lw=0)
            offset = _offset(measure)
            marker = "o" if abs(offset) <= _FARTHEST else "<>"[offset > 0]
            colour, fill = (COLOURS[1], "full") if measure.differs else (COLOURS[0], "none")
            axes.plot(np.clip(offset, -_FARTHEST, _FARTHEST), place, marker, color=colour, fillstyle=fill)
        axes.axvline(0, color=COLOURS[4], lw=0.8)
        axes.set_yticks(range(len(keys)), [MEASURES[key].name for key in keys])
        axes.set_xlabel("Synthetic minus human, in units of the human range")
        axes.set(xlim=(-_FARTHEST - 0.3, _FARTHEST + 0.3), ylim=(len(keys) - 0.5, -0.5))
        axes.grid(axis="y", lw=0.3)
    note = "A filled mark lies outside the shaded human range. A triangle lies beyond the edge of the plot."
    return Figure("Each measure against its human range", figure, note)


def _offset(measure: Measure) -> float:
    """The difference as a multiple of the way from the human value to the bound on that side."""
    difference = measure.synthetic - measure.human
    bounds = measure.interval[::-1] if difference > 0 else measure.interval
    reach = next(abs(bound - measure.human) for bound in bounds if bound is not None)
    return difference / max(reach, 1e-9)
