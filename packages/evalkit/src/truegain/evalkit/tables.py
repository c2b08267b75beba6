"""Scores and effects as tables."""

from collections.abc import Mapping

from truegain.core.report.blocks import Cell, Change, IntervalCell, Table
from truegain.evalkit.counts import FEW
from truegain.evalkit.effects import Effect
from truegain.evalkit.results import Estimate
from truegain.evalkit.scoring import Scores
from truegain.evalkit.wording import caveat

_INTERVALS = "95% intervals in brackets."
_FEW = f" † Fewer than {FEW} test sentences."
_TESTED_ON = {"human": "human", "mixed": "human and synthetic", "synthetic": "synthetic"}


def cell(value: Estimate | None, sign: str = "") -> Cell:
    """A number with its interval. With `sign` "+", differences show their sign."""
    return None if value is None else IntervalCell(value, *value.interval, signed=sign == "+")


def _change(value: float | None) -> Cell:
    return None if value is None else Change(value)


def _marked(label: str, too_few: bool) -> str:
    return f"{label} †" if too_few else label


def score_tables(scores: Mapping[str, Scores]) -> dict[str, Table]:
    """The paper's Table 4 (overall scores) and Table 5 (F1 by class) for models given by name."""
    with_votes = all(each.votes for each in scores.values())
    rows = []
    for name, each in scores.items():
        values = [each.macro_f1, each.macro_precision, each.macro_recall, each.accuracy]
        values += [each.votes.vote_macro_f1] if with_votes and each.votes else []
        rows.append([name, *map(cell, values)])
    columns = ["Model", "Macro-F1", "Precision", "Recall", "Accuracy", *["Vote macro-F1"] * with_votes]
    tested = {name: f"{each.rows:,} {_TESTED_ON[each.tested_on]} rows" for name, each in scores.items()}
    shared = set(tested.values())
    where = shared.pop() if len(shared) == 1 else "; ".join(f"{on} ({name})" for name, on in tested.items())
    note = f"Scored on {where}{', by their plurality label' * with_votes}. {_INTERVALS}"

    few: dict[str, bool] = {}
    for each in scores.values():
        few |= {label: few.get(label, False) or own.too_few for label, own in each.per_class.items()}
    by_class = [
        [
            _marked(label, too_few),
            *(
                cell(each.per_class[label].f1) if label in each.per_class else None
                for each in scores.values()
            ),
        ]
        for label, too_few in few.items()
    ]
    return {
        "Table 4": Table("Macro-F1, macro precision and recall, and accuracy", columns, rows, note),
        "Table 5": Table("F1 by class", ["Class", *scores], by_class, note + _FEW * any(few.values())),
    }


def model_tables(scores: Scores) -> dict[str, Table]:
    """One model's scores: overall, by class and, with probabilities, those that need no threshold."""
    classes = {_marked(label, own.too_few): own for label, own in scores.per_class.items()}
    note = _INTERVALS + _FEW * any(own.too_few for own in classes.values())
    rows: list[list[Cell]] = [
        [name, c.support, *map(cell, (c.f1, c.precision, c.recall))] for name, c in classes.items()
    ]
    by_class = Table("By class", ["Class", "Rows", "F1", "Precision", "Recall"], rows, note)
    tables = {"Scores": _overall(scores), "Classes": by_class}
    if scores.brier is not None:
        rows = [
            [name, *map(cell, (c.roc_auc, c.average_precision, c.brier, c.calibration_error))]
            for name, c in classes.items()
        ]
        columns = ["Class", "ROC AUC", "Average precision", "Brier score", "Calibration error"]
        tables["Probabilities"] = Table("Probabilities by class", columns, rows, note)
    return tables


def _overall(scores: Scores) -> Table:
    named = {
        "Macro-F1": scores.macro_f1,
        "Macro precision": scores.macro_precision,
        "Macro recall": scores.macro_recall,
        "Weighted F1": scores.weighted_f1,
        "Weighted precision": scores.weighted_precision,
        "Weighted recall": scores.weighted_recall,
        "Micro-F1": scores.micro_f1 if scores.kind == "multi" else None,
        "Accuracy": scores.accuracy,
        "Balanced accuracy": scores.balanced_accuracy,
        "ROC AUC": scores.roc_auc,
        "Average precision": scores.average_precision,
        "Brier score": scores.brier,
        "Calibration error": scores.calibration_error,
    }
    note = ""
    if votes := scores.votes:
        named |= {
            "Vote macro-F1": votes.vote_macro_f1,
            "Ceiling of vote macro-F1": votes.ceiling_macro_f1,
            "Vote accuracy": votes.vote_accuracy,
            "Ceiling of vote accuracy": votes.ceiling_accuracy,
            "Any-vote mean F1": votes.any_vote_f1,
        }
        note = (
            "Vote scores count every vote as a row. Their ceiling is what knowing every vote would give. "
            f"The scores above them use the plurality label, and leave out {votes.ties:,} tied sentences."
        )
    rows: list[list[Cell]] = [
        [name, float(value), *value.interval] for name, value in named.items() if value is not None
    ]
    title = f"Scores on {scores.rows:,} {_TESTED_ON[scores.tested_on]} rows"
    return Table(title, ["Score", "Value", "95% from", "to"], rows, note)


def effect_tables(
    effect: Effect, *, baseline_name: str = "model 1", augmented_name: str = "model 2b"
) -> dict[str, Table]:
    """The table "Effects" for F1 and, with probabilities, "Ranking" for the threshold-free scores."""
    named = [
        (_marked(label, each.too_few), each)
        for label, each in (*effect.per_class.items(), ("Macro", effect.macro))
    ]
    few = caveat(effect) + _FEW * any(each.too_few for _, each in named)
    columns = ["Class", "Rows", f"F1, {baseline_name}", f"F1, {augmented_name}", "Apparent effect"]
    change = "True effect" if effect.attributable else "Difference"
    columns += [change, "Change in AP", "Higher F1" if effect.provisional else "Verdict", "Rows needed"]
    higher = {"baseline": baseline_name, "augmented": augmented_name, None: "cannot tell"}
    rows: list[list[Cell]] = [
        [
            name,
            d.support,
            d.baseline,
            d.augmented,
            _change(d.apparent),
            cell(d.true, "+"),
            _change(d.average_precision),
            higher[d.better] if effect.provisional else d.verdict,
            d.rows_needed,
        ]
        for name, d in named
    ]
    shown = [k for k in range(len(columns)) if any(values[k] is not None for values in rows)]
    ranked = effect.macro.average_precision is not None
    note = (
        f"{_INTERVALS} A class's verdict is corrected for testing every class (Holm); its interval is not. "
        f"{'AP is average precision, which needs no threshold. ' * ranked}"
        "Rows needed: the size of a test set like this one that would show the observed effect four times "
        "in five."
    )
    subject = "Effect of synthetic data" if effect.attributable else "Difference in F1"
    title = f"{subject} by class: {augmented_name} against {baseline_name}"
    tables = {
        "Effects": Table(
            title, [columns[k] for k in shown], [[row[k] for k in shown] for row in rows], note + few
        )
    }
    if ranked:
        rows = [[name, cell(d.average_precision, "+"), cell(d.roc_auc, "+")] for name, d in named]
        title = f"{change} {'on' if effect.attributable else 'in'} the scores that need no threshold"
        tables["Ranking"] = Table(title, ["Class", "Average precision", "ROC AUC"], rows, _INTERVALS + few)
    return tables
