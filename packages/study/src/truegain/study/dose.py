"""The dose curve: macro-F1 against the number of synthetic rows."""

from truegain.core.report.blocks import Block, Cell, Figure, Table
from truegain.core.report.drawing import COLOURS, LINES, drawing
from truegain.study.answer import dose
from truegain.study.results import Results
from truegain.study.tables import interval


def dose_blocks(results: Results) -> list[Block]:
    none, *doses = results.doses
    gains = [results.contrast(none.arm.name, fitted.arm.name).effect.macro.true for fitted in doses]
    cells: list[Cell] = [None, *(interval(gain, signed=True) for gain in gains)]
    rows: list[list[Cell]] = [
        [f.arm.name, f.arm.synthetic_rows, len(f.runs), f.validation_macro_f1, float(f.test_macro_f1), gain]
        for f, gain in zip(results.doses, cells, strict=True)
    ]
    columns = ["Model", "Synthetic rows", "Seeds", "Validation", "Test", "Against none"]
    sizes = [fitted.arm.synthetic_rows for fitted in results.doses]
    validation = [fitted.validation_macro_f1 - none.validation_macro_f1 for fitted in results.doses]
    with drawing(height=3.2) as figure:
        axes = figure.subplots()
        axes.axhline(0, color=COLOURS[-1], linewidth=0.8)
        axes.plot(sizes, [0, *gains], LINES[0], color=COLOURS[0], marker="o", label="Test rows")
        axes.vlines(sizes[1:], *zip(*(gain.interval for gain in gains), strict=True), color=COLOURS[0])
        axes.plot(sizes, validation, LINES[1], color=COLOURS[1], marker="s", label="Validation rows")
        axes.set(xlabel="Synthetic rows in training", ylabel="Change in macro-F1")
        figure.legend(loc="outside upper center", ncols=2)
    note = "Every dose has the same steps and the trainer's default method. Upright lines are 95% intervals."
    return [dose(results), Figure("The dose curve", figure, note), Table("Macro-F1 by dose", columns, rows)]
