"""Leaks and changed answers as tables."""

from collections.abc import Iterable, Mapping, Sequence

from truegain.core.report.blocks import Cell, Table
from truegain.evalkit.error_analysis import ChangedAnswer, Errors
from truegain.evalkit.leaks import Leakage


def _listing(title: str, items: Iterable[object], columns: Mapping[str, str], note: str = "") -> Table:
    """A row for each item. `columns` gives the attribute that stands under each heading."""
    rows = [[getattr(item, name) for name in columns.values()] for item in items]
    return Table(title, list(columns), rows, note)


def leakage_tables(found: Leakage) -> dict[str, Table]:
    """A table for each kind of leak; it may have no rows."""
    leaking = {"Id": "id", "Row": "text", "Origin": "origin", "Route": "route", "Through": "through"}
    copies = {"Test id": "test_id", "Test row": "test_text", "Training id": "train_id"}
    copies |= {"Training row": "train_text", "Origin": "train_origin", "Similarity": "similarity"}
    made = {"Id": "id", "Row": "text", "Through its": "through", "Made from": "parent"}
    return {
        "Leaking rows": _listing("Training rows that leak a validation or test row", found.leaking, leaking),
        "Exact copies": _listing("Exact copies", found.exact, copies),
        "Near copies": _listing("Near copies", found.near, copies),
        "From held-out rows": _listing("Synthetic rows made from held-out rows", found.from_held_out, made),
        "Unchecked": Table("Synthetic rows that could not be traced", ["Id"], [[i] for i in found.unchecked]),
        "Shared groups": Table("Groups on both sides", ["Group"], [[group] for group in found.shared_groups]),
    }


def error_tables(found: Errors) -> dict[str, Table]:
    """Counts by class and by confusion pair, and the sentences themselves."""
    counts = ["Fixed", "Broken", "Net"]
    by_class = [(label, c.fixed, c.broken, c.fixed - c.broken) for label, c in found.per_class.items()]
    pairs = [(p.gold, p.mistaken_for, p.fixed, p.broken, p.fixed - p.broken) for p in found.pairs]
    suspects = {"Id": "id", "Sentence": "text", "Gold": "gold", "Suggested": "suggested", "Margin": "margin"}
    advice = "Have a person read these. Changing test labels to a model's answers would flatter that model."
    return {
        "By class": Table("Answers fixed and broken, by class", ["Class", *counts], by_class),
        "By pair": Table("By confusion pair", ["Gold", "Mistaken for", *counts], pairs),
        "Fixed": _sentences("Fixed by synthetic data", "Baseline said", found.fixed),
        "Broken": _sentences("Broken by synthetic data", "Augmented said", found.broken),
        "Suspect labels": _listing("Human labels that are probably wrong", found.suspects, suspects, advice),
    }


def _sentences(title: str, mistake: str, changes: Sequence[ChangedAnswer]) -> Table:
    """With synthetic neighbours, the sentences that have the closest one come first."""
    further = ["Nearest synthetic row", "Its label", "Similarity"] * any(change.nearest for change in changes)
    rows: list[list[Cell]] = []
    for change in sorted(changes, key=lambda change: -max((n.similarity for n in change.nearest), default=0)):
        near = next(((n.text, n.label, n.similarity) for n in change.nearest), [None] * len(further))
        rows.append([change.id, change.text, change.gold, change.mistaken_for, *near])
    return Table(title, ["Id", "Sentence", "Gold", mistake, *further], rows)
