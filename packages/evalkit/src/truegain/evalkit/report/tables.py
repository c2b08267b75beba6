"""Scores, effects and agreement as tables."""

from collections.abc import Mapping
from itertools import chain, compress

from truegain.core.report.blocks import Cell, Change, Rows, Table
from truegain.evalkit.coder_agreement import Agreement
from truegain.evalkit.group_scores import ScoresByGroup
from truegain.evalkit.inputs.gold import FEW
from truegain.evalkit.results import Estimate
from truegain.evalkit.scoring import Scores
from truegain.evalkit.verdict import Effect

_INTERVALS = "95% intervals in brackets."
_FEW = f" † Fewer than {FEW} test sentences."
_TESTED_ON = {"human": "human", "mixed": "human and synthetic", "synthetic": "synthetic"}
_OF_PROBABILITIES = ("roc_auc", "average_precision", "brier", "calibration_error")
# Any other score is headed by the name of its field.
_HEADINGS = {
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "vote_macro_f1": "Vote macro-F1",
    "ceiling_macro_f1": "Ceiling of vote macro-F1",
    "ceiling_accuracy": "Ceiling of vote accuracy",
    "any_vote_f1": "Any-vote mean F1",
}


def _cell(value: Estimate | None) -> Cell:
    return None if value is None else value.cell()


def _signed(value: Estimate | None) -> Cell:
    return None if value is None else value.cell(signed=True)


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
        rows.append([name, *map(_cell, values)])
    columns = ["Model", "Macro-F1", "Precision", "Recall", "Accuracy", *["Vote macro-F1"] * with_votes]
    tested = {name: f"{each.rows:,} {_TESTED_ON[each.tested_on]} rows" for name, each in scores.items()}
    shared = set(tested.values())
    where = shared.pop() if len(shared) == 1 else "; ".join(f"{on} ({name})" for name, on in tested.items())
    note = f"Scored on {where}{', by their plurality label' * with_votes}. {_INTERVALS}"

    models = [each.per_class for each in scores.values()]
    few = {label for model in models for label, own in model.items() if own.too_few}
    by_class = [
        [_marked(label, label in few), *(_cell(own[label].f1) if label in own else None for own in models)]
        for label in dict.fromkeys(chain(*models))
    ]
    return {
        "Table 4": Table("Macro-F1, macro precision and recall, and accuracy", columns, rows, note),
        "Table 5": Table("F1 by class", ["Class", *scores], by_class, note + _FEW * bool(few)),
    }


def model_tables(scores: Scores) -> dict[str, Table]:
    """One model's scores: overall, by class and, with probabilities, those that need no threshold."""
    classes = {_marked(label, own.too_few): own for label, own in scores.per_class.items()}
    note = _INTERVALS + _FEW * any(own.too_few for own in classes.values())
    rows: Rows = [
        (name, c.support, *map(_cell, (c.f1, c.precision, c.recall))) for name, c in classes.items()
    ]
    by_class = Table("By class", ["Class", "Rows", "F1", "Precision", "Recall"], rows, note)
    tables = {"Scores": _overall(scores), "Classes": by_class}
    if scores.brier is not None:
        rows = [(name, *(_cell(getattr(c, x)) for x in _OF_PROBABILITIES)) for name, c in classes.items()]
        columns = ["Class", *map(_heading, _OF_PROBABILITIES)]
        tables["Probabilities"] = Table("Probabilities by class", columns, rows, note)
    return tables | (_group_tables(scores.by_group) if scores.by_group else {})


def _group_tables(found: ScoresByGroup) -> dict[str, Table]:
    fields = " and ".join(found.by)
    overall: Rows = [[*g.group.values(), g.rows, _cell(g.macro_f1), _cell(g.accuracy)] for g in found.groups]
    classes: Rows = [
        [label, *g.group.values(), c.support, *map(_cell, (c.recall, c.precision, c.f1)), Change(c.bias)]
        for label in found.groups[0].per_class
        for g in found.groups
        for c in [g.per_class[label]]
    ]
    return {
        "Groups": Table(
            f"Scores by {fields}",
            [*found.by, "Rows", "Macro-F1", "Accuracy"],
            overall,
            f"{_INTERVALS} A class that a group lacks counts as 0 in its macro-F1.",
        ),
        "Classes by group": Table(
            f"Each class by {fields}",
            ["Class", *found.by, "Rows", "Recall", "Precision", "F1", "Bias"],
            classes,
            f"{_INTERVALS} Bias is the class's share of the model's answers, less its true share.",
        ),
    }


