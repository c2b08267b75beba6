"""The report: the answer, the recommended model, the evidence, and last the paper's replication."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from truegain import evalkit, lingmetrics
from truegain.core.report.blocks import Block, Cell, Figure, Section, Table
from truegain.core.report.drawing import COLOURS, LINES, drawing
from truegain.study.arms.design import SYNTHETIC
from truegain.study.data.sources import RowSource
from truegain.study.report import answer, first_screen, methods, tables
from truegain.study.report.coders import agreement_blocks
from truegain.study.report.curve import worth_blocks
from truegain.study.report.evidence import evidence, notes
from truegain.study.report.files import Report
from truegain.study.report.pool import pool_blocks
from truegain.study.report.results import Results
from truegain.study.report.words import left_out, shown

_FILES = (
    "The folder “paper” holds these paragraphs with their references, and every table and figure as a file. "
    "Those with a number are the counterparts of that number in the paper by Üveges and Ring."
)


def report_of(results: Results) -> Report:
    findings, pool = results.findings, results.pool
    numbered, described = _Numbered(results), methods.paragraphs(results)
    figure = first_screen.effects_figure(results, findings)
    steps = Section("What to do next", first_screen.next_steps(results, findings))
    encoders = tables.encoders(results) if results.encoders else None
    parts: dict[str, Sequence[Block | None]] = {
        "The recommended model": _recommended_model(results),
        "What each source gives": [first_screen.sources_table(results, findings)],
        "What it is worth": worth_blocks(results, findings),
        "The pool": pool_blocks(results, pool) if pool else [],
        "Synthetic rows": _synthetic_effect(results),
        "How many are enough": _dose_curve(results) if results.doses else [],
        "All models": [*tables.models(results), answer.luck(results), encoders],
        "The data": [*results.warnings, *numbered("Table", 1, 2, 3)],
        "How the synthetic text differs": _text_measures(results, numbered),
        "Methods": [*described, _FILES],
        "The paper's replication": _replication(results, numbered),
    }
    sections = [Section(title, [*filter(None, blocks)]) for title, blocks in parts.items() if blocks]
    title = "the bundled sample" if results.is_sample else Path(results.corpus.name).name
    lead: list[str | Figure | Section] = [*results.answer[:-1], *filter(None, [figure]), steps]
    return Report(
        f"How much of the gain is true? A study of {title}",
        lead,
        sections,
        [*described, methods.outcome(results)],
    )


class _Numbered:
    """The counterparts of the paper's tables and figures, by their numbers there."""

    def __init__(self, results: Results) -> None:
        self.blocks: dict[str, Table | Figure] = {
            "Table 1": tables.label_distribution(results),
            "Table 2": tables.arm_design(results),
            "Table 3": tables.training_rows(results),
        }
        if results.sources and not results.unmeasured:
            self.blocks |= lingmetrics.paper_blocks(results.linguistics[results.sources[0].name])
        if results.has_paper_models:
            paper, fit = results.vs_model_1, results.vs_model_1.fit
            main = {name: each for name, each in tables.main_arms(results).items() if each.fit == fit}
            self.blocks |= evalkit.score_tables({name: each.best_run.test for name, each in main.items()})
            self.blocks |= evalkit.paper_blocks(
                paper.effect, baseline_name=paper.baseline, augmented_name=paper.augmented
            )

    def __call__(self, kind: str, *numbers: int) -> list[Block]:
        # A small study has no use for some figures: two classes need no third page of curves.
        names = [name for number in numbers if (name := f"{kind} {number}") in self.blocks]
        return [_named(self.blocks[name], name, f"{name}. {self.blocks[name].title}") for name in names]


def _named(block: Table | Figure, name: str, title: str = "") -> Table | Figure:
    return replace(block, name=name, title=title or block.title)


def _recommended_model(results: Results) -> list[Block]:
    scores, folds = results.scored.best_run.test, results.scored.folds
    pooled = (
        f"The scores below are cross-validated. Each of {folds} folds chose and trained a model in the same "
        "way, and tested it on rows that it had not seen."
        + " Rows are weighted to stand for those that no fold could test."
        * bool(results.folds.untested)
    )
    by_class, confusion = evalkit.model_tables(scores)["Classes"], evalkit.model_figures(scores)["Confusion"]
    return [
        results.recommendation,
        f"{pooled * (folds > 1)} {answer.weak_classes(results)}".strip(),
        _named(by_class, "scores by class", "The recommended model's scores on the test rows"),
        _named(confusion, "confusion", "The recommended model's confusion matrix"),
        *agreement_blocks(results.agreement),
    ]


