"""Shares as tables, and as figures by group and over time."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from truegain.core.report.blocks import Figure
from truegain.core.report.drawing import COLOURS, LINES, drawing
from truegain.core.scores import Floats, Ints
from truegain.evalkit.class_shares import GroupShares, Shares
from truegain.evalkit.inputs.grouping import MISSING
from truegain.evalkit.report.figures import shortened
from truegain.evalkit.report.share_tables import share_title

_MOST_CLASSES, _MOST_GROUPS, _MOST_LINES = 30, 40, 8
_COLOURS = (*COLOURS, "#D55E00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX*"
_PERIOD = re.compile(r"([12]\d{3})(?:-(0[1-9]|1[0-2]))?")


def share_figures(found: Shares) -> dict[str, Figure]:
    """The figure "Over time" where a field holds years or months, and otherwise "By group"."""
    totals: dict[str, float] = defaultdict(float)
    for group in found.groups:
        for label, share in group.shares.items():
            if share.corrected is not None:
                totals[label] += group.rows * share.corrected
    largest = sorted(totals, key=lambda label: -totals[label])[:_MOST_CLASSES]
    if not (classes := [label for label in found.groups[0].shares if label in largest]):
        return {}
    note = f" Only the {_MOST_CLASSES} largest classes are drawn." * (len(totals) > len(classes))
    if any(group.borrowed for group in found.groups):
        note += " Hollow marks lean on other groups' gold rows."
    note += f" {found.summary}"
    if time := _time_field(found):
        return {"Over time": _over_time(found, time, classes, note)}
    return {"By group": _by_group(found, classes, note)}


def _time_field(found: Shares) -> str | None:
    """The field with the most values, of those that hold only years or only months."""
    values = {field: {group.group[field] for group in found.groups} - {MISSING} for field in found.by}
    dated = [
        field
        for field, own in values.items()
        if len(own) > 1 and all(map(_PERIOD.fullmatch, own)) and len(set(map(len, own))) == 1
    ]
    return max(dated, key=lambda field: len(values[field]), default=None)


def _numbers(groups: Sequence[GroupShares], label: str) -> Floats:
    """The groups' shares, lower and upper ends, and counted shares, as four rows."""
    shares = (group.shares[label] for group in groups)
    cells = [
        (*([np.nan] * 3 if s.corrected is None else (s.corrected, *s.corrected.interval)), s.predicted)
        for s in shares
    ]
    return np.array(cells).T


def _panels(figure: matplotlib.figure.Figure, count: int, across: int, sharey: bool = False) -> list[Axes]:
    grid = figure.subplots(math.ceil(count / across), across, squeeze=False, sharey=sharey).ravel().tolist()
    for unused in grid[count:]:
        unused.remove()
    panels: list[Axes] = grid[:count]
    return panels


def _by_group(found: Shares, classes: Sequence[str], note: str) -> Figure:
    least = sorted((group.rows for group in found.groups), reverse=True)[:_MOST_GROUPS][-1]
    groups = [group for group in found.groups if group.rows >= least][:_MOST_GROUPS]
    if found.by:
        panels = {label: _numbers(groups, label) for label in classes}
        names, hollow = [", ".join(group.group.values()) for group in groups], [g.borrowed for g in groups]
    else:
        panels = {"": np.hstack([_numbers(groups, label) for label in classes])}
        names, hollow = list(classes), [False] * len(classes)
    across, at = min(len(panels), 3 if len(panels) <= 12 else 5), np.arange(len(names))
    height = math.ceil(len(panels) / across) * (0.8 + 0.22 * len(names)) + 0.6
    with drawing(max(2 + 2.2 * across, 6), height) as figure:
        for axes, (label, numbers) in zip(
            _panels(figure, len(panels), across, sharey=True), panels.items(), strict=True
        ):
            value, low, high, counted = numbers
            axes.hlines(at, low, high, color=COLOURS[0], linewidth=1.5)
            faces = ["white" if each else COLOURS[0] for each in hollow]
            axes.scatter(value, at, 28, faces, edgecolors=COLOURS[0], zorder=3)
            (ticks,) = axes.plot(
                counted, at, "|", color=COLOURS[1], markersize=9, markeredgewidth=1.6, clip_on=False
            )
            axes.set(title=shortened(label), xlim=(0, None), ylim=(len(names) - 0.4, -0.6))
            axes.set_yticks(at, map(shortened, names))
            axes.xaxis.set(
                major_locator=MaxNLocator(4, steps=[1, 2, 5, 10]), major_formatter=FuncFormatter(_percent)
            )
            axes.grid(axis="x", color="0.9")
        (dot,) = axes.plot([], [], "o-", color=COLOURS[0])
        names = ["Corrected share, 95% interval", "The model's answers, counted"]
        figure.legend([dot, ticks], names, loc="outside lower center", ncols=2)
    note = f" Only the {_MOST_GROUPS} largest groups are drawn." * (len(groups) < len(found.groups)) + note
    scales = "Each class has its own scale." * (len(panels) > 1)
    return Figure(share_title(found), figure, (scales + note).strip())