def agreement_table(found: Agreement) -> Table:
    """Krippendorff's alpha by class and overall: a column for the coders, and one or two for each model."""
    columns: dict[str, list[Cell]] = {}
    coders = [("Coders", found.coders)] if found.coders else []
    for name, each in [*coders, *((f"{name} with a coder", each) for name, each in found.models.items())]:
        alphas = [*each.per_class.values(), each.overall]
        columns[name] = [_cell(own.alpha) for own in alphas]
        if each.overall.difference is not None:
            heading = "Difference" if len(found.models) == 1 else f"{name}, less the coders"
            columns[heading] = [_signed(own.difference) for own in alphas]
    rows = list(zip([*each.per_class, "All classes"], *columns.values(), strict=True))
    note = f"{_INTERVALS} 1 is perfect agreement, and 0 that of chance. Each class is taken against the rest."
    if len(columns) > len(found.models) + len(coders):
        note += " A difference is the model's alpha less the coders' on the same texts."
    return Table("Agreement (Krippendorff's alpha)", ["Class", *columns], rows, note)


def _heading(field: str) -> str:
    return _HEADINGS.get(field, field.replace("_", " ").capitalize().replace("f1", "F1"))


def _overall(scores: Scores) -> Table:
    """Every score of all classes together, in the order of the fields."""
    named, note = dict(vars(scores)), ""
    if scores.kind != "multi":
        del named["micro_f1"]
    if votes := scores.votes:
        named |= vars(votes)
        note = (
            "Vote scores count every vote as a row. Their ceiling is what knowing every vote would give. "
            f"The scores above them use the plurality label, and leave out {votes.ties:,} tied sentences."
        )
    rows = [(_heading(name), float(x), *x.interval) for name, x in named.items() if isinstance(x, Estimate)]
    title = f"Scores on {scores.rows:,} {_TESTED_ON[scores.tested_on]} rows"
    return Table(title, ["Score", "Value", "95% from", "to"], rows, note)


def effect_tables(
    effect: Effect, *, baseline_name: str = "model 1", augmented_name: str = "model 2b"
) -> dict[str, Table]:
    """The table "Effects" for F1 and, with probabilities, "Ranking" for the threshold-free scores."""
    differences = [*effect.per_class.items(), ("Macro", effect.macro)]
    named = [(_marked(name, d.too_few), d) for name, d in differences]
    caveats = effect.caveat + _FEW * any(d.too_few for _, d in named)
    change = "True effect" if effect.attributable else "Difference"
    higher = {"baseline": baseline_name, "augmented": augmented_name, None: "cannot tell"}
    rows: Rows = [
        [
            name,
            d.support,
            d.baseline,
            d.augmented,
            _change(d.apparent),
            _signed(d.true),
            _change(d.average_precision),
            higher[d.better] if effect.provisional else d.verdict,
            d.detectable,
        ]
        for name, d in named
    ]
    columns = ["Class", "Rows", f"F1, {baseline_name}", f"F1, {augmented_name}", "Apparent effect"]
    columns += [change, "Change in AP", "Higher F1" if effect.provisional else "Verdict", "Detectable"]
    filled = [any(cell is not None for cell in column) for column in zip(*rows, strict=True)]
    columns, rows = list(compress(columns, filled)), [list(compress(row, filled)) for row in rows]
    ranked = effect.macro.average_precision is not None
    note = (
        f"{_INTERVALS} A class's verdict is corrected for testing every class (Holm); its interval is not. "
        f"{'AP is average precision, which needs no threshold. ' * ranked}"
        "Detectable: the smallest effect that these rows would show four times in five."
    )
    subject = "Effect of synthetic data" if effect.attributable else "Difference in F1"
    title = f"{subject} by class: {augmented_name} against {baseline_name}"
    tables = {"Effects": Table(title, columns, rows, note + caveats)}
    if ranked:
        rows = [[name, _signed(d.average_precision), _signed(d.roc_auc)] for name, d in named]
        columns = ["Class", "Average precision", "ROC AUC"]
        title = f"{change} {'on' if effect.attributable else 'in'} the scores that need no threshold"
        tables["Ranking"] = Table(title, columns, rows, _INTERVALS + caveats)
    return tables
