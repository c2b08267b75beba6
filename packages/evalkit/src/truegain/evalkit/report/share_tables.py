"""Shares and their differences as tables."""

from truegain.core.report.blocks import Cell, Change, Table
from truegain.evalkit.class_shares import Shares


def share_title(found: Shares) -> str:
    return "Share of each class" + (f" by {' and '.join(found.by)}" if found.by else "")


def share_table(found: Shares) -> Table:
    """A row for each group and class, as plotting libraries want it."""
    rows: list[list[Cell]] = []
    for group in found.groups:
        gold: list[Cell] = [group.gold_rows] if found.method == "ppi" else []
        for label, share in group.shares.items():
            value = share.corrected
            corrected = [None] * 3 if value is None else [float(value), *value.interval]
            rows.append([*group.group.values(), group.rows, label, share.predicted, *corrected, *gold])
    columns = [*found.by, "Rows", "Class", "Predicted", "Corrected", "95% from", "to"]
    return Table(share_title(found), columns + ["Gold rows"] * (found.method == "ppi"), rows, found.summary)


def difference_table(found: Shares) -> Table:
    """A row for each pair of groups and each class. It has none unless the groups were compared."""
    rows: list[list[Cell]] = []
    for each in found.differences:
        value = each.difference
        numbers = [None] * 3 if value is None else [*map(Change, (value, *value.interval))]
        rows.append([", ".join(each.group.values()), ", ".join(each.other.values()), each.label, *numbers])
    return Table(
        "Differences between groups",
        ["Group", "Minus", "Class", "Difference", "95% from", "to"],
        rows,
        "Each interval stands alone. Of twenty pairs that do not differ, about one will exclude 0 by chance.",
    )