def _synthetic_effect(results: Results) -> list[Block]:
    if (effect := results.synthetic) is None:
        return []
    generators = [tables.generators(results, results.linguistics)] if len(results.sources) > 1 else []
    return [
        *(_synthetic_rows(results, each) for each in results.sources),
        *evidence(effect, SYNTHETIC),
        *generators,
    ]


def _text_measures(results: Results, numbered: _Numbered) -> list[Block]:
    if not results.sources:
        return []
    if results.unmeasured:
        return [results.unmeasured]
    name = results.sources[0].name
    linguistics = results.linguistics[name]
    return [
        f"These measures are those of “{name}”." * (len(results.sources) > 1),
        linguistics.verdict,
        *linguistics.findings,
        _named(numbered.blocks["Measures"], "text measures"),
        *notes(linguistics.notes),
        *numbered("Figure", 1),
        *numbered("Table", 6),
        *numbered("Figure", 2, 3),
        *numbered("Table", 7),
        *numbered("Figure", 4),
    ]


def _replication(results: Results, numbered: _Numbered) -> list[Block]:
    if not results.has_paper_models:
        return []
    return [
        *answer.replication(results),
        *_which_runs(results),
        *numbered("Table", 4, 5),
        *numbered("Figure", *range(5, 14)),
        " ".join([*results.vs_model_1.effect.findings, *notes(results.vs_model_1.effect.notes)]),
        *numbered("Figure", 14),
        _named(numbered.blocks["Effects"], "replication by class"),
    ]


def _which_runs(results: Results) -> list[str]:
    if all(len(each.runs) == 1 for each in tables.main_arms(results).values()):
        return []
    return ["These two tables show each model's best seed on the validation rows, not the mean of its seeds."]


def _synthetic_rows(results: Results, source: RowSource) -> str:
    rows = source.rows
    made = Counter(
        " with ".join(filter(None, [row.provenance.method, row.provenance.model])) if row.provenance else ""
        for row in rows.usable
    )
    methods = ", ".join(method or "not recorded" for method, _ in made.most_common(5))
    usable = (
        f"The generator “{source.name}” gave {len(rows.usable):,} usable synthetic rows (method: {methods})."
    )
    dropped = left_out(rows.dropped)
    if source.secondary or not results.has_paper_models:
        return " ".join([usable, *dropped])
    used = (
        f"The paper's models were trained on {len(rows.train):,} of them, and {len(rows.test):,} were "
        "held out from those models for the mixed test set, whole requests or sources at a time."
    )
    untested = [
        f"The mixed test set lacks {count:,} rows of “{label}”, so the apparent effect may be too low."
        for label, count in rows.short_in_test.items()
    ]
    short = [f"“{label}” is {count:,} rows short of the paper's size." for label, count in rows.short.items()]
    return " ".join([usable, *dropped, used, *untested, *short])


def _dose_curve(results: Results) -> list[Block]:
    none, *doses = results.doses
    gains = [results.contrast(none.arm.name, dose.arm.name, linear=True).gain for dose in doses]
    cells: list[Cell] = [None, *(gain.cell(signed=True) for gain in gains)]
    rows: list[list[Cell]] = [
        [shown(f.arm.name), f.arm.synthetic_rows, f.validation_macro_f1, float(f.test_macro_f1), gain]
        for f, gain in zip(results.doses, cells, strict=True)
    ]
    columns = ["Model", "Synthetic rows", "Validation", "Test", "Against none"]
    sizes = [dose.arm.synthetic_rows for dose in results.doses]
    validation = [dose.validation_macro_f1 - none.validation_macro_f1 for dose in results.doses]
    with drawing(height=3.2) as figure:
        axes = figure.subplots()
        axes.axhline(0, color=COLOURS[-1], linewidth=0.8)
        axes.plot(sizes, [0, *gains], LINES[0], color=COLOURS[0], marker="o", label="Test rows")
        axes.vlines(sizes[1:], *zip(*(gain.interval for gain in gains), strict=True), color=COLOURS[0])
        axes.plot(sizes, validation, LINES[1], color=COLOURS[1], marker="s", label="Validation rows")
        axes.set(xlabel="Synthetic rows in training", ylabel="Change in macro-F1")
        figure.legend(loc="outside upper center", ncols=2)
    note = "Every dose is a linear head with the trainer's default method. Upright lines are 95% intervals."
    return [
        answer.dose(results),
        Figure("The dose curve", figure, note, "dose curve"),
        Table("Macro-F1 by dose", columns, rows, name="doses"),
    ]
