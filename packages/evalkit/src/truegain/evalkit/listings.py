"""Leaks, changed answers and shares as tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from truegain.core.report.blocks import Cell, Table

if TYPE_CHECKING:
    from truegain.evalkit.changes import Change, Errors
    from truegain.evalkit.leaks import Copy, Leakage
    from truegain.evalkit.prevalence import Shares


def leakage_tables(found: Leakage) -> dict[str, Table]:
    """A table for each kind of leak; it may have no rows."""

    def copies(title: str, pairs: Sequence[Copy]) -> Table:
        rows: list[list[Cell]] = [
            [c.test_id, c.test_text, c.train_id, c.train_text, c.train_origin, c.similarity] for c in pairs
        ]
        return Table(
            title, ["Test id", "Test row", "Training id", "Training row", "Origin", "Similarity"], rows
        )

    return {
        "Leaking rows": Table(
            "Training rows that leak a validation or test row",
            ["Id", "Row", "Origin", "Route", "Through"],
            [[each.id, each.text, each.origin, each.route, each.through] for each in found.leaking],
        ),
        "Exact copies": copies("Exact copies", found.exact),
        "Near copies": copies("Near copies", found.near),
        "From held-out rows": Table(
            "Synthetic rows made from held-out rows",
            ["Id", "Row", "Through its", "Made from"],
            [[each.id, each.text, each.through, each.parent] for each in found.from_held_out],
        ),
        "Unchecked": Table(
            "Synthetic rows that could not be traced", ["Id"], [[id_] for id_ in found.unchecked]
        ),
        "Shared groups": Table("Groups on both sides", ["Group"], [[group] for group in found.shared_groups]),
    }


def error_tables(found: Errors) -> dict[str, Table]:
    """Counts by class and by confusion pair, and the sentences themselves."""
    by_class: list[list[Cell]] = [
        [label, each.fixed, each.broken, each.fixed - each.broken] for label, each in found.per_class.items()
    ]
    pairs: list[list[Cell]] = [
        [p.gold, p.mistaken_for, p.fixed, p.broken, p.fixed - p.broken] for p in found.pairs
    ]
    return {
        "By class": Table(
            "Answers fixed and broken, by class", ["Class", "Fixed", "Broken", "Net"], by_class
        ),
        "By pair": Table("By confusion pair", ["Gold", "Mistaken for", "Fixed", "Broken", "Net"], pairs),
        "Fixed": _sentences("Fixed by synthetic data", "Baseline said", found.fixed),
        "Broken": _sentences("Broken by synthetic data", "Augmented said", found.broken),
        "Suspect labels": Table(
            "Human labels that are probably wrong",
            ["Id", "Sentence", "Gold", "Suggested", "Margin"],
            [[each.id, each.text, each.gold, each.suggested, each.margin] for each in found.suspects],
            "Have a person read these. Changing test labels to a model's answers would flatter that model.",
        ),
    }


def _sentences(title: str, mistake: str, changes: Sequence[Change]) -> Table:
    """With synthetic neighbours, the sentences that have the closest one come first."""
    columns = ["Id", "Sentence", "Gold", mistake]
    rows: list[list[Cell]] = []
    any_near = any(change.nearest for change in changes)
    for change in sorted(changes, key=lambda change: -max((n.similarity for n in change.nearest), default=0)):
        near: list[Cell] = [None, None, None] if any_near else []
        if change.nearest:
            near = [change.nearest[0].text, change.nearest[0].label, change.nearest[0].similarity]
        rows.append([change.id, change.text, change.gold, change.mistaken_for, *near])
    return Table(title, columns + ["Nearest synthetic row", "Its label", "Similarity"] * any_near, rows)


def share_table(found: Shares) -> Table:
    """A row for each group and class, as plotting libraries want it."""
    rows: list[list[Cell]] = []
    for group in found.groups:
        for label, share in group.shares.items():
            value = share.corrected
            corrected = [None] * 3 if value is None else [float(value), *value.interval]
            rows.append([*group.group.values(), group.rows, label, share.predicted, *corrected])
    return Table(
        "Share of each class" + (f" by {' and '.join(found.by)}" if found.by else ""),
        [*found.by, "Rows", "Class", "Predicted", "Corrected", "95% from", "to"],
        rows,
        f"Corrected for the errors of the model's {found.based_on} on {found.gold_rows:,} gold rows, "
        "assuming that it errs alike in every group.",
    )
