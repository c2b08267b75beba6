"""What the verdict on a source of rows rests on: each control, each class, and other scores."""

from truegain.core.project import SAMPLE_NOTE
from truegain.core.report.blocks import Block, Cell, Table
from truegain.study.arms.comparison import ArmContrast, ArmEffect
from truegain.study.report.words import shown


def evidence(effect: ArmEffect, source: str) -> list[Block]:
    """`source` is what the rows are called, such as "synthetic"."""
    ours = effect.vs_control
    return [
        _controls(effect, source),
        _by_class(ours, source),
        _other_scores(ours),
        *notes(ours.effect.notes),
    ]


def notes(every: list[str]) -> list[str]:
    """Those that the report does not open with."""
    return [note for note in every if note != SAMPLE_NOTE]


def _controls(effect: ArmEffect, source: str) -> Table:
    rows: list[list[Cell]] = [
        [
            shown(each.baseline),
            each.fit,
            each.effect.macro.baseline,
            each.effect.macro.augmented,
            each.gain.cell(signed=True),
            "yes" if each.effect.is_clear_gain else "no",
        ]
        for each in effect.vs_each_control
    ]
    return Table(
        f"The true gain of {source} rows over each control",
        ["Control", "Both models are", "Its macro-F1", "With the rows", "Gain", "Clearly beaten"],
        rows,
        note="The rows help only if every control is clearly beaten. 95% intervals are in brackets."
        + effect.vs_control.effect.caveat,
        name=f"{source} by control",
    )


def _by_class(ours: ArmContrast, source: str) -> Table:
    rows: list[list[Cell]] = [
        [label, each.support, each.baseline, each.augmented, each.true.cell(signed=True), each.verdict]
        for label, each in ours.effect.per_class.items()
    ]
    return Table(
        f"The true gain of {source} rows, by class",
        ["Class", "Test rows", "F1, best control", "F1 with the rows", "True gain", "Verdict"],
        rows,
        note="A class's verdict is corrected for testing every class (Holm); its 95% interval is not."
        + ours.effect.caveat,
        name=f"{source} by class",
    )


def _other_scores(ours: ArmContrast) -> str:
    votes, ranking, sentences = ours.effect.vote_macro, ours.effect.macro.average_precision, []
    if votes:
        sentences.append(f"With every vote as a test row, macro-F1 changes by {votes.true.in_words}.")
    if ranking is not None:
        sentences.append(f"Average precision, which needs no decision rule, changes by {ranking.in_words}.")
    return " ".join(sentences)
