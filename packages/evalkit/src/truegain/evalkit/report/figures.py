"""The paper's Figures 5 to 14, and the same kinds of figure for one model."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import regex
from matplotlib.axes import Axes
from rich.cells import cell_len

from truegain.core.report.blocks import Figure, Table
from truegain.core.report.drawing import COLOURS, HATCHES, LINES, drawing
from truegain.core.scores import ratio
from truegain.evalkit.inputs.answers import all_probabilities
from truegain.evalkit.inputs.gold import Gold
from truegain.evalkit.report.tables import effect_tables
from truegain.evalkit.scoring import Scores
from truegain.evalkit.stats.counts import binary_confusion, confusion_matrix
from truegain.evalkit.stats.ranking import Curve, rankable
from truegain.evalkit.verdict import Condition, Effect

# The most classes whose counts fit in a matrix's cells, and the most that get a panel, a bar or a tick.
_ANNOTATED = 16
_DRAWN = 90
_ONLY_LARGEST = f" Only the {_DRAWN} largest classes are drawn."
_CURVE_NOTES = {
    "ROC": "AUC is the area under the curve; the diagonal is guessing.",
    "Precision-recall": "AP is average precision.",
}


def paper_blocks(
    effect: Effect, *, baseline_name: str = "model 1", augmented_name: str = "model 2b"
) -> dict[str, Table | Figure]:
    """The table "Effects", and "Figure 5" to "Figure 14".

    A figure that the files cannot give is absent: Figure 5 without synthetic test rows, Figures 8 to 13
    without probabilities, and the third of each kind of curve with only two classes.
    """
    conditions = {
        f"{augmented_name} on human and synthetic text": effect.mixed,
        f"{augmented_name} on human text": effect.augmented,
        f"{baseline_name} on human text": effect.baseline,
    }
    tables = effect_tables(effect, baseline_name=baseline_name, augmented_name=augmented_name)
    blocks: dict[str, Table | Figure] = {"Effects": tables["Effects"]}
    for number, (name, condition) in enumerate(conditions.items(), 5):
        if condition:
            blocks[f"Figure {number}"] = _confusion(name, condition, effect.gold)
    for first, kind in ((8, "ROC"), (11, "Precision-recall")):
        for number, classes in enumerate(np.array_split(_curve_classes(conditions, effect.gold), 3), first):
            if len(classes):
                blocks[f"Figure {number}"] = _curves(kind, conditions, effect.gold, classes.tolist())
    blocks["Figure 14"] = _effects(effect, baseline_name, augmented_name)
    return blocks


def model_figures(scores: Scores) -> dict[str, Figure]:
    """One model's confusion matrix and, with probabilities, its ROC and precision-recall curves."""
    name = f"the model on {'human text' if scores.tested_on == 'human' else 'text with synthetic rows'}"
    gold = scores.gold
    conditions: dict[str, Condition] = {name: [(gold, scores.answers)]}
    figures = {"Confusion": _confusion(name, conditions[name], gold)}
    if classes := _curve_classes(conditions, gold):
        figures |= {kind: _curves(kind, conditions, gold, classes) for kind in ("ROC", "Precision-recall")}
    return figures


