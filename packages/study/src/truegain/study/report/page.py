"""`report.html`: the answer, the recommended model, the evidence, and last the paper's replication."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from truegain import evalkit, lingmetrics
from truegain.core.project import SAMPLE_NOTE
from truegain.core.report.blocks import Block, Cell, Figure, Section, Table
from truegain.core.report.drawing import COLOURS, LINES, drawing
from truegain.core.report.page import write_page
from truegain.study.arms.comparison import ArmContrast
from truegain.study.data.sources import RowSource
from truegain.study.report import answer, first_screen, tables
from truegain.study.report.pool import pool_blocks
from truegain.study.report.results import Results


def write_report(path: Path, results: Results) -> None:
    findings, pool = results.findings, results.pool
    numbered = _Numbered(results)
    *verdicts, advice = results.answer
    figure = first_screen.effects_figure(results, findings)
    lead: list[str | Figure] = [*verdicts, *([figure] if figure else []), advice]
    parts: dict[str, Sequence[Block | None]] = {
        "What each source of rows gives": [first_screen.sources_table(results, findings)],
        "The recommended model": _recommended_model(results),
        "All models": [tables.overview(results), answer.luck(results), _method(results)],
        "The pool": pool_blocks(results, pool) if pool else [],
        "Synthetic rows": _synthetic_effect(results),
        "How much synthetic data is enough": _dose_curve(results) if results.doses else [],
        "The data": [
            *results.warnings,
            *(_synthetic_rows(results, each) for each in results.sources),
            *numbered("Table", 1, 2, 3),
        ],
        "How the synthetic text differs": _text_measures(results, numbered),
        "The paper's replication": _replication(results, numbered),
    }
    sections = [Section(title, [*filter(None, blocks)]) for title, blocks in parts.items() if blocks]
    title = "the bundled sample" if results.is_sample else Path(results.corpus.name).name
    write_page(path, f"How much of the gain is true? A study of {title}", sections, lead=lead)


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
            paper, main = results.vs_model_1, tables.main_arms(results)
            self.blocks |= evalkit.score_tables({name: each.best_run.test for name, each in main.items()})
            self.blocks |= evalkit.paper_blocks(
                paper.effect, baseline_name=paper.baseline, augmented_name=paper.augmented
            )

    def __call__(self, kind: str, *numbers: int) -> list[Block]:
        # A small study has no use for some figures: two classes need no third page of curves.
        names = [name for number in numbers if (name := f"{kind} {number}") in self.blocks]
        return [replace(self.blocks[name], title=f"{name}. {self.blocks[name].title}") for name in names]


def _recommended_model(results: Results) -> list[Block]:
    scores = results.winner.best_run.test
    by_class = replace(evalkit.model_tables(scores)["Classes"], title="Its scores on the test rows, by class")
    confusion = evalkit.model_figures(scores)["Confusion"]
    return [results.recommendation, answer.weak_classes(results), by_class, confusion]


def _synthetic_effect(results: Results) -> list[Block]:
    if (effect := results.synthetic) is None:
        return []
    ours = effect.vs_control
    by_class = evalkit.effect_tables(ours.effect, baseline_name=ours.baseline, augmented_name=ours.augmented)
    generators = [tables.generators(results, results.linguistics)] if len(results.sources) > 1 else []
    return [tables.controls(effect), *_verdict(ours), by_class["Effects"], *generators]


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
        numbered.blocks["Measures"],
        *_further(linguistics.notes),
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
        *_verdict(results.vs_model_1),
        *numbered("Figure", 14),
        numbered.blocks["Effects"],
    ]


def _verdict(contrast: ArmContrast) -> list[str]:
    first, *rest = contrast.effect.findings
    return [
        f"“{contrast.augmented}” against “{contrast.baseline}”. {first}",
        *rest,
        *_further(contrast.effect.notes),
    ]


def _further(notes: list[str]) -> list[str]:
    """The notes that the report does not open with."""
    return [note for note in notes if note != SAMPLE_NOTE]


def _which_runs(results: Results) -> list[str]:
    if results.settings.seeds == 1:
        return []
    return ["These two tables show each model's best seed on the validation rows, not the mean of its seeds."]


def _method(results: Results) -> str:
    settings = results.settings
    seeds = ("seeds " if settings.seeds > 1 else "seed ") + ", ".join(map(str, settings.all_seeds))
    unit = "group" if any(row.group for row in results.corpus.rows) else "sentence"
    split = f"The corpus was split once, by {unit}, before anything was sampled or generated"
    split = "The corpus's own split was kept" if results.own_split else split
    fitted = (
        f"Every model but TF-IDF is a linear head on character n-grams and on the frozen {settings.encoder}. "
        "Its fit draws no random numbers, so one run gives a verdict, which holds for such heads"
        if settings.quick
        else f"Every encoder is {settings.encoder}, fine-tuned ({seeds}) for at most {settings.steps:,} "
        f"steps of {settings.batch_size} sentences, and kept at its lowest validation log loss"
    )
    return (
        f"{fitted}. {split}, and all models are scored on the same human test rows, before "
        "quantisation. Numbered tables and figures are the counterparts of those in the paper “Evaluating "
        "the Impact of Synthetic Data on Emotion Classification: A Linguistic and Structural Analysis”."
    )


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
    dropped = [f"{count:,} more were left out, each {reason}." for reason, count in rows.dropped.items()]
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
    return " ".join([usable, used, *untested, *dropped, *short])


def _dose_curve(results: Results) -> list[Block]:
    none, *doses = results.doses
    gains = [results.contrast(none.arm.name, dose.arm.name).gain for dose in doses]
    cells: list[Cell] = [None, *(gain.cell(signed=True) for gain in gains)]
    rows: list[list[Cell]] = [
        [f.arm.name, f.arm.synthetic_rows, len(f.runs), f.validation_macro_f1, float(f.test_macro_f1), gain]
        for f, gain in zip(results.doses, cells, strict=True)
    ]
    columns = ["Model", "Synthetic rows", "Seeds", "Validation", "Test", "Against none"]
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
    note = (
        "Every dose has the same settings and the trainer's default method. Upright lines are 95% intervals."
    )
    return [
        answer.dose(results),
        Figure("The dose curve", figure, note),
        Table("Macro-F1 by dose", columns, rows),
    ]
