"""`report.html`: the answer, then the counterpart of each of the paper's tables and figures."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from truegain import evalkit, lingmetrics
from truegain.core.project import SAMPLE_NOTE
from truegain.core.report.blocks import Block, Cell, Figure, Section, Table
from truegain.core.report.drawing import COLOURS, LINES, drawing
from truegain.core.report.page import write_page
from truegain.study.arms.comparison import ArmContrast
from truegain.study.data.sources import RowSource
from truegain.study.report import answer, tables
from truegain.study.report.results import Results


def write_report(path: Path, results: Results) -> None:
    ours, paper, first = results.vs_control, results.vs_model_1, results.sources[0]
    linguistics, several = results.linguistics[first.name], len(results.sources) > 1
    blocks: dict[str, Table | Figure] = {
        "Table 1": tables.label_distribution(results),
        "Table 2": tables.arm_design(results),
        "Table 3": tables.training_rows(results),
        **evalkit.score_tables(
            {name: trained.best_run.test for name, trained in tables.main_arms(results).items()}
        ),
        **lingmetrics.paper_blocks(linguistics),
        **evalkit.paper_blocks(paper.effect, baseline_name=paper.baseline, augmented_name=paper.augmented),
    }

    def numbered(kind: str, *numbers: int) -> list[Block]:
        names = [f"{kind} {number}" for number in numbers]
        # A small study has no use for some figures: two classes need no third page of curves.
        return [replace(blocks[n], title=f"{n}. {blocks[n].title}") for n in names if n in blocks]

    control = evalkit.effect_tables(ours.effect, baseline_name=ours.baseline, augmented_name=ours.augmented)
    sections = [
        Section("The models", [tables.overview(results), _method(results)]),
        Section(
            "Against models without synthetic rows",
            [tables.controls(results), *_verdict(ours), control["Effects"]],
        ),
        *([Section("The generators", [tables.generators(results, results.linguistics)])] if several else []),
        *([Section("How much synthetic data is enough", _dose_curve(results))] if results.doses else []),
        Section(
            "The data",
            [*results.warnings, *map(_synthetic_rows, results.sources), *numbered("Table", 1, 2, 3)],
        ),
        Section("Scores", [*_which_runs(results), *numbered("Table", 4, 5)]),
        Section(
            f"How the text of {first.name} differs" if several else "How the synthetic text differs",
            [
                linguistics.verdict,
                *linguistics.findings,
                blocks["Measures"],
                *_further(linguistics.notes),
                *numbered("Figure", 1),
                *numbered("Table", 6),
                *numbered("Figure", 2, 3),
                *numbered("Table", 7),
                *numbered("Figure", 4),
            ],
        ),
        Section("The paper's three conditions", numbered("Figure", *range(5, 14))),
        Section("Apparent and true effect", [*_verdict(paper), *numbered("Figure", 14), blocks["Effects"]]),
    ]
    title = "the bundled sample" if results.is_sample else Path(results.corpus.name).name
    write_page(path, f"How much of the gain is true? A study of {title}", sections, lead=results.answer)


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
    return (
        f"Every model but TF-IDF is {settings.encoder}, fine-tuned ({seeds}) for at most "
        f"{settings.steps:,} steps of {settings.batch_size} sentences, and kept at its best validation "
        f"score. {split}, and all models are scored on the same human test rows, before "
        "quantisation. Numbered tables and figures are the counterparts of those in the paper “Evaluating "
        "the Impact of Synthetic Data on Emotion Classification: A Linguistic and Structural Analysis”."
    )


def _synthetic_rows(source: RowSource) -> str:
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
    if source.secondary:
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
    note = "Every dose has the same steps and the trainer's default method. Upright lines are 95% intervals."
    return [
        answer.dose(results),
        Figure("The dose curve", figure, note),
        Table("Macro-F1 by dose", columns, rows),
    ]