def shortened(label: str) -> str:
    """The label within 28 letters' width, cut between whole characters."""
    letters = regex.findall(r"\X", label)
    fitting = 28 * len(letters) // max(cell_len(label), 1)
    if len(letters) <= fitting:
        return label
    return "".join([*letters[: 2 * fitting // 3], "…", *letters[-(fitting // 3) :]])


def _confusion(name: str, condition: Condition, gold: Gold) -> Figure:
    note = "Each cell gives the rows and their share of the true class, which sets its shade."
    if gold.multi_label:
        pairs = np.mean([binary_confusion(rows, said.chosen) for rows, said in condition], axis=0)
        counts, shares = pairs.reshape(-1, 4), ratio(pairs, pairs.sum(axis=2, keepdims=True)).reshape(-1, 4)
        columns = ["present, found", "present, missed", "absent, predicted", "absent, not predicted"]
        note = "Each cell gives the rows and their share of those where the class is present, or absent."
    else:
        counts = np.mean([confusion_matrix(rows, said.chosen) for rows, said in condition], axis=0)
        counts = counts if counts[:, -1].any() else counts[:, :-1]
        shares = ratio(counts, counts.sum(axis=1, keepdims=True))
        columns = [*gold.classes, "(other)"][: counts.shape[1]]
    annotated = len(columns) <= _ANNOTATED and len(counts) <= _DRAWN
    side = min(0.2, 14 / len(columns))
    width, height = (0.62, 0.42) if annotated else (max(side, 3 / len(columns)), min(0.2, 14 / len(counts)))
    with drawing(2.6 + width * len(columns), 1.6 + height * len(counts)) as figure:
        axes = figure.subplots()
        image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100, aspect="auto", interpolation="none")
        figure.colorbar(image, label="Share of the rows (%)")
        step = math.ceil(len(counts) / _DRAWN)
        across = 1 if gold.multi_label else step
        ticks, labels = range(0, len(columns), across), map(shortened, columns[::across])
        axes.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(0, len(counts), step), map(shortened, gold.classes[::step]))
        axes.set(xlabel="Outcome" if gold.multi_label else "Predicted class", ylabel="True class")
        for (row, column), share in np.ndenumerate(shares) if annotated else ():
            text = f"{counts[row, column]:,.1f}".removesuffix(".0") + f"\n{share:.1%}"
            colour = "white" if share > 0.6 else "black"
            axes.text(column, row, text, ha="center", va="center", size=8, color=colour)
    note = note if annotated else "A cell's shade is its share of the true class."
    seeds = f" Means of {len(condition)} seeds." if len(condition) > 1 else ""
    return Figure(f"Confusion matrix: {name}", figure, note + seeds)


def _largest(classes: Iterable[int], gold: Gold) -> list[int]:
    """The classes to draw: of very many, those with the most rows."""
    return sorted(sorted(classes, key=lambda k: -gold.support[k])[:_DRAWN])


def _curve_classes(conditions: Mapping[str, Condition], gold: Gold) -> list[int]:
    given = all_probabilities(answers for runs in conditions.values() for _, answers in runs)
    return _largest(rankable(gold).tolist(), gold) if given else []


def _curves(kind: str, conditions: Mapping[str, Condition], gold: Gold, classes: Sequence[int]) -> Figure:
    across = min(len(classes), 3 if len(classes) <= 12 else 5)
    down = math.ceil(len(classes) / across)
    with drawing(max(3.1 * across, 4.5), 3.0 * down + 0.8) as figure:
        for position, k in enumerate(classes, 1):
            axes = figure.add_subplot(down, across, position)
            _panel(axes, kind, conditions, k)
            axes.set_title(shortened(gold.classes[k]))
        lines, _ = axes.get_legend_handles_labels()
        figure.legend(lines, [name for name, runs in conditions.items() if runs], loc="outside lower center")
    names = [gold.classes[k] for k in classes]
    which = ", ".join(names) if len(names) <= 4 else f"{names[0]} to {names[-1]}"
    note = _CURVE_NOTES[kind]
    if any(len(runs) > 1 for runs in conditions.values()):
        note += " Each seed has a line, and the figures are means."
    note += _ONLY_LARGEST * (len(rankable(gold)) > _DRAWN)
    return Figure(f"{kind} curves: {which}", figure, note)


def _panel(axes: Axes, kind: str, conditions: Mapping[str, Condition], k: int) -> None:
    roc = kind == "ROC"
    for style, runs in enumerate(conditions.values()):
        given = zip(runs, all_probabilities(answers for _, answers in runs), strict=True)
        curves = [Curve.of(rows.positive[:, k], rows.weight, p[:, k]) for (rows, _), p in given]
        for curve in curves:
            if roc:
                (line,) = axes.plot(np.r_[0, curve.false_positive_rate], np.r_[0, curve.recall])
            else:
                (line,) = axes.step(np.r_[0, curve.recall], np.r_[curve.precision[0], curve.precision])
            line.set(color=COLOURS[style], linestyle=LINES[style], linewidth=1.6 if len(runs) == 1 else 1)
        if curves:
            area = np.mean([curve.roc_auc if roc else curve.average_precision for curve in curves])
            line.set_label(f"{'AUC' if roc else 'AP'} {area:.2f}")
    if roc:
        axes.plot([0, 1], [0, 1], color="0.8", linewidth=0.8, zorder=0)
    xlabel, ylabel = ("False positive rate", "True positive rate") if roc else ("Recall", "Precision")
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.legend(
        loc="lower right" if roc else "best", fontsize=8, frameon=True, edgecolor="none", framealpha=0.85
    )


def _effects(effect: Effect, baseline_name: str, augmented_name: str) -> Figure:
    named = list(effect.per_class.items())
    shown = [*(named[k] for k in _largest(range(len(named)), effect.gold)), ("Macro", effect.macro)]
    at = np.arange(len(shown))
    true = np.array([each.true for _, each in shown])
    reach = np.abs(np.array([each.true_interval for _, each in shown]).T - true)
    note = "Whiskers are 95% intervals on the human rows." + effect.caveat
    with drawing(7.5, 1.5 + 0.4 * len(shown)) as figure:
        if effect.mixed:
            axes, side = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
            label = "Apparent: synthetic rows in the test set"
            axes.barh(at - 0.2, [each.apparent for _, each in shown], 0.4, color=COLOURS[0], label=label)
            ratios = [float(ratio(each.synthetic_support, each.support)) for _, each in shown]
            bars = side.barh(at, ratios, 0.5, color=COLOURS[2], hatch=HATCHES[2])
            side.bar_label(bars, fmt="%.1f", padding=3)
            side.set(xlabel="Synthetic rows\nper human row", xlim=(0, 1.3 * max(ratios)))
            note += " The ratio is that of the mixed test set."
        else:
            axes = figure.subplots()
        place = at + 0.2 if effect.mixed else at
        label = "True: human rows only" if effect.attributable else "Human rows only"
        axes.barh(place, true, 0.4, color=COLOURS[1], hatch=HATCHES[1], label=label)
        axes.errorbar(true, place, xerr=reach, fmt="none", ecolor="black", elinewidth=1, capsize=2)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.axhline(len(shown) - 1.5, color="0.7", linewidth=0.8)
        axes.set_yticks(at, [shortened(label) for label, _ in shown])
        axes.set(xlabel=f"Change in F1, {augmented_name} − {baseline_name}", ylim=(len(shown) - 0.4, -0.6))
        axes.grid(axis="x", color="0.9")
        figure.legend(loc="outside upper center", ncols=2)
    note += _ONLY_LARGEST * (len(effect.per_class) > _DRAWN)
    title = f"{'Apparent and true' if effect.mixed else 'True'} effect of synthetic data"
    return Figure(title if effect.attributable else "Difference in F1 between the models", figure, note)
