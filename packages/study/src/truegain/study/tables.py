"""The tables that describe a study's data and arms, among them the paper's Tables 1 to 3."""

from collections import Counter

from truegain.core.contract import SPLITS
from truegain.core.report.blocks import Cell, IntervalCell, Table
from truegain.study.results import Results

_TIED = "(tied votes)"


def overview(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [name, fitted.arm.description, fitted.validation_macro_f1, fitted.test_macro_f1]
        for name, fitted in results.arms.items()
    ]
    rows += [[name, f"no usable model: {reason}", None, None] for name, reason in results.collapsed.items()]
    note = "Macro-F1 is the mean of the classes' F1 scores, from 0 to 1."
    if results.corpus.kind == "votes":
        note += " A sentence's label is the one with most votes; ties are left out."
    if results.settings.seeds > 1:
        note += f" Each figure is the mean of {results.settings.seeds} seeds."
    return Table(
        "Macro-F1 of each model on human text",
        ["Model", "Trained on", "Validation", "Test"],
        rows,
        note=note,
    )


def controls(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for contrast in results.vs_each_control:
        macro = contrast.effect.macro
        effect = IntervalCell(macro.true, *macro.true_interval, signed=True)
        rows.append([contrast.baseline, macro.baseline, effect, macro.verdict])
    return Table(
        f"“{results.vs_control.augmented}” against each model without synthetic rows",
        ["Against", "Its macro-F1", "True effect", "Verdict"],
        rows,
        note="Synthetic data is said to help only if it beats every one. 95% intervals in brackets.",
    )


def label_distribution(results: Results) -> Table:
    splits = results.sentences
    whole = sum(splits.values(), Counter())
    rows: list[list[Cell]] = [
        [
            label or _TIED,
            whole[label],
            f"{whole[label] / whole.total():.1%}",
            *(splits[s][label] for s in SPLITS),
        ]
        for label in _classes(results, whole)
    ]
    rows.append(["All", whole.total(), "100.0%", *(splits[split].total() for split in SPLITS)])
    return Table(
        "Classes of the corpus",
        ["Class", "Sentences", "Share", "Training", "Validation", "Test"],
        rows,
        note="A repeated sentence counts once, with its votes pooled.",
    )


def arm_design(results: Results) -> Table:
    available = results.sentences["train"]
    rows: list[list[Cell]] = []
    for name, fitted in results.arms.items():
        human, synthetic = fitted.arm.sizes("original"), fitted.arm.sizes("synthetic")
        names = results.corpus.label_set.names
        cut = [f"{label} to {human[label]:,}" for label in names if human[label] < available[label]]
        filled = ", ".join(label for label in names if synthetic[label])
        added = f"synthetic: {filled}" if filled else "repeats of human rows" * fitted.arm.oversample
        decision = "highest probability" if fitted.arm.recipe == "paper" else "fitted on validation rows"
        rows.append([name, ", ".join(cut) or "no", added or "no", decision])
    return Table(
        "How the models differ",
        ["Model", "Human rows cut", "Rows added to small classes", "Decision rule"],
        rows,
        note="The first four are the paper's. Model 2b's further neutral rows are new ones, not repeats.",
    )


def training_rows(results: Results) -> Table:
    sizes = [(f.arm.sizes("original"), f.arm.sizes("synthetic")) for f in results.arms.values()]
    rows: list[list[Cell]] = [
        [label or _TIED, *(_sum(human[label], synthetic[label]) for human, synthetic in sizes)]
        for label in _classes(results, results.sentences["train"])
    ]
    rows.append(["All", *(_sum(human.total(), synthetic.total()) for human, synthetic in sizes)])
    return Table(
        "Training sentences of each model",
        ["Class", *results.arms],
        rows,
        note="Where two numbers stand, they are human + synthetic. Repeats are not counted.",
    )


def _classes(results: Results, counts: Counter[str | None]) -> list[str | None]:
    return [*results.corpus.label_set.names, *([None] if counts[None] else [])]


def _sum(human: int, synthetic: int) -> str:
    return f"{human:,} + {synthetic:,}" if synthetic else f"{human:,}"