def _over_time(found: Shares, time: str, classes: Sequence[str], note: str) -> Figure:
    series: dict[str, list[GroupShares]] = defaultdict(list)
    for group in found.groups:
        if group.group[time] != MISSING:
            series[", ".join(value for field, value in group.group.items() if field != time)].append(group)
    largest = sorted(series, key=lambda name: -sum(group.rows for group in series[name]))[:_MOST_LINES]
    lines = {name: groups for name, groups in series.items() if name in largest}
    steps = {name: np.array([_step(group.group[time]) for group in groups]) for name, groups in lines.items()}
    every = np.unique(np.concatenate(list(steps.values())))
    monthly, whiskers = "-" in next(iter(lines.values()))[0].group[time], len(every) * len(lines) <= 48
    across = min(len(classes), 3 if len(classes) <= 12 else 5)
    with drawing(max(3.3 * across, 6), 2.4 * math.ceil(len(classes) / across) + 0.8) as figure:
        for axes, label in zip(_panels(figure, len(classes), across), classes, strict=True):
            handles = []
            for n, (name, groups) in enumerate(lines.items()):
                value, low, high, _ = _numbers(groups, label)
                at, colour = steps[name].astype(float), _COLOURS[n]
                if whiskers:
                    # Side by side, so that one line's whiskers do not hide another's.
                    at += (
                        (n - (len(lines) - 1) / 2)
                        * 0.4
                        / len(lines)
                        * np.diff(every).min(initial=1 + np.ptp(every))
                    )
                    axes.vlines(at, low, high, color=colour, linewidth=1, alpha=0.7)
                else:
                    axes.fill_between(at, low, high, color=colour, alpha=0.4 / (1 + len(lines)), linewidth=0)
                style: dict[str, Any] = {"color": colour, "linestyle": LINES[n % 4], "linewidth": 1.2}
                axes.plot(at, value, **style)
                faces = ["white" if group.borrowed else colour for group in groups]
                axes.scatter(
                    at,
                    value,
                    18 if whiskers else 7,
                    faces,
                    marker=_MARKERS[n],
                    edgecolors=colour,
                    linewidths=0.8,
                    zorder=3,
                )
                handles += axes.plot([], [], marker=_MARKERS[n], markersize=4, **style)
            axes.set(title=shortened(label), ylim=(0, None))
            ticks = _ticks(every, monthly)
            axes.set_xticks(ticks, [f"{t // 12}-{t % 12 + 1:02}" if monthly else str(t) for t in ticks])
            axes.yaxis.set(
                major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]), major_formatter=FuncFormatter(_percent)
            )
            axes.grid(axis="y", color="0.9")
        if len(found.by) > 1:
            figure.legend(
                handles, map(shortened, lines), loc="outside lower center", ncols=min(len(lines), 4)
            )
    note = f" Only the {_MOST_LINES} largest groups are drawn." * (len(lines) < len(series)) + note
    marks = "Whiskers" if whiskers else "Bands"
    return Figure(
        share_title(found), figure, f"{marks} are 95% intervals. Each class has its own scale.{note}"
    )


def _percent(share: float, _: int) -> str:
    return f"{100 * share:.4g}%"


def _step(period: str) -> int:
    """A year as itself, and a month as the months since the year 0."""
    year, _, month = period.partition("-")
    return 12 * int(year) + int(month) - 1 if month else int(year)


def _ticks(steps: Ints, monthly: bool) -> range:
    """A few round years or months that span the steps."""
    first, last = int(steps[0]), int(steps[-1])
    sizes = (1, 2, 3, 6, 12, 24, 60, 120, 600, 6000) if monthly else (1, 2, 5, 10, 20, 50, 100, 500)
    size = next(size for size in sizes if last // size - (first - 1) // size <= (4 if monthly else 6))
    return range(first + -first % size, last + 1, size)
