"""What each source is worth in coded rows, and the learning curve that says so."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from truegain.core.report.blocks import Block, Cell, Figure, Table
from truegain.core.report.drawing import COLOURS, drawing
from truegain.study.arms.comparison import Evaluation
from truegain.study.arms.findings import Finding, recommended
from truegain.study.arms.worth import LearningCurve, Worth
from truegain.study.report.words import capital, price, rows_of

_MARKERS = "sD^vPX"


def worth_in_words(results: Evaluation, findings: Sequence[Finding]) -> list[str]:
    """For the first screen: what the recommended source is worth, or else what could have been missed."""
    best = recommended(results, findings)
    said = []
    if best and best.worth:
        said.append(f"For a linear head, {rows_of(best.name)} gave as much as {best.worth.in_words}.")
    open_ = (
        f.effect.vs_control.effect.macro for f in findings if f.effect and f.effect.verdict == "cannot tell"
    )
    if not best and (unseen := max((each.detectable or 0 for each in open_), default=0)):
        said.append(f"A gain below {unseen:.3f} could have gone unseen.")
    if results.curve:
        said.append(results.curve.summary)
    return [" ".join(said)] if said else []


def worth_blocks(results: Evaluation, findings: Sequence[Finding]) -> list[Block]:
    if (curve := results.curve) is None:
        return []
    known = [
        (capital(f.name), f.cost, f.effect.linear.gain, f.worth) for f in findings if f.effect and f.worth
    ]
    rows: list[list[Cell]] = [
        [name, price(cost), gain.cell(signed=True), worth.in_words] for name, cost, gain, worth in known
    ]
    note = "Each gain is that of a linear head over the best control's. 95% intervals are in brackets."
    columns = ["Source of rows", "Cost", "True gain", "Worth"]
    table = Table("What each source of rows is worth in coded rows", columns, rows, note=note, name="worth")
    return [curve.summary, *[table] * bool(rows), _figure(curve, {name: worth for name, *_, worth in known})]


def _figure(curve: LearningCurve, worths: Mapping[str, Worth]) -> Figure:
    """The measured curve, its extension, and where on that each of the named sources would lie."""
    now, score = curve.rows[-1], curve.macro_f1[-1]
    more = np.linspace(0, curve.most, 40)
    gains = list(map(curve.gain_of, more))
    with drawing(height=3.4 + 0.2 * len(worths)) as figure:
        axes = figure.subplots()
        axes.plot(curve.rows, curve.macro_f1, color=COLOURS[0], marker="o", label="Measured")
        axes.plot(
            now + more, np.add(score, gains), "--", color=COLOURS[0], label="Expected with more coded rows"
        )
        low, high = score + np.array([gain.interval for gain in gains]).T
        axes.fill_between(now + more, low, high, color=COLOURS[0], alpha=0.15, linewidth=0)
        for number, (name, worth) in enumerate(worths.items()):
            rows = min(worth.rows, curve.most)
            axes.plot(
                now + rows,
                score + curve.gain_of(rows),
                ">" if math.isinf(worth.rows) else _MARKERS[number % len(_MARKERS)],
                color=COLOURS[1 + number % (len(COLOURS) - 1)],
                markersize=8,
                label=f"{name}: {worth.in_words}",
            )
        axes.set(xlabel="Coded training sentences", ylabel="Macro-F1", xlim=(0, None))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        figure.legend(loc="outside lower center")
    note = (
        "Linear heads were fitted on parts of the coded training sentences and scored on the test rows. The "
        "dashed line extends their curve, and the band shows its uncertainty. A source stands where coded "
        "rows would give as much as it gave a linear head. A fine-tuned model may gain more or less."
    )
    return Figure("What more coded rows would bring", figure, note, "learning curve")
